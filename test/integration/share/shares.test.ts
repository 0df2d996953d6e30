import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { addType, api, poolsReported, refusal, removeShare, settled } from './administration.ts';

const pools = [
  { name: 'nas1@a#one', zone: 'east', total_gb: 1000 },
  { name: 'nas2@b#two', zone: 'west', total_gb: 1000 },
];

let cloud, admin, owner, reader, stranger, type;
beforeAll(async () => {
  cloud = await startTestCloud({ hosts: [], pools, config: '[quota]\nshares = -1\ngigabytes = 500\n' });
  ({ admin } = cloud);
  [owner, reader, stranger] = [
    await admin.addUser('member', 'own'),
    await admin.addUser('reader', 'own'),
    await admin.addUser('member', 'other'),
  ];
  await poolsReported(admin, 2);
  type = await addType(admin, { name: 'default' });
});

const ask = (user, fields, version) =>
  api(user, version).post('/shares', { share: { share_proto: 'NFS', size: 1, ...fields } });
const add = async (user, fields) => settled(user, (await ok(ask(user, fields))).share.id);
const act = (user, { id }, body, version) => api(user, version).post(`/shares/${id}/action`, body);
const shown = async (user, { id }, version) => (await ok(api(user, version).get(`/shares/${id}`))).share;
const rulesOf = async ({ id }, more = '') =>
  (await ok(api(owner).get(`/share-access-rules?share_id=${id}${more}`))).access_list;
const allow = (share, access_to, fields, version) =>
  act(owner, share, { allow_access: { access_type: 'ip', access_to, ...fields } }, version);
const rulesApplied = (share) =>
  eventually('the rules', async () => (await shown(owner, share)).access_rules_status === 'active');

describe('paths and versions', () => {
  it('is discovered, and reads the legacy header', async () => {
    const { status, body } = await admin.http.get('/share/');
    expect([status, body.versions[0]]).toMatchObject([300, { id: 'v2.0', min_version: '2.0', version: '2.73' }]);
    const at = (version) => admin.http.get('/share/v2/shares', { 'x-openstack-manila-api-version': version });
    expect((await at('2.40')).headers.get('x-openstack-manila-api-version')).toBe('2.40');
    expect((await at('2.99')).status).toBe(406);
  });

  it("takes the token's project in a path, and no other", async () => {
    const share = await add(owner);
    expect((await ok(api(owner).get(`/${owner.projectId}/shares/${share.id}`))).share).toEqual(share);
    for (const user of [stranger, admin]) {
      expect(await refusal(api(user).get(`/${owner.projectId}/shares`))).toMatch(/^400 Malformed request URL/);
    }
    expect(await refusal(api(owner).get(`/${owner.projectId}/snapshots`))).toMatch(/^404 .*does not take snapshots/);
  });

  it('shows and acts as 2.0 did', async () => {
    const share = await add(owner);
    const old = await shown(owner, share, '2.0');
    expect(old).toMatchObject({ share_type: 'default', export_locations: [old.export_location] });
    expect(old).not.toHaveProperty('user_id');
    expect((await act(owner, share, { 'os-extend': { new_size: 2 } }, '2.6')).status).toBe(202);
    expect((await act(owner, share, { 'os-extend': { new_size: 3 } }, '2.7')).status).toBe(404);
    expect(await ok(act(owner, share, { 'os-access_list': null }, '2.6'))).toEqual({ access_list: [] });
    expect((await act(owner, share, { access_list: null }, '2.45')).status).toBe(404);
  });
});

describe('creating', () => {
  it("takes the stock client's nulls, and tells only admins where the share is", async () => {
    const nulls = { snapshot_id: null, description: null, share_network_id: null, availability_zone: null };
    const { share } = await ok(ask(owner, { ...nulls, name: 'données', size: '2', scheduler_hints: {} }));
    expect(share).toMatchObject({ status: 'creating', progress: '0%', size: 2, share_type: type.id });
    const made = await settled(owner, share.id);
    expect(made).toMatchObject({ status: 'available', name: 'données', progress: '100%', 'berth:simulated': true });
    expect(JSON.stringify([made, await shown(owner, share, '2.0')])).not.toMatch(/nas\d/);
    expect((await shown(admin, share)).host).toMatch(/^nas\d@/);
    await removeShare(owner, share);
  });

  it.each([
    [{ share_proto: 'CIFS' }, /^400 .*only NFS/],
    [{ size: 0 }, /^400 .*share\.size/],
    [{ size: 2 ** 31 - 1 }, /^400 A share may have at most/],
    [{ size: 501 }, /^413 /],
    [{ snapshot_id: 'a' }, /^400 .*snapshots/],
    [{ share_network_id: 'a' }, /^400 .*share networks/],
    [{ share_group_id: 'a' }, /^400 .*share groups/],
    [{ share_type: 'absent' }, /^404 Share type absent/],
    [{ availability_zone: 'north' }, /^404 Availability zone north/],
    [{ name: 'a', display_name: 'b' }, /^400 .*they differ/],
    [{ is_public: true }, /^403 .*create_public_share/],
    [{ metadata: { __affinity_same_host: 'a' } }, /^403 .*admin_only_metadata/],
    [{ scheduler_hints: { only_host: 'nas1@a#one' } }, /^403 .*only_host/],
    [{ scheduler_hints: { near: 'a' } }, /^400 .*'near' was unexpected/],
  ])('refuses %j and stores nothing', async (fields, want) => {
    const count = async () => (await ok(api(owner).get('/shares?with_count=true'))).count;
    const before = await count();
    expect(await refusal(ask(owner, fields))).toMatch(want);
    expect(await count()).toBe(before);
  });

  it("keeps to a type's sizes and zones", async () => {
    const sizes = { 'provisioning:min_share_size': '2', 'provisioning:max_share_size': '3' };
    const { id: share_type } = await addType(admin, { specs: { ...sizes, availability_zones: 'west' } });
    expect(await refusal(ask(owner, { share_type }))).toMatch(/^400 .*at least 2 GiB/);
    expect(await refusal(ask(owner, { share_type, size: 2, availability_zone: 'east' }))).toMatch(/only in west/);
    const share = await add(owner, { share_type, size: 2 });
    expect(share.availability_zone).toBe('west');
    expect(await refusal(act(owner, share, { extend: { new_size: 4 } }))).toMatch(/^400 .*at most 3 GiB/);
    expect(await refusal(act(owner, share, { shrink: { new_size: 1 } }))).toMatch(/^400 .*at least 2 GiB/);
  });

  it('follows hints, about shares that the caller may see', async () => {
    const { id } = await add(owner, { availability_zone: 'east' });
    const zoneWith = async (user, scheduler_hints) => (await add(user, { scheduler_hints })).availability_zone;
    expect(await zoneWith(owner, { same_host: ` ${id},` })).toBe('east');
    expect(await zoneWith(owner, { different_host: id })).toBe('west');
    expect(await zoneWith(admin, { only_host: 'nas2@b#two' })).toBe('west');
    expect(await refusal(ask(stranger, { scheduler_hints: { same_host: id } }))).toMatch(/^404 /);
    expect(await refusal(ask(owner, { scheduler_hints: { same_host: id } }, '2.64'))).toMatch(/microversion 2\.65/);
  });
});

describe('listing', () => {
  let user, shares;
  beforeAll(async () => {
    user = await admin.addUser('member', 'lists');
    shares = {};
    for (const fields of [
      { name: 'b_1', size: 3, metadata: { "it's": 'a\u00a0b', tier: 'x' }, availability_zone: 'east' },
      { name: 'a%', size: 1, metadata: { tier: 'x' }, description: 'logs', availability_zone: 'west' },
      { name: 'c', size: 2, availability_zone: 'west' },
    ]) {
      shares[fields.name] = await add(user, fields);
    }
  });
  const list = (query, as = user) => api(as).get(`/shares/detail?${new URLSearchParams(query)}`);
  const names = async (query, as) => (await ok(list({ sort_key: 'name', ...query }, as))).shares.map((s) => s.name);

  it.each([
    [{}, 'c b_1 a%'],
    [{ all_tenants: 1 }, 'c b_1 a%'],
    [{ sort_key: 'size', sort_dir: 'asc' }, 'a% c b_1'],
    [{ sort_key: 'availability_zone', sort_dir: 'asc', limit: 1 }, 'b_1'],
    [{ limit: 1, offset: 1 }, 'b_1'],
    [{ name: 'c', status: 'available' }, 'c'],
    [{ 'name~': '%' }, 'a%'],
    [{ 'description~': 'og' }, 'a%'],
    [{ metadata: "{'tier': 'x'}" }, 'b_1 a%'],
    [{ metadata: String.raw`{"it's": 'a\xa0b', 'tier': 'x'}` }, 'b_1'],
    [{ is_soft_deleted: 'True' }, ''],
    [{ snapshot_id: 'a' }, ''],
  ])('%j gives "%s"', async (query, want) => {
    expect((await names(query)).join(' ')).toBe(want);
  });

  it('pages by its links, and counts the whole', async () => {
    const first = await ok(list({ limit: 2, with_count: 'true' }));
    const second = await ok(
      user.http.at('', 'shared-file-system 2.72').get(first.shares_links[0].href.slice(cloud.url.length)),
    );
    expect([first.count, second.count, second.shares_links]).toEqual([3, 3, undefined]);
    expect([...first.shares, ...second.shares].map(({ name }) => name).sort()).toEqual(['a%', 'b_1', 'c']);
    expect(await names({ offset: shares.b_1.id })).toEqual(['a%']);
    expect((await list({ marker: shares.c.id }, stranger)).status).toBe(400);
  });

  it('finds a share by its export location', async () => {
    const path = `/shares/${shares.c.id}/export_locations`;
    const [location] = (await ok(api(user).get(path))).export_locations;
    expect((await ok(api(user).get(`${path}/${location.id}`))).export_location).toMatchObject(location);
    expect(await names({ export_location_id: location.id })).toEqual(['c']);
    expect(await names({ export_location_path: location.path })).toEqual(['c']);
    expect(await names({ export_location_id: location.id }, stranger)).toEqual([]);
  });

  it('lets only admins ask about hosts and extra specs', async () => {
    const theirs = { all_tenants: 1, project_id: user.projectId };
    for (const host of ['nas1', 'nas1@a', 'nas1@a#one'])
      expect(await names({ ...theirs, host }, admin)).toEqual(['b_1']);
    expect(await names({ ...theirs, host: 'nas' }, admin)).toEqual([]);
    expect(await names({ ...theirs, extra_specs: "{'a': 'b'}" }, admin)).toEqual([]);
    for (const query of [{ host: 'nas1' }, { sort_key: 'host' }, { extra_specs: '{}' }]) {
      expect((await list(query)).status).toBe(403);
    }
  });

  it.each([{ metadata: 'tier=x' }, { metadata: String.raw`{'a': '\x00'}` }, { sort_key: 'hints' }, { nmae: 'a' }])(
    'refuses %j',
    async (query) => {
      expect((await list(query)).status).toBe(400);
    },
  );
});

describe('changing', () => {
  it('renames, and edits metadata around the keys of admins', async () => {
    const share = await add(owner, { name: 'old', description: 'kept' });
    await ok(api(owner).put(`/shares/${share.id}`, { share: { display_name: 'new' } }));
    const path = `/shares/${share.id}/metadata`;
    await ok(api(admin).post(path, { metadata: { __affinity_same_host: 'x', gone: '1' } }));
    await ok(api(owner).put(path, { metadata: { a: '1', b: '2' } }));
    await ok(api(owner).put(`${path}/c`, { meta: { c: '3' } }));
    await ok(api(owner).delete(`${path}/a`));
    expect((await api(owner).delete(`${path}/__affinity_same_host`)).status).toBe(403);
    expect((await api(owner).get(`${path}/constructor`)).status).toBe(404);
    const many = Object.fromEntries(Array.from({ length: 127 }, (_, at) => [`k${at}`, '']));
    expect(await refusal(api(owner).post(path, { metadata: many }))).toMatch(/^400 .*at most 128/);
    const { name, description, metadata } = await shown(owner, share);
    expect([name, description, metadata]).toEqual(['new', 'kept', { __affinity_same_host: 'x', b: '2', c: '3' }]);
  });

  it('extends and shrinks, within the quota', async () => {
    const share = await add(owner, { size: 5 });
    expect(await refusal(act(owner, share, { extend: { new_size: 5 } }))).toMatch(/^400 .*must be greater/);
    expect(await refusal(act(owner, share, { shrink: { new_size: 6 } }))).toMatch(/^400 .*must be less/);
    expect(await refusal(act(owner, share, { extend: { new_size: 50_000 } }))).toMatch(/^403 .*gigabytes quota/);
    expect(await refusal(act(admin, share, { extend: { new_size: 6, force: 'true' } }))).toMatch(/does not force/);
    await ok(act(owner, share, { extend: { new_size: 9 } }));
    expect(await settled(owner, share.id)).toMatchObject({ status: 'available', size: 9 });
    await ok(act(owner, share, { shrink: { new_size: 2 } }));
    expect(await settled(owner, share.id)).toMatchObject({ status: 'available', size: 2 });
  });

  it('shows what a backend said to admins alone', async () => {
    const share = await add(owner, { availability_zone: 'east' });
    cloud.simulator.breakHost('nas1', () => true);
    await ok(act(owner, share, { extend: { new_size: 2 } }));
    const failed = await settled(owner, share.id);
    cloud.simulator.breakHost('nas1');
    expect(failed.status).toBe('extending_error');
    expect(failed).not.toHaveProperty(['berth:backend_fault']);
    expect((await shown(admin, share))['berth:backend_fault']).toEqual(expect.any(String));
    await ok(act(admin, share, { force_delete: null }));
    await eventually('the share to go', async () => (await api(owner).get(`/shares/${share.id}`)).status === 404);
  });

  it('resets a status only where a volume stands behind it', async () => {
    const reset = (user, share, status) => act(user, share, { reset_status: { status } });
    const share = await add(owner);
    expect((await reset(owner, share, 'error')).status).toBe(403);
    expect((await reset(admin, share, 'deleting')).status).toBe(400);
    await ok(reset(admin, share, 'error'));
    expect(await refusal(allow(share, '192.0.2.1'))).toMatch(/^400 .*status is error/);
    await ok(reset(admin, share, 'available'));
    expect((await shown(owner, share)).status).toBe('available');
    const unplaced = await add(owner, { share_type: (await addType(admin, { specs: { unheard_of: 'x' } })).id });
    expect(await refusal(reset(admin, unplaced, 'available'))).toMatch(/^400 .*has no volume/);
  });

  it('shows an admin the one instance that an export location names, and acts on the share through it', async () => {
    const share = await add(owner);
    const [location] = (await ok(api(admin).get(`/shares/${share.id}/export_locations`))).export_locations;
    const path = `/share_instances/${location.share_instance_id}`;
    const { share_instance } = await ok(api(admin).get(path));
    expect(share_instance).toMatchObject({ share_id: share.id, host: (await shown(admin, share)).host });
    for (const list of [`/shares/${share.id}/instances`, `/share_instances?export_location_id=${location.id}`]) {
      expect(await ok(api(admin).get(list))).toEqual({ share_instances: [share_instance] });
      expect((await api(owner).get(list)).status).toBe(403);
    }
    expect(await ok(api(admin).get(`${path}/export_locations`))).toEqual({ export_locations: [location] });
    const reset = (user) => api(user).post(`${path}/action`, { reset_status: { status: 'error' } });
    expect([(await reset(owner)).status, (await reset(admin)).status]).toEqual([403, 202]);
    expect((await shown(owner, share)).status).toBe('error');
  });

  it('says what Berth lacks', async () => {
    const share = await add(owner);
    expect(await refusal(act(owner, share, { soft_delete: null }))).toMatch(/^400 .*no recycle bin/);
    expect(await refusal(act(admin, share, { migration_start: {} }))).toMatch(/^400 .*does not migrate/);
    expect(await refusal(api(admin).post('/shares/manage', { share: {} }))).toMatch(/^400 .*does not manage/);
    expect(await refusal(api(owner).post('/share-replicas', {}))).toMatch(/^404 .*does not replicate/);
    expect(await ok(api(owner).get(`/share-replicas/detail?share_id=${share.id}`))).toEqual({ share_replicas: [] });
    expect((await api(owner).get('/shares?share_server_id=a')).status).toBe(403);
    expect(await ok(api(owner).get('/extensions'))).toEqual({ extensions: [] });
  });
});

describe('access rules', () => {
  it('are applied, listed and denied', async () => {
    const share = await add(owner);
    const { access } = await ok(allow(share, ' 2001:DB8:0::/64 ', { access_level: 'ro', metadata: { a: '1' } }));
    expect(access).toMatchObject({ share_id: share.id, state: 'queued_to_apply', access_to: '2001:DB8:0::/64' });
    await ok(allow(share, '192.0.2.7/32'));
    expect(await refusal(allow(share, '192.0.2.7'))).toMatch(/^400 .*exists/);
    await rulesApplied(share);
    expect(cloud.simulator.volumeOf(share.id).clients).toHaveLength(2);
    expect(cloud.simulator.volumeOf(share.id).clients).toContainEqual({ address: '2001:db8::/64', level: 'ro' });

    const path = `/share-access-rules/${access.id}`;
    await ok(api(owner).put(`${path}/metadata`, { metadata: { b: '2' } }));
    await ok(api(owner).delete(`${path}/metadata/a`));
    expect((await ok(api(owner).get(path))).access.metadata).toEqual({ b: '2' });
    expect(await rulesOf(share, "&metadata={'b':'2'}")).toMatchObject([{ id: access.id, state: 'active' }]);

    const denial = { deny_access: { access_id: access.id } };
    expect((await act(owner, await add(owner), denial)).status).toBe(404);
    await ok(act(owner, share, denial));
    await rulesApplied(share);
    expect(await rulesOf(share)).toMatchObject([{ access_to: '192.0.2.7/32', access_level: 'rw' }]);
    expect(cloud.simulator.volumeOf(share.id).clients).toEqual([{ address: '192.0.2.7', level: 'rw' }]);
  });

  it('refuse what is not plainly an address', async () => {
    const share = await add(owner);
    for (const text of ['', '*', 'host.example', '10.1', '010.0.0.1', '10.0.0.0/33', 'fe80::1%eth0', '10.0.0.1;']) {
      expect(await refusal(allow(share, text))).toMatch(/^400 .*is not an IP address or a CIDR/);
    }
    expect(await refusal(allow(share, '10.0.0.5/24'))).toMatch(/host bits set.*10\.0\.0\.0\/24/);
    expect(await refusal(allow(share, '0.0.0.0'))).toMatch(/give 0\.0\.0\.0\/0/);
    expect(await refusal(allow(share, '::ffff:10.0.0.1'))).toMatch(/Give the IPv4 form/);
    expect(await refusal(allow(share, '::1', {}, '2.37'))).toMatch(/microversion 2\.38/);
    expect(await refusal(allow(share, 'ann', { access_type: 'user' }))).toMatch(/only access rules of type ip/);
    expect(await rulesOf(share)).toEqual([]);
  });
});

it('lets readers, and other projects if it is public, read a share and no more', async () => {
  const share = await add(owner);
  const { access } = await ok(allow(share, '192.0.2.1'));
  const path = `/shares/${share.id}`;
  const statuses = async (calls) => [...new Set((await Promise.all(calls)).map(({ status }) => status))];
  const reads = (user) => statuses(['', '/metadata', '/export_locations'].map((part) => api(user).get(path + part)));
  const writes = (user) =>
    statuses([
      api(user).put(path, { share: { display_name: 'mine' } }),
      api(user).post(`${path}/metadata`, { metadata: { a: 'b' } }),
      api(user).delete(path),
      act(user, share, { extend: { new_size: 2 } }),
      act(user, share, { allow_access: { access_type: 'ip', access_to: '192.0.2.2' } }),
      act(user, share, { deny_access: { access_id: access.id } }),
    ]);
  expect([await reads(reader), await writes(reader)]).toEqual([[200], [403]]);
  expect([await reads(stranger), await writes(stranger)]).toEqual([[404], [404]]);

  expect((await api(owner).put(path, { share: { is_public: true } })).status).toBe(403);
  await ok(api(admin).put(path, { share: { is_public: true } }));
  expect([await reads(stranger), await writes(stranger)]).toEqual([[200], [403]]);
  expect((await ok(api(stranger).get('/shares?is_public=True'))).shares).toMatchObject([{ id: share.id }]);
  expect((await ok(api(stranger).get('/shares'))).shares).toEqual([]);
  expect((await api(stranger).get(`/share-access-rules?share_id=${share.id}`)).status).toBe(403);
  expect((await api(stranger).get(`/share-access-rules/${access.id}`)).status).toBe(404);
  await cloud.expectClean();
});
