// Making and erasing a cell's copy of a server. The mapping, not the copy, says which one is real.
import { chunks } from '../../../base/collections.ts';
import { prepared, tablesOf, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { serverTables, type RecordTables } from './server-tables.ts';

/** The column of each table that names the server. A table added to `RecordTables` does not compile until it is here. */
const OWNER_COLUMNS: { readonly [Table in keyof RecordTables]: keyof RecordTables[Table] } = {
  servers: 'id',
  server_actions: 'server_id',
  server_events: 'server_id',
};

type Row = Record<string, unknown>;

/** Every row about one server, by table. */
export type Dossier = Readonly<Record<string, readonly Row[]>>;

const anyTables = tablesOf<Record<string, Row>>();

const TABLES = Object.entries(OWNER_COLUMNS).map(([table, column]) => ({
  table,
  select: prepared((tx, { id }: { id: string }) => anyTables(tx).selectFrom(table).selectAll().where(column, '=', id)),
  erase: prepared((tx, { id }: { id: string }) => anyTables(tx).deleteFrom(table).where(column, '=', id)),
  insert: prepared((tx, row: Row) => anyTables(tx).insertInto(table).values(row)),
}));

export async function readDossier(tx: ReadTx, id: string): Promise<Dossier> {
  const read = TABLES.map(async ({ table, select }) => [table, (await select(tx, { id })).rows] as const);
  return Object.fromEntries(await Promise.all(read));
}

type FencedKey = { id: string; fence: number };

const laterWrites = prepared((tx, { id, fence }: FencedKey) => {
  const laterIn = (table: 'servers' | 'server_tombstones') =>
    serverTables(tx).selectFrom(table).select('id').where('id', '=', id).where('fence', '>', fence);
  return laterIn('server_tombstones').unionAll(laterIn('servers'));
});

/** Whether a writer with a higher fence has made, changed or buried this database's copy. */
export async function isOvertaken(tx: ReadTx, id: string, fence: number): Promise<boolean> {
  return (await laterWrites(tx, { id, fence })).rows.length > 0;
}

async function erase(tx: WriteTx, id: string): Promise<void> {
  await Promise.all(TABLES.map((each) => each.erase(tx, { id })));
}

/** Replaces any earlier copy. Gives false, and changes nothing, if it is overtaken. */
export async function writeDossier(tx: WriteTx, id: string, fence: number, dossier: Dossier): Promise<boolean> {
  if (await isOvertaken(tx, id, fence)) return false;
  await erase(tx, id);
  for (const { table, insert } of TABLES) {
    for (const rows of chunks(dossier[table] ?? [])) await Promise.all(rows.map((row) => insert(tx, row)));
  }
  return true;
}

const raiseTombstone = prepared((tx, { id, ...mark }: FencedKey & { buried_at: number }) =>
  serverTables(tx)
    .insertInto('server_tombstones')
    .values({ id, ...mark })
    .onConflict((existing) => existing.column('id').doUpdateSet(mark)),
);

/** Erases a copy that is not the real one, and keeps a late writer with a lower fence from making it again. */
export async function buryServer(tx: WriteTx, id: string, fence: number): Promise<void> {
  if (await isOvertaken(tx, id, fence)) return;
  await erase(tx, id);
  await raiseTombstone(tx, { id, fence, buried_at: tx.now });
}
