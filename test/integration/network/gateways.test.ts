import { describe, expect, it } from 'vitest';
import { hostRegistry } from '../../../src/services/network/routing/host-registry.ts';
import { openLane, DATA_PLANE } from '../../../src/services/network/db/marks.ts';
import { summarize } from '../../../src/scheduling/index.ts';
import { ok } from '../../support/client.ts';
import { soon, startGateways } from './gateway-rig.ts';
import { refusalOf } from './service.ts';

const FOUR = { e1: 'east', e2: 'east', e3: 'east', w1: 'west' };
const TWO = { a: 'east', b: 'east' };

async function repeat(count, make) {
  const made = [];
  while (made.length < count) made.push(await make());
  return made;
}

const loadsOf = async ({ admin }) => (await admin.list('agent')).map(({ configurations }) => configurations.routers);

describe('the choice of gateway hosts', () => {
  it('evens the load by default, and a deleted router gives its place back', async () => {
    const rig = await startGateways(FOUR);
    const [first] = await repeat(8, rig.router);
    expect(await loadsOf(rig)).toEqual([2, 2, 2, 2]);
    const freed = await rig.hostsOf(first);
    await ok(rig.admin.delete(`/routers/${first.id}`));
    expect(await rig.hostsOf(await rig.router())).toEqual(freed);
  });

  it('goes by lot with ChanceScheduler, whatever the load', async () => {
    const rig = await startGateways({ a: 'east', b: 'west' }, { router_scheduler_driver: 'ChanceScheduler' });
    await repeat(30, () => rig.router({ availability_zone_hints: ['east'] }));
    // By load, all of these would go to b. By lot, they share a host once in 500 million runs.
    const hosts = await repeat(30, async () => (await rig.hostsOf(await rig.router()))[0]);
    expect(new Set(hosts)).toEqual(new Set(['a', 'b']));
  });

  it('puts zones before load with AZLeastRoutersScheduler', async () => {
    const settings = { router_scheduler_driver: 'AZLeastRoutersScheduler', max_l3_agents_per_router: 2 };
    const rig = await startGateways(FOUR, settings);
    const routers = await repeat(6, () => rig.router({ ha: true }));
    expect(routers.map((router) => router.availability_zones)).toEqual(Array(6).fill(['east', 'west']));
    expect(await loadsOf(rig)).toEqual([2, 2, 2, 6]);
  });

  it('keeps to the hinted zones, or else the default ones, and refuses a zone without a gateway', async () => {
    const { admin, router, hostsOf, newestDecision } = await startGateways(FOUR, {
      default_availability_zones: ['west'],
    });
    const hinted = await router({ ha: true, availability_zone_hints: ['east'] });
    expect((await hostsOf(hinted)).sort()).toEqual(['e1', 'e2', 'e3']);
    expect(summarize((await newestDecision(hinted)).explanation)).toContain('1 is outside the zones east');
    expect(await hostsOf(await router({ ha: true }))).toEqual(['w1']);
    const refused = admin.post('/routers', { router: { availability_zone_hints: ['south'] } });
    expect(await refusalOf(refused)).toBe('404 AvailabilityZoneNotFound');
  });

  it.each([
    { most: 3, want: 3 },
    { most: 0, want: 4 },
    { most: 9, want: 4 },
  ])('gives a highly available router $want of 4 hosts when the option says $most', async ({ most, want }) => {
    const { router, hostsOf, haStatesOf } = await startGateways(FOUR, { max_l3_agents_per_router: most });
    expect(await hostsOf(await router({ ha: true, distributed: true }))).toHaveLength(want);
    expect(await haStatesOf(await router({ distributed: true }))).toEqual([null]);
  });

  it('is made at once for a highly available router, and for another at its first port', async () => {
    const { admin, hostsOf, healthOf } = await startGateways(TWO);
    expect(await hostsOf(await admin.create('router', { ha: true }))).toHaveLength(2);
    const bare = await admin.create('router');
    expect([await hostsOf(bare), await healthOf(bare)]).toEqual([[], 'ACTIVE']);
    const subnet = await admin.subnet(await admin.create('network'), '10.0.0.0/24');
    await ok(admin.put(`/routers/${bare.id}/add_router_interface`, { subnet_id: subnet.id }));
    expect(await hostsOf(bare)).toHaveLength(1);
  });
});

describe('a router that lacks a gateway host', () => {
  it('says so, and takes one that joins, is enabled or comes back', async () => {
    const { router, hostsOf, healthOf, newestDecision, report, enable, fail, revive } = await startGateways(TWO);
    await enable('a', false);
    await fail('b');
    const [plain, ha] = [await router(), await router({ ha: true })];
    expect(await healthOf(plain)).toBe('ERROR: It has no gateway host.');
    expect(summarize((await newestDecision(plain)).explanation)).toMatch(
      /^No gateway could take it\..*is disabled.*is down/,
    );
    await report('c', 'west');
    await soon(() => healthOf(plain)).toBe('ACTIVE');
    await soon(() => hostsOf(ha)).toEqual(['c']);
    await enable('a', true);
    await soon(() => hostsOf(ha)).toEqual(['c', 'a']);
    await revive('b');
    await soon(() => hostsOf(ha)).toEqual(['c', 'a', 'b']);
    expect(await hostsOf(plain)).toEqual(['c']);
  });

  it('is left to the operator without router_auto_schedule', async () => {
    const settings = { router_auto_schedule: false, allow_automatic_l3agent_failover: true };
    const { router, hostsOf, report, fail } = await startGateways({}, settings);
    const waiting = await router();
    await report('a', 'east');
    const placed = await router();
    await report('b', 'east');
    // This failover shows that rescheduling has run since the hosts joined.
    await fail('a');
    await soon(() => hostsOf(placed)).toEqual(['b']);
    expect(await hostsOf(waiting)).toEqual([]);
  });
});

describe('when a gateway host fails', () => {
  it('its only router stays, and does not read as healthy until the host is back', async () => {
    const { admin, router, hostsOf, healthOf, report, fail, revive } = await startGateways({ a: 'east' });
    const [plain, ha] = [await router(), await router({ ha: true })];
    await fail('a');
    await report('b', 'east');
    await soon(() => hostsOf(ha)).toEqual(['a', 'b']);
    expect([await hostsOf(plain), await healthOf(plain)]).toEqual([['a'], 'ERROR: Its gateway hosts are all down.']);
    expect((await admin.list('router', 'status=ERROR')).map(({ id }) => id)).toEqual([plain.id]);
    await revive('a');
    expect(await healthOf(plain)).toBe('ACTIVE');
  });

  it('its routers leave with automatic failover, but only for somewhere', async () => {
    const settings = { allow_automatic_l3agent_failover: true, max_l3_agents_per_router: 2 };
    const rig = await startGateways(TWO, settings);
    const { router, hostsOf, report, fail } = rig;
    const [plain, ha] = [await router(), await router({ ha: true })];
    const [[lost], before] = [await hostsOf(plain), await hostsOf(ha)];
    const kept = lost === 'a' ? 'b' : 'a';
    await fail(lost);
    await soon(() => hostsOf(plain)).toEqual([kept]);
    expect((await rig.newestDecision(plain)).explanation.notes).toEqual([
      'The router left 1 gateway that had gone down.',
    ]);
    expect(await hostsOf(ha)).toEqual(before);
    await report('c', 'east');
    await soon(() => hostsOf(ha)).toEqual([kept, 'c']);
    expect((await loadsOf(rig)).sort()).toEqual([0, 1, 2]);
  });

  it('the next host is active, and none once all have failed', async () => {
    const { admin, router, hostsOf, haStatesOf, healthOf, fail, revive } = await startGateways(TWO);
    const ha = await router({ ha: true });
    const [first, second] = await hostsOf(ha);
    await fail(first);
    expect([await haStatesOf(ha), await healthOf(ha)]).toEqual([['unknown', 'active'], 'ACTIVE']);
    await fail(second);
    expect(await haStatesOf(ha)).toEqual(['unknown', 'unknown']);
    expect(await healthOf(ha)).toBe('ERROR: Its gateway hosts are all down.');
    await Promise.all([revive(first), revive(second)]);
    expect(await haStatesOf(ha)).toEqual(['active', 'standby']);
    await admin.update('router', ha.id, { admin_state_up: false });
    expect(await haStatesOf(ha)).toEqual(['standby', 'standby']);
  });

  it('a real backend says which host is active, and is not believed about a dead one', async () => {
    const { db, router, hostsOf, haStatesOf, fail } = await startGateways(TWO);
    const ha = await router({ ha: true });
    const [, second] = await hostsOf(ha);
    await db.write((tx) => openLane(tx, DATA_PLANE));
    expect(await haStatesOf(ha)).toEqual(['unknown', 'unknown']);
    await db.write((tx) => hostRegistry.setActiveHost(tx, ha.id, second));
    expect(await haStatesOf(ha)).toEqual(['standby', 'active']);
    await fail(second);
    expect(await haStatesOf(ha)).toEqual(['unknown', 'unknown']);
  });
});

describe('a host gives up its routers', () => {
  const unlinked = { chassis: null, simulated: true, gateway: true, zones: [], physicalNetworks: [], alive: true };
  it.each([
    { when: 'is removed', change: (rig, host) => rig.remove(host) },
    { when: 'stops being a gateway', change: (rig, host) => rig.report(host, 'east', false) },
    {
      when: 'loses its link to their external network',
      change: (rig, host) => rig.db.write((tx) => hostRegistry.report(tx, [{ ...unlinked, host }])),
    },
  ])('when it $when', async ({ change }) => {
    const rig = await startGateways(TWO);
    const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'uplink' };
    const { id: network_id } = await rig.admin.create('network', { 'router:external': true, ...provider });
    const router = await rig.router({ external_gateway_info: { network_id } });
    const [first] = await rig.hostsOf(router);
    const second = first === 'a' ? 'b' : 'a';
    await change(rig, first);
    await soon(() => rig.hostsOf(router)).toEqual([second]);
    await change(rig, second);
    expect(await rig.healthOf(router)).toBe('ERROR: It has no gateway host.');
    expect(await rig.networks.audit()).toEqual([]);
  });
});
