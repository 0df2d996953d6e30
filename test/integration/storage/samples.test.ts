// Data that a release has stored must open in every later one. A failure here is mended in the code, never in a sample.
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { moveToPostgres } from '../../../src/app/storage/move.ts';
import { restore } from '../../../src/app/storage/restore.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { perform, whereabouts } from '../../support/moves.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { newConnection } from '../../support/store.ts';
import { KEEP_ALL, SAMPLES, makeSample, repliesTo } from './sample.ts';

/** `npm run sample` sets this. */
if (process.env.BERTH_MAKE_SAMPLE) {
  it('makes the sample of this release', async () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    const path = join(SAMPLES, version);
    expect(existsSync(`${path}.json`), `Release ${version} has its sample.`).toBe(false);
    const { archive, facts } = await makeSample();
    writeFileSync(`${path}.tar.gz`, archive);
    writeFileSync(`${path}.json`, `${JSON.stringify(facts, null, 1)}\n`);
  });
}

const releases = readdirSync(SAMPLES).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

it.each(releases)('opens the sample of release %s whole, and finishes what it was doing', async (release) => {
  const { plan, replies, booting, moving, open, deletable } = JSON.parse(
    readFileSync(join(SAMPLES, `${release}.json`), 'utf8'),
  );
  const [directory, connection] = [scratchDirectory(), await newConnection()];
  await restore(join(SAMPLES, `${release}.tar.gz`), directory);
  if (connection) await moveToPostgres({ directory, connection, cellConnections: new Map() });
  const cloud = await startTestCloud({ directory, connection, config: KEEP_ALL, ...plan });
  const { admin } = cloud;

  // A later release may add fields.
  expect(await repliesTo(cloud, Object.keys(replies))).toMatchObject(replies);

  expect(whereabouts(await admin.settled(booting))).toMatch(/^ACTIVE on /);
  expect(whereabouts(await admin.settled(moving))).toBe('VERIFY_RESIZE on new with 2 vCPUs');
  expect(whereabouts(await perform(admin, moving, { confirmResize: null }))).toBe('ACTIVE on new with 2 vCPUs');
  expect(whereabouts(await perform(admin, open, { revertResize: null }))).toMatch(/^ACTIVE on .* with 1 vCPUs/);
  for (const path of deletable) {
    expect([path, (await admin.http.delete(path)).status < 300]).toEqual([path, true]);
    await eventually(`${path} to go`, async () => (await admin.http.get(path)).status === 404);
  }
  await cloud.expectClean();
});
