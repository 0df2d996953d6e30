// Which driver gets a router. `WEAK` marks a defect of Neutron's that Berth must not have, and a number one of its bugs.
import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { routingClient, scriptedDriver, startRoutingCloud } from './routing.ts';
import { refusalOf } from './service.ts';

const EITHER = { ha: 'optional', distributed: 'optional' };
const limited = (driver, max_routers) => ({ driver, metainfo: JSON.stringify({ max_routers }) });

describe('with a custom provider beside the built-ins', () => {
  let cloud, admin, red, custom;
  beforeAll(async () => {
    custom = scriptedDriver('custom', { ...EITHER, capacity: (metainfo) => JSON.parse(metainfo || '{}').most });
    ({ cloud, admin, red } = await startRoutingCloud({ drivers: [custom] }));
  });
  afterEach(() => cloud.expectClean());

  const routerOf = async (flavor_id, flags) => admin.create('router', { flavor_id, ...flags });

  it.each([
    [{}, 'single_node'],
    [{ ha: true }, 'ha'],
    [{ distributed: true }, 'dvr'],
    [{ ha: true, distributed: true }, 'dvrha'],
  ])(
    'Neutron 2059051, WEAK: no flavor and %j goes to %s, and the custom driver hears nothing',
    async (flags, provider) => {
      const router = await admin.create('router', flags);
      expect(router).toMatchObject({
        ha: false,
        distributed: false,
        ...flags,
        provider,
        flavor_id: null,
        status: 'ACTIVE',
      });
      await admin.update('router', router.id, { name: 'a' });
      await ok(admin.delete(`/routers/${router.id}`));
      expect(custom.callsFor(router)).toEqual([]);
    },
  );

  it('WEAK: null for a flag or the flavor means that it was left out', async () => {
    const nulls = { ha: null, distributed: null, flavor_id: null };
    const { id } = await red.create('router', nulls);
    expect(await admin.update('router', id, nulls)).toMatchObject({ provider: 'single_node', ha: false });
  });

  it('WEAK: omitted flags follow the driver, so a tenant gets the HA that its flavor promises', async () => {
    const { id } = await red.create('router', { flavor_id: await admin.flavor('dvrha') });
    expect(await admin.show('router', id)).toMatchObject({ provider: 'dvrha', ha: true, distributed: true });
  });

  it('Neutron 2057983: a driver with optional HA does not make every router HA', async () => {
    const flavor = await admin.flavor('custom');
    for (const [given, ha] of [
      [false, false],
      [undefined, false],
      [true, true],
    ]) {
      expect(await routerOf(flavor, { ha: given })).toMatchObject({ provider: 'custom', ha });
    }
  });

  it('names the provider and the flag that clash', async () => {
    const { status, body } = await admin.postRouter({ flavor_id: await admin.flavor('dvr'), distributed: false });
    expect([status, body.NeutronError.type]).toEqual([400, 'InvalidInput']);
    expect(body.NeutronError.message).toMatch(/does not support distributed=false.*provider dvr/);
  });

  it('WEAK: a disabled flavor is refused, and its routers carry on', async () => {
    const flavor_id = await admin.flavor('ha');
    const router = await red.create('router', { flavor_id });
    await admin.update('flavor', flavor_id, { enabled: false });
    expect(await refusalOf(red.postRouter({ flavor_id }))).toBe('503 FlavorDisabled');
    expect(await red.update('router', router.id, { flavor_id, name: 'a' })).toMatchObject({ provider: 'ha' });
  });

  it('WEAK: a flavor of another service type cannot exist', async () => {
    expect(await refusalOf(admin.post('/flavors', { flavor: { service_type: 'VPN' } }))).toBe('400 InvalidServiceType');
  });

  it("WEAK: a profile's driver must be a provider's, with nothing around it", async () => {
    const driver = 'neutron.services.l3_router.service_providers.ha.HaDriver';
    expect(await routerOf(await admin.flavor(driver))).toMatchObject({ provider: 'ha' });
    const longer = admin.post('/service_profiles', { service_profile: { driver: `${driver}X` } });
    expect(await refusalOf(longer)).toBe('404 ServiceProfileDriverNotFound');
  });

  it.each([
    ['no profile', [], '404 FlavorServiceProfileBindingNotFound'],
    ['a disabled profile', [{ driver: 'ha', enabled: false }], '503 ServiceProfileDisabled'],
    ['a profile without a driver', [{ metainfo: 'a' }], '404 ServiceProfileDriverNotFound'],
    ['a full profile', [limited('ha', 0)], '409 ServiceProfileFull'],
    ['metainfo on which the driver throws', [{ driver: 'custom', metainfo: 'a' }], '409 ServiceProfileFull'],
  ])('refuses a flavor with %s', async (_, profiles, want) => {
    expect(await refusalOf(red.postRouter({ flavor_id: await admin.flavor(...profiles) }))).toBe(want);
  });

  it('Neutron 1621281: a flavor in use cannot be deleted until its router is', async () => {
    const flavor_id = await admin.flavor('ha');
    const router = await red.create('router', { flavor_id });
    expect(await refusalOf(admin.delete(`/flavors/${flavor_id}`))).toBe('409 FlavorInUse');
    await ok(red.delete(`/routers/${router.id}`));
    expect((await admin.delete(`/flavors/${flavor_id}`)).status).toBe(204);
    expect(await refusalOf(red.postRouter({ flavor_id }))).toBe('404 FlavorNotFound');
  });

  it('Neutron 2004017: a reader lists every flavor, and writes none', async () => {
    const id = await admin.flavor('ha');
    const reader = routingClient(await cloud.admin.addUser('reader', 'red'));
    expect(await reader.list('flavor')).toEqual(await admin.list('flavor'));
    expect((await reader.put(`/flavors/${id}`, { flavor: { name: 'a' } })).status).toBe(403);
  });

  it('keeps a router with its driver and its metainfo when the profile is unbound and deleted', async () => {
    const flavor = await admin.flavor({ driver: 'custom', metainfo: '{"rack": 4}' });
    const router = await routerOf(flavor);
    const [profile] = (await admin.show('flavor', flavor)).service_profiles;
    await ok(admin.delete(`/flavors/${flavor}/service_profiles/${profile}`));
    await ok(admin.delete(`/service_profiles/${profile}`));
    await admin.update('router', router.id, { name: 'later' });
    expect(custom.held.get(router.id)).toMatchObject({ name: 'later', metainfo: '{"rack": 4}' });
  });

  it('spreads routers over the profiles that are enabled, fit the flags and have room', async () => {
    const flavor = await admin.flavor({ driver: 'dvr', enabled: false }, limited('ha', 1), 'single_node');
    const routers = [await routerOf(flavor), await routerOf(flavor), await routerOf(flavor)];
    expect(routers.map(({ provider }) => provider)).toEqual(['ha', 'single_node', 'single_node']);
    expect(await refusalOf(admin.postRouter({ flavor_id: flavor, ha: true }))).toBe('409 ServiceProfileFull');
    await ok(admin.delete(`/routers/${routers[0].id}`));
    expect((await routerOf(flavor, { ha: false })).provider).toBe('single_node');
    expect((await routerOf(flavor)).provider).toBe('ha');
  });

  it('overfills no profile under concurrent creates', async () => {
    const flavor_id = await admin.flavor(limited('ha', 2), { driver: 'custom', metainfo: '{"most": 3}' });
    const replies = await Promise.all(Array.from({ length: 8 }, () => red.postRouter({ flavor_id })));
    const outcomes = replies.map(({ body }) => body.router?.provider ?? body.NeutronError.type).sort();
    expect(outcomes).toEqual([...Array(3).fill('ServiceProfileFull'), ...Array(3).fill('custom'), 'ha', 'ha']);
  });
});

it('takes omitted flags from the configuration, prefers the default provider, and lets a built-in be displaced', async () => {
  const drivers = [
    scriptedDriver('dvr', { distributed: 'mandatory' }),
    scriptedDriver('usual', { ha: 'optional' }, { isDefault: true }),
  ];
  const { admin, red } = await startRoutingCloud({ drivers, defaults: 'l3_ha = true' });
  const routerOf = (fields) => admin.create('router', fields);

  expect(await routerOf({})).toMatchObject({ provider: 'usual', ha: true });
  expect(await routerOf({ ha: false })).toMatchObject({ provider: 'usual', ha: false });
  expect(await routerOf({ distributed: true })).toMatchObject({ provider: 'dvrha', ha: true });
  expect(await routerOf({ flavor_id: await admin.flavor('usual') })).toMatchObject({ ha: true });
  expect(await routerOf({ flavor_id: await admin.flavor('single_node') })).toMatchObject({ ha: false });
  expect((await red.postRouter({ ha: false })).status).toBe(403);
  const displaced = await routerOf({ ha: false, distributed: true });
  expect([...drivers[0].held.keys()]).toEqual([displaced.id]);
});
