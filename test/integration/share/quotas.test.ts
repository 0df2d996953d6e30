import { beforeAll, expect, it } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { addShare, addType, api, askForShare, poolsReported, refusal, removeShare, settled } from './administration.ts';

const BACKEND_MS = 4321;

let admin, gold, plain;
/** The backend does its work when this settles. */
let backendTurn = Promise.resolve();
let serial = 0;
beforeAll(async () => {
  const pools = [{ name: 'nas@a#p', total_gb: 10_000, delay_ms: BACKEND_MS }];
  const clock = {
    ...systemClock,
    sleep: (ms, signal) => (ms === BACKEND_MS ? backendTurn : systemClock.sleep(ms, signal)),
  };
  ({ admin } = await startTestCloud({ hosts: [], pools, clock, config: '[quota]\nshares = 3\ngigabytes = 20\n' }));
  [gold, plain] = [await addType(admin), await addType(admin)];
  await poolsReported(admin, 1);
});

const newTenant = () => admin.addUser('member', `project-${++serial}`);
const pathOf = (user, rest = '') => `/quota-sets/${user.projectId}${rest}`;
const set = (user, quota_set, query) => api(admin).put(pathOf(user, query), { quota_set });
const shown = async (user, rest) => (await ok(api(user).get(pathOf(user, rest)))).quota_set;

async function resize(user, { id }, action, new_size) {
  await ok(api(user).post(`/shares/${id}/action`, { [action]: { new_size } }));
  return settled(user, id);
}

it('admits no more shares than the limit, however many are asked for at once', async () => {
  const user = await newTenant();
  const replies = await Promise.all(Array.from({ length: 6 }, () => askForShare(user, plain, 2)));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 413, 413, 413]);
  expect(await refusal(askForShare(user, plain))).toMatch(/^413 Maximum number of shares allowed \(3\)/);
  expect(await shown(user, '/detail')).toMatchObject({
    shares: { limit: 3, in_use: 3, reserved: 0 },
    gigabytes: { limit: 20, in_use: 6, reserved: 0 },
    snapshots: { limit: 0, in_use: 0, reserved: 0 },
  });
  await removeShare(user, await settled(user, replies.find(({ status }) => status === 200).body.share.id));
  expect((await ok(api(user).get('/limits'))).limits.absolute).toMatchObject({
    maxTotalShares: 3,
    totalSharesUsed: 2,
    maxTotalShareGigabytes: 20,
    totalShareGigabytesUsed: 4,
    maxTotalShareSnapshots: 0,
  });
});

it('holds an extend to the gigabytes, and lets a project that is over its limits shrink', async () => {
  const user = await newTenant();
  const share = await addShare(user, plain, 10);
  await expect(resize(user, share, 'extend', 21)).rejects.toThrow(/403.*to 21 GiB, and the limit is 20/);
  await ok(set(user, { shares: 0, force: true }));
  expect(await resize(user, share, 'extend', 20)).toMatchObject({ size: 20, status: 'available' });
  await ok(set(user, { gigabytes: 1, force: true }));
  expect(await resize(user, share, 'shrink', 5)).toMatchObject({ size: 5, status: 'available' });
  expect((await shown(user, '/detail')).gigabytes).toEqual({ limit: 1, in_use: 5, reserved: 0 });
});

it('reserves the increase of an extend that is under way', async () => {
  const user = await newTenant();
  const { id } = await addShare(user, plain, 5);
  let finish;
  backendTurn = new Promise((resolve) => (finish = resolve));
  await ok(api(user).post(`/shares/${id}/action`, { extend: { new_size: 20 } }));
  const [during, another] = [await shown(user, '/detail'), await askForShare(user, plain)];
  finish();
  expect(during.gigabytes).toEqual({ limit: 20, in_use: 5, reserved: 15 });
  expect(another.status).toBe(413);
  await settled(user, id);
  expect((await shown(user, '/detail')).gigabytes).toEqual({ limit: 20, in_use: 20, reserved: 0 });
});

it('limits one share, one user and one type within a project', async () => {
  const user = await newTenant();
  const colleague = await admin.addUser('member', `project-${serial}`);
  const [ofUser, ofGold] = [`?user_id=${user.userId}`, `?share_type=${gold.name}`];
  await ok(set(user, { per_share_gigabytes: '8' }));
  await ok(set(user, { shares: 1 }, ofUser));
  await ok(set(user, { gigabytes: 5 }, ofGold));

  expect(await refusal(askForShare(user, plain, 9))).toMatch(/^413 Requested share size 9 .* limit 8/);
  await addShare(user, gold, 4);
  expect(await refusal(askForShare(user, plain))).toMatch(/^413 .*the user's shares/);
  expect(await refusal(askForShare(colleague, gold, 2))).toMatch(/^413 .*shares of this type to 6 GiB/);
  await addShare(colleague, plain, 2);
  expect((await shown(user, `/detail${ofGold}`)).gigabytes).toEqual({ limit: 5, in_use: 4, reserved: 0 });

  expect((await api(admin).delete(pathOf(user, ofUser))).status).toBe(202);
  expect([(await shown(user, ofUser)).shares, (await shown(user, ofGold)).gigabytes]).toEqual([3, 5]);
  await ok(api(admin).delete(pathOf(user)));
  expect(await shown(user, ofGold)).toMatchObject({ gigabytes: 20, per_share_gigabytes: -1 });
});

it('refuses a limit that cannot hold, and changes nothing', async () => {
  const user = await newTenant();
  await addShare(user, plain, 4);
  const before = await shown(user);
  for (const [limits, query, expected] of [
    [{ shares: 9, gigabytes: 3 }, '', /^400 .*already used and reserved 4/],
    [{ shares: -1 }, `?user_id=${user.userId}`, /^400 .*project's limit of 3/],
    [{ shares: 9, snapshots: 5 }, '', /^400 .*does not take snapshots/],
    [{ shares: -2 }, '', /^400 .*shares/],
    [{ shares: null }, '', /^400 Must supply/],
    [{ shares: 1, tenant_id: 'other' }, '', /^400 .*tenant_id/],
    [{ shares: 1 }, '?share_type=none', /^404 Share type none/],
    [{ shares: 1 }, `?share_type=${gold.id}&user_id=a`, /^400 .*mutually exclusive/],
  ]) {
    expect(await refusal(set(user, limits, query))).toMatch(expected);
  }
  expect(await refusal(set({ projectId: 'none' }, { shares: 1 }))).toMatch(/^404 No project/);
  expect((await api(user).put(pathOf(user), { quota_set: { shares: 9 } })).status).toBe(403);
  expect((await api(user).get(pathOf(admin))).status).toBe(403);
  expect(await shown(user)).toEqual(before);
});

it('shows the quotas of each microversion, under the path of its time', async () => {
  const { quota_set } = await ok(api(admin, '2.6').get(`/os-quota-sets/${admin.projectId}`));
  expect(Object.keys(quota_set).sort().join(' ')).toBe(
    'gigabytes id share_networks shares snapshot_gigabytes snapshots',
  );
  expect((await api(admin, '2.6').get(pathOf(admin))).status).toBe(404);
  expect((await api(admin, '2.61').put(pathOf(admin), { quota_set: { per_share_gigabytes: 1 } })).status).toBe(400);
});

it('has no quota of groups or networks for a type', async () => {
  const keysOf = async (rest) => Object.keys(await shown(admin, rest)).filter((key) => /group|network/.test(key));
  expect([await keysOf(''), await keysOf(`?share_type=${gold.id}`)]).toEqual([
    ['share_networks', 'share_groups', 'share_group_snapshots'],
    [],
  ]);
  expect(await refusal(set(admin, { share_groups: 0 }, `?share_type=${gold.id}`))).toMatch(/^400 .*has no quota/);
});

it('takes its defaults from the default class, and from no other', async () => {
  const user = await newTenant();
  await ok(api(admin).put('/quota-class-sets/other', { quota_class_set: { gigabytes: 1 } }));
  await ok(api(admin).put('/quota-class-sets/default', { quota_class_set: { class_name: 'default', shares: 0 } }));
  expect(await shown(user, '/defaults')).toMatchObject({ shares: 0, gigabytes: 20 });
  expect((await ok(api(admin).get('/quota-class-sets/other'))).quota_class_set.gigabytes).toBe(1);
  expect((await askForShare(user, plain)).status).toBe(413);
  await ok(set(user, { shares: -1 }));
  expect((await askForShare(user, plain)).status).toBe(200);
  await ok(api(admin).put('/quota-class-sets/default', { quota_class_set: { shares: 3 } }));
});
