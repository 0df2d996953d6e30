import type { Clock } from '../../../base/clock.ts';
import { TooManyRequests } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import type { Values } from '../../../base/options.ts';
import type { identityOptions } from '../options.ts';

const MINUTE_MS = 60_000;
const MOST_REGULARS = 10_000;

/** Who tries a password, and for whom. `user` is as it was typed, so that a refusal does not tell which users exist. */
export interface Attempt {
  readonly address: string;
  readonly user: string;
}

const pairOf = ({ address, user }: Attempt): string => `${address} ${user}`;

/** Gives each key `perMinute` failures, and hands them back evenly over a minute. 0 is no limit. */
class Allowances {
  /** When each key has all of them back. The one that failed longest ago comes first. */
  readonly #wholeAt = new Map<string, number>();
  readonly #costMs: number;

  constructor(perMinute: number) {
    this.#costMs = perMinute && MINUTE_MS / perMinute;
  }

  waitMs(key: string, now: number): number {
    return Math.max(0, Math.round((this.#wholeAt.get(key) ?? now) + this.#costMs - MINUTE_MS - now));
  }

  spend(key: string, now: number): void {
    const wholeAt = Math.max(this.#wholeAt.get(key) ?? now, now) + this.#costMs;
    this.#wholeAt.delete(key);
    for (const [oldest, at] of this.#wholeAt) {
      if (at > now) break;
      this.#wholeAt.delete(oldest);
    }
    this.#wholeAt.set(key, wholeAt);
  }
}

/**
 * Slows the guessing of passwords. Only wrong ones count, and only against the address that sent them, so nobody can
 * lock a user out from elsewhere.
 */
export class LoginLimit {
  readonly #ofPairs: Allowances;
  readonly #ofAddresses: Allowances;
  /** Who has logged in, and from where. Guesses at other users from the same address do not hold these up. */
  readonly #regulars = new Set<string>();
  readonly #clock: Clock;
  readonly #log: Log;

  constructor(limits: Values<typeof identityOptions.login_limit>, clock: Clock, log: Log) {
    this.#ofPairs = new Allowances(limits.failures_per_user);
    this.#ofAddresses = new Allowances(limits.failures_per_address);
    this.#clock = clock;
    this.#log = log;
  }

  /** Throws a 429 refusal while this attempt must wait. */
  admit(attempt: Attempt): void {
    const seconds = this.#waitSeconds(attempt);
    if (seconds > 0)
      throw new TooManyRequests(`Too many wrong passwords came from this address. Try again in ${seconds} s.`, seconds);
  }

  failed(attempt: Attempt): void {
    const now = this.#clock.now();
    this.#ofPairs.spend(pairOf(attempt), now);
    if (!this.#regulars.has(pairOf(attempt))) this.#ofAddresses.spend(attempt.address, now);
    if (this.#waitSeconds(attempt) === 0) return;
    const { address } = attempt;
    this.#log.warn(
      { address },
      'too many wrong passwords; if this is a proxy, add it to [oslo_middleware] trusted_proxies',
    );
  }

  succeeded(attempt: Attempt): void {
    this.#regulars.delete(pairOf(attempt));
    this.#regulars.add(pairOf(attempt));
    const [oldest = ''] = this.#regulars;
    if (this.#regulars.size > MOST_REGULARS) this.#regulars.delete(oldest);
  }

  #waitSeconds(attempt: Attempt): number {
    const [pair, now] = [pairOf(attempt), this.#clock.now()];
    const ofAddress = this.#regulars.has(pair) ? 0 : this.#ofAddresses.waitMs(attempt.address, now);
    return Math.ceil(Math.max(ofAddress, this.#ofPairs.waitMs(pair, now)) / 1000);
  }
}
