import type { Clock } from '../../../base/clock.ts';
import { IS_OUTAGE, Skip, skipOf } from './skip.ts';

export interface BreakerState {
  /** When `half_open`, the pause is over and one share at a time may try. */
  readonly state: 'closed' | 'open' | 'half_open';
  readonly failures: number;
  readonly retryAt: number | undefined;
}

export interface BreakerSettings {
  readonly clock: Clock;
  readonly threshold: number;
  readonly pauseMs: number;
  readonly onOpen: (cause: Skip) => void;
  readonly onClose: () => void;
}

/** Keeps shares from waiting on an Active IQ that has just failed others. */
export class Breaker {
  readonly #settings: BreakerSettings;
  readonly #waiting = new Set<AbortController>();
  #failures = 0;
  #successes = 0;
  #opened: { readonly retryAt: number; readonly refusal: Skip } | undefined;

  constructor(settings: BreakerSettings) {
    this.#settings = settings;
  }

  get state(): BreakerState {
    const retryAt = this.#opened?.retryAt;
    const state = retryAt === undefined ? 'closed' : this.#settings.clock.now() < retryAt ? 'open' : 'half_open';
    return { state, failures: this.#failures, retryAt };
  }

  /** Rejects with a `Skip`. `work` must reject with its signal's reason, which is how waiting shares are let go. */
  async run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // Opening empties the set, so whoever is in it now is the probe.
    if (this.#opened && (this.state.state === 'open' || this.#waiting.size > 0)) throw this.#opened.refusal;
    const successesBefore = this.#successes;
    const call = new AbortController();
    this.#waiting.add(call);
    try {
      const result = await work(call.signal);
      if (!call.signal.aborted) this.#succeeded();
      return result;
    } catch (error) {
      const skip = skipOf(error);
      // A whole deadline with no answer for anyone is proof enough, and more proof would cost a deadline each.
      const isSilent = skip.reason === 'timeout' && this.#successes === successesBefore;
      if (IS_OUTAGE[skip.reason] && !call.signal.aborted) this.#failed(skip, isSilent);
      throw skip;
    } finally {
      this.#waiting.delete(call);
    }
  }

  #succeeded(): void {
    if (this.#opened) this.#settings.onClose();
    this.#opened = undefined;
    this.#failures = 0;
    this.#successes++;
  }

  #failed(cause: Skip, isConclusive: boolean): void {
    const { clock, threshold, pauseMs, onOpen } = this.#settings;
    this.#failures++;
    if (!this.#opened && !isConclusive && this.#failures < threshold) return;
    const refusal = new Skip('breaker_open', `The circuit breaker is open. ${cause.message}`);
    this.#opened = { retryAt: clock.now() + pauseMs, refusal };
    for (const call of this.#waiting) call.abort(refusal);
    this.#waiting.clear();
    onOpen(cause);
  }
}
