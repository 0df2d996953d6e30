// The provider sleeps for about two minutes in all.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { condaPrefix } from '../../../scripts/conda.js';
import { ok } from '../../support/client.ts';
import { serveBerth, succeed } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const COLLECTIONS = [
  '/compute/v2.1/flavors',
  '/compute/v2.1/servers',
  '/image/v2/images',
  '/share/v2/shares',
  ...['networks', 'subnets', 'ports', 'routers', 'floatingips', 'security-groups'].map(
    (name) => `/network/v2.0/${name}`,
  ),
];

/** With the mirror as its only source of providers, it asks no registry. */
function openTofu(clientEnv) {
  const [prefix, cwd] = [condaPrefix('opentofu'), scratchDirectory()];
  copyFileSync(join(import.meta.dirname, 'stack.tf'), join(cwd, 'stack.tf'));
  writeFileSync(join(cwd, 'disk.raw'), Buffer.alloc(4096));
  writeFileSync(
    join(cwd, 'tofurc'),
    `provider_installation {\n filesystem_mirror {\n path = "${prefix}/plugins"\n }\n}\n`,
  );
  const env = { ...clientEnv, HOME: cwd, TF_CLI_CONFIG_FILE: join(cwd, 'tofurc'), CHECKPOINT_DISABLE: '1' };
  return (line) => succeed(join(prefix, 'bin/tofu'), [...line.split(' '), '-no-color', '-input=false'], { cwd, env });
}

it('applies a stack, plans nothing more, resizes its server and destroys it', { timeout: 900_000 }, async () => {
  const cloud = await serveBerth(['--demo']);
  const admin = await cloud.login();
  const tofu = openTofu(cloud.clientEnv);
  const idsIn = async (path) =>
    Object.values(await ok(admin.http.get(path)))
      .find(Array.isArray)
      .map(({ id }) => id);
  const everything = () => Promise.all(COLLECTIONS.map(idsIn));
  const server = async () => (await ok(admin.compute.get('/servers/detail?name=stack'))).servers[0];
  const before = await everything();

  await tofu('init');
  expect(await tofu('apply -auto-approve')).toContain('14 added, 0 changed, 0 destroyed');
  const small = await server();
  expect(small).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': expect.stringMatching(/^old-/) });
  expect(small.addresses.stack.map((address) => address['OS-EXT-IPS:type'])).toEqual(['fixed', 'floating']);
  expect(await tofu('plan -detailed-exitcode')).toContain('No changes.');

  expect(await tofu('apply -auto-approve -var size=large')).toContain('0 added, 1 changed, 0 destroyed');
  expect(await server()).toMatchObject({
    id: small.id,
    status: 'ACTIVE',
    flavor: { original_name: 'stack.large' },
    addresses: small.addresses,
    'OS-EXT-SRV-ATTR:host': expect.stringMatching(/^new-/),
  });
  expect(await tofu('plan -detailed-exitcode -var size=large')).toContain('No changes.');

  expect(await tofu('destroy -auto-approve -var size=large')).toContain('14 destroyed');
  expect(await everything()).toEqual(before);
  expect(await cloud.berth('audit')).toMatchObject({ code: 0 });
});
