// The file that says which cell each host is in.
import { FileError } from '../base/errors.ts';
import { readTextFile } from '../base/text-file.ts';
import { clip, unquoted } from '../base/text.ts';
import { printable } from '../client/cloud-error.ts';

const MAX_BYTES = 32 * 2 ** 20;
const FORMS = 'Give the table that nova-manage cell_v2 list_hosts prints, or a host and its cell on each line';

/** By host. */
export type CellMap = ReadonlyMap<string, string>;

interface Row {
  readonly line: number;
  readonly fields: readonly string[];
}

const isRule = (text: string): boolean => /^[\s+|:=,;"-]*$/.test(text);

/** What a field looks like if the tab beside it was only white space: `a,` or `","old"`. */
const isTorn = (field: string): boolean => /^["']?[,;=:]|[,;=:]["']?$|^["']$/.test(field.trim());

function fieldsOf(text: string): string[] {
  if (text.startsWith('|')) return text.slice(1).replace(/\|$/, '').split('|').map(unquoted);
  const line = text.split('\t').some(isTorn) ? text.replaceAll('\t', ' ') : text;
  const separator = [/\|/, /\t+/, /,/, /;/, /=/, /:\s/].find((each) => each.test(line)) ?? /\s+/;
  return line.split(separator).map(unquoted);
}

function rowsOf(path: string): Row[] {
  const lines = readTextFile(path, MAX_BYTES)
    .split('\n')
    .map((text, at) => ({ line: at + 1, text: text.replace(/(^|\s)#.*/s, '').trim() }))
    .filter(({ text }) => text !== '');
  // Around its table, nova-manage prints warnings.
  const table = lines.filter(({ text }) => /^(\||\+-)/.test(text));
  const [first, last] = [table[0], table.at(-1)];
  if (first?.text.startsWith('+') && (table.length < 3 || last?.text !== first.text)) {
    throw new FileError(path, last?.line, 'the table is cut short: its last rule is missing');
  }
  const rows = (first ? table : lines).filter(({ text }) => !isRule(text));
  return rows.map(({ line, text }) => ({ line, fields: fieldsOf(text) }));
}

/** Nothing for a row that is no heading. */
function columnsIn({ fields }: Row) {
  const at = (pattern: RegExp): number => fields.findIndex((field) => pattern.test(field));
  const [host, cell] = [at(/^host([\s_]?name)?$/i), at(/^cell([\s_]?name)?$/i)];
  return host < 0 || cell < 0 ? undefined : { host, cell, uuid: at(/^cell[\s_]?uuid$/i), count: fields.length };
}

/** Throws a `FileError` with the line and the cause. */
export function readCellMap(path: string): CellMap {
  const cells = new Map<string, string>();
  let columns = { host: 0, cell: 1, uuid: -1, count: 2 };
  const rows = rowsOf(path);
  // What stands above a heading is a title.
  for (const row of rows.slice(Math.max(0, rows.findIndex(columnsIn)))) {
    const heading = columnsIn(row);
    if (heading) {
      columns = heading;
      continue;
    }
    const { line, fields } = row;
    const [host, name, uuid] = [fields[columns.host], fields[columns.cell], fields[columns.uuid]];
    // A cell of Nova need have no name.
    const cell = uuid && (!name || name === 'None') ? uuid : name;
    if (fields.length < columns.count || fields.slice(columns.count).some((field) => field !== '')) {
      throw new FileError(path, line, `expected ${columns.count} columns, but found ${fields.length}. ${FORMS}`);
    }
    if (!host || !cell) throw new FileError(path, line, `the ${host ? 'cell' : 'host'} is missing`);
    if (/[\s[\]{}",;=]/.test(host))
      throw new FileError(path, line, `${clip(printable(host))} is not a host's name. ${FORMS}`);
    const earlier = cells.get(host) ?? cell;
    if (earlier !== cell) {
      const clash = printable(`the host ${clip(host)} is put in both ${clip(earlier)} and ${clip(cell)}`);
      throw new FileError(path, line, `${clash}. Without a heading, the host comes first`);
    }
    cells.set(host, cell);
  }
  if (cells.size === 0) throw new FileError(path, undefined, `it names no host. ${FORMS}`);
  return cells;
}
