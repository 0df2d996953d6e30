import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startGateways } from './gateway-rig.ts';
import { gatewayTo, routingClient, scriptedDriver, startRoutingCloud } from './routing.ts';

let admin, red, blue, resilient, lone;
beforeAll(async () => {
  const { cloud, outside, admin: network } = await startRoutingCloud({ drivers: [scriptedDriver('box')] });
  admin = cloud.admin;
  [red, blue] = [await admin.addUser('member', 'red'), await admin.addUser('member', 'blue')];
  const flavor_id = await network.flavor('ha');
  await network.update('flavor', flavor_id, { name: 'resilient' });
  resilient = await routingClient(red).create('router', { name: 'Édge A', flavor_id, ...gatewayTo(outside) });
  lone = await routingClient(red).create('router', { name: 'lone 100%', ...gatewayTo(outside) });
  await routingClient(blue).create('router', { name: 'boxed', flavor_id: await network.flavor('box') });
});

const list = async (user, query = '') =>
  (await ok(user.berth.get(`/routers?sort_key=name&sort_dir=asc&${query}`))).routers;

it('gives an admin the flavor, driver and gateway hosts of every router', async () => {
  const { agents } = await ok(admin.network.get(`/routers/${resilient.id}/l3-agents`));
  expect(agents.map(({ ha_state }) => ha_state)).toEqual(['active', 'standby', 'standby']);
  const routers = await list(admin);
  expect(routers).toMatchObject([
    { name: 'boxed', provider: 'box', gateway_hosts: null },
    { flavor_name: null, provider: 'single_node', gateway_hosts: [{ state: 'active', simulated: true }] },
    { flavor_name: 'resilient', gateway_hosts: agents.map(({ host, ha_state: state }) => ({ host, state })) },
  ]);
  expect((await ok(admin.berth.get(`/routers/${resilient.id}`))).router).toEqual(routers[2]);
});

it("shows a tenant its own routers, and no host's name", async () => {
  const seen = [await list(red), await ok(red.berth.get(`/routers/${resilient.id}`))];
  expect(seen).toMatchObject([[{ id: lone.id }, { id: resilient.id }], { router: { flavor_name: 'resilient' } }]);
  expect(JSON.stringify(seen)).not.toMatch(/edge-\d|gateway_hosts/);
  expect((await blue.berth.get(`/routers/${lone.id}`)).status).toBe(404);
  expect((await blue.berth.get(`/routers?sort_key=name&sort_dir=asc&marker=${lone.id}`)).status).toBe(404);
});

it('finds a part of a name or a whole id, with no wild cards', async () => {
  const found = async (text) => (await list(admin, `search=${encodeURIComponent(text)}`)).map(({ name }) => name);
  expect(await found(' ÉDGE a ')).toEqual(['Édge A']);
  expect(await found('%')).toEqual(['lone 100%']);
  expect(await found(lone.id.toUpperCase())).toEqual(['lone 100%']);
  expect(await found(' ')).toHaveLength(3);
});

it('links each page to the next', async () => {
  const first = await ok(admin.berth.get('/routers?sort_key=name&sort_dir=asc&limit=2'));
  const { pathname, search } = new URL(first.routers_links[0].href);
  expect((await ok(admin.http.get(pathname + search))).routers).toMatchObject([{ id: resilient.id }]);
});

it('follows a failover, and calls no host active for a router that is disabled', async () => {
  const rig = await startGateways({ a: 'az1', b: 'az1' });
  const router = await rig.router({ ha: true });
  const states = async () =>
    (await ok(rig.berth.get(`/routers/${router.id}`))).router.gateway_hosts.map(({ state }) => state);
  await rig.fail((await rig.hostsOf(router))[0]);
  expect(await states()).toEqual(['down', 'active']);
  await rig.admin.update('router', router.id, { admin_state_up: false });
  expect(await states()).toEqual(['down', 'standby']);
});
