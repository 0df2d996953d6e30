import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { ROOMY } from './share-scene.ts';
import { addShare, addType, api, poolsReported } from './administration.ts';

const THIN = { thin_provisioning: true, max_over_subscription_ratio: 2, provisioned_capacity_gb: 130 };
const POOLS = [
  { name: 'a@x#thick', total_gb: 100, free_gb: 60, capabilities: { reserved_percentage: 10 } },
  { name: 'a@x#thin', total_gb: 100, free_gb: 90, capabilities: THIN },
  { name: 'b@x#Both', total_gb: 100, free_gb: 3, capabilities: { thin_provisioning: [true, false] } },
  { name: 'c@x#unsized', total_gb: 'unknown' },
];

let admin;
beforeAll(async () => {
  ({ admin } = await startTestCloud({ hosts: [], pools: POOLS, config: ROOMY }));
  await poolsReported(admin, POOLS.length);
  await ok(api(admin).put('/services/disable', { host: 'c@x', binary: 'manila-share' }));
});

const page = (query = '') => ok(admin.berth.get(`/pools?${query}`));

it.each([
  ['', 'thick thin Both unsized', 4],
  ['limit=2&offset=1', 'thin Both', 4],
  ['offset=9', '', 4],
  ['search=+%23bO+', 'Both', 1],
  ['state=disabled', 'unsized', 1],
  ['sort=fullest', 'Both thin thick unsized', 4],
  ['sort=score&state=up', 'thick thin Both', 3],
])('answers ?%s', async (query, names, count) => {
  const { pools, ...rest } = await page(query);
  expect(pools.map(({ name }) => name.split('#')[1]).join(' ')).toBe(names);
  expect(rest).toEqual({ count, states: { up: 3, down: 0, disabled: 1 }, active_iq: null });
});

it('refuses a bad query, and tenants', async () => {
  for (const query of ['state=full', 'sort=size', 'limit=-1', 'serach=a']) {
    expect((await admin.berth.get(`/pools?${query}`)).status).toBe(400);
  }
  const member = await admin.addUser('member', 'tenant');
  expect((await member.berth.get('/pools')).status).toBe(403);
});

it('tells space from promises, and gives as room the largest share that the scheduler takes', async () => {
  expect((await page()).pools).toMatchObject([
    { total_gb: 100, free_gb: 60, thick: { room_gb: 50 }, thin: null, simulated: true },
    { free_gb: 90, provisioned_gb: 130, thick: null, thin: { room_gb: 70, ratio: 2, limit_gb: 200 } },
    { thick: { room_gb: 3 }, thin: { room_gb: 60, ratio: 20, limit_gb: 2000 } },
    { total_gb: null, free_gb: null, thick: { room_gb: null }, state: 'disabled' },
  ]);
  for (const [pool_name, room] of Object.entries({ thick: 50, thin: 70 })) {
    const type = await addType(admin, { specs: { pool_name } });
    expect((await addShare(admin, type, room + 1)).status).toBe('error');
    expect((await addShare(admin, type, room)).status).toBe('available');
  }
  expect((await page('search=a@')).pools).toMatchObject([
    { shares: 1, free_gb: 10, thick: { room_gb: 0 } },
    { shares: 1, free_gb: 90, provisioned_gb: 200, thin: { room_gb: 0 } },
  ]);
});
