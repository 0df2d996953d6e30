import { Type } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { nullable, since, type Microversion } from '../../../../http/index.ts';
import { MOST_QUOTA, QUOTA_RESOURCES, UNLIMITED, type Amounts, type QuotaResource } from '../../model/quota.ts';
import { LACKS } from '../unsupported.ts';
import { features } from '../versions.ts';

/** Each of Manila's quotas, with the microversion that brought it. Those of things that Berth lacks are always 0. */
const FIELDS: Readonly<Record<string, readonly [since: Microversion, lacks?: string]>> = {
  shares: [features.base],
  gigabytes: [features.base],
  per_share_gigabytes: [features.perShareQuota],
  snapshots: [features.base, LACKS.snapshots],
  snapshot_gigabytes: [features.base, LACKS.snapshots],
  share_networks: [features.base, LACKS.networks],
  share_groups: [features.groupQuotas, LACKS.groups],
  share_group_snapshots: [features.groupQuotas, LACKS.groups],
  share_replicas: [features.replicaQuotas, LACKS.replicas],
  replica_gigabytes: [features.replicaQuotas, LACKS.replicas],
};

const limit = nullable(
  Type.Union([
    Type.Integer({ minimum: UNLIMITED, maximum: MOST_QUOTA }),
    Type.String({ pattern: '^(-1|[0-9]{1,9})$', description: 'an integer of at least -1' }),
  ]),
);

export const limitSchemas = Object.fromEntries(
  Object.entries(FIELDS).map(([name, [feature]]) => [name, since(feature, limit)]),
);

const isCounted = (name: string): name is QuotaResource => QUOTA_RESOURCES.some((resource) => resource === name);

/** A null leaves its limit as it is. */
export function limitsIn(body: Readonly<Record<string, unknown>>): Partial<Amounts> {
  const given = Object.entries(FIELDS).filter(([name]) => (body[name] ?? null) !== null);
  if (given.length === 0) throw badRequest('Must supply at least one quota field to update.');
  for (const [name, [, lacks]] of given) {
    if (lacks !== undefined && Number(body[name]) !== 0) throw badRequest(`The quota ${name} is always 0. ${lacks}`);
  }
  return Object.fromEntries(given.filter(([name]) => isCounted(name)).map(([name]) => [name, Number(body[name])]));
}

/** Shows each quota that a microversion has. `show` gets a function that reads that quota's amount. */
export function showQuotas<T>(version: Microversion, show: (of: (amounts: Partial<Amounts>) => number) => T) {
  const names = Object.entries(FIELDS).flatMap(([name, [feature]]) => (version.has(feature) ? [name] : []));
  return Object.fromEntries(names.map((name) => [name, show((amounts) => (isCounted(name) && amounts[name]) || 0)]));
}

export const showLimits = (version: Microversion, limits: Amounts) => showQuotas(version, (of) => of(limits));
