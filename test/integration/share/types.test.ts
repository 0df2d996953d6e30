import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { addShare, addType, api, poolsReported, refusal, removeShare, typeBody } from './administration.ts';

let admin, member;
beforeAll(async () => {
  const pools = [{ name: 'nas@a#p', total_gb: 100 }];
  ({ admin } = await startTestCloud({ hosts: [], pools, config: '[DEFAULT]\ndefault_share_type = usual\n' }));
  member = await admin.addUser('member', 'tenant');
  await poolsReported(admin, 1);
});

const names = async (user, query = '') => (await ok(api(user).get(`/types${query}`))).share_types.map((t) => t.name);
const specsOf = async ({ id }) => (await ok(api(admin).get(`/types/${id}/extra_specs`))).extra_specs;

describe('a share type', () => {
  it('is shown whole to an admin, and without its storage to a tenant', async () => {
    const specs = { dedupe: true, availability_zones: ' east , west', 'netapp:language': ' de ' };
    const type = await addType(admin, { name: 'Größe 金', description: 'fast', specs });
    const required = { driver_handles_share_servers: 'False' };
    expect(type).toEqual({
      id: expect.any(String),
      name: 'Größe 金',
      description: 'fast',
      is_default: false,
      'share_type_access:is_public': true,
      required_extra_specs: required,
      extra_specs: { ...required, dedupe: 'True', availability_zones: 'east,west', 'netapp:language': 'de' },
    });
    expect((await ok(api(member).get(`/types/${type.id}`))).share_type.extra_specs).toEqual({
      ...required,
      availability_zones: 'east,west',
      snapshot_support: 'False',
      create_share_from_snapshot_support: 'False',
      revert_to_snapshot_support: 'False',
      mount_snapshot_support: 'False',
    });
    expect((await api(member).get(`/types/${type.id}/extra_specs`)).status).toBe(403);
    expect((await api(member).post('/types', typeBody())).status).toBe(403);
    expect(Object.keys((await ok(api(admin, '2.6').get(`/types/${type.id}`))).share_type).sort()).toEqual(
      'extra_specs id name os-share-type-access:is_public required_extra_specs'.split(' '),
    );
  });

  it('is the default while it has the configured name', async () => {
    expect(await refusal(api(member).get('/types/default'))).toMatch(/^404 .*default_share_type/);
    const { id } = await addType(admin, { description: 'kept' });
    await ok(api(admin).put(`/types/${id}`, { share_type: { name: 'usual' } }));
    const { share_type } = await ok(api(member).get('/types/default'));
    expect(share_type).toMatchObject({ id, is_default: true, description: 'kept' });
    await ok(api(admin).put(`/types/${id}`, { share_type: { 'share_type_access:is_public': 'false' } }));
    expect((await api(member).get('/types/default')).status).toBe(404);
  });

  it('loses its description to an empty one', async () => {
    const { id } = await addType(admin, { description: 'old' });
    const { share_type } = await ok(api(admin).put(`/types/${id}`, { share_type: { description: '' } }));
    expect(share_type.description).toBeNull();
  });

  it('has a name of its own, also when two ask at once', async () => {
    const replies = await Promise.all([1, 2].map(() => api(admin).post('/types', typeBody({ name: 'twin' }))));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
    const { id } = await addType(admin);
    const update = (share_type) => refusal(api(admin).put(`/types/${id}`, { share_type }));
    expect(await update({ name: 'twin' })).toBe('409 Share Type twin already exists.');
    expect(await update({ name: ' ' })).toMatch(/^400 .*name/);
    expect(await update({})).toMatch(/^400 Specify/);
  });

  it('cannot be deleted while a share has it', async () => {
    const type = await addType(admin);
    const share = await addShare(member, type);
    expect(await refusal(api(admin).delete(`/types/${type.id}`))).toMatch(/^400 .* is in use/);
    await removeShare(member, share);
    expect((await api(admin).delete(`/types/${type.id}`)).status).toBe(202);
    expect((await api(admin).get(`/types/${type.id}`)).status).toBe(404);
  });

  it('is seen, when private, only by the projects on its list', async () => {
    const { id, name } = await addType(admin, { isPublic: false });
    const act = (action, project = member.projectId) =>
      api(admin).post(`/types/${id}/action`, { [action]: { project } });
    expect(await names(member, '?is_public=all')).not.toContain(name);
    expect(await names(admin)).not.toContain(name);
    expect(await names(admin, '?is_public=all')).toContain(name);
    expect(await names(admin, '?is_public=false')).toEqual([name, 'usual']);

    expect((await act('addProjectAccess')).status).toBe(202);
    expect((await act('addProjectAccess')).status).toBe(409);
    expect(await refusal(act('addProjectAccess', 'tenant'))).toBe('400 No project has the ID tenant.');
    expect(await names(member)).toContain(name);
    const listed = { share_type_access: [{ share_type_id: id, project_id: member.projectId }] };
    expect(await ok(api(admin).get(`/types/${id}/share_type_access`))).toEqual(listed);
    expect(await ok(api(admin, '2.6').get(`/types/${id}/os-share-type-access`))).toEqual(listed);

    expect((await act('removeProjectAccess')).status).toBe(202);
    expect((await act('removeProjectAccess')).status).toBe(404);
    expect((await api(member).get(`/types/${id}`)).status).toBe(404);
    await ok(api(admin).put(`/types/${id}`, { share_type: { 'share_type_access:is_public': true } }));
    expect((await act('addProjectAccess')).status).toBe(409);
  });

  it('is found by the specs that the caller may see', async () => {
    const { name } = await addType(admin, { specs: { tier: "it's gold", qos: true, availability_zones: 'a,b' } });
    const having = (user, dictionary) => names(user, `?extra_specs=${encodeURIComponent(dictionary)}`);
    expect(await having(admin, `{'tier': "it's gold", 'qos': True}`)).toEqual([name]);
    expect(await having(member, `{'qos': True}`)).toEqual([]);
    expect(await having(member, `{'availability_zones': 'b'}`)).toEqual(expect.arrayContaining([name, 'twin']));
    expect(await having(member, `{'availability_zones': 'b,c'}`)).not.toContain(name);
    for (const bad of ['qos', "{'qos'}", "{'a': 'b' 'c': 'd'}"])
      await expect(having(admin, bad)).rejects.toThrow('400');
  });
});

describe('extra specs', () => {
  it('are set, read and removed one by one, but for the required one', async () => {
    const type = await addType(admin);
    const path = `/types/${type.id}/extra_specs`;
    await ok(api(admin).post(path, { extra_specs: { disks: '<or> ssd <or> nvme', snapshot_support: '<is> false' } }));
    expect(await ok(api(admin).put(`${path}/iops`, { iops: '>= 5' }))).toEqual({ iops: '>= 5' });
    expect((await api(admin).put(`${path}/iops`, { other: 'x' })).status).toBe(400);
    expect(await ok(api(admin).get(`${path}/disks`))).toEqual({ disks: '<or> ssd <or> nvme' });
    expect((await api(admin).delete(`${path}/disks`)).status).toBe(202);
    for (const key of ['disks', 'constructor']) expect((await api(admin).delete(`${path}/${key}`)).status).toBe(404);
    expect((await api(admin).delete(`${path}/driver_handles_share_servers`)).status).toBe(403);
    expect(await specsOf(type)).toEqual({
      driver_handles_share_servers: 'False',
      snapshot_support: 'False',
      iops: '>= 5',
    });
  });

  it.each([
    [{ driver_handles_share_servers: true }, 'no share servers'],
    [{ driver_handles_share_servers: 'maybe' }, 'True or False'],
    [{ snapshot_support: 'True' }, 'no snapshots'],
    [{ 'capabilities:revert_to_snapshot_support': '<is> True' }, 'no snapshots'],
    [{ replication_type: 'dr' }, 'no replicas'],
    [{ 'netapp:aiq_performance_level': 'Extreme' }, 'netapp:performance_service_level_name'],
    [{ iops: '>=5' }, 'unknown operator'],
    [{ iops: '>= many' }, 'needs a number'],
    [{ dedupe: '<is> perhaps' }, 'True or False'],
    [{ disks: '<or> ssd nvme' }, 'after each <or>'],
    [{ vendor_name: 's== Open Source' }, 'only one word'],
    [{ 'two words': 'x' }, 'letters, digits'],
    [{ tier: ' ' }, 'empty'],
    [{ tier: 'x'.repeat(256) }, '255'],
    [{ availability_zones: 'a,,b' }, 'names of zones'],
    [{ 'provisioning:max_share_size': '0' }, 'at least 1'],
    [{ 'provisioning:min_share_size': 10, 'provisioning:max_share_size': 9 }, 'greater than'],
    [Object.fromEntries(Array.from({ length: 127 }, (_, at) => [`key${at}`, 'x'])), '128'],
  ])('are refused whole, with the cause (%#)', async (bad, cause) => {
    const specs = { good: 'x', ...bad };
    const type = await addType(admin);
    const expected = new RegExp(`^400 .*${cause}`);
    expect(await refusal(api(admin).post('/types', typeBody({ specs })))).toMatch(expected);
    expect(await refusal(api(admin).post(`/types/${type.id}/extra_specs`, { extra_specs: specs }))).toMatch(expected);
    expect(await specsOf(type)).toEqual(type.extra_specs);
  });

  it('must say whether the driver handles share servers', async () => {
    expect(await refusal(api(admin).post('/types', typeBody({ extra_specs: {} })))).toMatch(/^400 .* is required/);
  });
});
