// Berth behind the nginx configuration that docs/production.md gives.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { expect, it } from 'vitest';
import { privateAuthority } from '../../support/certificates.ts';
import { eventually } from '../../support/cloud-user.ts';
import { freePort } from '../../support/ports.ts';
import { serveBerth, spawnProgram } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

const PAGE = readFileSync(new URL('../../../docs/production.md', import.meta.url), 'utf8');

function startNginx(directory, port, upstream, leaf) {
  writeFileSync(join(directory, 'chain.pem'), leaf.chain);
  const site = /```nginx\n(.*?)```/s
    .exec(PAGE)[1]
    .replace(/listen 443/, `listen 127.0.0.1:${port}`)
    .replace(/proxy_pass \S+;/, `proxy_pass ${upstream};`)
    .replace(/ssl_certificate \S+;/, 'ssl_certificate chain.pem;')
    .replace(/ssl_certificate_key \S+;/, `ssl_certificate_key ${leaf.key};`);
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const file = join(directory, 'nginx.conf');
  const main = 'daemon off; master_process off; pid nginx.pid; error_log stderr; events {}';
  writeFileSync(file, `${main} http { access_log off; ${paths.join(' ')} ${site} }`);
  spawnProgram('/usr/sbin/nginx', ['-p', directory, '-c', file, '-e', 'stderr']);
}

it('gives the public address everywhere, to the stock client too, and logs who the client was', async () => {
  const [directory, authority, port] = [scratchDirectory(), privateAuthority(), await freePort()];
  const origin = `https://127.0.0.1:${port}`;
  const [config, fleet, data] = ['berth.conf', 'fleet.yaml', 'disk.raw'].map((name) => join(directory, name));
  writeFileSync(config, `[DEFAULT]\npublic_endpoint = ${origin}/\n[ssl]\ncacert = ${authority.root.cert}\n`);
  writeFileSync(fleet, 'hosts: [{ name: host, vcpus: 4, memory_mb: 4096, disk_gb: 100 }]');
  const server = await serveBerth(['--config', config, '--fleet', fleet]);
  startNginx(directory, port, server.url, authority.issue());
  const dispatcher = new Agent({ connect: { ca: authority.root.pem }, localAddress: '127.0.0.9' });
  afterwards(() => dispatcher.destroy());
  const admin = await server.login();
  async function ask(path, body) {
    const headers = { ...admin.compute.headers, 'content-type': 'application/json', 'x-forwarded-for': '192.0.2.1' };
    const reply = await request(origin + path, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
      dispatcher,
    });
    return { status: reply.statusCode, headers: reply.headers, text: await reply.body.text() };
  }
  await eventually('nginx', () => ask('/healthz').catch(() => undefined));

  // Larger than nginx takes unless it is told otherwise.
  writeFileSync(data, Buffer.alloc(3 * 2 ** 20));
  const imageRef = await server.openstack('image', 'create', '--file', data, 'disk', '-f', 'value', '-c', 'id');
  const flavorRef = await admin.addFlavor();
  const created = await ask('/compute/v2.1/servers', { server: { name: 'a', imageRef, flavorRef, networks: 'none' } });
  expect(created.headers.location).toMatch(`${origin}/compute/v2.1/servers/`);
  const services = ['identity', 'image', 'network', 'compute', 'baremetal', 'share'].map((name) => `/${name}/`);
  for (const path of [...services, '/identity/v3/auth/catalog', '/compute/v2.1/flavors?limit=1']) {
    const local = (await ask(path)).text.match(/\w+:\/\/127\.0\.0\.1:\d+/g);
    expect(new Set(local), path).toEqual(new Set([origin]));
  }
  const [, script] = /src="([^"]+\.js)"/.exec((await ask('/console/servers')).text);
  expect((await ask(script)).status).toBe(200);
  expect((await ask('/metrics')).status).toBe(403);
  expect((await server.berth('host', 'list')).stdout).toMatch(/^host +simulated +up/m);
  await server.printed(new RegExp(`${created.headers['x-openstack-request-id']}","client":"127.0.0.9"`));
});
