import { sql } from 'kysely';
import { PURGED_AT_ONCE, deleteBatch, purgeOf, type Cutoffs, type Database, type Purge } from '../../../store/index.ts';
import type { Cells, Home } from './cells.ts';
import { homesOf } from './mappings.ts';
import { deleteMovesOf } from './moves.ts';
import { buryServer } from './server-copies.ts';
import { deleteActionsBefore } from './server-history.ts';
import { deletedBefore } from './servers.ts';

interface Dependencies {
  readonly db: Database;
  readonly cells: Cells;
}

/** Migrations go before the record, which is the only thing that would lead a later round to them. */
async function purgeDeleted({ db, cells }: Dependencies, home: Home, time: number): Promise<number> {
  const old = await cells.read(home, (tx) => deletedBefore(tx, time, PURGED_AT_ONCE));
  if (old.size === 0) return 0;
  const spent = await db.write(async (tx) => {
    // A delete that still has its mapping has not ended.
    const mapped = await homesOf(tx, [...old.keys()]);
    const ids = [...old.keys()].filter((id) => !mapped.has(id));
    await deleteMovesOf(tx, ids);
    return ids;
  });
  // The record has been shutting out late writers, and a tombstone takes that over.
  await cells.write(home, async (tx) => {
    for (const id of spent) await buryServer(tx, id, old.get(id) ?? 0);
  });
  return spent.length;
}

export function computePurges(deps: Dependencies): Purge[] {
  const { db, cells } = deps;
  /** A cell that is out of reach is passed over. */
  const inEveryCell = (what: string, batch: (home: Home, before: Cutoffs) => Promise<number>): Purge => ({
    what,
    async batch(before) {
      const { answers } = await cells.across((home) => batch(home, before));
      return answers.reduce((sum, { value }) => sum + value, 0);
    },
  });
  return [
    inEveryCell('deleted servers', (home, before) => purgeDeleted(deps, home, before.deleted_server_days)),
    inEveryCell('actions of servers', (home, before) =>
      cells.write(home, (tx) => deleteActionsBefore(tx, before.history_days, PURGED_AT_ONCE)),
    ),
    inEveryCell('tombstones of servers', (home, before) =>
      cells.write(home, (tx) => deleteBatch(tx, 'server_tombstones', sql`buried_at < ${before.tombstone_days}`)),
    ),
    purgeOf(
      db,
      'server_moves',
      (before) => sql`status in ('confirmed', 'reverted', 'error') and updated_at < ${before.history_days}
        and not exists (select 1 from server_mappings where id = server_moves.server_id and move_id = server_moves.id)`,
    ),
    // The newest stays, since the next revision follows from it.
    purgeOf(
      db,
      'host_changes',
      (before) => sql`gone_at < ${before.tombstone_days} and revision < (select max(revision) from host_changes)`,
    ),
    purgeOf(db, 'quota_usage', () => sql`amount = 0`),
  ];
}
