import { parseCapabilityMatcher, type Check, type Rejection } from '../../../scheduling/index.ts';
import { termsOf } from '../model/pool-stats.ts';
import type { Pool } from '../model/pool.ts';
import type { Pairs, ShareRequest } from '../model/share.ts';
import { specOf } from './capabilities.ts';

export { statsOf } from '../model/pool-stats.ts';

function allowsThin(extraSpecs: Pairs): boolean {
  const spec = specOf(extraSpecs, 'thin_provisioning');
  return spec === undefined || parseCapabilityMatcher(spec)?.(true) === true;
}

/** A new share is thin wherever the pool offers that, unless its type says otherwise. */
export const isThin = (pool: Pool, extraSpecs: Pairs): boolean => termsOf(pool).offersThin && allowsThin(extraSpecs);

/** Whether a pool has room for a new share, or for the increase of one that it holds. */
export function capacityCheck({
  sizeGb,
  held,
  extraSpecs,
}: Pick<ShareRequest, 'sizeGb' | 'held' | 'extraSpecs'>): Check<Pool> {
  const neededGb = sizeGb - (held?.gb ?? 0);
  const mayBeThin = allowsThin(extraSpecs);
  const origin = held ? `extend from ${held.gb} to ${sizeGb} GiB` : undefined;
  const rejection = (code: string, reason: string): Rejection => ({ code, reason, source: 'request', origin });
  const full = rejection('no-space', `have under ${neededGb} GiB free`);
  const reserved = rejection('reserved-space', `have under ${neededGb} GiB free beyond the reserve`);
  const promised = rejection('over-subscribed', `have under ${neededGb} GiB left to provision`);
  const unsized: Rejection = {
    code: 'unknown-capacity',
    reason: 'have a reserve, but no known size to take it from',
    source: 'operator',
  };
  const badRatio: Rejection = {
    code: 'invalid-ratio',
    reason: 'have a max_over_subscription_ratio under 1',
    source: 'operator',
  };

  return (pool) => {
    const { totalGb, freeGb, allocatedGb } = pool;
    const { offersThin, ratio, reservedPercent, reservedExtendPercent, foreignGb } = termsOf(pool);
    const percent = held ? reservedExtendPercent : reservedPercent;
    if (totalGb === null) {
      if (freeGb === null) return undefined;
      if (percent > 0) return unsized;
      return neededGb <= freeGb ? undefined : full;
    }
    if (totalGb <= 0) return full;
    const thin = held ? held.thin : mayBeThin && offersThin;
    if (thin && ratio < 1) return badRatio;
    const stretch = thin ? ratio : 1;
    // Where free space is unknown, the total is the only limit that there is.
    if ((thin || freeGb === null) && (allocatedGb + foreignGb + neededGb) / totalGb > stretch) return promised;
    if (freeGb === null || Math.floor(freeGb - (totalGb * percent) / 100) * stretch >= neededGb) return undefined;
    return Math.floor(freeGb) * stretch >= neededGb ? reserved : full;
  };
}

const BOUNDLESS_GB = 2 ** 40;

/** The largest new share that has room, or null if nothing limits it. It asks the filter, so the two cannot differ. */
export function largestShare(pool: Pool, extraSpecs: Pairs): number | null {
  const fits = (sizeGb: number): boolean => capacityCheck({ sizeGb, extraSpecs })(pool) === undefined;
  if (fits(BOUNDLESS_GB)) return null;
  let largest = 0;
  for (let step = BOUNDLESS_GB / 2; step >= 1; step /= 2) if (fits(largest + step)) largest += step;
  return largest;
}

/** The GiB that a pool could still give to shares of a type, or nothing where it cannot tell. */
export function roomFor(extraSpecs: Pairs): (pool: Pool) => number | undefined {
  const mayBeThin = allowsThin(extraSpecs);
  return (pool) => {
    const { totalGb, freeGb, allocatedGb } = pool;
    if (totalGb === null || freeGb === null) return undefined;
    const { offersThin, ratio, reservedPercent, foreignGb } = termsOf(pool);
    const unusedGb = mayBeThin && offersThin ? totalGb * ratio - allocatedGb - foreignGb : freeGb;
    return Math.floor(unusedGb - (totalGb * reservedPercent) / 100);
  };
}
