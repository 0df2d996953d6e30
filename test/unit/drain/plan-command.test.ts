import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readPlanFile } from '../../../src/drain/plan-file.ts';
import { readSnapshotFile, writeSnapshotFile } from '../../../src/snapshot/index.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot } from '../../support/snapshots.ts';

const snapshot = aSnapshot({
  hosts: [{ name: 'old', cell: 'old' }, { name: 'new' }],
  flavors: [{ name: 'small' }, { name: 'next' }],
  servers: [
    { name: 'web', host: 'old' },
    { name: 'db\u001b[2J', host: 'old', status: 'PAUSED' },
  ],
});

async function plan(words) {
  const cwd = scratchDirectory();
  writeSnapshotFile(join(cwd, 'cloud.json'), snapshot);
  const args = ['drain', 'plan', '--snapshot', 'cloud.json', ...words.split(' ')];
  return { cwd, ...(await runProgram(BERTH, args, { cwd })) };
}

it('writes the plan for the rest, and exits 1, when a server cannot move', async () => {
  const { cwd, code, stdout } = await plan('--cell old --flavor-map small=next --output plan.json');
  expect(code).toBe(1);
  expect(stdout).toMatch(/^web +small -> next +old +new \(not steered\)$/m);
  expect(stdout).toMatch(/1 server cannot move: db \[2J\n.*PAUSED.*\n {2}Fix: Unpause it\./);
  expect(readPlanFile(join(cwd, 'plan.json')).moves).toMatchObject([{ name: 'web', target: 'new' }]);
});

it('exits 0 when nothing stays', async () => {
  const { code, stdout } = await plan('--host new --output plan.json --json');
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ scope: 'host new', counts: { sources: 1, moves: 0, stranded: 0 } });
});

it.each([
  ['--output plan.json', 'name what to empty'],
  ['--cell old --cell cell1 --output plan.json', 'only once'],
  ['--cell old --output ./cloud.json', 'a file that the plan is made from'],
])('exits 2 for %s', async (words, message) => {
  const { cwd, code, stderr } = await plan(words);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
  expect(readSnapshotFile(join(cwd, 'cloud.json'))).toEqual(snapshot);
});
