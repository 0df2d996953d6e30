import { sql, type Selectable } from 'kysely';
import { groupBy } from '../../../base/collections.ts';
import { conflict } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { Aggregate } from '../model/host.ts';
import { hostTables, inChunks, type AggregateTable } from './hosts.ts';

export interface StoredAggregate extends Aggregate {
  readonly createdAt: number;
  readonly updatedAt: number | null;
}

export const toAggregate = (row: Selectable<AggregateTable>): StoredAggregate => ({
  id: row.id,
  uuid: row.uuid,
  name: row.name,
  metadata: JSON.parse(row.metadata) as Record<string, string>,
  createdAt: row.created_at,
  updatedAt: row.updated_at,
});

const aggregates = (tx: ReadTx) => hostTables(tx).selectFrom('host_aggregates').selectAll();
const members = (tx: ReadTx) => hostTables(tx).selectFrom('host_aggregate_members').selectAll();

export const listAggregates = async (tx: ReadTx): Promise<StoredAggregate[]> =>
  (await aggregates(tx).orderBy('id').execute()).map(toAggregate);

export async function findAggregate(tx: ReadTx, id: number): Promise<StoredAggregate | undefined> {
  const row = await aggregates(tx).where('id', '=', id).executeTakeFirst();
  return row && toAggregate(row);
}

export const hostsIn = async (tx: ReadTx, id: number): Promise<string[]> =>
  (await members(tx).where('aggregate_id', '=', id).orderBy('host').execute()).map((member) => member.host);

export async function hostsByAggregate(tx: ReadTx): Promise<Map<number, string[]>> {
  const groups = groupBy(await members(tx).orderBy('host').execute(), (member) => member.aggregate_id);
  return new Map([...groups].map(([id, group]) => [id, group.map((member) => member.host)]));
}

/** The aggregates of each of these hosts. A host that is in none is left out. */
export async function aggregatesByHost(tx: ReadTx, hosts: readonly string[]): Promise<Map<string, Aggregate[]>> {
  const memberships = await inChunks(hosts, (some) => members(tx).where('host', 'in', some));
  const ids = [...new Set(memberships.map((member) => member.aggregate_id))];
  const rows = await inChunks(ids, (some) => aggregates(tx).where('id', 'in', some));
  const byId = new Map(rows.map((row) => [row.id, toAggregate(row)]));
  const groups = groupBy(memberships, (member) => member.host);
  return new Map([...groups].map(([host, group]) => [host, group.flatMap((one) => byId.get(one.aggregate_id) ?? [])]));
}

async function refuseTakenName(tx: ReadTx, name: string, ownId?: number): Promise<void> {
  const holder = await aggregates(tx).where('name', '=', name).executeTakeFirst();
  if (holder && holder.id !== ownId) throw conflict(`Aggregate ${name} already exists.`);
}

export async function insertAggregate(
  tx: WriteTx,
  { name, metadata }: Pick<Aggregate, 'name' | 'metadata'>,
): Promise<StoredAggregate> {
  await refuseTakenName(tx, name);
  const row = await hostTables(tx)
    .insertInto('host_aggregates')
    .values({ uuid: newUuid(), name, metadata: JSON.stringify(metadata), created_at: tx.now })
    .returningAll()
    .executeTakeFirstOrThrow();
  return toAggregate(row);
}

/** Keeps their ids. Later ones are numbered on from the highest. */
export async function adoptAggregates(tx: WriteTx, copies: readonly Aggregate[]): Promise<void> {
  const rows = copies.map(({ id, uuid, name, metadata }) => ({
    id,
    uuid,
    name,
    metadata: JSON.stringify(metadata),
    created_at: tx.now,
  }));
  await inChunks(rows, (some) => hostTables(tx).insertInto('host_aggregates').values(some));
  if (tx.engine !== 'postgresql') return;
  await sql`select setval(pg_get_serial_sequence('host_aggregates', 'id'), coalesce(max(id), 0) + 1, false)
    from host_aggregates`.execute(tx.kysely);
}

export async function updateAggregate(tx: WriteTx, { id, name, metadata }: Aggregate): Promise<void> {
  await refuseTakenName(tx, name, id);
  await hostTables(tx)
    .updateTable('host_aggregates')
    .set({ name, metadata: JSON.stringify(metadata), updated_at: tx.now })
    .where('id', '=', id)
    .execute();
}

export async function deleteAggregate(tx: WriteTx, id: number): Promise<void> {
  await hostTables(tx).deleteFrom('host_aggregates').where('id', '=', id).execute();
}

export async function addMembers(tx: WriteTx, id: number, hosts: readonly string[]): Promise<void> {
  const rows = hosts.map((host) => ({ aggregate_id: id, host }));
  await inChunks(rows, (some) => hostTables(tx).insertInto('host_aggregate_members').values(some));
}

export async function removeMembers(tx: WriteTx, id: number, hosts: readonly string[]): Promise<void> {
  await inChunks(hosts, (some) =>
    hostTables(tx).deleteFrom('host_aggregate_members').where('aggregate_id', '=', id).where('host', 'in', some),
  );
}
