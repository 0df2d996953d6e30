import { sql, type RawBuilder, type SqlBool } from 'kysely';

export interface SortKey<Column extends string = string> {
  readonly column: Column;
  readonly direction: 'asc' | 'desc';
  /** Say so of a column that is never null, and both engines can page along an index of it. */
  readonly required?: boolean;
}

export type SortValue = string | number | null;

type Row<Column extends string> = Readonly<Record<Column, SortValue>>;

/** The ORDER BY terms. Null sorts lowest, which the engines would otherwise disagree on. */
export function ordering(keys: readonly SortKey[]): RawBuilder<unknown> {
  return sql.join(
    keys.map(({ column, direction, required }) => {
      const nulls = direction === 'asc' ? ' nulls first' : ' nulls last';
      return sql`${sql.ref(column)} ${sql.raw(direction + (required ? '' : nulls))}`;
    }),
  );
}

function beyond({ column, direction, required }: SortKey, value: SortValue): RawBuilder<SqlBool> {
  const ref = sql.ref(column);
  if (direction === 'asc') return value === null ? sql`${ref} is not null` : sql`${ref} > ${value}`;
  if (required) return sql`${ref} < ${value}`;
  return value === null ? sql`1 = 0` : sql`(${ref} < ${value} or ${ref} is null)`;
}

/** Matches the rows that come after `marker` in `ordering(keys)`. The last key must be unique. */
export function after<Column extends string>(
  keys: readonly SortKey<Column>[],
  marker: Row<Column>,
): RawBuilder<SqlBool> {
  const [key, ...rest] = keys;
  if (!key) return sql`1 = 0`;
  const value = marker[key.column];
  if (key.required && rest.length > 0) {
    const reached = sql`${sql.ref(key.column)} ${sql.raw(key.direction === 'asc' ? '>=' : '<=')} ${value}`;
    return sql`(${reached} and (${beyond(key, value)} or ${after(rest, marker)}))`;
  }
  const tied = value === null ? sql`${sql.ref(key.column)} is null` : sql`${sql.ref(key.column)} = ${value}`;
  return rest.length === 0 ? beyond(key, value) : sql`(${beyond(key, value)} or (${tied} and ${after(rest, marker)}))`;
}

function compareValues(a: SortValue, b: SortValue): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? -1 : 1;
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  return Buffer.compare(Buffer.from(String(a)), Buffer.from(String(b)));
}

/** The same order in memory, for merging pages from several databases. */
export function comparator<Column extends string>(keys: readonly SortKey<Column>[]) {
  return (a: Row<Column>, b: Row<Column>): number => {
    for (const { column, direction } of keys) {
      const order = compareValues(a[column], b[column]);
      if (order !== 0) return direction === 'asc' ? order : -order;
    }
    return 0;
  };
}

/** The keys above `after`, up to and including `upTo`. With no `upTo` it has no end. */
export interface KeyRange {
  readonly after: string;
  readonly upTo: string | undefined;
}

/** One key, or a range of them. */
export type Keys = string | KeyRange;

/** Matches the rows whose `column` is among `keys`, or all rows if there are none. */
export function among(column: string, keys: Keys | undefined): RawBuilder<SqlBool> {
  const ref = sql.ref(column);
  if (keys === undefined) return sql`1 = 1`;
  if (typeof keys === 'string') return sql`${ref} = ${keys}`;
  return keys.upTo === undefined ? sql`${ref} > ${keys.after}` : sql`${ref} > ${keys.after} and ${ref} <= ${keys.upTo}`;
}

/** The same test in memory. */
export function isAmong(key: string, keys: Keys): boolean {
  if (typeof keys === 'string') return key === keys;
  return compareValues(key, keys.after) > 0 && compareValues(key, keys.upTo ?? key) <= 0;
}
