import { expect, it } from 'vitest';
import { seededRandom } from '../../../../src/base/random.ts';
import { capacityCheck, isThin } from '../../../../src/services/share/scheduler/capacity.ts';
import { aPool, aRequest, upTo } from './builders.ts';

const THIN = { thin_provisioning: [true, false], max_over_subscription_ratio: 2 };
const THICK_TYPE = { extraSpecs: { thin_provisioning: '<is> False' } };
const RESERVE = { reserved_percentage: 7 };
const holding = (gb, thin = false) => ({ held: { gb, thin } });
const codeOf = (pool, request, sizeGb) => capacityCheck(aRequest({ ...request, sizeGb }))(pool)?.code;

it.each([
  ['thick', aPool({}, { freeGb: 40.9 }), {}, 40, 'no-space'],
  ['a reserve', aPool(RESERVE), {}, 93, 'reserved-space'],
  ['thin', aPool(THIN, { allocatedGb: 50 }), {}, 150, 'over-subscribed'],
  ["thin beside others' volumes", aPool({ ...THIN, provisioned_capacity_gb: 120 }), {}, 80, 'over-subscribed'],
  ['thin and nearly full', aPool(THIN, { freeGb: 5 }), {}, 10, 'no-space'],
  ['thin with no ratio', aPool({ thin_provisioning: true }), {}, 2000, 'over-subscribed'],
  ['a thick type on a thin pool', aPool(THIN), THICK_TYPE, 100, 'no-space'],
  ['an extend', aPool({}, { freeGb: 40 }), holding(50), 90, 'no-space'],
  ['an extend, with one reserve', aPool(RESERVE), holding(1), 94, 'reserved-space'],
  ['an extend, with its own', aPool({ ...RESERVE, reserved_share_extend_percentage: 0 }), holding(1), 101, 'no-space'],
  ['a thin extend', aPool(THIN, { allocatedGb: 50 }), holding(50, true), 200, 'over-subscribed'],
  ['a thick extend on a thin pool', aPool(THIN, { freeGb: 50 }), holding(50), 100, 'no-space'],
  ['an unknown total', aPool(THIN, { totalGb: null, freeGb: 30 }), {}, 30, 'no-space'],
  ['unknown free space', aPool({}, { freeGb: null, allocatedGb: 10 }), {}, 90, 'over-subscribed'],
])('fits exactly so much: %s', (_, pool, request, most, code) => {
  expect([codeOf(pool, request, most), codeOf(pool, request, most + 1)]).toEqual([undefined, code]);
});

it.each([
  [aPool({}, { totalGb: null, freeGb: null }), undefined],
  [aPool(RESERVE, { totalGb: null }), 'unknown-capacity'],
  [aPool({}, { totalGb: 0 }), 'no-space'],
  [aPool({ ...THIN, max_over_subscription_ratio: 0.5 }), 'invalid-ratio'],
])('judges an odd report %#', (pool, code) => expect(codeOf(pool, {}, 1)).toBe(code));

it('is thin only where the pool offers it and the type does not forbid it', () => {
  const types = [{}, { thin_provisioning: 'True' }, { 'capabilities:thin_provisioning': 'false' }];
  expect(types.map((specs) => isThin(aPool(THIN), specs))).toEqual([true, true, false]);
  expect(isThin(aPool(), {})).toBe(false);
});

it('lets random creates and extends fill a pool to its limit, and no further', () => {
  const random = seededRandom(3);
  for (let round = 0; round < 200; round++) {
    const [thin, totalGb, percent] = [random() < 0.5, 10 + upTo(random, 90), upTo(random, 30)];
    const capabilities = { ...(thin && THIN), reserved_percentage: percent };
    let allocatedGb = 0;
    const take = (gb, heldGb) => {
      const pool = aPool(capabilities, { totalGb, allocatedGb, freeGb: totalGb - (thin ? 0 : allocatedGb) });
      if (!codeOf(pool, heldGb ? holding(heldGb, thin) : {}, heldGb + gb)) allocatedGb += gb;
    };
    for (let step = 0; step < 20; step++) take(1 + upTo(random, 30), random() < 0.5 ? upTo(random, allocatedGb) : 0);
    for (let step = 0; step < 200; step++) take(1, 0);
    expect(allocatedGb).toBe(thin ? totalGb * 2 : Math.floor((totalGb * (100 - percent)) / 100));
  }
});
