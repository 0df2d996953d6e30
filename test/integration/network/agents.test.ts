import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { setRouter } from '../../../src/services/network/db/routers.ts';
import { hostRegistry } from '../../../src/services/network/routing/host-registry.ts';
import { ok } from '../../support/client.ts';
import { soon, startGateways } from './gateway-rig.ts';
import { refusalOf } from './service.ts';

async function start(settings) {
  const rig = await startGateways({ a: 'east', b: 'west', c: undefined }, settings);
  const pathOf = async (host) => `/agents/${(await rig.agentOn(host)).id}/l3-routers`;
  return {
    ...rig,
    pathOf,
    assign: async (host, { id }) => rig.admin.post(await pathOf(host), { router_id: id }),
    unassign: async (host, { id }) => rig.admin.delete(`${await pathOf(host)}/${id}`),
    sight: (host, facts) => {
      const usual = { chassis: 'x', simulated: false, gateway: true, zones: [], physicalNetworks: null, alive: true };
      return rig.db.write((tx) => hostRegistry.report(tx, [{ host, ...usual, ...facts }]));
    },
  };
}

describe('agents', () => {
  it('are listed, filtered, shown and changed, and say that they are simulated', async () => {
    const { admin, agentOn, sight } = await start();
    await sight('compute', { gateway: false });
    const hosts = async (query) => (await admin.list('agent', query)).map(({ host }) => host);
    const { id } = await agentOn('a');
    expect(await admin.show('agent', id)).toMatchObject({
      agent_type: 'L3 agent',
      binary: 'simulated',
      simulated: true,
      availability_zone: 'east',
      alive: true,
      configurations: { routers: 0 },
      heartbeat_timestamp: expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/),
    });
    await admin.update('agent', id, { admin_state_up: false });
    expect(await admin.update('agent', id, { description: 'new fan' })).toMatchObject({ admin_state_up: false });
    expect(await hosts('admin_state_up=False&description=new fan')).toEqual(['a']);
    expect(await hosts('agent_type=L3 agent')).toEqual(['a', 'b', 'c']);
    expect(await hosts('simulated=false&binary=ovn-controller')).toEqual(['compute']);
    expect(await hosts('availability_zone=nova')).toEqual(['c']);
    expect((await admin.put(`/agents/${id}`, { agent: { host: 'z' } })).status).toBe(400);
    expect(await refusalOf(admin.get(`/agents/${randomUUID()}/l3-routers`))).toBe('404 AgentNotFound');
  });

  it('are for admins, even where the router is the caller’s, while zones are for all', async () => {
    const { red, router, agentOn, fail, enable } = await start();
    const [{ id }, own] = [await agentOn('a'), await router({}, red)];
    const replies = await Promise.all([
      red.get('/agents'),
      red.get(`/agents/${id}`),
      red.put(`/agents/${id}`, { agent: {} }),
      red.delete(`/agents/${id}`),
      red.get(`/routers/${own.id}/l3-agents`),
      red.get(`/agents/${id}/l3-routers`),
      red.post(`/agents/${id}/l3-routers`, { router_id: own.id }),
      red.delete(`/agents/${id}/l3-routers/${own.id}`),
    ]);
    expect(replies.map(({ status }) => status)).toEqual(Array(8).fill(403));
    await fail('a');
    await enable('c', false);
    expect(await red.list('availability_zone')).toEqual([
      { name: 'east', resource: 'router', state: 'unavailable' },
      { name: 'nova', resource: 'router', state: 'unavailable' },
      { name: 'west', resource: 'router', state: 'available' },
    ]);
    expect(await red.list('availability_zone', 'state=available')).toHaveLength(1);
  });

  it('are deleted only when dead, give up their routers, and come back with their host', async () => {
    const { admin, router, hostsOf, agentOn, fail, revive } = await start();
    const made = await router();
    const [host] = await hostsOf(made);
    const { id } = await agentOn(host);
    expect(await refusalOf(admin.delete(`/agents/${id}`))).toBe('409 AgentInUse');
    await fail(host);
    expect((await admin.delete(`/agents/${id}`)).status).toBe(204);
    expect(await agentOn(host)).toBeUndefined();
    await soon(() => hostsOf(made)).toEqual([expect.not.stringMatching(host)]);
    await revive(host);
    expect((await agentOn(host)).configurations.routers).toBe(0);
  });
});

describe('an operator', () => {
  it('moves a router to another host, and the explanation says so', async () => {
    const { admin, router, hostsOf, assign, unassign, pathOf, healthOf, newestDecision } = await start();
    const made = await router({ availability_zone_hints: ['east'] });
    await router({ availability_zone_hints: ['nova'] });
    expect((await assign('a', made)).status).toBe(201);
    expect(await refusalOf(assign('b', made))).toBe('409 RouterHostedByL3Agent');
    expect((await unassign('b', made)).status).toBe(204);
    expect((await admin.show('router', made.id)).revision_number).toBe(made.revision_number);

    expect((await unassign('a', made)).status).toBe(204);
    expect(await healthOf(made)).toBe('ERROR: It has no gateway host.');
    expect((await assign('b', made)).status).toBe(201);
    expect(await hostsOf(made)).toEqual(['b']);
    expect((await ok(admin.get(await pathOf('b')))).routers).toMatchObject([
      { id: made.id, status: 'ACTIVE', availability_zones: ['west'], revision_number: made.revision_number + 2 },
    ]);
    expect((await ok(admin.get(await pathOf('a')))).routers).toEqual([]);
    expect((await newestDecision(made)).explanation).toMatchObject({
      chosen: { name: 'b' },
      because: 'an operator put the router on a gateway',
    });
  });

  it('adds a standby to a highly available router, beyond the usual count', async () => {
    const { router, hostsOf, haStatesOf, assign } = await start({ max_l3_agents_per_router: 2 });
    const made = await router({ ha: true, availability_zone_hints: ['east', 'west'] });
    const before = await hostsOf(made);
    await ok(assign('c', made));
    expect(await hostsOf(made)).toEqual([...before, 'c']);
    expect(await haStatesOf(made)).toEqual(['active', 'standby', 'standby']);
  });

  it('is refused a host that cannot take the router, and a router that cannot take a host', async () => {
    const { admin, db, router, hostsOf, assign, unassign, enable, sight } = await start();
    const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'uplink' };
    const uplink = await admin.create('network', { 'router:external': true, ...provider });
    const made = await router({ ha: true, external_gateway_info: { network_id: uplink.id } });
    await sight('compute', { gateway: false });
    await sight('island', { physicalNetworks: ['other'] });
    await enable('a', false);
    await ok(unassign('a', made));
    for (const host of ['a', 'compute', 'island']) {
      expect(await refusalOf(assign(host, made))).toBe('404 InvalidL3Agent');
    }
    expect(await refusalOf(assign('b', { id: randomUUID() }))).toBe('404 RouterNotFound');

    await db.write((tx) => setRouter(tx, made.id, { uses_gateways: 0 }));
    expect(await refusalOf(assign('b', made))).toBe('409 RouterDoesntSupportScheduling');
    await db.write((tx) => setRouter(tx, made.id, { former_link: '{}' }));
    expect(await refusalOf(assign('b', made))).toBe('409 RouterInUse');
    expect(await refusalOf(unassign('b', made))).toBe('409 RouterInUse');
    expect((await hostsOf(made)).sort()).toEqual(['b', 'c']);
  });
});
