import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import { backUp as backUpHere } from '../../../src/app/storage/backup.ts';
import { placeOf } from '../../../src/app/storage/place.ts';
import { checkBackup, restore } from '../../../src/app/storage/restore.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { THOROUGH } from '../../support/thorough.ts';
import { workload } from '../../support/workload.ts';
import { backUp, berth, changed, embeddedCloud, expectThere, fileOf, succeeds } from './rig.ts';

/** Keeps making things of every kind, and deleting all but the newest few. Each notes when it was made and went. */
async function startLoad(cloud) {
  const makers = await workload(cloud.admin);
  const things = [];
  let isRunning = true;
  async function churn(make) {
    const own = [];
    while (isRunning) {
      own.push(Object.assign(await make(), { madeAt: performance.now() }));
      things.push(own.at(-1));
      const old = own.at(-3);
      if (!old) continue;
      old.goingAt = performance.now();
      await old.remove();
      old.goneAt = performance.now();
    }
  }
  const working = Promise.all(Object.values(makers).map(churn));
  await Promise.race([working, eventually('the first deletes', () => things.some(({ goneAt }) => goneAt))]);
  return { things, stop: () => ((isRunning = false), working) };
}

it(
  'restores a backup taken under load to a clean audit, with all that had been acknowledged',
  async () => {
    const cloud = await embeddedCloud();
    const load = await startLoad(cloud);
    const backups = [];
    for (let left = THOROUGH ? 25 : 1; left > 0; left--)
      backups.push({ began: performance.now(), file: await backUp(cloud), ended: performance.now() });
    await load.stop();
    await cloud.expectClean();
    await cloud.stop();

    for (const { began, file, ended } of backups) {
      expect(load.things.some(({ madeAt }) => madeAt > began && madeAt < ended)).toBe(true);
      const directory = scratchDirectory();
      await restore(file, directory);
      const restored = await embeddedCloud({ directory });
      await restored.expectClean();
      await expectThere(
        restored,
        load.things.filter(({ madeAt, goingAt = Infinity }) => madeAt < began && goingAt > ended),
      );
      for (const { path } of load.things.filter(({ goneAt }) => goneAt < began))
        expect([path, (await restored.admin.http.get(path)).status]).toEqual([path, 404]);
      // An operation that was caught halfway must have ended as it would have, and not merely tidily.
      const { migrations } = await ok(restored.admin.compute.get('/os-migrations?status=error'));
      const { servers } = await ok(restored.admin.compute.get('/servers/detail?status=ERROR'));
      expect([...migrations, ...servers.filter(({ flavor }) => flavor.vcpus < 1000)]).toEqual([]);
      await restored.stop();
    }
  },
  THOROUGH ? 3_000_000 : undefined,
);

describe('a backup', () => {
  let cloud, image, file;
  const again = (flags = {}, { output = join(scratchDirectory(), 'b.tar'), withImages = true } = {}) =>
    backUpHere(placeOf({ data: cloud.directory, config: [], ...flags }, {}), { output, withImages });

  beforeAll(async () => {
    cloud = await embeddedCloud();
    const makers = await workload(cloud.admin);
    image = await makers.image();
    await makers.server();
    await cloud.stop();
    file = await backUp(cloud);
  });

  it('is private, can be checked with tar and sha256sum, and restores to private files even after gzip', async () => {
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readdirSync(dirname(file))).toEqual(['backup.tar']);
    const byHand = await runProgram('sh', ['-c', 'tar xf "$0" && sha256sum --check SHA256SUMS', file], {
      cwd: scratchDirectory(),
    });
    expect(byHand).toMatchObject({ code: 0, stdout: expect.stringContaining('cell_cell1.sqlite: OK') });

    const directory = join(scratchDirectory(), 'new');
    expect(await succeeds('restore', changed(file, gzipSync), '--data', directory)).toMatch(
      /^Restored cloud [\w-]{36} as it was at /,
    );
    for (const name of ['.', 'images', 'api.sqlite', 'clouds.yaml'])
      expect(statSync(join(directory, name)).mode & 0o077).toBe(0);
    await expectThere(await embeddedCloud({ directory }), [image]);
  });

  const flipped = (bytes, at) => (bytes.writeUInt8(bytes[at] ^ 1, at), bytes);
  const replaced = (from, to) => (bytes) => (bytes.write(to, bytes.indexOf(from)), bytes);

  it.each([
    ['nothing', () => '', 'not a backup'],
    ['another kind of file', () => 'Hello.\n'.repeat(1000), 'not a backup'],
    ['half', (bytes) => bytes.subarray(0, bytes.length / 2), 'cut short, at api.sqlite'],
    [
      'all but its checksums',
      (bytes) => bytes.subarray(0, bytes.lastIndexOf('SHA256SUMS')),
      'cut short, at SHA256SUMS',
    ],
    ['half of its gzip', (bytes) => gzipSync(bytes).subarray(0, 9000), 'cut short'],
    ['a wrong bit in a database', (bytes) => flipped(bytes, 100_000), 'api.sqlite does not match its checksum'],
    [
      'a wrong bit in an image',
      (bytes) => flipped(bytes, bytes.indexOf(image.data) + 2000),
      /images\/\S+ does not match/,
    ],
    ['a wrong bit in a header', (bytes) => flipped(bytes, bytes.indexOf('api.sqlite\0\0\0')), 'damaged at api.sqlite'],
    ['an edited manifest', replaced('"taken_at": "2', '"taken_at": "3'), 'berth-backup.json does not match'],
    ['a name outside the directory', replaced('"api.sqlite"', '"../.sqlite"'), '"../.sqlite" is no name'],
    ['a later format', replaced('"format": 1', '"format": 2'), 'A newer Berth made it'],
  ])('is refused if it is %s, and leaves nothing', async (_, change, cause) => {
    const [damaged, directory] = [changed(file, change), scratchDirectory()];
    await expect(checkBackup(damaged)).rejects.toThrow(cause);
    await expect(restore(damaged, directory)).rejects.toThrow(cause);
    expect(readdirSync(directory)).toEqual(['lock']);
  });

  it('is restored over nothing but a restore that was cut short, which cannot be served', async () => {
    const before = readFileSync(join(cloud.directory, 'api.sqlite'));
    expect(await berth('restore', file, '--data', cloud.directory)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^berth: .* is not empty/),
    });
    expect(readFileSync(join(cloud.directory, 'api.sqlite')).equals(before)).toBe(true);

    const directory = scratchDirectory();
    mkdirSync(join(directory, 'images'));
    writeFileSync(join(directory, 'restore-unfinished'), '');
    await expect(embeddedCloud({ directory })).rejects.toThrow('`berth restore` was cut short');
    await restore(file, directory);
    expect(existsSync(join(directory, 'restore-unfinished'))).toBe(false);
  });

  it('is not made where it would be incomplete, or would replace something', async () => {
    const configured = (text) => ({ config: [fileOf(text)] });
    await expect(again({}, { output: file })).rejects.toThrow('exists already');
    await expect(again({}, { output: join(cloud.directory, 'b.tar') })).rejects.toThrow('Put it elsewhere');
    await expect(again({ data: scratchDirectory() })).rejects.toThrow('no embedded cloud');
    await expect(again(configured(`[cell:cell2]\nconnection = postgresql:///unused`))).rejects.toThrow(
      'puts a cell in PostgreSQL',
    );
    await expect(again(configured('[glance_store]\ndefault_store = s3'))).rejects.toThrow('add --no-images');

    const data = scratchDirectory();
    await restore(file, data);
    rmSync(join(data, 'images'), { recursive: true });
    const output = join(scratchDirectory(), 'b.tar');
    await expect(again({ data }, { output })).rejects.toThrow(/The data of image \S+ is missing/);
    expect(readdirSync(dirname(output))).toEqual([]);
    const elsewhere = configured(`[glance_store]\nfilesystem_store_datadir = ${join(cloud.directory, 'images')}`);
    expect((await again({ data, ...elsewhere })).files.filter(({ name }) => name.startsWith('images/'))).toHaveLength(
      2,
    );

    const cell = join(data, 'cell_cell1.sqlite');
    writeFileSync(cell, readFileSync(cell).fill(255, 8192, 12_288));
    await expect(again({ data }, { withImages: false })).rejects.toThrow('cell_cell1.sqlite: it is damaged');
    rmSync(cell);
    await expect(again({ data }, { withImages: false })).rejects.toThrow('Cell cell1 has servers, but no file');
  });
});
