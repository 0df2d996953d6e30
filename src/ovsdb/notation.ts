// Values and operations, as RFC 7047 spells them.

export type Uuid = readonly ['uuid' | 'named-uuid', string];
export type Atom = string | number | boolean | Uuid;
export type Value = Atom | readonly ['set', readonly Atom[]] | readonly ['map', readonly (readonly [Atom, Atom])[]];
export type Row = Readonly<Record<string, Value>>;

export type Condition = readonly [string, '==' | '!=' | '<' | '<=' | '>' | '>=' | 'includes' | 'excludes', Value];
export type Mutation = readonly [string, 'insert' | 'delete' | '+=' | '-=', Value];

interface OnRows {
  readonly table: string;
  readonly where: readonly Condition[];
}

export type Operation =
  | {
      readonly op: 'insert';
      readonly table: string;
      readonly row: Row;
      readonly 'uuid-name'?: string;
      /** The new row's id, which Open vSwitch lets a client choose since 2.13. */
      readonly uuid?: string;
    }
  | (OnRows & { readonly op: 'select'; readonly columns: readonly string[] })
  | (OnRows & { readonly op: 'update'; readonly row: Row })
  | (OnRows & { readonly op: 'mutate'; readonly mutations: readonly Mutation[] })
  | (OnRows & { readonly op: 'delete' })
  | (OnRows & {
      readonly op: 'wait';
      readonly columns: readonly string[];
      readonly until: '==' | '!=';
      readonly rows: readonly Row[];
      /** In milliseconds. Without it, the wait has no end. */
      readonly timeout?: number;
    })
  | { readonly op: 'commit'; readonly durable: boolean }
  | { readonly op: 'comment'; readonly comment: string };

export const uuid = (id: string): Uuid => ['uuid', id];
export const setOf = (atoms: readonly Atom[]): Value => ['set', atoms];
export const mapOf = (pairs: Readonly<Record<string, string>>): Value => ['map', Object.entries(pairs)];

/** The ids in a column of references. A set of one may come as the bare reference. */
export function idsIn(value: Value | undefined): string[] {
  if (typeof value !== 'object' || value[0] === 'map') return [];
  return value[0] === 'set' ? value[1].flatMap(idsIn) : [value[1]];
}

/** The pairs in a column that maps text to text. */
export function pairsIn(value: Value | undefined): Record<string, string> {
  return typeof value === 'object' && value[0] === 'map' ? Object.fromEntries(value[1] as [string, string][]) : {};
}

export const textIn = (value: Value | undefined): string => (typeof value === 'string' ? value : '');

/** Fails its transaction, as stale, unless `where` still finds just this row. */
export const unchanged = (table: string, where: readonly Condition[], row: Row): Operation => ({
  op: 'wait',
  table,
  where,
  columns: Object.keys(row),
  until: '==',
  rows: [row],
  timeout: 0,
});
