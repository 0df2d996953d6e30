// Migration records live in the API database, so each commits together with its claims and is listed exactly once.
import type { Generated, Selectable } from 'kysely';
import { prepared, tablesOf, type ReadTx, type Schema, type WriteTx } from '../../../store/index.ts';
import { OPEN_STATUSES, type Move, type MoveStatus } from '../model/move.ts';

interface MoveTable {
  serial: Generated<number>;
  id: string;
  type: Move['type'];
  status: MoveStatus;
  server_id: string;
  user_id: string;
  project_id: string;
  source_host: string;
  dest_host: string | null;
  /** JSON: the rest of a `Move`. */
  details: string;
  /** Rises over the whole table each time that a server changes cell. */
  switched: number | null;
  created_at: number;
  updated_at: number;
}

type MoveRow = Selectable<MoveTable>;
type Details = Pick<
  Move,
  'source' | 'wanted' | 'terms' | 'destination' | 'alternates' | 'formerClaim' | 'power' | 'images'
>;

export type NumberedMove = Move & { readonly serial: number };

const tables = tablesOf<{ server_moves: MoveTable }>();
const moves = (tx: ReadTx) => tables(tx).selectFrom('server_moves');

export const moveSchema: Schema = {
  owner: 'compute.moves',
  migrations: [
    ({ serial }) => `create table server_moves (
      serial ${serial},
      id ctext not null unique,
      type ctext not null,
      status ctext not null,
      server_id ctext not null,
      user_id ctext not null,
      project_id ctext not null,
      source_host ctext not null,
      dest_host ctext,
      details ctext not null,
      switched bigint,
      created_at bigint not null,
      updated_at bigint not null
    );
    create index server_moves_by_server on server_moves (server_id);
    create index server_moves_by_status on server_moves (status, updated_at);
    create index server_moves_by_switch on server_moves (switched);`,
  ],
};

const decode = (row: MoveRow): NumberedMove => ({
  ...(JSON.parse(row.details) as Details),
  serial: row.serial,
  id: row.id,
  type: row.type,
  status: row.status,
  serverId: row.server_id,
  userId: row.user_id,
  projectId: row.project_id,
  createdAt: row.created_at,
  updatedAt: row.updated_at,
});

function changingColumns(
  { status, source, wanted, terms, destination, alternates, formerClaim, power, images }: Move,
  at: number,
) {
  const details: Details = { source, wanted, terms, destination, alternates, formerClaim, power, images };
  return { status, dest_host: destination?.host ?? null, details: JSON.stringify(details), updated_at: at };
}

const select = prepared((tx, { id }: { id: string }) => moves(tx).selectAll().where('id', '=', id));
const insert = prepared((tx, row: Omit<MoveRow, 'serial' | 'switched'>) =>
  tables(tx).insertInto('server_moves').values(row),
);
const update = prepared((tx, { id, ...changes }: Partial<MoveRow> & { id: string }) =>
  tables(tx).updateTable('server_moves').set(changes).where('id', '=', id),
);

export const findMove = async (tx: ReadTx, id: string): Promise<NumberedMove | undefined> =>
  (await select(tx, { id })).rows.map(decode)[0];

export async function getMove(tx: ReadTx, id: string): Promise<Move> {
  const move = await findMove(tx, id);
  if (!move) throw new Error(`There is no migration ${id}.`);
  return move;
}

export async function insertMove(tx: WriteTx, move: Move): Promise<void> {
  await insert(tx, {
    ...changingColumns(move, move.createdAt),
    id: move.id,
    type: move.type,
    server_id: move.serverId,
    user_id: move.userId,
    project_id: move.projectId,
    source_host: move.source.host,
    created_at: move.createdAt,
  });
}

/** `move` must have been read in the same transaction. */
export async function saveMove(tx: WriteTx, move: Move): Promise<void> {
  await update(tx, { ...changingColumns(move, tx.now), id: move.id });
}

export async function setMoveStatus(tx: WriteTx, id: string, status: MoveStatus): Promise<void> {
  await update(tx, { id, status, updated_at: tx.now });
}

const selectLastSwitch = prepared((tx) => moves(tx).select(({ fn }) => fn.max('switched').as('last')));

export const lastSwitch = async (tx: ReadTx): Promise<number> => (await selectLastSwitch(tx, {})).rows[0]?.last ?? 0;

/** The number is never below the time, so it still rises when the move that had the highest has been purged. */
export async function noteSwitch(tx: WriteTx, id: string): Promise<void> {
  await update(tx, { id, switched: Math.max(tx.now, (await lastSwitch(tx)) + 1) });
}

export async function deleteMovesOf(tx: WriteTx, serverIds: readonly string[]): Promise<void> {
  if (serverIds.length > 0) await tables(tx).deleteFrom('server_moves').where('server_id', 'in', serverIds).execute();
}

/** The servers that have changed cell since `lastSwitch` gave this number. */
export async function switchedSince(tx: ReadTx, last: number): Promise<string[]> {
  return (await moves(tx).select('server_id').where('switched', '>', last).execute()).map((row) => row.server_id);
}

/** The moves that have waited for their confirmation since before `time`, in order of id from after `afterId`. */
export async function finishedBefore(tx: ReadTx, time: number, afterId: string, limit: number): Promise<Move[]> {
  const waiting = moves(tx).selectAll().where('status', '=', 'finished').where('updated_at', '<', time);
  return (await waiting.where('id', '>', afterId).orderBy('id').limit(limit).execute()).map(decode);
}

export const openMoves = async (tx: ReadTx): Promise<Move[]> =>
  (await moves(tx).selectAll().where('status', 'in', OPEN_STATUSES).execute()).map(decode);

export interface MoveSearch {
  readonly equal: readonly (readonly [
    column: 'server_id' | 'status' | 'type' | 'source_host' | 'user_id' | 'project_id',
    string,
  ])[];
  /** At either end. */
  readonly host: string | undefined;
  readonly since: number | undefined;
  readonly before: number | undefined;
  readonly marker: NumberedMove | undefined;
  readonly limit: number;
}

/** Newest first. */
export async function listMoves(
  tx: ReadTx,
  { equal, host, since, before, marker, limit }: MoveSearch,
): Promise<NumberedMove[]> {
  let query = moves(tx).selectAll().orderBy('serial', 'desc').limit(limit);
  for (const [column, value] of equal) query = query.where(column, '=', value);
  if (host !== undefined) query = query.where((eb) => eb.or({ source_host: host, dest_host: host }));
  if (since !== undefined) query = query.where('updated_at', '>=', since);
  if (before !== undefined) query = query.where('updated_at', '<=', before);
  if (marker) query = query.where('serial', '<', marker.serial);
  return (await query.execute()).map(decode);
}
