export interface Watch<T> {
  /** Resolves at the next ring, or at once if there was one since the last call. Rejects if the signal aborts. */
  next(): Promise<T | undefined>;
  close(): void;
}

type Hear<T> = (news: T | undefined) => void;

/** Wakes those who wait on a key. A ring is a hint to look again, and may carry the news itself to save the look. */
export class Bell<T = never> {
  readonly #watchers = new Map<string, Set<Hear<T>>>();

  watch(key: string, signal: AbortSignal): Watch<T> {
    let rung = false;
    let latest: T | undefined;
    let wake: (() => void) | undefined;
    const hear: Hear<T> = (news) => {
      rung = true;
      latest = news;
      wake?.();
    };
    const abort = (): void => wake?.();
    const watchers = this.#watchers.get(key) ?? new Set();
    this.#watchers.set(key, watchers.add(hear));
    signal.addEventListener('abort', abort);
    return {
      async next() {
        if (!rung && !signal.aborted) await new Promise<void>((resolve) => (wake = resolve));
        signal.throwIfAborted();
        rung = false;
        return latest;
      },
      close: () => {
        signal.removeEventListener('abort', abort);
        if (watchers.delete(hear) && watchers.size === 0) this.#watchers.delete(key);
      },
    };
  }

  isWatched(key: string): boolean {
    return this.#watchers.has(key);
  }

  ring(key: string, news?: T): void {
    for (const hear of this.#watchers.get(key) ?? []) hear(news);
  }

  ringAll(): void {
    for (const key of this.#watchers.keys()) this.ring(key);
  }
}
