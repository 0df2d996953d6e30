import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOMY, sharesOf } from '../../integration/share/share-scene.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { simulatedRecords } from '../../support/simulated-records.ts';

const EACH = 6;
const times = (make) => Promise.all(Array.from({ length: EACH }, make));

it('finishes the creates, extends and deletes that kill -9 cuts short, and leaks no volume', async () => {
  const directory = scratchDirectory();
  const file = (name, text) => (writeFileSync(join(directory, name), text), join(directory, name));
  async function start(delay_ms) {
    const fleet = file(
      'fleet.yaml',
      JSON.stringify({ pools: [{ name: 'filer@a#p', count: 2, total_gb: 99, delay_ms }] }),
    );
    const server = await serveBerth(['--fleet', fleet, '--config', file('berth.conf', ROOMY)], { directory });
    const admin = await server.login();
    const idle = () => eventually('the operations to end', async () => (await admin.operations()).length === 0);
    return { server, admin, shares: sharesOf(admin), idle };
  }

  let cloud = await start(0);
  const type = await cloud.shares.addType();
  const [extended, deleted] = [
    await times(() => cloud.shares.create(type)),
    await times(() => cloud.shares.create(type)),
  ];
  await cloud.idle();
  await cloud.server.kill('SIGKILL');

  // The storage takes longer than the test, so the kill meets every operation in its midst.
  cloud = await start(600_000);
  const made = await times(() => cloud.shares.create(type, 3));
  await Promise.all(extended.map((id) => cloud.shares.act(id, { extend: { new_size: 5 } })));
  await Promise.all(deleted.map((id) => cloud.shares.remove(id)));
  await eventually('the claims', async () => (await cloud.shares.list()).every(({ host }) => host));
  expect(await cloud.admin.operations()).toHaveLength(3 * EACH);
  await cloud.server.kill('SIGKILL');

  cloud = await start(0);
  await cloud.idle();
  const sizes = Object.fromEntries([...made.map((id) => [id, 3]), ...extended.map((id) => [id, 5])]);
  const listed = await cloud.shares.list();
  expect(new Set(listed.map(({ status }) => status))).toEqual(new Set(['available']));
  expect(Object.fromEntries(listed.map(({ id, size }) => [id, size]))).toEqual(sizes);
  expect((await ok(cloud.admin.berth.get('/audit'))).findings).toEqual([]);
  expect((await cloud.server.berth('host', 'list')).stdout).toMatch(/^filer +simulated +up +cell1( +-){4} +a$/m);
  await cloud.server.kill('SIGKILL');

  const volumes = simulatedRecords(directory, 'volumes');
  expect(Object.fromEntries(volumes.map(([id, { sizeGb }]) => [id, sizeGb]))).toEqual(sizes);
});
