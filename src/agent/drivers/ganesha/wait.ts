import type { Clock } from '../../../base/clock.ts';

const PATIENCE_MS = 60_000;
const LONGEST_PAUSE_MS = 500;

/** Gives the first thing that `look` finds. It looks often at first, and less often as time passes. */
export async function waitFor<T>(
  clock: Clock,
  what: string,
  look: () => T | undefined | Promise<T | undefined>,
): Promise<T> {
  const deadline = clock.now() + PATIENCE_MS;
  for (let pause = 5; clock.now() < deadline; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    const found = await look();
    if (found !== undefined) return found;
    await clock.sleep(pause);
  }
  throw new Error(`Waited ${PATIENCE_MS / 1000} s in vain for ${what}.`);
}
