import type { RowUpdate, Updates } from './connection.ts';
import type { Atom, Value } from './notation.ts';

/** A reference is the text of its id. */
export type Scalar = string | number | boolean;
/** A column of at most one value has it bare, or is undefined. */
export type Cell = Scalar | undefined | Set<Scalar> | Map<Scalar, Scalar>;

type BaseType = string | { readonly type: string };
type ColumnType = string | { key: BaseType; value?: BaseType; min?: number; max?: number | 'unlimited' };

interface Schema {
  readonly tables?: Record<string, { columns: Record<string, { type: ColumnType } | undefined> } | undefined>;
}

const NOTHING = new Set<never>();

export class CopiedRow {
  readonly table: string;
  readonly id: string;
  readonly cells: Record<string, Cell>;

  constructor(table: string, id: string, cells: Record<string, Cell>) {
    this.table = table;
    this.id = id;
    this.cells = cells;
  }

  /** Of a column, or of one key in a map. Empty if there is none. */
  text(column: string, key?: string): string {
    const cell = this.cells[column];
    const value = cell instanceof Map && key !== undefined ? cell.get(key) : cell;
    return typeof value === 'string' ? value : '';
  }

  members(column: string): ReadonlySet<Scalar> {
    const cell = this.cells[column];
    return cell instanceof Set ? cell : NOTHING;
  }
}

export interface RowChange {
  /** As it is now, or as it last was. */
  readonly row: CopiedRow;
  readonly kind: 'added' | 'changed' | 'removed';
  /** The columns that changed. Each set comes with the members that joined or left it. */
  readonly columns: ReadonlyMap<string, readonly Scalar[]>;
}

const scalarOf = (atom: Atom): Scalar => (typeof atom === 'object' ? atom[1] : atom);

function scalarsIn(value: Value): Scalar[] {
  if (typeof value !== 'object') return [value];
  if (value[0] === 'map') return [];
  return value[0] === 'set' ? value[1].map(scalarOf) : [value[1]];
}

/** The server leaves out a column that has this value. */
function defaultOf(type: ColumnType): Cell {
  const { key, value, min = 1, max = 1 } = typeof type === 'string' ? { key: type, value: undefined } : type;
  if (value !== undefined) return new Map();
  if (max !== 1) return new Set();
  if (min === 0) return undefined;
  const base = typeof key === 'string' ? key : key.type;
  if (base === 'boolean') return false;
  return base === 'integer' || base === 'real' ? 0 : '';
}

/** Sets and maps come as differences, so that the cost of a change does not grow with them. */
function patch({ cells }: CopiedRow, column: string, difference: Value): Scalar[] {
  const [cell, scalars] = [cells[column], scalarsIn(difference)];
  if (cell instanceof Set) {
    for (const member of scalars) if (!cell.delete(member)) cell.add(member);
    return scalars;
  }
  if (!(cell instanceof Map)) cells[column] = scalars[0];
  else if (typeof difference === 'object' && difference[0] === 'map') {
    for (const pair of difference[1]) {
      const [key, value] = [scalarOf(pair[0]), scalarOf(pair[1])];
      if (cell.get(key) === value) cell.delete(key);
      else cell.set(key, value);
    }
  }
  return [];
}

/** Some columns of a database, kept up by the updates of a monitor. */
export class Copy {
  readonly #tables = new Map<string, { types: [string, ColumnType][]; rows: Map<string, CopiedRow> }>();

  constructor(schema: unknown, columns: Readonly<Record<string, readonly string[]>>) {
    for (const [table, names] of Object.entries(columns)) {
      const types = names.map((name): [string, ColumnType] => {
        const column = (schema as Schema | null)?.tables?.[table]?.columns[name];
        if (!column) throw new Error(`its schema has no column ${name} in ${table}`);
        return [name, column.type];
      });
      this.#tables.set(table, { types, rows: new Map() });
    }
  }

  rows(table: string): ReadonlyMap<string, CopiedRow> {
    return this.#tables.get(table)?.rows ?? new Map();
  }

  apply(updates: Updates): RowChange[] {
    return Object.entries(updates).flatMap(([table, rows]) =>
      Object.entries(rows).flatMap(([id, update]) => this.#applyOne(table, id, update) ?? []),
    );
  }

  #applyOne(table: string, id: string, update: RowUpdate): RowChange | undefined {
    const held = this.#tables.get(table);
    if (!held) return undefined;
    const fresh = update.initial ?? update.insert;
    const row = fresh
      ? new CopiedRow(table, id, Object.fromEntries(held.types.map(([name, type]) => [name, defaultOf(type)])))
      : held.rows.get(id);
    if (!row) return undefined;
    const given = fresh ?? update.modify;
    if (!given) {
      held.rows.delete(id);
      return { row, kind: 'removed', columns: new Map(held.types.map(([name]) => [name, [...row.members(name)]])) };
    }
    held.rows.set(id, row);
    const columns = new Map(Object.entries(given).map(([name, value]) => [name, patch(row, name, value)]));
    return { row, kind: fresh ? 'added' : 'changed', columns };
  }
}
