import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { explainAs } from '../../support/explain.ts';

const LATEST = { 'x-openstack-manila-api-version': '2.72' };
const THIN = { thin_provisioning: [true, false], max_over_subscription_ratio: 2 };

/** Each test has pools of its own, which its share type picks by `shelf`. */
const pool = (shelf, name, total_gb, capabilities = {}, fields = {}) => ({
  name: `${name}@nfs#${shelf}`,
  total_gb,
  capabilities: { shelf, ...capabilities },
  ...fields,
});

const POOLS = [
  pool('extend', 'filer', 90),
  pool('thin', 'filer', 10, THIN),
  pool('reserve', 'filer', 100, { reserved_percentage: 20, reserved_share_extend_percentage: 10 }),
  pool('goodness', 'filer', 100, { goodness_function: 'share.size < 5 ? 90 : 10' }),
  pool('goodness', 'other', 100, { goodness_function: '50' }),
  pool('hints', 'filer', 100),
  pool('hints', 'far', 10, {}, { zone: 'far' }),
  pool('retry', 'broken', 100),
  pool('retry', 'filer', 10),
  pool('rush', 'filer', 20, {}, { delay_ms: 5 }),
  pool('rush', 'other', 5, THIN, { delay_ms: 5 }),
  pool('grow', 'filer', 20, {}, { delay_ms: 5 }),
  pool('why', 'filer', 5),
  pool('why', 'other', 50, { filter_function: 'share.size < 8' }),
];

describe('placing shares', () => {
  let cloud, admin, tenant;

  beforeAll(async () => {
    const first = await startTestCloud({ hosts: [] });
    const { projectId } = await first.admin.addUser('member', 'tenant');
    const own = pool('private', 'filer', 100, { filter_function: `share.project_id == "${projectId}"` });
    cloud = await first.restart({ pools: [...POOLS, own] });
    admin = cloud.admin;
    tenant = await admin.addUser('member', 'tenant');
    for (const shelf of new Set([...POOLS, own].map(({ capabilities }) => capabilities.shelf))) await addType(shelf);
  });

  const get = (user, path) => ok(user.http.get(`/share/v2${path}`, LATEST));
  const post = (user, path, body) => ok(user.http.post(`/share/v2${path}`, body, LATEST));
  const addType = (name, specs) =>
    post(admin, '/types', {
      share_type: { name, extra_specs: { driver_handles_share_servers: 'False', shelf: name, ...specs } },
    });
  const settled = (id) =>
    eventually(`share ${id} to settle`, async () => {
      const { share } = await get(admin, `/shares/${id}`);
      return !share.status.endsWith('ing') && share;
    });
  async function create(share_type, size, fields = {}, user = tenant) {
    const { share } = await post(user, '/shares', { share: { share_proto: 'NFS', share_type, size, ...fields } });
    return settled(share.id);
  }
  async function extend({ id }, new_size) {
    await post(tenant, `/shares/${id}/action`, { extend: { new_size } });
    return settled(id);
  }
  const messageOf = async ({ id }) => (await get(tenant, `/messages?resource_id=${id}`)).messages[0].user_message;
  const hostOf = async (...args) => (await create(...args)).host?.split('@')[0];

  it('counts only the increase of an extend (Manila bug 1968891)', async () => {
    const share = await create('extend', 50);
    expect(await extend(share, 60)).toMatchObject({ status: 'available', size: 60 });
    expect(await extend(share, 91)).toMatchObject({ status: 'available', size: 60 });
    expect(await messageOf(share)).toContain('has under 31 GiB free (extend from 60 to 91 GiB)');
    expect(await extend(share, 90)).toMatchObject({ size: 90 });
  });

  it('compares text in a filter function (Manila bug 1975715)', async () => {
    expect(await create('private', 1)).toMatchObject({ status: 'available', host: 'filer@nfs#private' });
    expect(await create('private', 1, {}, admin)).toMatchObject({ status: 'error' });
  });

  it('over-subscribes a thin pool up to its ratio, unless the type is thick', async () => {
    await addType('thick', { shelf: 'thin', thin_provisioning: '<is> False' });
    expect(await messageOf(await create('thick', 11))).toContain('under 11 GiB free');
    const share = await create('thin', 20);
    expect(cloud.simulator.volumeOf(share.id)).toMatchObject({ thin: true, sizeGb: 20 });
    expect(await messageOf(await create('thin', 1))).toContain('under 1 GiB left to provision');
  });

  it('keeps one reserve from creates and another from extends', async () => {
    expect(await messageOf(await create('reserve', 81))).toContain('beyond the reserve');
    const share = await create('reserve', 80);
    expect([(await extend(share, 91)).size, (await extend(share, 90)).size]).toEqual([80, 90]);
  });

  it('follows goodness between pools with equal room', async () => {
    const { id } = await create('goodness', 5);
    expect(await explainAs(cloud.url, admin, id)).toMatch(/Placed on other@nfs#goodness .* chiefly on goodness/);
  });

  it('obeys zones and hints over the weighers', async () => {
    const [roomy, far] = [await create('hints', 1), await create('hints', 1, { availability_zone: 'far' })];
    expect([roomy.host, far.host]).toEqual(['filer@nfs#hints', 'far@nfs#hints']);
    for (const scheduler_hints of [{ same_host: far.id }, { different_host: roomy.id }]) {
      expect(await hostOf('hints', 1, { scheduler_hints })).toBe('far');
    }
    expect(await hostOf('hints', 1, { scheduler_hints: { only_host: far.host } }, admin)).toBe('far');
    const torn = await create('hints', 1, { scheduler_hints: { same_host: `${far.id},${roomy.id}` } });
    expect(await messageOf(torn)).toContain('(hint same_host)');
  });

  it('tries another pool when the first fails', async () => {
    cloud.simulator.breakHost('broken', ({ spec }) => Boolean(spec));
    const share = await create('retry', 1);
    expect(share).toMatchObject({ status: 'available', host: 'filer@nfs#retry' });
    expect(await explainAs(cloud.url, admin, share.id)).toMatch(/Failed on broken@nfs#retry: .*broken on purpose/);
    cloud.simulator.breakHost('broken', () => false);
    await cloud.expectClean();
  });

  it('fills pools exactly, and no further, under concurrent creates', async () => {
    const shares = await Promise.all(Array.from({ length: 10 }, () => create('rush', 5)));
    const on = (host) => shares.filter((share) => share.host === host && share.status === 'available').length;
    expect([on('filer@nfs#rush'), on('other@nfs#rush')]).toEqual([4, 2]);
    // The scheduler refused the rest: the storage was never asked for what it lacks.
    for (const share of shares.filter(({ status }) => status === 'error')) {
      expect(await messageOf(share)).toContain('No valid pool');
    }
  });

  it('does the same when extends race with creates', async () => {
    const small = await Promise.all([1, 2, 3, 4].map(() => create('grow', 2)));
    const shares = await Promise.all(small.flatMap((share) => [extend(share, 6), create('grow', 4)]));
    const held = shares.filter(({ status }) => status === 'available');
    expect(held.reduce((sum, { size }) => sum + size, 0)).toBe(20);
    expect(shares.map(({ status }) => status)).not.toContain('extending_error');
    await cloud.expectClean();
  });

  it('explains a share by name, and shows pools and functions only to an admin', async () => {
    const [refused] = [await create('why', 9, { name: 'too big' }), await create('why', 1, { name: 'small' })];
    const reasons = /No valid pool was found.*extra spec shelf.*filter function.*under 9 GiB free/;
    const forTenant = [await messageOf(refused), await explainAs(cloud.url, tenant, 'too big')];
    for (const text of forTenant) expect(text).toMatch(reasons);
    expect(forTenant[1] + (await explainAs(cloud.url, tenant, 'small'))).not.toMatch(/host|@|share\.size|=why/);
    expect(await explainAs(cloud.url, admin, 'too big')).toMatch(/other@nfs#why\s+share\.size < 8/);
    expect(await explainAs(cloud.url, admin, 'small')).toContain('Placed on other@nfs#why');
  });
});
