import { chunks } from '../../../base/collections.ts';
import { among, prepared, type Keys, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { Server } from '../model/server.ts';
import { JSON_COLUMNS, serverTables, type ServerRow } from './server-tables.ts';

export function decodeServer(row: ServerRow): Server {
  const server: Record<string, unknown> = { ...row };
  for (const column of JSON_COLUMNS) server[column] = JSON.parse(row[column]);
  return server as unknown as Server;
}

function encode(fields: Server): ServerRow;
function encode(fields: Partial<Server>): Partial<ServerRow>;
function encode(fields: Partial<Server>): Partial<ServerRow> {
  const row: Record<string, unknown> = { ...fields };
  for (const column of JSON_COLUMNS) if (fields[column] !== undefined) row[column] = JSON.stringify(fields[column]);
  return row;
}

type Key = Pick<ServerRow, 'id'>;
type FencedKey = Pick<ServerRow, 'id' | 'fence'>;

const select = prepared((tx, { id }: Key) => serverTables(tx).selectFrom('servers').selectAll().where('id', '=', id));

/** Finds a deleted server too. */
export async function findServer(tx: ReadTx, id: string): Promise<Server | undefined> {
  return (await select(tx, { id })).rows.map(decodeServer)[0];
}

const insert = prepared((tx, row: ServerRow) =>
  serverTables(tx)
    .insertInto('servers')
    .values(row)
    .onConflict((existing) => existing.doNothing()),
);

/** Gives false, and leaves it as it is, if the record is already there. */
export async function insertServer(tx: WriteTx, server: Server): Promise<boolean> {
  return (await insert(tx, encode(server))).numAffectedRows === 1n;
}

/** For a user's edit, which no saga is party to. */
export async function editServer(tx: WriteTx, id: string, changes: Partial<Server>): Promise<void> {
  await serverTables(tx).updateTable('servers').set(encode(changes)).where('id', '=', id).execute();
}

const updateFenced = prepared((tx, { id, ...changes }: Partial<ServerRow> & FencedKey) =>
  serverTables(tx).updateTable('servers').set(changes).where('id', '=', id).where('fence', '<=', changes.fence),
);

/** For a saga's write. Gives false, and changes nothing, if the record has seen a higher fence or is not here. */
export async function changeServer(tx: WriteTx, id: string, fence: number, changes: Partial<Server>): Promise<boolean> {
  return (await updateFenced(tx, { ...encode(changes), id, fence })).numAffectedRows === 1n;
}

const deleteRecord = prepared((tx, { id }: Key) => serverTables(tx).deleteFrom('servers').where('id', '=', id));
const deleteActions = prepared((tx, { id }: Key) =>
  serverTables(tx).deleteFrom('server_actions').where('server_id', '=', id),
);

/** Removes this database's copy of a server that has no events yet. */
export async function eraseServer(tx: WriteTx, id: string): Promise<void> {
  await deleteRecord(tx, { id });
  await deleteActions(tx, { id });
}

const OUTLINE = [
  'id',
  'host',
  'vm_state',
  'task_state',
  'power_state',
  'disk_id',
  'move_id',
  'sealed',
  'deleted_at',
] as const;

export type ServerOutline = Pick<Server, (typeof OUTLINE)[number]>;

const outlines = (tx: ReadTx) => serverTables(tx).selectFrom('servers').select(OUTLINE);

export const livingServers = (tx: ReadTx, ids: Keys): Promise<ServerOutline[]> =>
  outlines(tx).where(among('id', ids)).where('deleted_at', 'is', null).execute();

/** Finds deleted servers too. */
export async function outlinesOf(tx: ReadTx, ids: readonly string[]): Promise<ServerOutline[]> {
  const found = [];
  for (const some of chunks(ids)) found.push(await outlines(tx).where('id', 'in', some).execute());
  return found.flat();
}

/** The fences of some servers that were deleted before `time`, by id. */
export async function deletedBefore(tx: ReadTx, time: number, limit: number): Promise<Map<string, number>> {
  const old = serverTables(tx).selectFrom('servers').select(['id', 'fence']).where('deleted_at', '<', time);
  return new Map((await old.limit(limit).execute()).map(({ id, fence }) => [id, fence]));
}
