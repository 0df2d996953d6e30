import type { ReadTx } from './database.ts';

const TABLE_NAMES = {
  sqlite: "select name from sqlite_master where type = 'table' and name not like 'sqlite_%'",
  postgresql: 'select tablename as name from pg_tables where schemaname = current_schema()',
};

/** Every table of a database, whichever module it belongs to. */
export async function tableNames(tx: ReadTx): Promise<string[]> {
  return (await tx.query<{ name: string }>(TABLE_NAMES[tx.engine], [])).rows.map(({ name }) => name).sort();
}
