import { isoSeconds } from '../../../base/clock.ts';
import { route, type Route, type RuleTable } from '../../../http/index.ts';
import type { Breaker } from './breaker.ts';
import type { PoolScore, Scoreboard } from './scoreboard.ts';

export const SHOW_ACTIVE_IQ = 'berth:active_iq:show';

export const activeIqRules: RuleTable = { [SHOW_ACTIVE_IQ]: 'rule:context_is_admin' };

export interface ActiveIqStatus {
  readonly breaker: Breaker;
  readonly scoreboard: Scoreboard;
  readonly multiplier: number;
  /** Whether the advice comes from the demo's stand-in. */
  readonly isStandIn: boolean;
}

export const scoreView = ({ score, shareId, at }: PoolScore) => ({
  score: score ?? null,
  share_id: shareId,
  scored_at: isoSeconds(at),
});

export type ScoreView = ReturnType<typeof scoreView>;

function healthView({ breaker, scoreboard: { lastSkip } }: ActiveIqStatus) {
  const { state, failures, retryAt } = breaker.state;
  return {
    breaker: { state, failures, retry_at: retryAt === undefined ? null : isoSeconds(retryAt) },
    last_skip: lastSkip
      ? {
          reason: lastSkip.skip.reason,
          message: lastSkip.skip.message,
          share_id: lastSkip.shareId,
          skipped_at: isoSeconds(lastSkip.at),
        }
      : null,
  };
}

/** The weigher's state without the scores, which go with each page of pools. */
export function adviceView(status: ActiveIqStatus) {
  const { lastAdvice, wasLastSkipped } = status.scoreboard;
  return {
    ...healthView(status),
    stand_in: status.isStandIn,
    multiplier: status.multiplier,
    last_advice: lastAdvice ? { share_id: lastAdvice.shareId, scored_at: isoSeconds(lastAdvice.at) } : null,
    skipped_last: wasLastSkipped,
  };
}

export type AdviceView = ReturnType<typeof adviceView>;

const view = (status: ActiveIqStatus) => ({
  enabled: true,
  ...healthView(status),
  pools: [...status.scoreboard.scores]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, score]) => ({ name, ...scoreView(score) })),
});

/** `status` is absent when the weigher is not in use. */
export const activeIqRoutes = (status: ActiveIqStatus | undefined): Route[] => [
  route({
    method: 'GET',
    path: '/v1/active-iq',
    summary: 'The state of Active IQ, and its latest scores',
    policy: SHOW_ACTIVE_IQ,
    query: [],
    handle: () => ({
      active_iq: status ? view(status) : { enabled: false, breaker: null, last_skip: null, pools: [] },
    }),
  }),
];
