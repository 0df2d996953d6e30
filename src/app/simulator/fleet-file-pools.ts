// The `pools` section of the fleet file.
import { own } from '../../base/collections.ts';
import { parseNumber } from '../../base/text.ts';
import {
  flag,
  listOf,
  mappingOf,
  matching,
  numeric,
  recordOf,
  refuse,
  scalar,
  whole,
  type Reader,
} from '../../base/yaml-values.ts';
import {
  BACKEND_NAME,
  BACKEND_NAME_RULE,
  HOST_NAME,
  HOST_NAME_RULE,
  ZONE_NAME,
  ZONE_NAME_RULE,
} from '../../protocol/names.ts';
import type { Capability, PoolReport } from '../../protocol/share.ts';
import { faultOfExpression, partsOfPool } from '../../services/share/index.ts';
import { MAX_DELAY_MS } from './hosts.ts';
import { simulatedPools, type PoolGroup, type SimulatedPool } from './pools.ts';
import type { YamlFile } from '../yaml-file.ts';

const MAX_POOLS = 50_000;
const MAX_CAPABILITIES = 100;
const MAX_TEXT = 4_096;
const MAX_GB = 2 ** 31 - 1;

const poolName: Reader<string> = (spot) => {
  const name = matching(/^[^@#]+@[^@#]+#[^@#]+$/, 'host@backend#pool, with no space before the #')(spot);
  const { host, backend, pool } = partsOfPool(name);
  if (!HOST_NAME.test(host)) spot.file.fail(spot.at, `the host, before the @, must be ${HOST_NAME_RULE}`);
  if (!BACKEND_NAME.test(backend)) spot.file.fail(spot.at, `the backend, after the @, must be ${BACKEND_NAME_RULE}`);
  if (!BACKEND_NAME.test(pool)) spot.file.fail(spot.at, `the pool, after the #, must be ${BACKEND_NAME_RULE}`);
  return name;
};

const between = (min: number, max: number): Reader<number> =>
  numeric(`a number from ${min} to ${max}`, (value) => value >= min && value <= max);

const capacity = scalar<number | 'unknown'>(`a number from 0 to ${MAX_GB}, or unknown`, (given) => {
  if (given.toLowerCase() === 'unknown') return 'unknown';
  const value = parseNumber(given);
  return value !== undefined && value >= 0 && value <= MAX_GB ? value : undefined;
});

const text = scalar(`text of at most ${MAX_TEXT} characters`, (given) =>
  given.length <= MAX_TEXT ? given : undefined,
);

const plain: Reader<Capability> = (spot) => {
  const { value } = spot;
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'object') return refuse(spot, 'text, a number, true or false, or a list of those');
  return typeof value === 'number' && Number.isFinite(value) ? value : text(spot);
};

const oneOrList =
  <T>(item: Reader<T>): Reader<T | T[]> =>
  (spot) =>
    Array.isArray(spot.value) ? listOf(item, MAX_CAPABILITIES)(spot) : item(spot);

const expression: Reader<string> = (spot) => {
  const given = text(spot);
  const fault = faultOfExpression(given);
  return fault === undefined ? given : spot.file.fail(spot.at, `${String(spot.at.at(-1))} cannot be read, ${fault}`);
};

/** The capabilities whose values Berth itself acts on. Any other is only compared with extra specs. */
const KNOWN: Readonly<Record<string, Reader<PoolReport['capabilities'][string]>>> = {
  reserved_percentage: between(0, 100),
  reserved_share_extend_percentage: between(0, 100),
  max_over_subscription_ratio: between(1, 1e6),
  provisioned_capacity_gb: between(0, MAX_GB),
  thin_provisioning: oneOrList(flag),
  driver_handles_share_servers: flag,
  filter_function: expression,
  goodness_function: expression,
  vendor_name: text,
  driver_version: text,
  share_backend_name: text,
  storage_protocol: text,
};

const capabilities = recordOf(
  { wanted: 'a name of at most 255 characters, with no space', accepts: (key) => /^[^\s\p{Cc}]{1,255}$/u.test(key) },
  (spot) => (own(KNOWN, String(spot.at.at(-1))) ?? oneOrList(plain))(spot),
  MAX_CAPABILITIES,
);

const poolGroup = mappingOf<PoolGroup>(
  {
    name: poolName,
    count: whole(0, MAX_POOLS),
    zone: matching(ZONE_NAME, ZONE_NAME_RULE),
    total_gb: capacity,
    free_gb: capacity,
    capabilities,
    delay_ms: whole(0, MAX_DELAY_MS),
  },
  ['name', 'total_gb'],
);

export const poolGroups: Reader<PoolGroup[]> = (spot) =>
  spot.value === null ? [] : listOf(poolGroup, MAX_POOLS)(spot);

export function poolsOf(file: YamlFile, groups: readonly PoolGroup[]): SimulatedPool[] {
  const groupOfPool = new Map<string, number>();
  const groupOfService = new Map<string, number>();
  const lineOf = (at: number): number => file.lineOf(['pools', at, 'name']) ?? 1;
  return groups.flatMap((group, at) => {
    const fail = (key: keyof PoolGroup, cause: string): never =>
      file.fail(['pools', at, key in group ? key : 'name'], cause);
    const { total_gb: total, free_gb: free, count = 1 } = group;
    if (groupOfPool.size + count > MAX_POOLS) fail('count', `a file may hold at most ${MAX_POOLS} pools`);
    if (typeof free === 'number' && typeof total === 'number' && free > total) {
      fail('free_gb', `${free} GiB is free, of only ${total}`);
    }

    const { service } = partsOfPool(group.name);
    const first = groupOfService.get(service) ?? at;
    groupOfService.set(service, first);
    const zone = groups[first]?.zone;
    if (zone !== group.zone) {
      const theirs = zone === undefined ? 'names none' : `names ${zone}`;
      fail(
        'zone',
        `the pools of ${service} must all name the same zone, and the one on line ${lineOf(first)} ${theirs}`,
      );
    }

    const pools = simulatedPools([group]);
    for (const { name, report } of pools) {
      const earlier = groupOfPool.get(name);
      if (earlier !== undefined) fail('name', `there is already a pool named ${name}, from line ${lineOf(earlier)}`);
      if (!BACKEND_NAME.test(report.name)) fail('name', `with its number, the pool must still be ${BACKEND_NAME_RULE}`);
      groupOfPool.set(name, at);
    }
    return pools;
  });
}
