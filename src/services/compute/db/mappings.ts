import type { Insertable } from 'kysely';
import { chunks } from '../../../base/collections.ts';
import { among, prepared, type KeyRange, type Keys, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { End, Move } from '../model/move.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import { mappingTables, type MappingRow } from './mapping-table.ts';

export const specOf = (mapping: MappingRow): RequestSpec => JSON.parse(mapping.request_spec) as RequestSpec;

const mappings = (tx: ReadTx) => mappingTables(tx).selectFrom('server_mappings');

type Key = Pick<MappingRow, 'id'>;

const select = prepared((tx, { id }: Key) => mappings(tx).selectAll().where('id', '=', id));
const insert = prepared((tx, row: Insertable<MappingRow>) =>
  mappingTables(tx).insertInto('server_mappings').values(row),
);
const update = prepared((tx, { id, ...changes }: Partial<MappingRow> & Key) =>
  mappingTables(tx).updateTable('server_mappings').set(changes).where('id', '=', id),
);

const selectName = prepared((tx, { id }: Key) => mappings(tx).select('name').where('id', '=', id));

export const mappedName = async (tx: ReadTx, id: string): Promise<string | null> =>
  (await selectName(tx, { id })).rows[0]?.name ?? null;

export const findMapping = async (tx: ReadTx, id: string): Promise<MappingRow | undefined> =>
  (await select(tx, { id })).rows[0];

export async function insertMapping(
  tx: WriteTx,
  server: Pick<MappingRow, 'id' | 'name' | 'reservation_id' | 'created_at'>,
  spec: RequestSpec,
  place?: Pick<MappingRow, 'home' | 'host' | 'cell'>,
): Promise<void> {
  await insert(tx, {
    ...place,
    id: server.id,
    name: server.name,
    project_id: spec.projectId,
    user_id: spec.userId,
    reservation_id: server.reservation_id,
    alternates: '[]',
    group_id: spec.group?.id ?? null,
    vcpus: spec.flavor.vcpus,
    ram_mb: spec.flavor.ramMb,
    request_spec: JSON.stringify(spec),
    deleting: 0,
    created_at: server.created_at,
  });
}

export async function updateMapping(tx: WriteTx, id: string, changes: Partial<MappingRow>): Promise<void> {
  await update(tx, { ...changes, id });
}

/** Changes part of the stored request, and keeps whatever else has changed in it meanwhile. */
export async function reviseSpec(tx: WriteTx, id: string, changes: Partial<RequestSpec>): Promise<void> {
  const mapping = await findMapping(tx, id);
  if (mapping) await updateMapping(tx, id, { request_spec: JSON.stringify({ ...specOf(mapping), ...changes }) });
}

/** The one write that decides where a moved server is. It changes nothing unless the server is still at `from`. */
export async function switchMapping(tx: WriteTx, move: Move, from: End, to: End, spec: RequestSpec): Promise<boolean> {
  const { numUpdatedRows } = await mappingTables(tx)
    .updateTable('server_mappings')
    .set({
      home: to.cell,
      cell: to.cell,
      host: to.host,
      other_host: from.host === to.host ? null : from.host,
      request_spec: JSON.stringify({ ...spec, flavor: to.flavor }),
    })
    .where((eb) => eb.and({ id: move.serverId, move_id: move.id, home: from.cell, host: from.host }))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Which database holds the real copy of each of these servers. */
export async function homesOf(tx: ReadTx, ids: readonly string[]): Promise<Map<string, string | null>> {
  const homes = new Map<string, string | null>();
  for (const some of chunks(ids)) {
    for (const { id, home } of await mappings(tx).select(['id', 'home']).where('id', 'in', some).execute())
      homes.set(id, home);
  }
  return homes;
}

/** One of these servers that belongs to another project, if any does. */
export async function foreignAmong(tx: ReadTx, ids: readonly string[], projectId: string): Promise<string | undefined> {
  if (ids.length === 0) return undefined;
  const foreign = mappings(tx).select('id').where('id', 'in', ids).where('project_id', '!=', projectId);
  return (await foreign.executeTakeFirst())?.id;
}

export async function deleteMapping(tx: WriteTx, id: string): Promise<void> {
  await mappingTables(tx).deleteFrom('server_mappings').where('id', '=', id).execute();
}

/** The servers of one request that still wait for a host. */
export async function unplacedSiblings(
  tx: ReadTx,
  { project_id, created_at, reservation_id }: MappingRow,
): Promise<string[]> {
  const rows = await mappings(tx)
    .select('id')
    .where((eb) => eb.and({ project_id, created_at, reservation_id, deleting: 0 }))
    .where('host', 'is', null)
    .where('refusal', 'is', null)
    .execute();
  return rows.map(({ id }) => id);
}

/** The servers on a host that are neither moving nor being deleted. */
export const settledOn = (tx: ReadTx, host: string): Promise<MappingRow[]> =>
  mappings(tx).selectAll().where('host', '=', host).where('move_id', 'is', null).where('deleting', '=', 0).execute();

export const anyMappingIn = async (tx: ReadTx, cell: string): Promise<boolean> =>
  (await mappings(tx).select('id').where('home', '=', cell).limit(1).execute()).length > 0;

export const mappingsAmong = (tx: ReadTx, ids: Keys): Promise<MappingRow[]> =>
  mappings(tx).selectAll().where(among('id', ids)).execute();

/** The range that holds the next `count` servers, and has no end if there are fewer. */
export async function rangeAfter(tx: ReadTx, after: string, count: number): Promise<KeyRange> {
  const later = mappings(tx).select('id').where('id', '>', after).orderBy('id');
  return {
    after,
    upTo: (
      await later
        .limit(1)
        .offset(count - 1)
        .executeTakeFirst()
    )?.id,
  };
}

/** The next page, by id. */
export const mappingsAfter = (tx: ReadTx, id: string, limit: number): Promise<MappingRow[]> =>
  mappings(tx).selectAll().where('id', '>', id).orderBy('id').limit(limit).execute();

export async function serversByCell(tx: ReadTx): Promise<Map<string | null, number>> {
  const counts = mappings(tx).select(({ fn }) => ['home', fn.countAll<number>().as('count')]);
  return new Map((await counts.groupBy('home').execute()).map(({ home, count }) => [home, count]));
}

export type MappingOutline = Pick<MappingRow, 'id' | 'project_id' | 'created_at'>;

/** What the API database knows of the servers in cells that are out of reach. */
export function mappingsIn(
  tx: ReadTx,
  cells: readonly string[],
  projectId: string | undefined,
  limit: number,
): Promise<MappingOutline[]> {
  const query = mappings(tx)
    .select(['id', 'project_id', 'created_at'])
    .where('home', 'in', cells)
    .where('deleting', '=', 0)
    .orderBy('created_at', 'desc')
    .limit(limit);
  return (projectId === undefined ? query : query.where('project_id', '=', projectId)).execute();
}
