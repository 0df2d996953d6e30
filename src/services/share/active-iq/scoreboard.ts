import { Counter, type Registry } from 'prom-client';
import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import type { Pool } from '../model/pool.ts';
import { IS_OUTAGE, type Skip } from './skip.ts';

export interface PoolScore {
  /** Absent if Active IQ gave none. */
  readonly score: number | undefined;
  /** Scores are relative, so only those for the same share compare. */
  readonly shareId: string;
  readonly at: number;
}

/** What became of this process's requests for advice: for the metrics, the log and the status route. */
export class Scoreboard {
  readonly scores = new Map<string, PoolScore>();
  lastSkip: { readonly skip: Skip; readonly shareId: string; readonly at: number } | undefined;
  lastAdvice: Omit<PoolScore, 'score'> | undefined;
  wasLastSkipped = false;
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #advised: Counter;
  readonly #skipped: Counter<'reason'>;

  constructor(clock: Clock, log: Log, metrics: Registry) {
    this.#clock = clock;
    this.#log = log;
    this.#advised = new Counter({
      name: 'berth_active_iq_advised_total',
      help: 'Decisions for which Active IQ scored the pools.',
      registers: [metrics],
    });
    this.#skipped = new Counter({
      name: 'berth_active_iq_skipped_total',
      help: 'Decisions that were made without Active IQ.',
      labelNames: ['reason'],
      registers: [metrics],
    });
    // An alert on a rate misses the first rise of a series that did not exist before.
    for (const reason of Object.keys(IS_OUTAGE)) this.#skipped.inc({ reason }, 0);
  }

  advised(shareId: string, pools: readonly Pool[], scores: readonly (number | undefined)[]): void {
    const at = this.#clock.now();
    this.lastAdvice = { shareId, at };
    this.wasLastSkipped = false;
    const newlyUnscored: string[] = [];
    for (const [index, { name }] of pools.entries()) {
      const [score, before] = [scores[index], this.scores.get(name)];
      if (score === undefined && (!before || before.score !== undefined)) newlyUnscored.push(name);
      this.scores.set(name, { score, shareId, at });
    }
    if (newlyUnscored.length > 0) {
      this.#log.warn({ pools: newlyUnscored }, 'Active IQ has no score for these pools, so it ranks them last');
    }
    this.#advised.inc();
  }

  skipped(shareId: string, skip: Skip): void {
    const { reason, message } = skip;
    this.lastSkip = { skip, shareId, at: this.#clock.now() };
    this.wasLastSkipped = true;
    this.#skipped.inc({ reason });
    const level = reason === 'not_netapp' || reason === 'breaker_open' ? 'debug' : 'warn';
    this.#log[level]({ share: shareId, reason, cause: message }, 'Placing a share without Active IQ');
  }
}
