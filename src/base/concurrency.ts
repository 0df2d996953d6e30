/** Works on `width` items at a time. After a failure it starts no more, and rejects once those under way have ended. */
export async function forEachAtOnce<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const faults: unknown[] = [];
  const queue = items.values();
  async function worker(): Promise<void> {
    for (const item of queue) {
      if (faults.length > 0) return;
      await work(item).catch((error: unknown) => faults.push(error));
    }
  }
  await Promise.all(Array.from({ length: width }, worker));
  if (faults.length > 0) throw faults[0];
}

/** For a look at something that changes. One that has begun may be too old for a caller, so callers share the next. */
export function sharingNextRun<T>(look: () => Promise<T>): () => Promise<T> {
  let underWay: Promise<unknown> = Promise.resolve();
  let waiting: Promise<T> | undefined;
  return () => {
    if (!waiting) {
      waiting = underWay.then(() => {
        waiting = undefined;
        return look();
      });
      underWay = waiting.catch(() => undefined);
    }
    return waiting;
  };
}
