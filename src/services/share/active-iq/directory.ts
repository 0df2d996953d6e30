import type { Clock } from '../../../base/clock.ts';

/** How soon a list is read again for a name that it lacks, which may have been added since. */
const RECHECK_MS = 60_000;

/** One of Active IQ's lists, kept for a while. Shares that need it at the same time share one reading. */
export class Directory<T> {
  readonly #clock: Clock;
  readonly #keepMs: number;
  readonly #read: () => Promise<T>;
  #kept: { readonly contents: T; readonly at: number } | undefined;
  #reading: Promise<T> | undefined;

  constructor(clock: Clock, keepMs: number, read: () => Promise<T>) {
    this.#clock = clock;
    this.#keepMs = keepMs;
    this.#read = read;
  }

  async get(hasAll: (contents: T) => boolean): Promise<T> {
    if (this.#kept) {
      const { contents, at } = this.#kept;
      const age = this.#clock.now() - at;
      if (age < this.#keepMs && (age < RECHECK_MS || hasAll(contents))) return contents;
    }
    return (this.#reading ??= this.#refresh());
  }

  async #refresh(): Promise<T> {
    try {
      const contents = await this.#read();
      this.#kept = { contents, at: this.#clock.now() };
      return contents;
    } finally {
      this.#reading = undefined;
    }
  }
}
