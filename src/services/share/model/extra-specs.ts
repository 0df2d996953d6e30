import { own } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { isUuid } from '../../../base/ids.ts';
import { clip, parseBoolean } from '../../../base/text.ts';
import type { Pairs } from './share.ts';

export const REQUIRED_SPEC = 'driver_handles_share_servers';
export const MOST_SPECS = 128;

const MIN_SIZE = 'provisioning:min_share_size';
const MAX_SIZE = 'provisioning:max_share_size';

/** A type that does not name one of these is without it. */
export const SNAPSHOT_SPECS = [
  'snapshot_support',
  'create_share_from_snapshot_support',
  'revert_to_snapshot_support',
  'mount_snapshot_support',
];

/** The others may describe the storage behind a type, which is for admins to know. */
export const TENANT_VISIBLE = [REQUIRED_SPEC, ...SNAPSHOT_SPECS, 'availability_zones', MIN_SIZE, MAX_SIZE];

type Refuse = (why: string) => never;

/** Gives a value in the form in which it is stored. */
type Reader = (value: string, refuse: Refuse) => string;

const onlyFalse =
  (lacking: string): Reader =>
  (value, refuse) => {
    const asked = parseBoolean(value.replace(/^<is>\s/i, '')) ?? refuse('expected True or False');
    return asked ? refuse(`Berth has no ${lacking}, so it must be False`) : 'False';
  };

const size: Reader = (value, refuse) =>
  /^[1-9]\d{0,8}$/.test(value) ? value : refuse('expected a whole number of GiB, at least 1');

const READERS: Readonly<Record<string, Reader>> = {
  [REQUIRED_SPEC]: onlyFalse('share servers or share networks'),
  ...Object.fromEntries(SNAPSHOT_SPECS.map((key) => [key, onlyFalse('snapshots of shares')])),
  replication_type: (_, refuse) => refuse('Berth has no replicas of shares'),
  [MIN_SIZE]: size,
  [MAX_SIZE]: size,
  availability_zones(value, refuse) {
    const zones = value.split(',').map((zone) => zone.trim());
    return zones.includes('') ? refuse('expected names of zones, with commas between them') : zones.join(',');
  },
  'netapp:aiq_performance_level': (value, refuse) =>
    isUuid(value)
      ? value
      : refuse("expected the UUID of a service level. A level's name goes in netapp:performance_service_level_name"),
};

/** The scheduler reads one word after an operator. Manila drops the others in silence. */
const condition: Reader = (value, refuse) => {
  const words = value.toLowerCase().split(/\s+/);
  const [operator = ''] = words;
  if (operator === '<or>') {
    const alternates = words.length % 2 === 0 && words.every((word, at) => (word === '<or>') === (at % 2 === 0));
    return alternates ? value : refuse('expected one word after each <or>, as in "<or> ssd <or> nvme"');
  }
  const takesOne = /^(s?[<>=!]=|s[<>]|=|<in>|<is>)$/.test(operator);
  return takesOne && words.length > 2 ? refuse(`expected only one word after ${operator}`) : value;
};

export type SpecValue = string | boolean | number;

function textOf(value: SpecValue): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return String(value).trim();
}

function readSpec(key: string, given: SpecValue): string {
  const value = textOf(given);
  const refuse: Refuse = (why) => {
    throw badRequest(`Invalid extra spec ${clip(key)} = "${clip(value)}": ${why}.`);
  };
  if (!/^[\p{L}\p{M}\p{N}_.:-]+$/u.test(key)) refuse('a key has only letters, digits and _ . : -');
  if (value === '') refuse('the value is empty');
  const isCapability = key.startsWith('capabilities:') || !key.includes(':');
  const read = own(READERS, key.replace(/^capabilities:/, '')) ?? (isCapability ? condition : undefined);
  return read ? read(value, refuse) : value;
}

export const readSpecs = (given: Readonly<Record<string, SpecValue>>): Pairs =>
  Object.fromEntries(Object.entries(given).map(([key, value]) => [key, readSpec(key, value)]));

/** What must hold of a type's specs together. */
export function checkSpecs(specs: Pairs): void {
  if (specs[REQUIRED_SPEC] === undefined) throw badRequest(`The extra spec ${REQUIRED_SPEC} is required.`);
  if (Object.keys(specs).length > MOST_SPECS) throw badRequest(`A share type has at most ${MOST_SPECS} extra specs.`);
  if (Number(specs[MIN_SIZE]) > Number(specs[MAX_SIZE])) {
    throw badRequest(`The extra spec ${MIN_SIZE} is greater than ${MAX_SIZE}, so no share would fit.`);
  }
}

/** For filtering a list of types. A type that names no zones is in all of them. */
export function hasSpec(specs: Pairs, key: string, wanted: string): boolean {
  const value = own(specs, key);
  if (key === 'availability_zones') {
    return value === undefined || wanted.split(',').every((zone) => value.split(',').includes(zone.trim()));
  }
  if (value === undefined) return false;
  return /^(true|false)$/i.test(value) ? value.toLowerCase() === wanted.toLowerCase() : value === wanted;
}
