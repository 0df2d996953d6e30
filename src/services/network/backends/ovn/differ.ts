import { groupBy } from '../../../../base/collections.ts';
import { mapOf, setOf, uuid } from '../../../../ovsdb/index.ts';
import type { Cell, Condition, CopiedRow, Mutation, Operation, Value } from '../../../../ovsdb/index.ts';
import type { Hold, OwnedRows } from './owned-rows.ts';
import { CLOUD_KEY, NAME_KEY, OWNER_KEY, TABLES, isManaged, isRef, refsIn } from './rows.ts';
import type { Owner, WantedCell, WantedRow } from './rows.ts';

/** One row joining or leaving a set in another. */
interface Link {
  readonly table: string;
  readonly holder: string;
  readonly column: string;
  readonly change: 'insert' | 'delete';
  readonly member: string;
}

const only = (id: string): Condition[] => [['_uuid', '==', uuid(id)]];

const isList = (cell: WantedCell): cell is readonly string[] => Array.isArray(cell);

function isEmpty(cell: Cell): boolean {
  return typeof cell === 'object' ? cell.size === 0 : cell === undefined || cell === '';
}

function isSame(present: OwnedRows, cell: Cell, wanted: WantedCell): boolean {
  if (wanted === undefined) return isEmpty(cell);
  if (typeof wanted !== 'object') return cell === wanted;
  if (isRef(wanted)) return cell === present.idOf(wanted);
  if (isList(wanted)) {
    return cell instanceof Set && cell.size === new Set(wanted).size && wanted.every((member) => cell.has(member));
  }
  return cell instanceof Map && cell.size === wanted.size && [...wanted].every(([key, text]) => cell.get(key) === text);
}

function valueOf(present: OwnedRows, wanted: Exclude<WantedCell, undefined>): Value {
  if (typeof wanted !== 'object') return wanted;
  if (isRef(wanted)) return uuid(present.idOf(wanted));
  return isList(wanted) ? setOf([...new Set(wanted)]) : ['map', [...wanted]];
}

/** Of the columns that Berth may leave out, only these cannot be an empty set. */
const PLAIN_TEXT = ['type', 'route_table'];

function emptied(row: CopiedRow, column: string): Value {
  if (row.cells[column] instanceof Map) return mapOf({});
  return PLAIN_TEXT.includes(column) ? '' : setOf([]);
}

const keysOf = (cloud: string, { owner, label }: WantedRow): Record<string, string> => ({
  [CLOUD_KEY]: cloud,
  [OWNER_KEY]: owner,
  ...(label && { [NAME_KEY]: label.toWellFormed() }),
});

function insertion(present: OwnedRows, id: string, wanted: WantedRow): Operation {
  const row: Record<string, Value> = { external_ids: mapOf(keysOf(present.cloud, wanted)) };
  for (const [column, cell] of Object.entries(wanted.cells))
    if (cell !== undefined) row[column] = valueOf(present, cell);
  return { op: 'insert', table: wanted.table, uuid: id, row };
}

function corrections(present: OwnedRows, found: CopiedRow, wanted: WantedRow): Operation[] {
  const target = { table: wanted.table, where: only(found.id) };
  const operations: Operation[] = [];
  const row: Record<string, Value> = {};
  for (const column of TABLES[wanted.table].columns) {
    const cell = wanted.cells[column];
    if (isSame(present, found.cells[column], cell)) continue;
    row[column] = cell === undefined ? emptied(found, column) : valueOf(present, cell);
  }
  if (Object.keys(row).length > 0) operations.push({ op: 'update', ...target, row });
  const [keys, names] = [keysOf(present.cloud, wanted), [CLOUD_KEY, OWNER_KEY, NAME_KEY]];
  if (names.some((name) => found.text('external_ids', name) !== (keys[name] ?? ''))) {
    const mutations: Mutation[] = [
      ['external_ids', 'delete', setOf(names)],
      ['external_ids', 'insert', mapOf(keys)],
    ];
    operations.push({ op: 'mutate', ...target, mutations });
  }
  return operations;
}

/** Anyone may put our ports in a port group of their own, which does not keep them alive. */
const isOursToEnd = (present: OwnedRows, { holder, column }: Hold): boolean =>
  present.isOurs(holder.id) || holder.table !== 'Port_Group' || column !== 'ports';

function linksFor(present: OwnedRows, member: string, heldBy: WantedRow['heldBy']): Link[] {
  const wanted = heldBy.map(([ref, column]) => ({ table: ref.table, holder: present.idOf(ref), column }));
  const missing = wanted.filter(({ holder, column }) => !present.find(holder)?.members(column).has(member));
  const extra = present
    .holdsOn(member)
    .filter((hold) => isOursToEnd(present, hold))
    .map(({ holder, column }) => ({ table: holder.table, holder: holder.id, column }))
    .filter((hold) => !wanted.some(({ holder, column }) => holder === hold.holder && column === hold.column));
  return [
    ...missing.map((link) => ({ ...link, member, change: 'insert' }) as const),
    ...extra.map((link) => ({ ...link, member, change: 'delete' }) as const),
  ];
}

/** One operation for each set, since the server copies the whole set for each. */
function relinking(links: readonly Link[]): Operation[] {
  const groups = groupBy(links, ({ holder, column, change }) => `${holder} ${column} ${change}`);
  return [...groups.values()].flatMap((group) =>
    group.slice(0, 1).map(({ table, holder, column, change }): Operation => {
      const members = setOf(group.map(({ member }) => uuid(member)));
      return { op: 'mutate', table, where: only(holder), mutations: [[column, change, members]] };
    }),
  );
}

/** Adding to a row that has just been deleted is no error in OVSDB, and would leave a port outside its groups. */
function guards(present: OwnedRows, wanted: ReadonlyMap<string, WantedRow>): Operation[] {
  const needed = new Map([...wanted.values()].flatMap(refsIn).map((ref) => [present.idOf(ref), ref.table]));
  return [...needed]
    .filter(([id]) => present.find(id) !== undefined || !wanted.has(id))
    .map(([id, table]) => ({ op: 'wait', table, where: only(id), columns: [], until: '!=', rows: [], timeout: 0 }));
}

/** The one transaction that gives these owners just these rows. It is empty if they have them. */
export function operationsFor(present: OwnedRows, desired: ReadonlyMap<Owner, readonly WantedRow[]>): Operation[] {
  const wanted = new Map([...desired.values()].flat().map((row) => [present.idOf(row), row]));
  const unwanted = [...desired.keys()].flatMap((owner) => present.ownedBy(owner)).filter(({ id }) => !wanted.has(id));
  const writes = [...wanted].flatMap(([id, row]) => {
    const found = present.find(id);
    return found ? corrections(present, found, row) : insertion(present, id, row);
  });
  const links = [
    ...[...wanted].flatMap(([id, { heldBy }]) => linksFor(present, id, heldBy)),
    ...unwanted.flatMap(({ id }) => linksFor(present, id, [])),
  ];
  const deletions = unwanted
    .filter(({ table }) => isManaged(table) && TABLES[table].isRoot)
    .map(({ table, id }): Operation => ({ op: 'delete', table, where: only(id) }));
  const changes = [...writes, ...relinking(links), ...deletions];
  return changes.length > 0 ? [...guards(present, wanted), ...changes] : [];
}
