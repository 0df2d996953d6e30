import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, it } from 'vitest';
import { connect } from '../../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { placementSchemas } from '../../../src/services/placement/index.ts';
import { migrate } from '../../../src/store/index.ts';
import { httpClient, ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { startTestPlacement } from '../../support/placement-only.ts';
import { afterwards } from '../../support/scope.ts';
import { engine, newConnection, testStore } from '../../support/store.ts';

async function logIn({ url }) {
  const domain = { id: 'default' };
  const { headers, body } = await httpClient(url).post('/identity/v3/auth/tokens', {
    auth: {
      identity: { methods: ['password'], password: { user: { name: 'admin', domain, password: 'secret' } } },
      scope: { project: { name: 'admin', domain } },
    },
  });
  const admin = httpClient(url, { 'x-auth-token': headers.get('x-subject-token') }).at('', 'placement 1.39');
  return { admin, catalog: body.token.catalog };
}

describe('paths', () => {
  it.each([
    ['at the root', '', {}, ''],
    ['behind a proxy that keeps the prefix', '/placement', { 'x-forwarded-prefix': '/placement' }, '/placement'],
    ['behind a proxy that strips a prefix', '', { 'x-forwarded-prefix': '/cloud/placement/' }, '/cloud/placement'],
    ['with a prefix that is no plain path', '', { 'x-forwarded-prefix': '//elsewhere.example/"' }, ''],
  ])('links rightly %s', async (_name, prefix, headers, linked) => {
    const placement = await startTestPlacement();
    const { admin } = await logIn(placement);
    const made = await admin.post(`${prefix}/resource_providers`, { name: 'host' }, headers);
    const path = `${linked}/resource_providers/${made.body.uuid}`;
    expect([made.headers.get('location'), made.body.links[0].href]).toEqual([placement.url + path, path]);
    expect((await ok(admin.get(prefix || '/'))).versions[0].max_version).toBe('1.39');
    expect(await ok(admin.get(`${prefix}/berth/v1/audit`))).toEqual({ findings: [], operations_under_way: 0 });
  });

  it('serves and lists nothing of a whole cloud', async () => {
    const placement = await startTestPlacement();
    const { admin, catalog } = await logIn(placement);
    expect(catalog.map(({ type, endpoints }) => [type, endpoints[0].url]).sort()).toEqual([
      ['identity', `${placement.url}/identity/v3`],
      ['placement', placement.url],
    ]);
    expect((await admin.get('/compute/v2.1/servers')).body.errors[0].status).toBe(404);
    expect((await admin.get('/berth/v1/hosts')).status).toBe(404);
    expect((await httpClient(placement.url).get('/berth/v1/audit')).status).toBe(401);
    expect(readdirSync(placement.directory).filter((name) => /simulator|image|cell/.test(name))).toEqual([]);
  });

  it('works with its clouds.yaml, and answers probes', async () => {
    const { url, cloudsFile, directory } = await startTestPlacement();
    const client = await connect(findCloud('berth', { env: { OS_CLIENT_CONFIG_FILE: cloudsFile }, cwd: directory }));
    expect(await client.request('placement', 'GET', '/resource_providers')).toEqual({ resource_providers: [] });
    expect((await client.request('berth', 'GET', '/v1/audit')).findings).toEqual([]);
    expect(await ok(httpClient(url).get('/healthz'))).toEqual({ status: 'ready' });
    expect(String(await ok(httpClient(url).get('/metrics')))).toContain('_count{api="placement",status="200"} 1');
  });
});

describe('data', () => {
  it('keeps its data, and keeps a whole cloud off it', async () => {
    const first = await startTestPlacement();
    await ok((await logIn(first)).admin.post('/resource_providers', { name: 'host' }));
    await first.stop();
    const { directory, connection } = first;
    await expect(startTestCloud({ directory, connection })).rejects.toThrow(/data directory .* Add that flag/);
    rmSync(join(directory, 'placement-only.mode'));
    await expect(startTestCloud({ directory, connection })).rejects.toThrow(/database belongs .* Add that flag/);
    const { admin } = await logIn(await startTestPlacement({ directory, connection }));
    expect((await ok(admin.get('/resource_providers'))).resource_providers).toMatchObject([{ name: 'host' }]);
  });

  it("refuses a whole cloud's data", async () => {
    const { directory, connection, stop } = await startTestCloud();
    await stop();
    await expect(startTestPlacement({ directory, connection })).rejects.toThrow('Leave out --placement-only');
  });

  it("takes data with no mark for a whole cloud's", async () => {
    const store = await testStore();
    await migrate(store.api, placementSchemas[0]);
    await store.close();
    const { directory, connection } = store.settings;
    await expect(startTestPlacement({ directory, connection })).rejects.toThrow('database belongs to a whole cloud');
  });

  if (engine === 'postgresql') {
    it("refuses upstream Placement's database, and writes nothing to it", async () => {
      const connection = await newConnection();
      const upstream = new pg.Client(connection);
      await upstream.connect();
      afterwards(() => upstream.end());
      await upstream.query('create table resource_providers (id integer)');
      await expect(startTestPlacement({ connection })).rejects.toThrow(/upstream Placement's .* berth placement copy/);
      expect((await upstream.query("select 1 from pg_namespace where nspname like 'berth%'")).rows).toEqual([]);
    });
  }
});

describe('configuration', () => {
  const KEYSTONE = '[keystone_authtoken]\nauth_url = http://127.0.0.1:0\n';

  it.each([
    ['[placement_database]\nconnection = mysql+pymysql://u:hunter2@db/p', /conf:6: .* only database .* placement copy/],
    [
      '[placement_database]\nconnection = sqlite:////var/lib/placement/db',
      /conf:6: .* only database .* placement copy/,
    ],
    ['[api]\nauth_strategy = noauth2', /conf:6: \[api\] auth_strategy: noauth2 is not supported/],
    ['[keystone_authtoken]\npassword = hunter2', /conf:6: \[keystone_authtoken\] password: this needs auth_url/],
    ['[keystone_authtoken]\nauth_url = keystone:5000', /conf:6: .* expected a URL/],
    ['[keystone_authtoken]\nauth_url = http://u:hunter2@keystone', /conf:6: .* expected a URL/],
    [`${KEYSTONE}auth_type = v3kerberos`, /conf:7: .* expected one of password/],
    [`${KEYSTONE}password = hunter2`, /^There is no username for \[keystone_authtoken\]\.$/],
    [`${KEYSTONE}cafile = placement.conf`, /cafile of \[keystone_authtoken\] must be the path of a PEM file/],
  ])('refuses %j', async (config, message) => {
    const error = await startTestPlacement({ config }).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('hunter2');
  });

  it('warns that a whole cloud asks no Keystone', async () => {
    const log = testLog();
    await startTestCloud({ config: KEYSTONE, log });
    expect(log.lines.map(({ message }) => message)).toContain(
      '[keystone_authtoken] is ignored without --placement-only.',
    );
  });
});
