import type { Filter, Rejection } from '../../../scheduling/index.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';
import { capabilityCheck, protocolCheck, specOf } from './capabilities.ts';
import { capacityCheck } from './capacity.ts';
import { filterFunctionCheck } from './functions.ts';
import { differentHostCheck, onlyHostCheck, sameHostCheck, typeZonesCheck, zoneCheck } from './location.ts';
import type { FilterName, ShareSchedulerSettings } from './options.ts';

export type PoolFilter = Filter<ShareRequest, Pool>;

const DOWN: Rejection = { code: 'down', reason: 'are down', source: 'operator' };
const DISABLED: Rejection = { code: 'disabled', reason: 'are disabled', source: 'operator' };

const up: PoolFilter = { name: 'up', prepare: () => (pool) => (pool.isUp ? undefined : DOWN) };
const enabled: PoolFilter = { name: 'enabled', prepare: () => (pool) => (pool.isDisabled ? DISABLED : undefined) };

/**
 * Capacity comes last, so that a refusal says "full" only of pools that would otherwise have done. Manila's other
 * filters concern snapshots and replicas, which no request has, or retries, which never go back to a pool.
 */
const FILTERS: readonly (PoolFilter & { readonly name: FilterName })[] = [
  { name: 'OnlyHostFilter', prepare: onlyHostCheck },
  { name: 'AvailabilityZoneFilter', prepare: zoneCheck },
  { name: 'AvailabilityZoneFilter', prepare: typeZonesCheck },
  { name: 'AffinityFilter', prepare: sameHostCheck },
  { name: 'AntiAffinityFilter', prepare: differentHostCheck },
  {
    name: 'CapabilitiesFilter',
    prepare: ({ extraSpecs, protocol }) =>
      specOf(extraSpecs, 'storage_protocol') === undefined ? protocolCheck(protocol) : undefined,
  },
  { name: 'CapabilitiesFilter', prepare: ({ extraSpecs }) => capabilityCheck(extraSpecs) },
  { name: 'DriverFilter', prepare: filterFunctionCheck },
  { name: 'CapacityFilter', prepare: capacityCheck },
];

const BINDING: readonly FilterName[] = [
  'OnlyHostFilter',
  'AvailabilityZoneFilter',
  'AffinityFilter',
  'AntiAffinityFilter',
  'CapacityFilter',
];

const named = (names: readonly string[]): PoolFilter[] => FILTERS.filter(({ name }) => names.includes(name));

/** A disabled pool takes no new share, but those that it has may grow. */
export const poolFilters = ({ DEFAULT }: ShareSchedulerSettings): { create: PoolFilter[]; extend: PoolFilter[] } => ({
  create: [up, enabled, ...named([...BINDING, ...DEFAULT.scheduler_default_filters])],
  extend: [up, ...named(['CapacityFilter', ...DEFAULT.scheduler_default_extend_filters])],
});
