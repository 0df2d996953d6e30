// A cloud for tests of routers, and drivers that do as the test says.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { withShortcuts } from './service.ts';

export const refusing = (message, status = 422) => Object.assign(new Error(message), { status });

/**
 * A driver in a module of its own, which `line` loads. Its backend is `held`, and `calls` are all that it has heard.
 * A function in `hooks` runs first in the call of its name, and may throw or wait.
 */
export function scriptedDriver(name, members = {}, { isDefault = false } = {}) {
  const self = { held: new Map(), calls: [], hooks: {} };
  const heard = (call, id, ...given) => {
    self.calls.push({ call, id });
    return self.hooks[call]?.(...given);
  };
  const key = randomUUID();
  globalThis[key] = {
    precommit: (change, records) => heard('precommit', (change.after ?? change.before).id, change, records),
    async apply(router) {
      await heard('apply', router.id, router);
      self.held.set(router.id, router);
    },
    async remove(id) {
      await heard('remove', id, id);
      self.held.delete(id);
    },
    ...members,
  };
  afterwards(() => delete globalThis[key]);
  const path = join(scratchDirectory(), 'driver.mjs');
  writeFileSync(path, `export default globalThis['${key}'];\n`);
  return Object.assign(self, {
    line: `service_provider = L3_ROUTER_NAT:${name}:${path}${isDefault ? ':default' : ''}`,
    callsFor: ({ id }) => self.calls.filter((each) => each.id === id).map(({ call }) => call),
    /** Makes `call` throw from now on, or only when `isMeant` says so. */
    fail(call, error, isMeant = () => true) {
      self.hooks[call] = (...given) => {
        if (isMeant(...given)) throw error;
      };
    },
  });
}

/** For `startTestCloud`. `defaults` are lines of `[DEFAULT]`. The log is quiet, since these tests provoke 503s. */
export const planFor = (drivers, defaults = '') => ({
  hosts: [hostGroup({ name: 'edge', count: 3, gateway: true })],
  config: `[DEFAULT]\n${defaults}\n[service_providers]\n${drivers.map(({ line }) => line).join('\n')}\n`,
  log: testLog({ quiet: true }),
});

/** The network client of a logged-in user. */
export function routingClient({ network, projectId }) {
  const self = withShortcuts(network);
  const act = (router, action, body) => self.put(`/routers/${router.id}/${action}`, body);
  return Object.assign(self, {
    projectId,
    act,
    postRouter: (router) => self.post('/routers', { router }),
    putRouter: ({ id }, router) => self.put(`/routers/${id}`, { router }),
    attach: (router, subnet) => act(router, 'add_router_interface', { subnet_id: subnet.id }),
    detach: (router, subnet) => act(router, 'remove_router_interface', { subnet_id: subnet.id }),
    portsOf: ({ id }) => self.list('port', `device_id=${id}`),
    /** Each profile is a driver, or a profile's fields. Gives the flavor's id. */
    async flavor(...profiles) {
      const { id } = await self.create('flavor', { service_type: 'L3_ROUTER_NAT' });
      for (const fields of profiles) {
        const profile = await self.create('service_profile', typeof fields === 'string' ? { driver: fields } : fields);
        await ok(self.post(`/flavors/${id}/service_profiles`, { service_profile: { id: profile.id } }));
      }
      return id;
    },
    /** A new network with one subnet. */
    async lan(cidr = '10.0.0.0/24', fields = {}) {
      const network = await self.create('network', fields);
      return { network, subnet: await self.subnet(network, cidr) };
    },
    outside: (cidr = '172.24.0.0/16') => self.lan(cidr, { 'router:external': true }),
    /** A router between `outside` and a new network, on which a port has a floating IP. */
    async site(outside, fields = {}) {
      const { network, subnet } = await self.lan();
      const router = await self.create('router', { ...gatewayTo(outside), ...fields });
      await ok(self.attach(router, subnet));
      const port = await self.port(network);
      const floatingIp = await self.create('floatingip', { floating_network_id: outside.network.id, port_id: port.id });
      return { network, subnet, router, port, floatingIp };
    },
  });
}

export const gatewayTo = ({ network }, more = {}) => ({ external_gateway_info: { network_id: network.id, ...more } });

/** `red` and `blue` are members of two projects. */
export async function startRoutingCloud({ drivers = [], defaults } = {}) {
  const cloud = await startTestCloud(planFor(drivers, defaults));
  const member = async (project) => routingClient(await cloud.admin.addUser('member', project));
  const admin = routingClient(cloud.admin);
  return { cloud, admin, red: await member('red'), blue: await member('blue'), outside: await admin.outside() };
}
