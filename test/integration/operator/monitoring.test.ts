import { randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { httpClient, ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';

const requestIdOf = (reply) => reply.headers.get('x-openstack-request-id');

/** Waits until `/metrics` has each of these series at its value, and gives the text. */
const scraped = ({ url }, series) =>
  eventually(`the metrics ${JSON.stringify(series)}`, async () => {
    const text = String(await ok(httpClient(url).get('/metrics')));
    return Object.entries(series).every(([name, value]) => text.includes(`\nberth_${name} ${value}\n`)) && text;
  });

it('logs a request and its saga under one id, across a restart, and nothing that a client typed', async () => {
  const log = testLog();
  const slow = await startTestCloud({ log, hosts: [hostGroup({ delay_ms: 60_000 })] });
  const { admin } = slow;
  const created = await admin.create();
  const [request_id, resource] = [requestIdOf(created), created.body.server.id];
  const [token, global_request_id] = [admin.http.headers['x-auth-token'], `req-${randomUUID()}`];
  const refused = await admin.compute.post(
    `/servers/${resource}/action`,
    { 'os-stop': null },
    { 'x-openstack-request-id': global_request_id },
  );
  for (const path of [`/identity/v2.0/tokens/${token}`, `/compute/v2.1/servers/${token}?token=${token}`, '/healthz'])
    await admin.http.get(path, { 'x-openstack-request-id': token });
  await scraped(slow, { 'sagas{state="running"}': 1, sagas_held: 1, agent_orders_pending: 1 });

  const cloud = await slow.restart({ hosts: [hostGroup()] });
  await cloud.expectClean();
  const who = { client: '127.0.0.1', user: admin.userId, project: admin.projectId };
  expect(log.lines.filter((line) => line.request_id === request_id)).toMatchObject([
    { level: 'info', ...who, method: 'POST', route: '/compute/v2.1/servers', status: 202, ms: expect.any(Number) },
    { level: 'info', message: 'a saga ended', resource, outcome: 'done' },
  ]);
  expect(log.lines.filter((line) => line.request_id === requestIdOf(refused))).toMatchObject([
    { global_request_id, route: '/compute/v2.1/servers/:id/action', action: 'os-stop', resource, status: 409 },
  ]);
  expect(log.lines.filter(({ route }) => route === '/healthz')).toMatchObject([{ level: 'debug' }]);
  expect(JSON.stringify(log.lines)).not.toContain(token);
  await scraped(cloud, { saga_takeovers_total: 1, 'sagas{state="running"}': 0, agent_orders_pending: 0 });
});

it('counts requests, decisions, sagas and hosts, under labels that no client chooses', async () => {
  const log = testLog();
  const pools = [{ name: 'filer@a#pool', total_gb: 100 }];
  const cloud = await startTestCloud({ log, pools, hosts: [hostGroup({ name: 'secretive', count: 3 })] });
  const { admin } = cloud;
  const { id } = await admin.boot();
  await admin.boot({ flavorRef: await admin.addFlavor({ vcpus: 999 }) });
  await ok(admin.act(id, { 'os-stop': null }));
  const shares = admin.http.at('/share/v2');
  await ok(shares.post('/types', { share_type: { name: 'a', extra_specs: { driver_handles_share_servers: false } } }));
  await ok(shares.post('/shares', { share: { share_proto: 'NFS', size: 1, share_type: 'a' } }));
  await admin.http.get('/compute/secretive');
  await cloud.expectClean();

  const text = await scraped(cloud, {
    'http_requests_total{api="compute",route="POST /v2.1/servers",status="202"}': 2,
    'http_requests_total{api="compute",route="none",status="404"}': 1,
    'decisions_total{type="server",outcome="placed"}': 1,
    'decisions_total{type="server",outcome="not-placed"}': 1,
    'decision_duration_seconds_count{type="share"}': 1,
    'saga_duration_seconds_count{saga="server.boot",outcome="done"}': 1,
    'saga_duration_seconds_count{saga="server.boot",outcome="undone"}': 1,
    'saga_step_failures_total{saga="server.boot",step="place"}': 1,
    'hosts{state="up"}': 4,
    'agents{state="down"}': 0,
    'database_up{database="api"}': 1,
  });
  expect(text).not.toMatch(new RegExp(`secretive|filer|${id}|${admin.projectId}`));
  const accepted = log.lines.filter(({ method, route }) => method === 'POST' && /servers|shares/.test(route));
  const ended = log.lines.filter(({ message }) => message === 'a saga ended');
  expect(new Set(ended.map((line) => line.request_id))).toEqual(new Set(accepted.map((line) => line.request_id)));
});
