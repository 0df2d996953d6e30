import type { Selectable } from 'kysely';
import { chunks } from '../base/collections.ts';
import { condense, type Explanation, type Reschedule } from '../scheduling/index.ts';
import { PURGED_AT_ONCE, prepared, type ReadTx, type WriteTx } from '../store/index.ts';
import { decisionTables as tables, searchColumnsOf, searchKey, type DecisionRow } from './schema.ts';

export interface DecisionRecord {
  /** Such as `server`. */
  readonly resourceType: string;
  readonly resourceId: string;
  readonly resourceName: string | null;
  /** The project that may read it. */
  readonly projectId: string;
  /** Such as `create`. */
  readonly operation: string;
  readonly explanation: Explanation;
}

export interface StoredDecision extends DecisionRecord {
  readonly id: number;
  readonly decidedAt: number;
}

const MOST_STEPS = 24;
const MOST_NOTES = 4;
const MOST_LISTED = 20;
const MOST_READ = 1000;

const encode = ({ steps, notes, ...rest }: Explanation): string =>
  JSON.stringify({ ...rest, steps: condense(steps, MOST_STEPS), notes: notes?.slice(0, MOST_NOTES) });

export const storedDecisionOf = (row: Selectable<DecisionRow>): StoredDecision => ({
  id: row.id,
  resourceType: row.resource_type,
  resourceId: row.resource_id,
  resourceName: row.resource_name,
  projectId: row.project_id,
  operation: row.operation,
  explanation: JSON.parse(row.explanation) as Explanation,
  decidedAt: row.created_at,
});

const newestOf = (tx: ReadTx, resourceId: string) =>
  tables(tx).selectFrom('decisions').selectAll().where('resource_id', '=', resourceId).orderBy('id', 'desc');

const insertRows = prepared((tx, rows: Omit<DecisionRow, 'id'>[]) => tables(tx).insertInto('decisions').values(rows));

export async function insertDecisions(tx: WriteTx, records: readonly DecisionRecord[]): Promise<void> {
  for (const chunk of chunks(records)) {
    const rows = chunk.map((record) => ({
      resource_type: record.resourceType,
      resource_id: record.resourceId,
      resource_name: record.resourceName,
      project_id: record.projectId,
      operation: record.operation,
      explanation: encode(record.explanation),
      created_at: tx.now,
      name_key: searchKey(record.resourceName ?? ''),
      ...searchColumnsOf(record.explanation),
    }));
    await insertRows(tx, rows);
  }
}

export async function appendReschedule(
  tx: WriteTx,
  resourceId: string,
  reschedule: Reschedule,
): Promise<Pick<DecisionRecord, 'resourceType' | 'explanation'> | undefined> {
  const row = await newestOf(tx, resourceId).limit(1).executeTakeFirst();
  if (!row) return undefined;
  const explanation = JSON.parse(row.explanation) as Explanation;
  const amended = { ...explanation, reschedules: [...(explanation.reschedules ?? []), reschedule] };
  await tables(tx)
    .updateTable('decisions')
    .set({ explanation: encode(amended), ...searchColumnsOf(amended) })
    .where('id', '=', row.id)
    .execute();
  return { resourceType: row.resource_type, explanation: amended };
}

/** Newest first. The newest of each kind of choice still stands, so it is never crowded out. */
export async function decisionsAbout(tx: ReadTx, resourceId: string): Promise<StoredDecision[]> {
  const all = (await newestOf(tx, resourceId).limit(MOST_READ).execute()).map(storedDecisionOf);
  const kinds = all.map(({ explanation }) => explanation.candidate_kind);
  return all.filter(({ explanation }, at) => at < MOST_LISTED || kinds.indexOf(explanation.candidate_kind) === at);
}

/** Deletes one batch of the oldest records that are past either bound, and gives how many. */
export async function pruneDecisions(tx: WriteTx, maxRecords: number, maxAgeMs: number): Promise<number> {
  const all = tables(tx).selectFrom('decisions').select(['id', 'created_at']);
  // Counting back would read the whole table while boots wait. Ids have gaps only where a write rolled back.
  const newest = await all.orderBy('id', 'desc').limit(1).executeTakeFirst();
  const lastSurplusId = (newest?.id ?? 0) - maxRecords;
  const oldest = await all.orderBy('id').limit(PURGED_AT_ONCE).execute();
  const last = oldest.findLast((row) => row.id <= lastSurplusId || row.created_at < tx.now - maxAgeMs);
  if (!last) return 0;
  await tables(tx).deleteFrom('decisions').where('id', '<=', last.id).execute();
  return oldest.indexOf(last) + 1;
}
