import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { Change, Snapshot } from '../model/change.ts';
import { allCustomNames } from './names.ts';
import { allProviders } from './provider-rows.ts';
import { tables } from './tables.ts';

/** Reading more providers than this from the log would be little quicker than loading them all. */
const MOST_LOGGED_PROVIDERS = 500;

export interface LoggedChange {
  readonly revision: number;
  readonly change: Change;
}

interface Raised {
  readonly revision: number;
}

const RAISE = 'update placement_revision set revision = revision + 1 returning revision';
const RAISE_AND_LOG = `with raised as (${RAISE})
  insert into placement_changes (revision, change) select revision, $1 from raised returning revision`;

/** Revisions commit in order, because the counter is a row: a sequence would let a reader miss one for good. */
export async function raiseRevision(tx: WriteTx): Promise<number> {
  return ((await tx.query<Raised>(RAISE, [])).rows[0] as Raised).revision;
}

/** On PostgreSQL, raises the revision and logs the change. The log holds from `keep` to twice as many changes. */
export async function logChange(tx: WriteTx, change: Change, keep: number): Promise<number> {
  const text = (change.providers?.length ?? 0) > MOST_LOGGED_PROVIDERS ? null : JSON.stringify(change);
  const { revision } = (await tx.query<Raised>(RAISE_AND_LOG, [text])).rows[0] as Raised;
  if (revision % keep === 0) {
    await tables(tx)
      .deleteFrom('placement_changes')
      .where('revision', '<=', revision - keep)
      .execute();
  }
  return revision;
}

export const readRevision = async (tx: ReadTx): Promise<number> =>
  (await tables(tx).selectFrom('placement_revision').select('revision').executeTakeFirstOrThrow()).revision;

export async function readSnapshot(tx: ReadTx): Promise<Snapshot> {
  return { revision: await readRevision(tx), names: await allCustomNames(tx), providers: await allProviders(tx) };
}

const selectChanges = prepared((tx, { after }: { after: number }) =>
  tables(tx).selectFrom('placement_changes').selectAll().where('revision', '>', after).orderBy('revision'),
);

/** Every change after `revision`, or everything when the log cannot supply them. */
export async function readSince(tx: ReadTx, revision: number): Promise<LoggedChange[] | Snapshot> {
  const { rows } = await selectChanges(tx, { after: revision });
  const changes: LoggedChange[] = [];
  for (const row of rows) {
    if (row.change === null || row.revision !== revision + changes.length + 1) return readSnapshot(tx);
    changes.push({ revision: row.revision, change: JSON.parse(row.change) as Change });
  }
  return changes;
}
