import { sql, type RawBuilder, type SqlBool } from 'kysely';
import { conflict } from '../../../base/errors.ts';
import { after, ordering, type ReadTx, type SortKey, type SortValue } from '../../../store/index.ts';
import type { Match, RecordTable } from './record-table.ts';

export type Condition = RawBuilder<SqlBool>;

export const when = (holds: boolean): Condition => (holds ? sql`1 = 1` : sql`1 = 0`);

export const allOf = (...conditions: Condition[]): Condition => sql`(${sql.join(conditions, sql` and `)})`;

export const equals = (column: string, value: string | number): Condition => sql`${sql.ref(column)} = ${value}`;

export const isAmong = (column: string, values: readonly string[]): Condition =>
  values.length === 0 ? when(false) : sql`${sql.ref(column)} in (${sql.join(values)})`;

export const isSet = (column: string, wanted: boolean): Condition =>
  wanted ? sql`${sql.ref(column)} is not null` : sql`${sql.ref(column)} is null`;

/** Unlike LIKE, this has no wild cards, and minds case on both engines. */
export const contains = (column: string, text: string): Condition =>
  text === '' ? when(true) : sql`replace(${sql.ref(column)}, ${text}, '') <> ${sql.ref(column)}`;

/** For nodes. */
export const heldBy = (projectId: string): Condition => sql`(owner = ${projectId} or lessee = ${projectId})`;

/** For ports and groups: their node meets the condition. */
export const onNodes = (condition: Condition): Condition =>
  sql`node_uuid in (select uuid from baremetal_nodes where ${condition})`;

export interface Page<Model> {
  readonly conditions: readonly Condition[];
  readonly keys?: readonly SortKey[];
  readonly marker?: Model | undefined;
  readonly limit?: number;
}

function sortValues(model: object, keys: readonly SortKey[]): Record<string, SortValue> {
  const values = keys.map(({ column }) => [column, Reflect.get(model, column) as SortValue | boolean] as const);
  return Object.fromEntries(
    values.map(([column, value]) => [column, typeof value === 'boolean' ? Number(value) : value]),
  );
}

export function findPage<Model extends { readonly id: number }>(
  tx: ReadTx,
  table: RecordTable<Model>,
  { conditions, keys = [{ column: 'id', direction: 'asc', required: true }], marker, limit }: Page<Model>,
): Promise<Model[]> {
  const all = [...conditions, marker ? after(keys, sortValues(marker, keys)) : when(true)];
  return table.search(tx, (rows) => {
    const found = rows.where((eb) => eb.and(all)).orderBy(ordering(keys));
    return limit === undefined ? found : found.limit(limit);
  });
}

/** Looks before a write, since a failed statement would end the transaction on PostgreSQL. */
export async function refuseDuplicates<Model extends { readonly id: number }>(
  tx: ReadTx,
  table: RecordTable<Model>,
  noun: string,
  record: Partial<Model>,
  columns: readonly (keyof Model & string)[],
): Promise<void> {
  for (const column of columns) {
    const value = record[column];
    if (typeof value !== 'string') continue;
    const other = await table.find(tx, { [column]: value } as Match<Model>);
    if (other && other.id !== record.id) throw conflict(`A ${noun} with ${column} ${value} already exists.`);
  }
}
