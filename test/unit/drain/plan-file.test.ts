import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readPlanFile, writePlanFile } from '../../../src/drain/plan-file.ts';
import { readFlavorPairs } from '../../../src/drain/plan/index.ts';
import { planOf } from '../../support/plans.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot } from '../../support/snapshots.ts';

const snapshot = aSnapshot({
  hosts: [{ name: 'old', cell: 'old' }, { name: 'new' }],
  servers: ['a', 'b'].map((name) => ({ name, host: 'old' })),
});
const plan = planOf(snapshot);
const [first, second] = plan.moves;

function fileWith(content) {
  const path = join(scratchDirectory(), 'file');
  writeFileSync(path, content);
  return path;
}

const changed = (fields) => JSON.stringify({ ...plan, ...fields });

it('reads back what it wrote, also after an editor has saved it', () => {
  const path = fileWith('');
  writePlanFile(path, plan);
  expect(readPlanFile(path)).toEqual(plan);
  expect(readPlanFile(fileWith(`\uFEFF${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}`))).toEqual(plan);
});

it.each([
  ['this plan is cut short', changed({}).slice(0, -40)],
  ['this is not a plan', JSON.stringify(snapshot)],
  ['this plan has version 2', changed({ version: 2 })],
  ['moves/1/status', changed({ moves: [first, { ...second, status: 'PAUSED' }] })],
  ['is listed twice', changed({ moves: [first, first] })],
  ['host old is listed twice', changed({ targets: [...plan.targets, ...plan.sources] })],
  ['not among the sources', changed({ moves: [{ ...first, source: 'new' }] })],
  ['not among the targets', changed({ moves: [{ ...first, target: 'old' }] })],
  ['does not come before it', changed({ moves: [{ ...first, after: [second.server] }, second] })],
])('refuses a file with "%s"', (message, content) => {
  expect(() => readPlanFile(fileWith(content))).toThrow(message);
});

it('reads a flavor map as people save it, and names a line that is wrong', () => {
  const pairs = readFlavorPairs(fileWith('\uFEFF# old to new\r\n m1 small = "m2#small" # note\r\n\r\n小=大'));
  expect(pairs.map(({ from, to }) => [from, to])).toEqual([
    ['m1 small', 'm2#small'],
    ['小', '大'],
  ]);
  expect(() => readFlavorPairs(fileWith('a=b\nc d\n'))).toThrow(':2: expected OLD=NEW');
});
