// Manila's pool list has no pages, and leaves out the pools that most need looking at.
import { route, type Route, type RuleTable } from '../../../http/index.ts';
import { SHOW_ACTIVE_IQ, adviceView, scoreView } from '../active-iq/routes.ts';
import type { ActiveIqStatus, AdviceView, ScoreView } from '../active-iq/routes.ts';
import { termsOf } from '../model/pool-stats.ts';
import type { Pool } from '../model/pool.ts';
import { capabilityCheck } from '../scheduler/capabilities.ts';
import { largestShare } from '../scheduler/capacity.ts';
import type { ShareApiDeps } from './dependencies.ts';
import { pageOf } from './links.ts';

const LIST = 'berth:pools:list';

export const poolOverviewRules: RuleTable = { [LIST]: 'rule:scheduler_stats:pools:detail' };

const STATES = ['up', 'down', 'disabled'] as const;
const SORTS = ['name', 'fullest', 'score'] as const;
const THICK = { thin_provisioning: '<is> False' };

/** A null size is one that the backend cannot tell. */
export interface PoolOverview {
  readonly name: string;
  readonly zone: string;
  readonly state: (typeof STATES)[number];
  readonly simulated: boolean;
  readonly shares: number;
  readonly total_gb: number | null;
  readonly free_gb: number | null;
  readonly reserved_percentage: number;
  /** The sizes of all its volumes, Berth's and others'. */
  readonly provisioned_gb: number;
  /** Each is null if the pool does not offer it. `room_gb` is the largest new share that would fit. */
  readonly thick: { readonly room_gb: number | null } | null;
  readonly thin: { readonly room_gb: number | null; readonly ratio: number; readonly limit_gb: number | null } | null;
  readonly active_iq: ScoreView | null;
}

export interface PoolPage {
  readonly pools: readonly PoolOverview[];
  /** Those that match, on all pages. */
  readonly count: number;
  /** Of all pools, whatever the filters. */
  readonly states: Readonly<Record<PoolOverview['state'], number>>;
  /** Null if the weigher is not in use, and absent if policy hides it. */
  readonly active_iq?: AdviceView | null;
}

const stateOf = ({ isUp, isDisabled }: Pool): PoolOverview['state'] =>
  isUp ? (isDisabled ? 'disabled' : 'up') : 'down';

const provisionedOf = (pool: Pool): number => pool.allocatedGb + termsOf(pool).foreignGb;

function viewOf(pool: Pool, adviser: ActiveIqStatus | undefined): PoolOverview {
  const { name, zone, simulated, shares, totalGb } = pool;
  const { offersThin, ratio, reservedPercent } = termsOf(pool);
  const offersThick = !offersThin || capabilityCheck(THICK)(pool) === undefined;
  const score = adviser?.scoreboard.scores.get(name);
  return {
    name,
    zone,
    state: stateOf(pool),
    simulated,
    shares,
    total_gb: totalGb,
    free_gb: pool.freeGb,
    reserved_percentage: reservedPercent,
    provisioned_gb: provisionedOf(pool),
    thick: offersThick ? { room_gb: largestShare(pool, THICK) } : null,
    thin: offersThin ? { room_gb: largestShare(pool, {}), ratio, limit_gb: totalGb && totalGb * ratio } : null,
    active_iq: score ? scoreView(score) : null,
  };
}

/** By its space or by its promises, whichever is nearer to running out. */
function fullness(pool: Pool): number {
  const { totalGb, freeGb } = pool;
  if (totalGb === null) return -1;
  if (totalGb <= 0) return 1;
  const { offersThin, ratio } = termsOf(pool);
  const promised = offersThin || freeGb === null ? provisionedOf(pool) / (totalGb * (offersThin ? ratio : 1)) : 0;
  return Math.max(freeGb === null ? 0 : 1 - freeGb / totalGb, promised);
}

/** `pools` are in the order of their names, which so breaks ties. */
function sorted(pools: readonly Pool[], sort: (typeof SORTS)[number], adviser: ActiveIqStatus | undefined) {
  if (sort === 'name') return pools;
  function rankOf(pool: Pool): readonly [number, number] {
    if (sort === 'fullest') return [fullness(pool), 0];
    // Only scores for the same share compare, so the latest come first.
    const given = adviser?.scoreboard.scores.get(pool.name);
    return given?.score === undefined ? [0, 0] : [given.at, given.score];
  }
  return pools
    .map((pool) => ({ pool, rank: rankOf(pool) }))
    .sort((a, b) => b.rank[0] - a.rank[0] || b.rank[1] - a.rank[1])
    .map(({ pool }) => pool);
}

export const poolOverviewRoute = (directory: ShareApiDeps['pools'], activeIq: ActiveIqStatus | undefined): Route =>
  route({
    method: 'GET',
    path: '/v1/pools',
    summary: 'A page of storage pools',
    policy: LIST,
    query: ['search', 'state', 'sort', 'limit', 'offset'],
    async handle({ query, caller }): Promise<PoolPage> {
      const part = query.text('search')?.trim().toLowerCase() ?? '';
      const [state, sort = 'name'] = [query.choice('state', STATES), query.choice('sort', SORTS)];
      const { limit, offset } = pageOf({ query });
      const seesAdvice = caller.can(SHOW_ACTIVE_IQ);
      const adviser = seesAdvice ? activeIq : undefined;

      const all = await directory.current();
      const states = { up: 0, down: 0, disabled: 0 };
      for (const pool of all) states[stateOf(pool)]++;
      const found = all.filter((pool) => pool.name.toLowerCase().includes(part) && (!state || stateOf(pool) === state));
      const page = sorted(found, sort, adviser).slice(offset, offset + limit);
      return {
        pools: page.map((pool) => viewOf(pool, adviser)),
        count: found.length,
        states,
        ...(seesAdvice && { active_iq: adviser ? adviceView(adviser) : null }),
      };
    },
  });
