import type { Score, Weigher } from '../../../scheduling/index.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';
import { roomFor } from './capacity.ts';
import { goodnessOf } from './functions.ts';
import type { ShareSchedulerSettings } from './options.ts';

export type PoolWeigher = Weigher<ShareRequest, Pool>;

const scoreBy =
  (valueOf: (pool: Pool) => number): Score<Pool> =>
  (pools, raw) => {
    pools.forEach((pool, at) => (raw[at] = valueOf(pool)));
  };

/** A pool that cannot tell its room ranks last, whether shares are spread or packed. */
const capacity = (multiplier: number): PoolWeigher => ({
  name: 'capacity',
  multiplier,
  prepare({ extraSpecs }) {
    const roomOf = roomFor(extraSpecs);
    const sign = multiplier < 0 ? -1 : 1;
    return (pools, raw) => {
      const unknown: number[] = [];
      let worst = Infinity;
      pools.forEach((pool, at) => {
        const room = roomOf(pool);
        if (room === undefined) unknown.push(at);
        else worst = Math.min(worst, sign * (raw[at] = room));
      });
      if (worst < Infinity) for (const at of unknown) raw[at] = sign * (worst - 1);
    };
  },
});

const goodness: PoolWeigher = { name: 'goodness', prepare: (request) => scoreBy((pool) => goodnessOf(pool, request)) };

/** Manila's prefers pools that have a share server. There are none here, so it prefers pools that are in use. */
const inUse = (multiplier: number): PoolWeigher => ({
  name: 'pool',
  multiplier,
  prepare: () => scoreBy(({ shares }) => Math.min(shares, 1)),
});

/** Those that answer at once. `HostAffinityWeigher` bears only on shares made from snapshots, so it adds nothing. */
export function poolWeighers({ DEFAULT }: ShareSchedulerSettings): PoolWeigher[] {
  const weighers = {
    CapacityWeigher: capacity(DEFAULT.capacity_weight_multiplier),
    GoodnessWeigher: goodness,
    PoolWeigher: inUse(DEFAULT.pool_weight_multiplier),
  };
  return Object.entries(weighers).flatMap(([name, weigher]) =>
    DEFAULT.scheduler_default_weighers.includes(name) ? weigher : [],
  );
}
