// What a router's driver hears, and what is left when it says no. `WEAK` marks a defect of Neutron's.
import { afterEach, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { engine } from '../../support/store.ts';
import { gatewayTo, planFor, refusing, routingClient, scriptedDriver, startRoutingCloud } from './routing.ts';
import { refusalOf } from './service.ts';

let cloud, admin, red, outside, box, bystander, flavor_id;
beforeAll(async () => {
  [box, bystander] = [scriptedDriver('box', { ha: 'optional' }), scriptedDriver('bystander')];
  ({ cloud, admin, red, outside } = await startRoutingCloud({ drivers: [box, bystander] }));
  flavor_id = await admin.flavor({ driver: 'box', metainfo: 'rack 4' });
});
afterEach(async () => {
  box.hooks = {};
  await vi.waitFor(() => cloud.expectClean(), { timeout: 10_000 });
  expect(bystander.calls).toEqual([]);
});

const heldSoon = (router, want) => vi.waitFor(() => expect(box.held.get(router.id)).toMatchObject(want), 10_000);
const everything = async () => ({
  routers: (await admin.list('router')).map(({ id }) => id),
  floatingIps: (await admin.list('floatingip')).map(({ id, port_id }) => [id, port_id]),
  ports: (await admin.list('port')).map(({ id, device_id, fixed_ips }) => [id, device_id, fixed_ips]),
});

describe("a router's driver", () => {
  it('has the whole state, with its metainfo, by the time of each reply', async () => {
    const { router, floatingIp, port } = await red.site(outside, { flavor_id });
    expect(router).toMatchObject({ status: 'ACTIVE', simulated: false });
    expect(box.held.get(router.id)).toMatchObject({
      metainfo: 'rack 4',
      gateway: { network: { id: outside.network.id }, enable_snat: true },
      interfaces: [{ addresses: [{ address: '10.0.0.1', cidr: '10.0.0.0/24' }] }],
      floating_ips: [{ address: floatingIp.floating_ip_address, fixed_address: '10.0.0.2' }],
    });
    await ok(red.delete(`/ports/${port.id}`));
    await heldSoon(router, { floating_ips: [] });
  });

  it('sees the revision rise within a change', async () => {
    const router = await red.create('router', { flavor_id });
    box.fail('precommit', refusing('stale'), ({ before, after }) => after.revision <= before.revision);
    expect((await red.putRouter(router, { name: 'a' })).status).toBe(200);
  });

  it('hears when a network or a subnet changes under the router', async () => {
    const uplink = await admin.outside('192.0.2.0/24');
    const router = await red.create('router', { flavor_id, ...gatewayTo(uplink) });
    await admin.update('network', uplink.network.id, { mtu: 1300 });
    await heldSoon(router, { gateway: { network: { mtu: 1300 } } });
    await admin.update('subnet', uplink.subnet.id, { gateway_ip: null });
    await heldSoon(router, { gateway: { addresses: [{ gateway_ip: null }] } });
    const six = await admin.subnet(uplink.network, '2001:db8::/64', { ipv6_address_mode: 'slaac' });
    await heldSoon(router, { gateway: { addresses: [{ version: 4 }, { version: 6 }] } });
    await ok(admin.delete(`/subnets/${six.id}`));
    await heldSoon(router, { gateway: { addresses: [{ version: 4 }] } });
  });

  it("keeps records in the change's own transaction", async () => {
    box.hooks.precommit = async ({ before, after }, records) => {
      if (before) return;
      const taken = await records.taken('vrf');
      await records.set(
        'vrf',
        ['1', '2', '3'].find((each) => !taken.includes(each)),
      );
      if (after.name === 'never') throw refusing('Not this one.');
    };
    expect(await refusalOf(red.postRouter({ flavor_id, name: 'never' }))).toBe('422 RouterDriverVeto');
    const create = () => red.create('router', { flavor_id });
    const vrfOf = ({ id }) => box.held.get(id).records.vrf;
    const routers = await Promise.all([create(), create(), create()]);
    expect(routers.map(vrfOf).sort()).toEqual(['1', '2', '3']);
    const freed = vrfOf(routers[1]);
    await ok(red.delete(`/routers/${routers[1].id}`));
    expect(vrfOf(await create())).toBe(freed);
  });

  it('WEAK: by vetoing an update also undoes the gateway change in the same request', async () => {
    const router = await red.create('router', { flavor_id, ...gatewayTo(outside) });
    box.fail('precommit', new Error('No.'));
    const change = { name: 'a', ...gatewayTo(await admin.outside('192.0.2.0/24')) };
    expect(await refusalOf(red.putRouter(router, change))).toBe('409 RouterDriverVeto');
    expect(await red.show('router', router.id)).toEqual(router);
  });

  it('WEAK: by vetoing a deletion also keeps the gateway port', async () => {
    const router = await red.create('router', { flavor_id, ...gatewayTo(outside) });
    box.fail('precommit', refusing('No.', 403));
    expect(await refusalOf(red.delete(`/routers/${router.id}`))).toBe('403 RouterDriverVeto');
    expect(await red.show('router', router.id)).toEqual(router);
    expect(await admin.portsOf(router)).toHaveLength(1);
  });
});

describe.each([
  ['a veto', 'precommit', refusing('No room.'), '422 RouterDriverVeto'],
  ["a backend's refusal", 'apply', refusing('No room.'), '409 RouterDriverVeto'],
  ["a backend's failure", 'apply', new Error('box-7.internal is down'), '503 RouterBackendFailure'],
])('%s', (_, call, error, want) => {
  let site, bare, lan, loose, spare, elsewhere;
  beforeEach(async () => {
    [site, elsewhere] = [await red.site(outside, { flavor_id }), await red.site(outside)];
    [bare, lan] = [await red.create('router', { flavor_id }), await red.lan('10.1.0.0/24')];
    [loose, spare] = [await red.port(lan.network), await red.port(site.network)];
  });

  it('leaves no half-made router, port or address, and a floating IP where it was', async () => {
    const before = await everything();
    const lead = ({ id }) => red.put(`/floatingips/${id}`, { floatingip: { port_id: spare.id } });
    box.fail(call, error);
    for (const attempt of [
      () => red.postRouter({ flavor_id, ...gatewayTo(outside) }),
      () => red.putRouter(bare, gatewayTo(outside)),
      () => red.attach(site.router, lan.subnet),
      () => red.act(site.router, 'add_router_interface', { port_id: loose.id }),
      () => red.post('/floatingips', { floatingip: { floating_network_id: outside.network.id, port_id: spare.id } }),
      () => lead(site.floatingIp),
      () => lead(elsewhere.floatingIp),
    ]) {
      const reply = await attempt();
      expect(await refusalOf(reply), String(attempt)).toBe(want);
      expect(reply.body.NeutronError.message).toMatch(error.status ? /No room/ : /^(?!.*box-7)/);
      expect(await everything(), String(attempt)).toEqual(before);
    }
    box.hooks = {};
    for (const { id } of [site.router, bare]) expect((await red.update('router', id, {})).status).toBe('ACTIVE');
  });
});

it("shows a backend's failure in the status, its cause to admins alone, and tries until it passes", async () => {
  const router = await red.create('router', { flavor_id });
  box.fail('apply', new Error('box-7.internal is down'));
  const failed = await red.update('router', router.id, { name: 'later' });
  expect(failed).toMatchObject({ name: 'later', status: 'ERROR' });
  expect(JSON.stringify(failed)).not.toContain('box-7');
  expect((await admin.show('router', router.id)).backend_fault).toContain('box-7');
  box.hooks = {};
  await heldSoon(router, { name: 'later' });
});

if (engine === 'postgresql') {
  it('calls a backend from one replica at a time, answers on both, and carries on when the leader stops', async () => {
    const [ofFirst, ofSecond] = [scriptedDriver('box'), scriptedDriver('box')];
    const first = await startTestCloud(planFor([ofFirst]));
    const [leader, flavor] = [routingClient(first.admin), await routingClient(first.admin).flavor('box')];
    const create = (client) => client.create('router', { flavor_id: flavor });
    await create(leader);
    const second = await startTestCloud({ ...planFor([ofSecond]), hosts: [], connection: first.connection });
    const follower = routingClient(second.admin);

    const routers = await Promise.all([leader, follower, leader, follower].map(create));
    expect(routers.map(({ status }) => status)).toEqual(Array(4).fill('ACTIVE'));
    expect(ofFirst.calls.filter(({ call }) => call === 'apply')).toHaveLength(5);
    ofFirst.fail('apply', refusing('No room.'));
    expect(await refusalOf(follower.postRouter({ flavor_id: flavor }))).toBe('409 RouterDriverVeto');
    expect(ofSecond.callsFor(routers[1])).toEqual(['precommit']);
    expect(ofSecond.held.size).toBe(0);

    await first.stop();
    const { id } = await create(follower);
    expect([...ofSecond.held.keys()]).toEqual([id]);
  });
}
