import type { Clock } from '../../../base/clock.ts';
import { chunks } from '../../../base/collections.ts';
import { fullMessageOf } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { periodically } from '../../../base/periodic.ts';
import type { Outbox } from '../../../saga/index.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import type { MarkRow } from '../db/mark-tables.ts';
import {
  MARKED_CHANNEL,
  SETTLED_CHANNEL,
  dueMarks,
  mark,
  openLane,
  setTrouble,
  settleMark,
  troubleOf,
} from '../db/marks.ts';
import type { Backend, Lane } from './backend.ts';

/** Also how often the lease is renewed. */
const LOOK_AGAIN_MS = 1_000;

export interface LaneWorld {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly leases: Pick<Outbox, 'lease' | 'release'>;
}

class LostLead extends Error {
  override message = 'This replica no longer leads the lane.';
}

const keyOf = ({ kind, id }: MarkRow): string => `${kind} ${id}`;

/** Hands a lane's marks to its backend as they fall due, until each is settled. */
export async function startLane(world: LaneWorld, backend: Backend): Promise<Lane> {
  const { db, clock, log, leases } = world;
  const { lane, batch, width } = backend;
  const leaseName = `network:${lane}`;
  const rounds = new Map<Promise<void>, readonly MarkRow[]>();
  /** Aborts when this replica stops leading, so that its rounds cannot overtake the next leader's. */
  let leading: AbortController | undefined;
  let restUntil = 0;
  /** Of rounds that outlasted the lead, as in a paused process. Their calls may have landed after the next leader's. */
  const overdue = new Set<MarkRow>();

  async function recordTrouble(tx: WriteTx, trouble: string | undefined): Promise<void> {
    const known = await troubleOf(tx, lane);
    if (trouble === known) return;
    await setTrouble(tx, lane, trouble ?? null);
    if (known === undefined) tx.afterCommit(() => log.warn({ lane, trouble }, 'a network backend is out of reach'));
    if (trouble === undefined) tx.afterCommit(() => log.info({ lane }, 'a network backend is back'));
  }

  const reportTrouble = (trouble: string | undefined): Promise<void> => db.write((tx) => recordTrouble(tx, trouble));

  async function play(marks: readonly MarkRow[], begunAt: number, signal: AbortSignal): Promise<void> {
    try {
      const faults = await backend.converge(marks, signal);
      signal.throwIfAborted();
      await db.write(async (tx) => {
        if (!(await leases.lease(tx, leaseName))) throw new LostLead();
        for (const taken of marks) await settleMark(tx, taken, begunAt, faults.get(taken));
        await recordTrouble(tx, backend.trouble?.());
        tx.notify(SETTLED_CHANNEL, lane);
      });
      for (const [{ kind, id, attempts }, { message }] of faults) {
        if (attempts === 0) log.warn({ lane, kind, id, fault: message }, 'a network backend did not take a change');
      }
    } catch (error) {
      restUntil = clock.now() + LOOK_AGAIN_MS;
      if (signal.aborted || error instanceof LostLead) for (const taken of marks) overdue.add(taken);
      else await reportTrouble(fullMessageOf(error)).catch(() => undefined);
    }
  }

  function stepDown(): void {
    leading?.abort(new LostLead());
    leading = undefined;
  }

  async function dispatch(): Promise<void> {
    const busy = new Set([...rounds.values()].flat().map(keyOf));
    const room = clock.now() < restUntil ? 0 : (width - rounds.size) * batch;
    const turn = await db
      .write(async (tx) => {
        for (const taken of [...overdue]) {
          await mark(tx, taken.kind, taken.id, lane);
          tx.afterCommit(() => overdue.delete(taken));
        }
        if (!(await leases.lease(tx, leaseName))) return undefined;
        return { now: tx.now, due: room > 0 ? await dueMarks(tx, lane, tx.now, room + busy.size) : [] };
      })
      .catch((error: unknown) => {
        stepDown();
        throw error;
      });
    if (!turn) {
      stepDown();
      return;
    }
    const { signal } = (leading ??= new AbortController());
    for (const marks of chunks(turn.due.filter((each) => !busy.has(keyOf(each))).slice(0, room), batch)) {
      const round = play(marks, turn.now, signal).then(() => {
        rounds.delete(round);
        loop.wake();
      });
      rounds.set(round, marks);
    }
  }

  await db.write((tx) => openLane(tx, lane));
  const loop = periodically(world, `reconciling ${lane}`, LOOK_AGAIN_MS, dispatch);
  const unsubscribe = db.listen(MARKED_CHANNEL, (marked) => {
    if (marked === lane) loop.wake();
  });
  return {
    isLeading: () => leading !== undefined,
    reportTrouble,
    async stop() {
      unsubscribe();
      await loop.stop();
      stepDown();
      await Promise.all(rounds.keys());
      await db.write((tx) => leases.release(tx, leaseName)).catch(() => undefined);
    },
  };
}
