import { Bell } from '../../../base/bell.ts';
import { periodically } from '../../../base/periodic.ts';
import type { ReadTx } from '../../../store/index.ts';
import { SETTLED_CHANNEL, findMark, troubleOf } from '../db/marks.ts';
import type { LaneWorld } from './lane.ts';

/** In case a wake-up was lost. */
const LOOK_AGAIN_MS = 1_000;

/** One committed change of a router. */
export interface Change {
  readonly routerId: string;
  readonly lane: string;
  /** The time of its transaction. */
  readonly at: number;
}

/** With `unknown` the backend has not answered, and the change waits for it. Only `refused` has words for a tenant. */
export type Outcome =
  { readonly kind: 'applied' } | { readonly kind: 'refused' | 'failed' | 'unknown'; readonly message: string };

export interface Outcomes {
  /** Waits at most `patienceMs`, and not at all for a backend that is known to be out of reach. */
  of(change: Change, patienceMs: number, signal?: AbortSignal): Promise<Outcome>;
  stop(): Promise<void>;
}

async function outcomeNow(tx: ReadTx, { routerId, lane, at }: Change): Promise<Outcome | undefined> {
  const pending = await findMark(tx, { lane, kind: 'router', id: routerId });
  if (!pending || pending.since > at) return { kind: 'applied' };
  if (pending.fault !== null) return { kind: pending.refused === 1 ? 'refused' : 'failed', message: pending.fault };
  const trouble = await troubleOf(tx, lane);
  return trouble === undefined ? undefined : { kind: 'unknown', message: trouble };
}

/** Learns from the database how changes fared, so it works on a replica that does not lead their lane. */
export function watchOutcomes(world: Omit<LaneWorld, 'leases'>): Outcomes {
  const { db, clock } = world;
  const settled = new Bell();
  const stopping = new AbortController();
  const unsubscribe = db.listen(SETTLED_CHANNEL, (lane) => settled.ring(lane));
  const reminders = periodically(world, 'waking callers', LOOK_AGAIN_MS, () => {
    settled.ringAll();
    return Promise.resolve();
  });
  return {
    async of(change, patienceMs, signal = new AbortController().signal) {
      const watch = settled.watch(change.lane, signal);
      try {
        for (const end = clock.now() + patienceMs; clock.now() < end && !stopping.signal.aborted;) {
          const outcome = await db.read((tx) => outcomeNow(tx, change));
          if (outcome) return outcome;
          await watch.next();
        }
        return { kind: 'unknown', message: `It gave no answer within ${patienceMs / 1000} s.` };
      } finally {
        watch.close();
      }
    },
    stop() {
      stopping.abort();
      unsubscribe();
      settled.ringAll();
      return reminders.stop();
    },
  };
}
