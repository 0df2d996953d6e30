import { beforeAll, expect, it } from 'vitest';
import { newUuid } from '../../../src/base/ids.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { refusalOf } from './service.ts';

let admin;
beforeAll(async () => {
  ({ admin } = await startTestCloud({ config: '[quotas]\nquota_router = 2' }));
});

async function newProject() {
  const user = await admin.addUser('member', newUuid());
  const path = `/quotas/${user.projectId}`;
  return { user, path, limit: (quota) => admin.network.put(path, { quota }) };
}

it('is among the extensions, where clients look before they ask', async () => {
  const { extensions } = await ok(admin.network.get('/extensions'));
  expect(extensions.map(({ alias }) => alias)).toEqual(expect.arrayContaining(['quotas', 'quota_details']));
});

it('holds concurrent requests to the configured default, until the project gets its own', async () => {
  const { user, path, limit } = await newProject();
  const addRouter = () => user.network.post('/routers', { router: {} });
  const replies = await Promise.all(Array.from({ length: 5 }, () => refusalOf(addRouter())));
  expect(replies.sort()).toEqual([...Array(2).fill('201 undefined'), ...Array(3).fill('409 OverQuota')]);
  expect((await ok(user.network.get(`${path}/details`))).quota.router).toEqual({ limit: 2, used: 2, reserved: 0 });

  expect((await ok(limit({ router: '3' }))).quota).toMatchObject({ router: 3, port: -1 });
  await ok(addRouter());
  expect((await ok(admin.network.get('/quotas'))).quotas).toMatchObject([{ project_id: user.projectId, router: 3 }]);
  await ok(admin.network.delete(path));
  expect((await ok(user.network.get(path))).quota.router).toBe(2);
});

it('keeps a project from draining an external network', async () => {
  const { user, limit } = await newProject();
  const floating_network_id = await admin.addNetwork({ 'router:external': true, cidr: '203.0.113.0/24' });
  await ok(limit({ floatingip: 1 }));
  const addAddress = () => user.network.post('/floatingips', { floatingip: { floating_network_id } });
  await ok(addAddress());
  expect(await refusalOf(addAddress())).toBe('409 OverQuota');
  expect((await ok(admin.network.get(`/ports?network_id=${floating_network_id}`))).ports).toHaveLength(1);
});

it('counts the ports that are made for servers', async () => {
  const { user, limit } = await newProject();
  const server = { flavorRef: await admin.addFlavor(), networks: [{ uuid: await user.addNetwork() }] };
  await ok(limit({ port: 1 }));
  await user.boot(server);
  const { status, body } = await user.create(server);
  expect([status, body.forbidden.message]).toEqual([403, expect.stringContaining("['port']")]);
});

it('lets only an admin set a quota, and only one that exists', async () => {
  const { user, path, limit } = await newProject();
  await user.addNetwork();
  const replies = await Promise.all([
    user.network.put(path, { quota: { router: 9 } }),
    user.network.get(`/quotas/${admin.projectId}`),
    limit({ trunk: 5 }),
    limit({ port: -2 }),
    limit({ network: 0, check_limit: true }),
    limit({ force: true, trunk: -1 }),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 400, 400, 400, 200]);
});
