import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { memoryOrDisk } from '../../support/memory.ts';
import { serveBerth, spawnBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot } from '../../support/snapshots.ts';

const SERVERS = 500;
const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));

it('empties a cell of 500 servers in a twin, though it is interrupted and then killed', async () => {
  const [snapshotFile, planFile] = ['cloud.json', 'plan.json'].map((name) => join(scratchDirectory(), name));
  const size = { vcpus: 56, memory_mb: 65_536 };
  const snapshot = aSnapshot({
    hosts: ['old', 'new'].flatMap((cell) => many(10, (at) => ({ name: `${cell}-${at}`, cell, ...size }))),
    groups: [{ name: 'apart', policy: 'anti-affinity' }],
    servers: many(SERVERS, (at) => ({
      name: `server-${at}`,
      host: `old-${at % 10}`,
      group: at < 10 ? 'apart' : undefined,
      status: at % 25 === 0 ? 'SHUTOFF' : 'ACTIVE',
    })),
  });
  writeFileSync(snapshotFile, JSON.stringify(snapshot));
  const twin = await serveBerth(['--snapshot', snapshotFile], { directory: scratchDirectory(memoryOrDisk()) });
  const admin = await twin.login();
  const planned = await twin.berth('drain', 'plan', '--snapshot', snapshotFile, '--cell', 'old', '--output', planFile);
  expect(planned).toMatchObject({ code: 0 });
  const words = ['drain', 'run', planFile, '--yes', '--parallel', '32', '--per-host', '4', '--json'];
  const migrations = async () => (await ok(admin.compute.get('/os-migrations'))).migrations;

  const first = spawnBerth(words, { env: twin.clientEnv });
  await first.printed(/^\[100\/500\] server-\d+ moved from old-\d to new-\d$/m);
  expect(await first.kill('SIGINT')).toBe(130);
  const { counts, stopped, empty } = JSON.parse(first.stdout);
  expect([stopped.code, empty]).toEqual(['interrupted', false]);
  expect((await migrations()).map(({ status }) => status)).toEqual(many(counts.moved, () => 'confirmed'));

  const second = spawnBerth(words, { env: twin.clientEnv });
  await second.printed(/^\[100\//m);
  await second.kill('SIGKILL');
  expect((await migrations()).some(({ status }) => status !== 'confirmed')).toBe(true);

  const third = await twin.berth(...words);
  expect(JSON.parse(third.stdout)).toMatchObject({ empty: true, stopped: null, remaining: [], counts: { failed: 0 } });
  expect(third.code).toBe(0);

  const { servers } = await ok(admin.compute.get('/servers/detail?all_tenants=1'));
  const summary = ({ id, status }, host) => `${id} ${status} in ${host.split('-')[0]}`;
  expect(servers.map((server) => summary(server, server['OS-EXT-SRV-ATTR:host'])).sort()).toEqual(
    snapshot.servers.map((server) => summary(server, 'new')).sort(),
  );
  expect((await migrations()).map(({ instance_uuid, status }) => `${instance_uuid} ${status}`).sort()).toEqual(
    snapshot.servers.map(({ id }) => `${id} confirmed`).sort(),
  );
  await eventually('every operation to end', async () => (await admin.operations()).length === 0);
  expect(await twin.berth('audit')).toMatchObject({ code: 0 });
}, 180_000);
