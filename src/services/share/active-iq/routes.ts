import { isoSeconds } from '../../../base/clock.ts';
import { route, type Route, type RuleTable } from '../../../http/index.ts';
import type { Breaker } from './breaker.ts';
import type { Scoreboard } from './scoreboard.ts';

const SHOW = 'berth:active_iq:show';

export const activeIqRules: RuleTable = { [SHOW]: 'rule:context_is_admin' };

export interface ActiveIqStatus {
  readonly breaker: Breaker;
  readonly scoreboard: Scoreboard;
}

function view({ breaker, scoreboard: { scores, lastSkip } }: ActiveIqStatus) {
  const { state, failures, retryAt } = breaker.state;
  return {
    enabled: true,
    breaker: { state, failures, retry_at: retryAt === undefined ? null : isoSeconds(retryAt) },
    last_skip: lastSkip
      ? {
          reason: lastSkip.skip.reason,
          message: lastSkip.skip.message,
          share_id: lastSkip.shareId,
          skipped_at: isoSeconds(lastSkip.at),
        }
      : null,
    pools: [...scores]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { score, shareId, at }]) => ({
        name,
        score: score ?? null,
        share_id: shareId,
        scored_at: isoSeconds(at),
      })),
  };
}

/** `status` is absent when the weigher is not in use. */
export const activeIqRoutes = (status: ActiveIqStatus | undefined): Route[] => [
  route({
    method: 'GET',
    path: '/v1/active-iq',
    policy: SHOW,
    query: [],
    handle: () => ({
      active_iq: status ? view(status) : { enabled: false, breaker: null, last_skip: null, pools: [] },
    }),
  }),
];
