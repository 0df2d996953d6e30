import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { periodically } from '../base/periodic.ts';
import type { Outbox } from '../saga/index.ts';
import { migrate, tablesOf, type Database, type Schema, type WriteTx } from '../store/index.ts';

/** Also how often the lease is renewed. */
const LOOK_AGAIN_MS = 500;

const tables = tablesOf<{ finished_tasks: { name: string } }>();
export const onceSchema: Schema = {
  owner: 'once',
  migrations: ['create table finished_tasks (name ctext primary key)'],
};

interface Dependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly leases: Pick<Outbox, 'lease' | 'release'>;
}

/**
 * Resolves once some replica has finished the task, in this start or an earlier one. One replica at a time works on it,
 * and another carries on if that one dies, so `work` must be safe to repeat.
 */
export async function onceForTheCloud(deps: Dependencies, name: string, work: () => Promise<void>): Promise<void> {
  const { db, clock, leases } = deps;
  const lease = `once:${name}`;
  async function whoseTurn(tx: WriteTx): Promise<'finished' | 'ours' | 'theirs'> {
    const finished = tables(tx).selectFrom('finished_tasks').select('name').where('name', '=', name);
    if (await finished.executeTakeFirst()) return 'finished';
    return (await leases.lease(tx, lease)) ? 'ours' : 'theirs';
  }

  await migrate(db, onceSchema);
  let turn;
  while ((turn = await db.write(whoseTurn)) === 'theirs') await clock.sleep(LOOK_AGAIN_MS);
  if (turn === 'finished') return;

  const renewing = periodically(deps, `holding ${lease}`, LOOK_AGAIN_MS, async () => {
    await db.write((tx) => leases.lease(tx, lease));
  });
  try {
    await work();
    await db.write((tx) =>
      tables(tx)
        .insertInto('finished_tasks')
        .values({ name })
        .onConflict((existing) => existing.doNothing())
        .execute(),
    );
  } finally {
    await renewing.stop();
    // If this fails, the lease runs out by itself.
    await db.write((tx) => leases.release(tx, lease)).catch(() => undefined);
  }
}
