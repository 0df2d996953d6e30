import { expect, it } from 'vitest';
import { seededRandom } from '../../../../src/base/random.ts';
import { capabilityCheck, faultOfSpec } from '../../../../src/services/share/scheduler/capabilities.ts';
import { aPool, pick, upTo } from './builders.ts';

const matches = (spec, value) => capabilityCheck({ x: spec })(aPool({ x: value })) === undefined;

it.each([
  ['Gold', 'gOLD', 'golden'],
  ['5', 5, 50],
  ['True', true, false],
  ['false', [true, false], [true]],
  ['= 5', 6, 4],
  ['== 5', '5.0', 6],
  ['!= 5', 4, 'many'],
  ['>= 5 ignored', 5, 4.9],
  ['<= 5', 5, 6],
  ['S== a', 'A', 'b'],
  ['s!= a', 'b', 'A'],
  ['s< b', 'a', 'b'],
  ['s<= b', 'b', 'c'],
  ['s> b', 'c', 'b'],
  ['s>= b', 'b', 'a'],
  ['<in> NFS', 'NFS_CIFS', 'CIFS'],
  ['<IS> True', 'true', false],
  ['<is> False', false, null],
  [' <or> ssd  <or> NVMe ', ['sas', 'nvme'], ['<or>']],
])('%j takes %j and not %j', (spec, good, bad) => {
  expect([faultOfSpec('x', spec), matches(spec, good), matches(spec, bad)]).toEqual([undefined, true, false]);
});

it('skips what is not a capability, and names the spec that a pool fails', () => {
  const skipped = { 'netapp:thing': '>= x', availability_zones: 'az9', 'capabilities:dedupe': 'False' };
  expect(capabilityCheck(skipped)(aPool())).toBeUndefined();
  expect(faultOfSpec('netapp:thing', '>= x')).toBeUndefined();
  expect(capabilityCheck({ ...skipped, 'capabilities:constructor': 's!= a' })(aPool())).toEqual({
    code: 'missing-capability',
    reason: 'do not report constructor',
    source: 'share-type',
    origin: 'extra spec capabilities:constructor',
    detail: 'capabilities:constructor=s!= a',
  });
});

it.each([
  ['>= many', 'needs a number after >='],
  ['<in>', 'needs a value after <in>'],
  ['<is> perhaps', 'needs True or False'],
  ['> 5', 'unknown operator'],
  ['>=5', 'unknown operator'],
])('refuses %j', (spec, fault) => expect(faultOfSpec('x', spec)).toContain(fault));

it('lets exactly one of two opposite operators match, and a list match as its elements do', () => {
  const random = seededRandom(4);
  const opposites = ['== !=', 's== s!=', 's< s>=', 's> s<='].map((pair) => pair.split(' '));
  for (let round = 0; round < 500; round++) {
    const [a, b, operand] = [upTo(random, 12), String(upTo(random, 12)), upTo(random, 12)];
    const [spec, opposite] = pick(random, opposites).map((operator) => `${operator} ${operand}`);
    expect(matches(spec, a)).toBe(!matches(opposite, a));
    expect(matches(spec, [a, b])).toBe(matches(spec, a) || matches(spec, b));
  }
});
