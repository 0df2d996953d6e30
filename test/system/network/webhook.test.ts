import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { addRouterFlavor, startAppliance } from '../../support/appliance.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { examplesIn } from '../../support/docs.ts';
import { testLog } from '../../support/log.ts';
import { runProgram, spawnProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

it('drives the Python appliance of the docs', async () => {
  const program = join(scratchDirectory(), 'appliance.py');
  writeFileSync(program, examplesIn('router-drivers.md', 'python')[0]);
  const appliance = spawnProgram('/usr/bin/python3', [program, '0'], { env: { TOKEN: 'change-me' } });
  const [, port] = await appliance.printed(/listening on (\d+)\n/);
  const config = examplesIn('router-drivers.md', 'ini')
    .find((text) => text.includes('[webhook:'))
    .replace('9300', port);
  const { admin } = await startTestCloud({ config });
  const { network } = admin;
  const flavor_id = await addRouterFlavor(network, { driver: 'firewall', metainfo: '{"max_routers": 200}' });

  const { id } = (await ok(network.post('/routers', { router: { flavor_id } }))).router;
  await admin.addNetwork({ cidr: '10.0.0.0/24' });
  const side = { subnet_id: (await ok(network.get('/subnets'))).subnets[0].id };
  await ok(network.put(`/routers/${id}/add_router_interface`, side));
  await appliance.printed(new RegExp(`route ${id} \\['10.0.0.0/24'\\]`));

  const network_id = await admin.addNetwork({ cidr: '203.0.113.0/24', 'router:external': true });
  const router = { external_gateway_info: { network_id, enable_snat: false } };
  const { status, body } = await network.put(`/routers/${id}`, { router });
  expect([status, body.NeutronError.message]).toEqual([409, expect.stringContaining('always translates addresses')]);
  expect((await fetch(`http://127.0.0.1:${port}/routers/${id}`, { method: 'DELETE' })).status).toBe(401);

  await ok(network.put(`/routers/${id}/remove_router_interface`, side));
  await ok(network.delete(`/routers/${id}`));
  await appliance.printed(new RegExp(`drop ${id}`));
});

it('sends nothing to an appliance unless its certificate is trusted and is for its address', async () => {
  const directory = scratchDirectory();
  async function applianceFor(name, address) {
    const [key, cert] = ['key', 'pem'].map((ending) => join(directory, `${name}.${ending}`));
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=appliance'.split(' ');
    await runProgram('openssl', [...request, '-addext', `subjectAltName=IP:${address}`, '-keyout', key, '-out', cert]);
    return startAppliance({ name, tls: { key: readFileSync(key), cert: readFileSync(cert) } });
  }
  const known = await applianceFor('known', '127.0.0.1');
  const stranger = await applianceFor('stranger', '127.0.0.1');
  const misnamed = await applianceFor('misnamed', '127.0.0.2');
  const config = [
    known.config({ ca_file: 'known.pem' }),
    stranger.config({ retries: 0 }),
    misnamed.config({ ca_file: 'misnamed.pem', retries: 0 }),
  ].join('');
  const log = testLog({ quiet: true });
  const { network } = (await startTestCloud({ directory, config, log })).admin;

  const outcomes = [];
  for (const { name, requests } of [known, stranger, misnamed]) {
    const flavor_id = await addRouterFlavor(network, { driver: name });
    outcomes.push([(await network.post('/routers', { router: { flavor_id } })).status, requests.length]);
  }
  expect(outcomes).toEqual([
    [201, 1],
    [503, 0],
    [503, 0],
  ]);
  expect(JSON.stringify(log.lines)).toMatch(/name its authority with ca_file.*not in the cert's list/);
});
