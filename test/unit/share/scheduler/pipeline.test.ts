import { expect, it } from 'vitest';
import { Scales, narrow } from '../../../../src/scheduling/index.ts';
import { goodnessOf } from '../../../../src/services/share/scheduler/functions.ts';
import { poolFilters, poolWeighers } from '../../../../src/services/share/scheduler/index.ts';
import { shareSchedulerOptions, usesActiveIq } from '../../../../src/services/share/scheduler/options.ts';
import { aPool, aRequest } from './builders.ts';

function settingsOf(given = {}) {
  const valueOf = ([name, option]) => [name, name in given ? option.parse(given[name]) : option.default];
  return { DEFAULT: Object.fromEntries(Object.entries(shareSchedulerOptions.DEFAULT).map(valueOf)) };
}

const codesOf = (filters, request, pool) => narrow(filters, aRequest(request), [pool]).steps.map(({ code }) => code);
const ELSEWHERE = new Map([['other', 'filer@nfs#b']]);

it.each([
  ['down', {}, { isUp: false }],
  ['disabled', {}, { isDisabled: true }],
  ['no-space', { sizeGb: 101 }, {}],
  ['other-zone', { zone: 'az2' }, {}],
  ['other-zone', { extraSpecs: { availability_zones: 'az2, az3' } }, {}],
  ['not-requested', { hints: { only_host: 'file' } }, {}],
  ['same-host', { hints: { same_host: ['other'] }, poolOfHinted: ELSEWHERE }, {}],
  ['same-host', { hints: { same_host: ['unplaced'] } }, {}],
  ['different-host', { hints: { different_host: ['other'] }, poolOfHinted: ELSEWHERE }, { name: 'filer@nfs#b' }],
])('removes a pool as %s even with no filter listed', (code, request, fields) => {
  const { create } = poolFilters(settingsOf({ scheduler_default_filters: '' }));
  expect(codesOf(create, request, aPool({}, fields))).toEqual([code]);
});

it.each(['filer', 'filer@nfs', 'filer@nfs#a'])('takes only_host=%s', (only_host) => {
  expect(codesOf(poolFilters(settingsOf()).create, { hints: { only_host } }, aPool())).toEqual([]);
});

it.each([
  ['wrong-protocol', { storage_protocol: 'CIFS' }],
  ['filter-function', { filter_function: 'share.size > 10' }],
  ['filter-function-failed', { filter_function: 'share.size >' }],
])('removes a pool as %s only while its filter is listed', (code, capabilities) => {
  const codes = (given) => codesOf(poolFilters(settingsOf(given)).create, {}, aPool(capabilities));
  expect([codes({}), codes({ scheduler_default_filters: 'RetryFilter' })]).toEqual([[code], []]);
});

it('extends on a disabled pool, whatever the hints were, but asks its filter function about the new size', () => {
  const pool = aPool({ filter_function: 'share.size <= 10' }, { isDisabled: true });
  const request = { held: { gb: 5, thin: false }, hints: { only_host: 'other' } };
  const codes = (sizeGb) => codesOf(poolFilters(settingsOf()).extend, { ...request, sizeGb }, pool);
  expect([codes(10), codes(11)]).toEqual([[], ['filter-function']]);
});

it.each([
  [{}, 'thin used small unknown'],
  [{ capacity_weight_multiplier: '-1' }, 'small used thin unknown'],
  [{ scheduler_default_weighers: 'CapacityWeigher,PoolWeigher' }, 'used thin small unknown'],
])('ranks pools with %j', (given, order) => {
  const pools = [
    aPool({}, { name: 'unknown', freeGb: null }),
    aPool({}, { name: 'small', freeGb: 20 }),
    aPool({}, { name: 'used', freeGb: 60, shares: 1 }),
    aPool({ thin_provisioning: true }, { name: 'thin', freeGb: 10 }),
  ];
  const best = new Scales().weigh(poolWeighers(settingsOf(given)), aRequest(), pools, 1).best(4);
  expect(best.map(({ name }) => name).join(' ')).toBe(order);
});

it('rates goodness from 0 to 100', () => {
  const functions = ['share.size * 4', 50, '1 < 2', '101', '-1', '1 / 0', '(', '"high"', undefined];
  const ratings = functions.map((goodness_function) => goodnessOf(aPool({ goodness_function }), aRequest()));
  expect(ratings).toEqual([40, 50, 100, 0, 0, 0, 0, 0, 0]);
});

it('knows both names of the Active IQ weigher, and suggests a name for a slip', () => {
  const uses = (names) => usesActiveIq(settingsOf({ scheduler_default_weighers: names }));
  expect(['NetAppAIQWeigher', 'NetAppActiveIQWeigher', 'HostAffinityWeigher'].map(uses)).toEqual([true, true, false]);
  expect(() => uses('GoodnesWeigher')).toThrow('Did you mean GoodnessWeigher?');
  expect(() => settingsOf({ scheduler_default_filters: 'CapacityFiltr' })).toThrow('Did you mean CapacityFilter?');
});
