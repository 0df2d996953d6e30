import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { MIXED_CLOUD } from '../../support/workload.ts';

/** On SQLite, though the system tests have a PostgreSQL. */
export const embeddedCloud = (plan) => startTestCloud({ ...MIXED_CLOUD, connection: '', ...plan });

export const berth = (...words) => runProgram(BERTH, words);

/** Gives what a command printed, which must have succeeded. */
export async function succeeds(...words) {
  const { code, stdout, stderr } = await berth(...words);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

export async function backUp({ directory }, ...flags) {
  const file = join(scratchDirectory(), 'backup.tar');
  await succeeds('backup', '--data', directory, '--output', file, ...flags);
  return file;
}

export function fileOf(content, name = 'berth.conf') {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, content);
  return path;
}

export const changed = (path, change) => fileOf(change(readFileSync(path)), 'changed.tar');

/** Each of `things` came from `workload`. */
export async function expectThere({ admin }, things) {
  for (const { path, data } of things) {
    expect([path, (await admin.http.get(path)).status]).toEqual([path, 200]);
    if (data) expect((await ok(admin.http.get(`${path}/file`))).equals(data)).toBe(true);
  }
}
