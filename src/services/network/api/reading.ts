import { sql, type RawBuilder } from 'kysely';
import { isoSeconds } from '../../../base/clock.ts';
import type { Caller } from '../../../http/index.ts';
import type { ReadTx } from '../../../store/index.ts';
import { hasRule } from '../access.ts';
import { tagsOf } from '../db/standard.ts';
import type { StandardRow } from '../db/tables.ts';
import { missing } from '../model/errors.ts';
import { columnsOf, type Attributes, type Column, type Condition, type Readable } from './collection.ts';

/** The rows that meet every condition and are the caller's to see. `tail` may order and limit them. */
export async function selectVisible<Row extends StandardRow>(
  tx: ReadTx,
  collection: Readable<Row>,
  caller: Caller,
  conditions: readonly Condition[],
  tail: RawBuilder<unknown> = sql``,
): Promise<Row[]> {
  const visible = caller.isAdmin ? sql`1 = 1` : collection.visibleTo(caller.credentials.project?.id ?? '');
  const where = sql.join(
    [visible, ...conditions].map((condition) => sql`(${condition})`),
    sql` and `,
  );
  const { rows } = await sql<Row>`select * from (${collection.source}) as r where ${where} ${tail}`.execute(tx.kysely);
  return rows;
}

/** Throws the same 404 refusal for a resource that is missing and for one that is hidden. */
export async function findVisible<Row extends StandardRow>(
  tx: ReadTx,
  collection: Readable<Row>,
  caller: Caller,
  id: string,
): Promise<Row> {
  const [row] = await selectVisible(tx, collection, caller, [sql`r.id = ${id}`]);
  if (!row) throw missing(collection.kind, id);
  return row;
}

function shown<Row>(row: Row, { column, type }: Column<Row>): unknown {
  if (type === 'boolean') return row[column] === 1;
  return type === 'time' ? isoSeconds(Number(row[column])) : row[column];
}

/** Shows the attributes that need no query: the columns and the fixed ones. */
export function columnViewer<Row extends StandardRow>(collection: Readable<Row>): (row: Row) => Attributes {
  const columns = Object.entries(columnsOf(collection));
  const fixed = Object.entries(collection.fixed).map(([name, { value }]) => [name, value] as const);
  return (row) =>
    Object.fromEntries([...columns.map(([name, column]) => [name, shown(row, column)] as const), ...fixed]);
}

/** The API's view of rows: the attributes that policy lets the caller read and, if any are named, only `fields`. */
export async function present<Row extends StandardRow>(
  tx: ReadTx,
  collection: Readable<Row>,
  caller: Caller,
  rows: readonly Row[],
  fields: readonly string[] = [],
): Promise<Attributes[]> {
  const ids = rows.map((row) => row.id);
  const [tags, details] = [await tagsOf(tx, ids), await collection.details(tx, rows)];
  const columns = columnViewer(collection);
  const wanted = new Set(fields.filter((field) => field !== ''));
  return rows.map((row) => {
    const target = collection.target(row);
    const attributes = Object.entries({ ...columns(row), ...details(row), tags: tags(row.id) });
    return Object.fromEntries(
      attributes.filter(([name]) => {
        if (wanted.size > 0 && !wanted.has(name)) return false;
        const rule = `get_${collection.name}:${name}`;
        return !hasRule(rule) || caller.can(rule, target);
      }),
    );
  });
}
