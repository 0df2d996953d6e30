import type { Check, Rejection } from '../../../scheduling/index.ts';
import { compile, isFailure, isTrue, numberOf } from '../model/expression/index.ts';
import { perReport, type Stat } from '../model/pool-stats.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';

const sourceOf = (stat: Stat | undefined): string => String(stat ?? '').trim();

const functionsOf = perReport((capabilities) => {
  const filter = sourceOf(capabilities.filter_function);
  const goodness = sourceOf(capabilities.goodness_function);
  return {
    filterSource: filter,
    filter: filter === '' ? undefined : compile(filter),
    goodness: goodness === '' ? undefined : compile(goodness),
  };
});

/** A function's text may name projects and hosts, so only admins read it. */
function rejections(code: string, reason: string): (detail: string) => Rejection {
  const made = new Map<string, Rejection>();
  return (detail) => {
    let rejection = made.get(detail);
    if (!rejection) made.set(detail, (rejection = { code, reason, source: 'operator', detail }));
    return rejection;
  };
}

/** A pool with no filter function passes, and one whose function has no value does not. */
export function filterFunctionCheck(request: ShareRequest): Check<Pool> {
  const refused = rejections('filter-function', "do not take this share, by the operator's filter function");
  const broken = rejections('filter-function-failed', 'have a filter function that cannot be worked out');
  return (pool) => {
    const { filter, filterSource } = functionsOf(pool);
    if (!filter) return undefined;
    const outcome = filter({ request, pool });
    if (isFailure(outcome)) return broken(outcome.cause);
    return isTrue(outcome) ? undefined : refused(filterSource);
  };
}

/** From 0 to 100. True is 100, and a function that is missing, has no value or leaves that range gives 0. */
export function goodnessOf(pool: Pool, request: ShareRequest): number {
  const outcome = functionsOf(pool).goodness?.({ request, pool }) ?? 0;
  const rating = outcome === true ? 100 : numberOf(outcome);
  return isFailure(rating) || rating < 0 || rating > 100 ? 0 : rating;
}
