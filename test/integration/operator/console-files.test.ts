import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';

let cloud;
const get = (path, headers) => fetch(cloud.url + path, { headers });

beforeAll(async () => {
  cloud = await startTestCloud();
});

it('serves one page at the address of every view, under a policy that allows only its own files', async () => {
  const replies = await Promise.all(['/', '/console', '/console/servers/a%2Fb?x=1'].map((path) => get(path)));
  const pages = await Promise.all(replies.map((reply) => reply.text()));
  expect(new Set(pages).size).toBe(1);
  expect(pages[0]).toContain('<title>Berth</title>');
  for (const { headers } of replies) {
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
    expect(headers.get('cache-control')).toBe('no-cache');
  }
  expect((await get('/servers')).status).toBe(404);
});

it('compresses a file only for a client that accepts it', async () => {
  const [script] = /\/console\/assets\/[^"]+\.js/.exec(await (await get('/')).text());
  const replies = await Promise.all(
    ['br, gzip', 'identity', 'gzip;q=0, identity'].map((encodings) => get(script, { 'accept-encoding': encodings })),
  );
  expect(replies.map(({ headers }) => headers.get('content-encoding'))).toEqual(['gzip', null, null]);
  expect(new Set(await Promise.all(replies.map((reply) => reply.text()))).size).toBe(1);
});

it.each(['gone.js', '..%2F..%2Fcli.js', '..%2Findex.html', '%2E%2E%5Ccli.js', `${'a'.repeat(300)}.js`])(
  'has no file %.30s',
  async (name) => {
    const reply = await get(`/console/assets/${name}`);
    expect([reply.status, (await reply.json()).error.message]).toEqual([404, expect.stringMatching(/has no file/)]);
  },
);

it('tells each user the rules that they pass', async () => {
  const users = [cloud.admin, await cloud.admin.addUser('member', 'a'), await cloud.admin.addUser('reader', 'a')];
  const asked = ['berth:hosts:list', 'os_compute_api:servers:create', 'os_compute_api:servers:index'];
  const replies = await Promise.all(users.map((user) => ok(user.berth.get('/permissions'))));
  expect(replies.map(({ allowed }) => asked.filter((rule) => allowed.includes(rule)))).toEqual([
    asked,
    asked.slice(1),
    asked.slice(2),
  ]);
});
