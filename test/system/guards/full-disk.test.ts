import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { busyUser, healthOf } from '../../support/outages.ts';
import { serveBerth } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { newConnection } from '../../support/store.ts';
import { fileWith } from '../../support/what-if.ts';

const DISK_BYTES = 32 * 2 ** 20;
const BINARY = { 'content-type': 'application/octet-stream' };

function smallDisk() {
  const mount = scratchDirectory();
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', mount]);
  afterwards(() => execFileSync('umount', ['--lazy', mount]));
  const filler = join(mount, 'filler');
  return {
    directory: join(mount, 'berth'),
    fill: () => expect(() => writeFileSync(filler, Buffer.alloc(DISK_BYTES))).toThrow('ENOSPC'),
    free: () => rmSync(filler),
  };
}

function serveOn(directory, more) {
  const fleet = {
    hosts: [hostGroup({ vcpus: 1000, memory_mb: 2 ** 20 })],
    pools: [{ name: 'nas@a#b', total_gb: 1000 }],
  };
  const args = ['--fleet', fileWith('fleet.json', JSON.stringify(fleet))];
  const env = { OS_QUOTA__INSTANCES: '-1', OS_QUOTA__CORES: '-1', OS_QUOTA__RAM: '-1' };
  return serveBerth(args, { directory, env: { ...env, ...more } });
}

it('answers 503 on a full disk, loses nothing that it acknowledged, and recovers without a restart', async () => {
  const { directory, fill, free } = smallDisk();
  const server = await serveOn(directory);
  const admin = await server.login();
  const user = await busyUser(admin);
  const { id } = await ok(admin.image.post('/images', { disk_format: 'raw', container_format: 'bare' }));
  const upload = (bytes) => admin.image.put(`/images/${id}/file`, Buffer.alloc(bytes, 'x'), BINARY);

  expect(await upload(DISK_BYTES)).toMatchObject({ status: 503, body: { message: 'Image storage is full.' } });
  expect(await healthOf(admin)).toBe('200 ready');
  expect(await user.round()).toBe(0);

  fill();
  await user.untilAllRefuse();
  expect(await healthOf(admin)).toBe('503 disk-full');
  expect((await upload(5000)).status).toBe(503);
  expect((await ok(admin.compute.get('/servers/detail'))).servers).not.toEqual([]);

  free();
  expect(await healthOf(admin)).toBe('200 ready');
  await user.untilNoneRefuses();
  await eventually('the image to take data again', async () => (await upload(5000)).status === 204);
  await user.expectNothingLost();

  await server.kill('SIGKILL');
  const again = await (await serveOn(directory)).login();
  await user.expectNothingLost(again);
  expect(await ok(again.image.get(`/images/${id}/file`))).toEqual(Buffer.alloc(5000, 'x'));
});

it('outlasts a full disk under simulated hosts while the database has room', async () => {
  const { directory, fill, free } = smallDisk();
  const server = await serveOn(directory, { OS_DATABASE__CONNECTION: await newConnection() });
  const admin = await server.login();
  const user = await busyUser(admin);
  const doomed = await admin.boot();
  fill();
  expect(await user.round()).toBe(0);
  await ok(admin.compute.delete(`/servers/${doomed.id}`));
  await eventually('a step to fail', async () =>
    (await admin.operations()).some(({ last_error }) => last_error?.includes('disk is full')),
  );
  free();
  await admin.gone(doomed.id);
  await user.untilNoneRefuses();
  await user.expectNothingLost();
});
