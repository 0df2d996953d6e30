import { sql } from 'kysely';
import { chunks, groupBy } from '../../../base/collections.ts';
import { newUuid } from '../../../base/ids.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { portChanged } from './port-status.ts';
import { tables, type ResourceTable, type StandardRow } from './tables.ts';

export interface Labels {
  readonly name?: string;
  readonly description?: string;
}

export const newStandardRow = (tx: WriteTx, projectId: string, labels: Labels = {}): StandardRow => ({
  id: newUuid(),
  project_id: projectId,
  name: labels.name ?? '',
  description: labels.description ?? '',
  revision_number: 1,
  created_at: tx.now,
  updated_at: tx.now,
});

/** What every change to a resource also sets. */
export const revised = (tx: WriteTx) => ({ revision_number: sql<number>`revision_number + 1`, updated_at: tx.now });

export async function revise(tx: WriteTx, table: ResourceTable, id: string, labels: Labels = {}): Promise<void> {
  await tables(tx)
    .updateTable(table)
    .set({ ...revised(tx), name: labels.name, description: labels.description })
    .where('id', '=', id)
    .execute();
  if (table === 'network_ports') await portChanged(tx, id);
}

export async function removeResource(tx: WriteTx, table: ResourceTable, id: string): Promise<void> {
  await setTags(tx, id, []);
  await tables(tx).deleteFrom(table).where('id', '=', id).execute();
  if (table === 'network_ports') await portChanged(tx, id);
}

/** Runs `select` over the ids in batches of a few fixed sizes, so that few distinct statements are prepared. */
export async function selectByIds<Row>(
  ids: readonly string[],
  select: (batch: string[]) => Promise<Row[]>,
): Promise<Row[]> {
  const found: Row[][] = [];
  for (const batch of chunks([...new Set(ids)], 1024)) {
    const size = 2 ** Math.ceil(Math.log2(batch.length));
    found.push(await select(Array.from({ length: size }, (_, at) => batch[at % batch.length] ?? '')));
  }
  return found.flat();
}

export async function tagsOf(tx: ReadTx, ids: readonly string[]): Promise<(id: string) => string[]> {
  const rows = await selectByIds(ids, (batch) =>
    tables(tx).selectFrom('network_tags').selectAll().where('resource_id', 'in', batch).orderBy('tag').execute(),
  );
  const byResource = groupBy(rows, (row) => row.resource_id);
  return (id) => byResource.get(id)?.map((row) => row.tag) ?? [];
}

export async function setTags(tx: WriteTx, id: string, tags: readonly string[]): Promise<void> {
  await tables(tx).deleteFrom('network_tags').where('resource_id', '=', id).execute();
  if (tags.length === 0) return;
  await tables(tx)
    .insertInto('network_tags')
    .values(tags.map((tag) => ({ resource_id: id, tag })))
    .execute();
}
