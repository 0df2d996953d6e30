import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { refusalOf, startTestNetwork } from './service.ts';

const HA = 'neutron.services.l3_router.service_providers.ha.HaDriver';
const L3 = { service_type: 'L3_ROUTER_NAT' };
const CONFIG = `
[service_providers]
service_provider = L3_ROUTER_NAT:Wall:webhook.wall:default
[webhook:wall]
url = http://127.0.0.1:1
token = unused
`;

let admin, member;

beforeAll(async () => {
  const cloud = await startTestCloud({ config: CONFIG });
  admin = cloud.admin.network;
  member = (await cloud.admin.addUser('member', 'red')).network;
});

const postFlavor = (flavor, as = admin) => as.post('/flavors', { flavor: { ...L3, ...flavor } });
const postProfile = (service_profile, as = admin) => as.post('/service_profiles', { service_profile });
const addFlavor = async (flavor) => (await ok(postFlavor(flavor))).flavor;
const addProfile = async (profile = { driver: 'ha' }) => (await ok(postProfile(profile))).service_profile;
const putProfile = ({ id }, service_profile) => admin.put(`/service_profiles/${id}`, { service_profile });
const bind = (flavor, { id }, as = admin) =>
  as.post(`/flavors/${flavor.id}/service_profiles`, { service_profile: { id } });
const unbind = (flavor, { id }, as = admin) => as.delete(`/flavors/${flavor.id}/service_profiles/${id}`);
const boundTo = async ({ id }) => (await ok(admin.get(`/flavors/${id}`))).flavor.service_profiles;

describe('service providers', () => {
  it('are listed for any reader, in order and by filter', async () => {
    expect((await ok(member.get('/service-providers'))).service_providers).toEqual(
      ['wall', 'dvrha', 'dvr', 'ha', 'single_node'].map((name) => ({ ...L3, name, default: name === 'wall' })),
    );
    expect(await ok(member.get('/service-providers?default=True&fields=name'))).toEqual({
      service_providers: [{ name: 'wall' }],
    });
  });

  it.each(['flavors', 'service-type', 'l3-flavors'])('come with the extension %s', async (alias) => {
    expect((await ok(member.get(`/extensions/${alias}`))).extension.alias).toBe(alias);
  });
});

describe('flavors', () => {
  it('are made, changed and deleted', async () => {
    const { status, body } = await postFlavor({});
    const { id } = body.flavor;
    const blank = { ...L3, id, name: '', description: '', enabled: true, service_profiles: [] };
    expect([status, body.flavor]).toEqual([201, blank]);
    const changes = { name: '金', description: 'fast', enabled: false };
    expect(await ok(admin.put(`/flavors/${id}`, { flavor: changes }))).toEqual({ flavor: { ...blank, ...changes } });
    await ok(admin.put(`/flavors/${id}`, { flavor: {} }));
    expect(await ok(member.get(`/flavors/${id}?fields=name&fields=enabled`))).toEqual({
      flavor: { name: '金', enabled: false },
    });
    expect((await admin.delete(`/flavors/${id}`)).status).toBe(204);
    for (const gone of [admin.get(`/flavors/${id}`), admin.delete(`/flavors/${id}`), bind({ id }, { id })]) {
      expect(await refusalOf(gone)).toBe('404 FlavorNotFound');
    }
  });

  it('refuse what they cannot honour', async () => {
    const { id } = await addFlavor();
    expect(await refusalOf(postFlavor({ service_type: 'VPN' }))).toBe('400 InvalidServiceType');
    for (const flavor of [{ service_type: undefined }, { name: 'n'.repeat(256) }, { project_id: 'p' }]) {
      expect((await postFlavor(flavor)).status).toBe(400);
    }
    expect((await admin.put(`/flavors/${id}`, { flavor: L3 })).status).toBe(400);
  });

  it('are filtered, sorted and paged', async () => {
    for (const name of ['b', 'd', 'a', 'c']) await addFlavor({ name, description: 'listed', enabled: name !== 'c' });
    const first = await ok(member.get('/flavors?description=listed&enabled=True&sort_key=name&sort_dir=desc&limit=2'));
    const second = await ok(member.get(`/flavors${new URL(first.flavors_links[0].href).search}`));
    expect([first, second].map(({ flavors }) => flavors.map(({ name }) => name))).toEqual([['d', 'b'], ['a']]);
    expect(second.flavors_links).toEqual([]);
    for (const query of ['enabled=perhaps', 'colour=red', 'sort_key=colour']) {
      expect((await member.get(`/flavors?${query}`)).status).toBe(400);
    }
  });

  it('cannot be deleted while a router has them, but can be edited and unbound', async () => {
    const profile = await addProfile();
    const flavor = await addFlavor({ service_profiles: [profile.id] });
    const { router } = await ok(member.post('/routers', { router: { flavor_id: flavor.id } }));
    expect(await refusalOf(admin.delete(`/flavors/${flavor.id}`))).toBe('409 FlavorInUse');
    await ok(admin.put(`/flavors/${flavor.id}`, { flavor: { enabled: false, service_profiles: [] } }));
    await ok(admin.delete(`/service_profiles/${profile.id}`));
    expect((await ok(admin.get(`/routers/${router.id}`))).router).toMatchObject({ flavor_id: flavor.id, ha: true });
    await ok(member.delete(`/routers/${router.id}`));
    await ok(admin.delete(`/flavors/${flavor.id}`));
  });
});

describe('service profiles', () => {
  it('are made, changed, found and deleted', async () => {
    const { status, body } = await postProfile({ driver: HA });
    const { id } = body.service_profile;
    const blank = { id, description: '', driver: HA, metainfo: '', enabled: true };
    expect([status, body.service_profile]).toEqual([201, blank]);
    const changes = { description: 'found', driver: 'Wall', metainfo: '{"max_routers": 2}', enabled: false };
    await ok(putProfile({ id }, changes));
    expect(await ok(admin.get('/service_profiles?description=found&enabled=false'))).toEqual({
      service_profiles: [{ id, ...changes }],
    });
    expect((await admin.delete(`/service_profiles/${id}`)).status).toBe(204);
    for (const gone of [admin.get(`/service_profiles/${id}`), putProfile({ id }, {})]) {
      expect(await refusalOf(gone)).toBe('404 ServiceProfileNotFound');
    }
  });

  it.each([
    { metainfo: 'alone' },
    { driver: 'ha', metainfo: 'a label' },
    { driver: 'webhook.wall', metainfo: '{"a":1}' },
  ])('may be %j', async (profile) => {
    expect(await addProfile(profile)).toMatchObject(profile);
  });

  it.each([
    [{ driver: '', metainfo: '' }, '400 ServiceProfileEmpty', 'needs a driver or metainfo'],
    [{ driver: `${HA}x` }, '404 ServiceProfileDriverNotFound', 'The providers are wall, dvrha, dvr, ha, single_node'],
    [{ driver: 'ha.HaDriver' }, '404 ServiceProfileDriverNotFound', 'ha.HaDriver'],
    [
      { driver: 'ha', metainfo: '{"max_routers": 1.5}' },
      '400 InvalidInput',
      'provider ha refuses the metainfo: max_routers',
    ],
    [{ driver: 'wall', metainfo: '[1]' }, '400 InvalidInput', 'must be empty or a JSON object'],
    [{ driver: 'wall', metainfo: '{' }, '400 InvalidInput', 'is not JSON'],
  ])('may neither be made as nor become %j', async (profile, refusal, cause) => {
    const existing = await addProfile();
    for (const reply of [await postProfile(profile), await putProfile(existing, profile)]) {
      expect(await refusalOf(reply)).toBe(refusal);
      expect(reply.body.NeutronError.message).toContain(cause);
    }
    expect((await ok(admin.get(`/service_profiles/${existing.id}`))).service_profile).toEqual(existing);
  });

  it('have their old metainfo checked by a new driver', async () => {
    const profile = await addProfile({ driver: 'ha', metainfo: 'a label' });
    expect(await refusalOf(putProfile(profile, { driver: 'wall' }))).toBe('400 InvalidInput');
  });
});

describe('bindings', () => {
  it('keep their order, and protect the profile until they go', async () => {
    const [flavor, a, b, c] = [await addFlavor(), await addProfile(), await addProfile(), await addProfile()];
    expect(await bind(flavor, a)).toMatchObject({ status: 201, body: { service_profile: { id: a.id } } });
    for (const profile of [b, c]) await ok(bind(flavor, profile));
    expect(await refusalOf(bind(flavor, a))).toBe('409 FlavorServiceProfileBindingExists');
    expect(await refusalOf(bind(flavor, { id: 'none' }))).toBe('404 ServiceProfileNotFound');
    expect(await refusalOf(putProfile(a, { enabled: false }))).toBe('409 ServiceProfileInUse');
    expect(await refusalOf(admin.delete(`/service_profiles/${a.id}`))).toBe('409 ServiceProfileInUse');

    expect((await unbind(flavor, a)).status).toBe(204);
    expect(await refusalOf(unbind(flavor, a))).toBe('404 FlavorServiceProfileBindingNotFound');
    await ok(bind(flavor, a));
    expect(await boundTo(flavor)).toEqual([b.id, c.id, a.id]);
    expect((await ok(admin.get(`/flavors?id=${flavor.id}`))).flavors[0].service_profiles).toEqual([b.id, c.id, a.id]);

    await ok(admin.delete(`/flavors/${flavor.id}`));
    await ok(admin.delete(`/service_profiles/${a.id}`));
  });

  it("are set by a flavor's body, all or none", async () => {
    const [a, b] = [(await addProfile()).id, (await addProfile()).id];
    const flavor = await addFlavor({ service_profiles: [a, b] });
    const put = (service_profiles) => admin.put(`/flavors/${flavor.id}`, { flavor: { service_profiles } });
    expect(flavor.service_profiles).toEqual([a, b]);
    await ok(put([b, a]));
    expect(await refusalOf(put([a, 'none']))).toBe('404 ServiceProfileNotFound');
    expect((await put([a, a])).status).toBe(400);
    expect(await boundTo(flavor)).toEqual([b, a]);
    expect((await postFlavor({ name: 'half', service_profiles: [a, 'none'] })).status).toBe(404);
    expect(await ok(admin.get('/flavors?name=half'))).toEqual({ flavors: [] });
  });

  it('stop at 32 for a flavor', async () => {
    const [extra, ...profiles] = await Promise.all(Array.from({ length: 33 }, () => addProfile()));
    const flavor = await addFlavor({ service_profiles: profiles.map(({ id }) => id) });
    expect(await refusalOf(bind(flavor, extra))).toBe('409 OverQuota');
  });
});

it('lets a member change nothing, and see no profile', async () => {
  const profile = await addProfile();
  const flavor = await addFlavor({ service_profiles: [profile.id] });
  const replies = await Promise.all([
    postFlavor({}, member),
    member.put(`/flavors/${flavor.id}`, { flavor: {} }),
    member.delete(`/flavors/${flavor.id}`),
    bind(flavor, profile, member),
    unbind(flavor, profile, member),
    postProfile({ driver: 'ha' }, member),
    member.get('/service_profiles'),
    member.get(`/service_profiles/${profile.id}`),
    member.put(`/service_profiles/${profile.id}`, { service_profile: {} }),
    member.delete(`/service_profiles/${profile.id}`),
  ]);
  expect(replies.map(({ status }) => status)).toEqual(Array(10).fill(403));
});

it("asks for the rules of bindings when a flavor's body changes them", async () => {
  const { admin: operator, red } = await startTestNetwork({ overrides: { update_flavor: 'role:member' } });
  const profile = await operator.create('service_profile', { driver: 'ha' });
  const { id } = await operator.create('flavor', L3);
  const put = async (service_profiles) => (await red.put(`/flavors/${id}`, { flavor: { service_profiles } })).status;
  expect(await put([profile.id])).toBe(403);
  await ok(bind({ id }, profile, operator));
  expect([await put([]), await put([profile.id])]).toEqual([403, 200]);
});

it.each([
  ['network_flavors', { ...L3, name: '' }, (as) => postFlavor({}, as)],
  ['network_service_profiles', { driver: 'ha', metainfo: '' }, (as) => postProfile({ driver: 'ha' }, as)],
])('keeps at most 1,000 %s', async (table, columns, post) => {
  const { admin: operator, db } = await startTestNetwork();
  const rows = Array.from({ length: 999 }, (_, at) => ({ ...columns, id: String(at), description: '', enabled: 1 }));
  await db.write((tx) => tx.kysely.insertInto(table).values(rows).execute());
  await ok(post(operator));
  expect(await refusalOf(post(operator))).toBe('409 OverQuota');
});
