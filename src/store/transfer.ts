// Copying one SQLite database into PostgreSQL, whatever tables it has.
import { createHash } from 'node:crypto';
import { OperatorError, isRefusal, messageOf } from '../base/errors.ts';
import { tableNames } from './catalogue.ts';
import type { ReadTx, WriteTx } from './database.ts';
import { migrateIn, refuseNewer, type Schema } from './migrations.ts';
import type { SqliteFile } from './sqlite-files.ts';

const BATCH = { rows: 1_000, characters: 4_000_000 };

type Row = Record<string, unknown>;

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** Each after those that it refers to. */
function tablesOf(source: SqliteFile): string[] {
  const links = source.rows<{ name: string; parent: string | null }>(
    `select name, "table" as parent from sqlite_master left join pragma_foreign_key_list(name)
     where type = 'table' and name not like 'sqlite_%'`,
  );
  const [seen, ordered] = [new Set<string>(), [] as string[]];
  function visit(table: string): void {
    if (seen.has(table)) return;
    seen.add(table);
    for (const { name, parent } of links) if (name === table && parent !== null) visit(parent);
    ordered.push(table);
  }
  for (const { name } of links) visit(name);
  return ordered;
}

/** Stands for a table's rows, in whatever order they come. */
class Fingerprint {
  rows = 0;
  sum = 0n;

  add(row: Row): void {
    const cells = Object.keys(row)
      .sort()
      .map((column) => [column, typeof row[column], String(row[column])]);
    this.sum += BigInt(`0x${createHash('sha256').update(JSON.stringify(cells)).digest('hex')}`);
    this.rows++;
  }
}

async function isSame(tx: ReadTx, source: SqliteFile, table: string): Promise<boolean> {
  const [here, there] = [new Fingerprint(), new Fingerprint()];
  const everything = `select * from ${quoted(table)}`;
  await tx.query(`declare copied cursor for ${everything}`, []);
  const fetch = async () => (await tx.query<Row>(`fetch ${BATCH.rows} from copied`, [])).rows;
  // In step, since PostgreSQL ends a session that says nothing for ten seconds.
  for (const row of source.eachRow<Row>(everything)) {
    if (here.rows % BATCH.rows === 0) for (const copy of await fetch()) there.add(copy);
    here.add(row);
  }
  for (const copy of await fetch()) there.add(copy);
  await tx.query('close copied', []);
  return here.rows === there.rows && here.sum === there.sum;
}

/** The first table in which the two differ, if any. */
export async function differenceOf(tx: ReadTx, source: SqliteFile): Promise<string | undefined> {
  const [ours, theirs] = [tablesOf(source), await tableNames(tx)];
  for (const table of new Set([...ours, ...theirs])) {
    if (!ours.includes(table) || !theirs.includes(table) || !(await isSame(tx, source, table))) return table;
  }
  return undefined;
}

async function copyRows(tx: WriteTx, source: SqliteFile, table: string): Promise<number> {
  const name = quoted(table);
  const insert = `insert into ${name} select * from json_populate_recordset(null::${name}, $1)`;
  let [batch, characters, count] = [[] as string[], 0, 0];
  async function send(): Promise<void> {
    await tx.query(insert, [`[${batch.join()}]`]);
    [batch, characters] = [[], 0];
  }
  for (const row of source.eachRow<Row>(`select * from ${name}`)) {
    const text = JSON.stringify(row);
    batch.push(text);
    characters += text.length;
    count++;
    if (batch.length >= BATCH.rows || characters >= BATCH.characters) await send();
  }
  if (batch.length > 0) await send();
  return count;
}

/** An id is never used twice, even once its row is gone: fences follow from those of sagas. */
async function copyCounters(tx: WriteTx, source: SqliteFile): Promise<void> {
  if (source.rows("select 1 from sqlite_master where name = 'sqlite_sequence'").length === 0) return;
  for (const { name, seq } of source.rows<{ name: string; seq: number }>(
    'select * from sqlite_sequence where seq > 0',
  )) {
    await tx.query(
      `select setval(pg_get_serial_sequence($1::text, attname), $2) from pg_attribute
       where attrelid = $1::text::regclass and attidentity <> ''`,
      [quoted(name), seq],
    );
  }
}

export const versionsIn = (source: SqliteFile): Map<string, number> =>
  new Map(
    tablesOf(source).length === 0
      ? []
      : source
          .rows<{ owner: string; version: number }>('select * from schema_versions')
          .map(({ owner, version }) => [owner, version]),
  );

/**
 * Makes the tables in an empty database, at the versions that the source has, fills them and reads them back. Gives the
 * number of rows.
 */
export async function transfer(tx: WriteTx, source: SqliteFile, schemas: readonly Schema[]): Promise<number> {
  const versions = versionsIn(source);
  refuseNewer(versions, schemas);
  const tables = tablesOf(source);
  if (tables.length === 0) return 0;
  for (const { owner, migrations } of schemas)
    await migrateIn(tx, { owner, migrations: migrations.slice(0, versions.get(owner) ?? 0) });
  // Some migrations put a first row in.
  await tx.query(`truncate ${(await tableNames(tx)).map(quoted).join()}`, []);

  let rows = 0;
  for (const table of tables) {
    rows += await copyRows(tx, source, table).catch((error: unknown) => {
      if (isRefusal(error) || error instanceof OperatorError) throw error;
      throw new OperatorError(`PostgreSQL refused table ${table} of ${source.path}: ${messageOf(error)}.`);
    });
    await tx.query(`analyze ${quoted(table)}`, []);
  }
  await copyCounters(tx, source);
  const changed = await differenceOf(tx, source);
  if (changed) throw new OperatorError(`Table ${changed} of ${source.path} did not read back as it was written.`);
  return rows;
}
