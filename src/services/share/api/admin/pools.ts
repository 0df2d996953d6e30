import { isoMicros } from '../../../../base/clock.ts';
import { badRequest } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { compilePattern, invalidParameter, route } from '../../../../http/index.ts';
import type { CallerRequest, Microversion, Query, Route } from '../../../../http/index.ts';
import { findVisibleType, specsOf } from '../../db/types.ts';
import { partsOfPool, type Pool } from '../../model/pool.ts';
import { capabilityCheck } from '../../scheduler/capabilities.ts';
import { statsOf } from '../../scheduler/capacity.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';

const PATTERNS = ['name', 'host', 'backend', 'pool'] as const;

type PoolTest = (pool: Pool) => boolean;

function summary({ name, simulated }: Pool) {
  const { host, backend, pool } = partsOfPool(name);
  return { name, host, backend, pool, simulated };
}

/** The client prints no field that it does not know, but it prints every capability. */
const detail = (pool: Pool) => ({
  ...summary(pool),
  capabilities: { ...statsOf(pool), simulated: pool.simulated, timestamp: isoMicros(pool.reportedAt) },
});

/** As in Manila, a pattern is matched at the start of the text. */
const patternTests = (query: Query): PoolTest[] =>
  PATTERNS.flatMap((field) => {
    const pattern = query.text(field);
    if (pattern === undefined) return [];
    const compiled = compilePattern(field, pattern);
    if (!compiled) throw invalidParameter(field, pattern, 'a regular expression');
    return [(pool) => compiled.matcher(summary(pool)[field]).lookingAt()];
  });

export function poolRoutes({ db, pools }: ShareApiDeps): Route[] {
  async function typeTest({ query, caller }: CallerRequest): Promise<PoolTest> {
    const asked = query.text('share_type');
    if (asked === undefined) return () => true;
    const type = await db.read((tx) => findVisibleType(tx, caller, asked));
    if (!type) throw badRequest(`Share type ${clip(asked)} not found.`);
    const check = capabilityCheck(specsOf(type));
    return (pool) => check(pool) === undefined;
  }

  const list = (path: string, policy: string, view: (pool: Pool) => object) =>
    route({
      method: 'GET',
      path,
      policy,
      query: (version: Microversion) => [...PATTERNS, ...(version.has(features.poolsByType) ? ['share_type'] : [])],
      async handle(request) {
        const tests = [...patternTests(request.query), await typeTest(request)];
        const inService = (await pools.current()).filter(({ isUp, isDisabled }) => isUp && !isDisabled);
        return { pools: inService.filter((pool) => tests.every((passes) => passes(pool))).map(view) };
      },
    });

  return [
    list('/v2/scheduler-stats/pools', 'scheduler_stats:pools:index', summary),
    list('/v2/scheduler-stats/pools/detail', 'scheduler_stats:pools:detail', detail),
  ];
}
