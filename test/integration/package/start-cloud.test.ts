import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { startCloud } from '../../../src/index.ts';
import { ok } from '../../support/client.ts';
import { cloudUser } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { newConnection } from '../../support/store.ts';

async function start({ config, ...options } = {}) {
  const database = { connection: (await newConnection()) ?? '' };
  const cloud = await startCloud({
    ...options,
    config: { identity: { password_hash_rounds: 4 }, database, ...config },
  });
  afterwards(cloud.stop);
  const { username: user, password, projectName: project } = cloud.credentials;
  return { ...cloud, database, admin: await cloudUser(cloud.url, { user, password, project }) };
}

afterEach(() => vi.unstubAllEnvs());

it('runs two clouds side by side, deaf to the environment, and removes each at its stop', async () => {
  vi.stubEnv('OS_QUOTA__INSTANCES', '0');
  const file = join(scratchDirectory(), 'berth.conf');
  writeFileSync(file, '[quota]\ninstances = 1\ncores = 1\n');
  const [one, other] = await Promise.all([
    start({ fleet: { hosts: [hostGroup({ name: 'mine' })] }, configFiles: [file], config: { quota: { cores: 7 } } }),
    start(),
  ]);
  expect(await one.admin.boot()).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': 'mine' });
  const { limits } = await ok(one.admin.compute.get('/limits'));
  expect(limits.absolute).toMatchObject({ maxTotalInstances: 1, maxTotalCores: 7 });
  expect(one.credentials.authUrl).toBe(`${one.url}/identity/v3`);

  await Promise.all([one.stop(), one.stop()]);
  expect([one, other].map(({ cloudsFile }) => existsSync(dirname(cloudsFile)))).toEqual([false, true]);
  expect(await other.admin.boot()).toMatchObject({ status: 'ERROR' });
});

it('keeps a directory that it was given, with the first password', async () => {
  const directory = scratchDirectory();
  const lines = [];
  const config = { DEFAULT: { debug: true } };
  const first = await start({ directory, adminPassword: '0123', config, log: (line) => lines.push(line) });
  const id = await first.admin.addFlavor();
  await first.stop();
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(expect.objectContaining({ msg: expect.any(String) }));

  const second = await start({ directory, config: { database: first.database } });
  expect(second.credentials.password).toBe('0123');
  expect((await second.admin.compute.get(`/flavors/${id}`)).status).toBe(200);
});

it.each([
  [{ flet: {} }, 'startCloud has no option flet. Did you mean fleet?'],
  [{ fleet: { hosts: [hostGroup({ vcpus: 0 })] } }, 'fleet.hosts.0.vcpus: vcpus must be a whole number'],
  [{ fleet: 'absent.yaml' }, 'absent.yaml'],
  [{ config: { quota: { core: 1 } } }, 'config: [quota] core is an unknown option. Did you mean cores?'],
  [{ config: { identty: { x: 1 } } }, 'config: unknown section [identty]. Did you mean [identity]?'],
  [{ config: { quota: { cores: '$ram' } } }, 'config: [quota] cores: expected an integer'],
])('refuses %j, and leaves nothing', async (options, message) => {
  const temporary = scratchDirectory();
  vi.stubEnv('TMPDIR', temporary);
  await expect(startCloud(options)).rejects.toThrow(message);
  expect(readdirSync(temporary)).toEqual([]);
});
