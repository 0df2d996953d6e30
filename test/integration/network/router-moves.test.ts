import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { gatewayTo, planFor, refusing, routingClient, scriptedDriver, startRoutingCloud } from './routing.ts';
import { refusalOf } from './service.ts';

const DOWN = { admin_state_up: false };
const soon = (check) => vi.waitFor(check, 10_000);

describe('a move', () => {
  let cloud, admin, red, outside, old, next, flavors;
  beforeAll(async () => {
    [old, next] = ['old', 'next'].map((name) => scriptedDriver(name, { ha: 'optional' }));
    ({ cloud, admin, red, outside } = await startRoutingCloud({ drivers: [old, next] }));
    flavors = {};
    for (const name of ['old', 'next', 'ha', 'single_node']) flavors[name] = await admin.flavor(name);
  });
  afterEach(async () => {
    [old.hooks, next.hooks] = [{}, {}];
    await soon(() => cloud.expectClean());
  });

  const wiring = async ({ router, floatingIp }) => ({
    ports: (await admin.portsOf(router)).map(({ id, mac_address, fixed_ips }) => ({ id, mac_address, fixed_ips })),
    leadsTo: (await admin.show('floatingip', floatingIp.id)).port_id,
  });
  const interfaceOwner = async (router) => (await red.portsOf(router))[0].device_owner;

  it('needs the router to be down, which sending its own values back does not', async () => {
    const router = await admin.create('router');
    for (const change of [{ ha: true }, { distributed: true }, { flavor_id: flavors.ha }]) {
      expect(await refusalOf(admin.putRouter(router, change))).toBe('400 BadRequest');
    }
    await ok(admin.putRouter(router, { ha: false, distributed: false, flavor_id: null }));
    await ok(admin.putRouter(router, DOWN));
    expect(await refusalOf(admin.putRouter(router, { ha: true, admin_state_up: true }))).toBe('400 BadRequest');
  });

  it('by flags visits each built-in, with the same addresses', async () => {
    const site = await red.site(outside);
    const before = await wiring(site);
    for (const [change, provider, owner] of [
      [{ ...DOWN, ha: true }, 'ha', 'ha_router_replicated_interface'],
      [{ distributed: true }, 'dvrha', 'router_interface_distributed'],
      [{ ha: false }, 'dvr', 'router_interface_distributed'],
      [{ distributed: false }, 'single_node', 'router_interface'],
    ]) {
      expect(await admin.update('router', site.router.id, change)).toMatchObject({
        ...change,
        provider,
        status: 'ACTIVE',
      });
      expect(await interfaceOwner(site.router)).toBe(`network:${owner}`);
      expect(await wiring(site)).toEqual(before);
    }
  });

  it('by flags stays within the flavor', async () => {
    const plain = await admin.create('router', { ...DOWN, flavor_id: flavors.single_node });
    expect(await refusalOf(admin.putRouter(plain, { ha: true }))).toBe('400 InvalidInput');
    const boxed = await admin.create('router', { ...DOWN, flavor_id: flavors.old });
    expect(await admin.update('router', boxed.id, { ha: true })).toMatchObject({ provider: 'old', ha: true });
    expect(old.held.get(boxed.id).ha).toBe(true);
  });

  it('by flavor is open to the owner, keeps the addresses, and frees the old backend', async () => {
    const site = await red.site(outside, { ...DOWN, flavor_id: flavors.ha });
    const { id } = site.router;
    const before = await wiring(site);
    for (const provider of ['old', 'next']) {
      await red.update('router', id, { flavor_id: flavors[provider] });
      expect(await admin.show('router', id)).toMatchObject({ provider, ha: true, status: 'ACTIVE' });
    }
    expect(next.held.get(id).floating_ips).toMatchObject([{ id: site.floatingIp.id }]);
    await soon(() => expect(old.held.has(id)).toBe(false));

    await red.update('router', id, { flavor_id: null });
    expect(await admin.show('router', id)).toMatchObject({ provider: 'single_node', ha: false, status: 'ACTIVE' });
    await soon(() => expect(next.held.has(id)).toBe(false));
    expect(await wiring(site)).toEqual(before);
  });

  it.each([
    ['the old driver vetoes', () => old.fail('precommit', refusing('No.')), '422 RouterDriverVeto'],
    ['the new driver vetoes', () => next.fail('precommit', refusing('No.')), '422 RouterDriverVeto'],
    ['the new backend refuses', () => next.fail('apply', refusing('No.')), '409 RouterDriverVeto'],
    ['the new backend fails', () => next.fail('apply', new Error('Down.')), '503 RouterBackendFailure'],
  ])('is undone if %s, and the old backend never lets go', async (_, arrange, want) => {
    old.hooks.precommit = ({ after }, records) => (after ? records.set('vrf', '7') : records.delete('vrf'));
    const site = await red.site(outside, { flavor_id: flavors.old });
    const { router } = site;
    const before = await wiring(site);
    const { revision, ...held } = old.held.get(router.id);
    arrange();

    expect(await refusalOf(admin.putRouter(router, { ...DOWN, flavor_id: flavors.next, ha: true }))).toBe(want);
    const restored = { provider: 'old', flavor_id: flavors.old, ha: false, admin_state_up: true, status: 'ACTIVE' };
    await soon(async () => expect(await admin.show('router', router.id)).toMatchObject(restored));
    expect(old.held.get(router.id)).toMatchObject({ ...held, records: { vrf: '7' } });
    expect(old.held.get(router.id).revision).toBeGreaterThanOrEqual(revision);
    expect(old.callsFor(router)).not.toContain('remove');
    expect(await interfaceOwner(router)).toBe('network:router_interface');
    expect(await wiring(site)).toEqual(before);
  });

  it('WEAK: that could be undone does not take a gateway change along, which would stay', async () => {
    const router = await admin.create('router', { ...DOWN, ...gatewayTo(outside) });
    const change = { flavor_id: flavors.next, external_gateway_info: null };
    expect(await refusalOf(admin.putRouter(router, change))).toBe('400 BadRequest');
    expect(await admin.show('router', router.id)).toEqual(router);
    await ok(admin.putRouter(router, { flavor_id: flavors.next, ...gatewayTo(outside) }));
  });

  it('shuts out other changes, and holds both flavors and its place on the old one, while it lasts', async () => {
    const flavor_id = await admin.flavor({ driver: 'ha', metainfo: '{"max_routers": 1}' });
    const { router, subnet } = await red.site(outside, { ...DOWN, flavor_id });
    let answer;
    next.hooks.apply = () => new Promise((resolve) => (answer = resolve));
    const moving = red.putRouter(router, { flavor_id: flavors.next });
    await soon(() => expect(answer).toBeDefined());

    expect((await red.show('router', router.id)).status).toBe('PENDING_UPDATE');
    expect(await refusalOf(red.putRouter(router, { admin_state_up: true }))).toBe('409 RouterInUse');
    expect(await refusalOf(red.detach(router, subnet))).toBe('409 RouterInUse');
    expect(await refusalOf(admin.delete(`/flavors/${flavor_id}`))).toBe('409 FlavorInUse');
    expect(await refusalOf(red.postRouter({ flavor_id }))).toBe('409 ServiceProfileFull');
    answer();
    await ok(moving);
    await ok(admin.delete(`/flavors/${flavor_id}`));
  });
});

it('lets the routers of a provider that has left the configuration be moved or taken apart, and nothing else', async () => {
  const box = scriptedDriver('box');
  let cloud = await startTestCloud(planFor([box]));
  let admin = routingClient(cloud.admin);
  const [flavor_id, outside] = [await admin.flavor('box'), await admin.outside()];
  const { router } = await admin.site(outside, { flavor_id });
  const spare = await admin.create('router', { flavor_id });
  const restart = async (drivers) => {
    cloud = await cloud.restart(planFor(drivers));
    admin = routingClient(cloud.admin);
  };
  const findings = async () => (await ok(cloud.admin.berth.get('/audit'))).findings.map(({ kind }) => kind);

  await restart([]);
  expect(await findings()).toEqual(['router-without-driver', 'router-without-driver']);
  expect(await refusalOf(admin.postRouter({ flavor_id }))).toBe('404 ServiceProfileDriverNotFound');
  const routes = [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }];
  expect((await admin.attach(router, (await admin.lan('10.1.0.0/24')).subnet)).status).toBe(503);
  expect((await admin.act(router, 'add_extraroutes', { router: { routes } })).status).toBe(503);
  expect((await admin.putRouter(spare, gatewayTo(outside))).status).toBe(503);
  expect(await admin.update('router', router.id, { ...DOWN, flavor_id: null })).toMatchObject({
    provider: 'single_node',
  });
  await ok(admin.delete(`/routers/${spare.id}`));
  expect(await findings()).toEqual(['router-left-on-backend', 'router-left-on-backend']);

  await restart([box]);
  await soon(() => expect(box.held.size).toBe(0));
  await cloud.expectClean();
});
