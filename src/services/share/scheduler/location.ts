import type { Check, Rejection } from '../../../scheduling/index.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';
import { specOf } from './capabilities.ts';

const keep =
  (passes: (pool: Pool) => boolean, rejection: Rejection): Check<Pool> =>
  (pool) =>
    passes(pool) ? undefined : rejection;

export function zoneCheck({ zone }: ShareRequest): Check<Pool> | undefined {
  if (zone === null) return undefined;
  return keep((pool) => pool.zone === zone, { code: 'other-zone', reason: `are outside zone ${zone}`, source: 'zone' });
}

export function typeZonesCheck({ extraSpecs }: ShareRequest): Check<Pool> | undefined {
  const spec = specOf(extraSpecs, 'availability_zones') ?? '';
  const zones = new Set(spec.split(',').flatMap((zone) => zone.trim() || []));
  if (zones.size === 0) return undefined;
  return keep((pool) => zones.has(pool.zone), {
    code: 'other-zone',
    reason: "are outside the share type's zones",
    source: 'share-type',
    origin: `extra spec availability_zones=${spec}`,
  });
}

/** The hint names a pool, or a backend or host for any of its pools. */
export function onlyHostCheck({ hints: { only_host: wanted } }: ShareRequest): Check<Pool> | undefined {
  if (wanted === undefined) return undefined;
  const onHost = `${wanted}@`;
  return keep(({ name, service }) => name === wanted || service === wanted || service.startsWith(onHost), {
    code: 'not-requested',
    reason: 'are not where the share was asked to go',
    source: 'hint',
    origin: 'hint only_host',
    detail: `only_host=${wanted}`,
  });
}

/** As in Manila, the "host" of these two hints is a pool. */
export function sameHostCheck({ hints: { same_host: ids = [] }, poolOfHinted }: ShareRequest): Check<Pool> | undefined {
  if (ids.length === 0) return undefined;
  const pools = new Set(ids.map((id) => poolOfHinted.get(id)));
  const unplaced = ids.find((id) => !poolOfHinted.has(id));
  const from = { code: 'same-host', source: 'hint', origin: 'hint same_host' } as const;
  if (unplaced) return keep(() => false, { ...from, reason: `do not hold share ${unplaced}, which is on no pool` });
  const named = ids.length === 1 ? `share ${ids.join()}` : `all ${ids.length} of the named shares`;
  return keep(({ name }) => pools.size === 1 && pools.has(name), { ...from, reason: `do not hold ${named}` });
}

export function differentHostCheck({ hints, poolOfHinted }: ShareRequest): Check<Pool> | undefined {
  const ids = hints.different_host ?? [];
  if (ids.length === 0) return undefined;
  const pools = new Set(ids.map((id) => poolOfHinted.get(id)));
  return keep(({ name }) => !pools.has(name), {
    code: 'different-host',
    reason: `hold ${ids.length === 1 ? `share ${ids.join()}` : 'one of the named shares'}`,
    source: 'hint',
    origin: 'hint different_host',
  });
}
