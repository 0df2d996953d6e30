import { sql, type ExpressionBuilder, type Expression, type SqlBool } from 'kysely';
import { after, comparator, ordering, type ReadTx, type SortKey } from '../../../store/index.ts';
import { STATUS_OF_TASK, STATUS_OF_VM_STATE, type Server } from '../model/server.ts';
import type { Cells, Gathered, Home } from './cells.ts';
import { homesOf } from './mappings.ts';
import { lastSwitch, switchedSince } from './moves.ts';
import { serverTables, type JsonColumn, type ServerRow } from './server-tables.ts';
import { decodeServer } from './servers.ts';

export type PlainColumn = Exclude<keyof Server, JsonColumn>;

export interface ServerSearch {
  readonly ids?: readonly string[] | undefined;
  readonly equal: readonly (readonly [PlainColumn, string | number])[];
  /** Columns that must be set, or must not be. */
  readonly present: readonly (readonly [PlainColumn, boolean])[];
  /** Text that a column must hold somewhere. */
  readonly containing: readonly (readonly [PlainColumn, string])[];
  readonly statuses: readonly string[] | undefined;
  readonly changedSince: number | undefined;
  readonly changedBefore: number | undefined;
  /** The tests that SQL cannot make on both engines. Each narrows a batch. */
  readonly sieves: readonly ((servers: Server[]) => Server[] | Promise<Server[]>)[];
  /** The last must be unique. */
  readonly order: readonly SortKey<PlainColumn>[];
  readonly marker: Server | undefined;
  readonly limit: number;
}

const SIEVE_BATCH = 500;

function hasStatus(
  eb: ExpressionBuilder<{ servers: ServerRow }, 'servers'>,
  statuses: readonly string[],
): Expression<SqlBool> {
  const among = (
    column: 'task_state' | 'vm_state',
    table: Readonly<Record<string, string>>,
    wanted: readonly string[],
  ) =>
    eb.or(
      Object.keys(table).flatMap((state) =>
        wanted.includes(table[state] ?? '') ? [sql<SqlBool>`${sql.ref(column)} = ${state}`] : [],
      ),
    );
  const quiet = eb.or([
    eb('task_state', 'is', null),
    eb.not(among('task_state', STATUS_OF_TASK, Object.values(STATUS_OF_TASK))),
  ]);
  return eb.or([
    among('task_state', STATUS_OF_TASK, statuses),
    eb.and([quiet, among('vm_state', STATUS_OF_VM_STATE, statuses)]),
  ]);
}

async function readBatch(
  tx: ReadTx,
  search: ServerSearch,
  marker: Server | undefined,
  limit: number,
): Promise<Server[]> {
  const { statuses, changedSince, changedBefore, order } = search;
  let query = serverTables(tx).selectFrom('servers').selectAll().orderBy(ordering(order)).limit(limit);
  for (const [column, value] of search.equal) query = query.where(column, '=', value);
  for (const [column, set] of search.present) query = query.where(column, set ? 'is not' : 'is', null);
  for (const [column, text] of search.containing) {
    // LIKE ignores case on one engine and not on the other.
    query = query.where(sql<SqlBool>`replace(${sql.ref(column)}, ${text}, '') <> ${sql.ref(column)}`);
  }
  if (search.ids) query = query.where('id', 'in', search.ids);
  if (statuses) query = query.where((eb) => hasStatus(eb, statuses));
  if (changedSince !== undefined) query = query.where('updated_at', '>=', changedSince);
  if (changedBefore !== undefined) query = query.where('updated_at', '<=', changedBefore);
  if (marker) query = query.where(after(order, marker));
  return (await query.execute()).map(decodeServer);
}

/** Leaves out the hidden copies of servers that are moving. */
async function realCopies(cells: Cells, home: Home, servers: Server[]): Promise<Server[]> {
  const moving = servers.filter(({ move_id }) => move_id !== null).map(({ id }) => id);
  if (moving.length === 0) return servers;
  const homes = await cells.read(null, (tx) => homesOf(tx, moving));
  return servers.filter(({ id, move_id }) => move_id === null || homes.get(id) === home);
}

/** Each batch is a read of its own, so a long search does not hold up other requests. */
async function searchOne(cells: Cells, home: Home, search: ServerSearch): Promise<Server[]> {
  const size = search.sieves.length > 0 ? SIEVE_BATCH : search.limit;
  const found: Server[] = [];
  let { marker } = search;
  while (found.length < search.limit) {
    const batch = await cells.read(home, (tx) => readBatch(tx, search, marker, size));
    let kept = await realCopies(cells, home, batch);
    for (const sieve of search.sieves) kept = await sieve(kept);
    found.push(...kept);
    if (batch.length < size) break;
    marker = batch.at(-1);
  }
  return found;
}

/**
 * Asks each cell for twice its share of a page, and then for more only those that may have more on it. The API database
 * gives a whole page at once, because its servers leave for the cells.
 */
async function searchAll(cells: Cells, search: ServerSearch, cellCount: number): Promise<Gathered<Server[]>> {
  const { limit } = search;
  const share = Math.ceil((2 * limit) / Math.max(cellCount, 2));
  const first = await cells.across((home) =>
    searchOne(cells, home, home === null ? search : { ...search, limit: share }),
  );
  if (share === limit) return first;

  const compare = comparator(search.order);
  // By id, since a server that is found in two databases takes one place.
  const found = new Map(first.answers.flatMap(({ value }) => value).map((server) => [server.id, server]));
  const lastOnPage = [...found.values()].sort(compare)[limit - 1];
  const rest = await cells.across(async (home) => {
    const given = first.answers.find((answer) => answer.home === home)?.value ?? [];
    const marker = home === null || given.length < share ? undefined : given.at(-1);
    if (!marker || (lastOnPage && compare(marker, lastOnPage) >= 0)) return [];
    // A whole page, since one whose sort key has changed meanwhile may come again, and a short page ends the list.
    return searchOne(cells, home, { ...search, marker });
  });
  return { answers: [...first.answers, ...rest.answers], down: [...first.down, ...rest.down] };
}

/**
 * One page, merged from every database that answers. No snapshot spans the cells, so a server that changes cell
 * meanwhile could be missed in both. Each that did is looked for again, until it has stood still for one look.
 */
export async function searchServers(
  cells: Cells,
  search: ServerSearch,
): Promise<{ servers: Server[]; down: string[] }> {
  const byId = new Map<string, Server>();
  const down = new Set<string>();
  let ids: string[] | undefined;
  do {
    const wanted = ids;
    const [last, names] = await cells.read(null, async (tx) => [await lastSwitch(tx), await cells.names(tx)] as const);
    const gathered = await searchAll(cells, { ...search, ids: wanted }, names.length);
    // For a moment a new server is in both the API database and its cell. The cell's copy comes later, and wins.
    for (const { value } of gathered.answers) for (const server of value) byId.set(server.id, server);
    for (const cell of gathered.down) down.add(cell);
    const switched = await cells.read(null, (tx) => switchedSince(tx, last));
    ids = switched.filter((id) => !byId.has(id) && (wanted?.includes(id) ?? true));
  } while (ids.length > 0);
  return { servers: [...byId.values()].sort(comparator(search.order)).slice(0, search.limit), down: [...down] };
}
