import { sql } from 'kysely';
import { systemClock } from '../base/clock.ts';
import { withDeadline } from '../base/deadline.ts';
import { spaceAt } from '../base/disk.ts';
import type { Database } from './database.ts';

const DEADLINE_MS = 3_000;
/** Less than this may not hold one turn of writes. */
const LEAST_FREE_BYTES = 2 ** 20;

export type Trouble = 'database-unreachable' | 'database-read-only' | 'disk-full';

/** It writes nothing, so it neither waits for the writer's lock nor costs an fsync. */
async function lookAt(db: Database, directory: string): Promise<Trouble | undefined> {
  if (db.engine === 'postgresql') {
    const { rows } = await db.read((tx) =>
      sql<{ standby: boolean }>`select pg_is_in_recovery() as standby`.execute(tx.kysely),
    );
    return rows[0]?.standby ? 'database-read-only' : undefined;
  }
  await db.read((tx) => sql`select count(*) from schema_versions`.execute(tx.kysely));
  return (await spaceAt(directory)).free < LEAST_FREE_BYTES ? 'disk-full' : undefined;
}

/** Gives the function that says why a database cannot take a change. Callers share the look that is under way. */
export function troubleOf(db: Database, directory: string): () => Promise<Trouble | undefined> {
  let look: Promise<Trouble | undefined> | undefined;
  const shared = () => (look ??= lookAt(db, directory).finally(() => (look = undefined)));
  return () =>
    withDeadline({ clock: systemClock, deadlineMs: DEADLINE_MS }, shared).catch(() => 'database-unreachable');
}
