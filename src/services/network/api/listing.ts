import { sql } from 'kysely';
import { own } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { isUuid } from '../../../base/ids.ts';
import { invalidParameter, type CallerRequest, type Query } from '../../../http/index.ts';
import { after, ordering, type ReadTx, type SortKey, type SortValue } from '../../../store/index.ts';
import { hasRule } from '../access.ts';
import type { StandardRow } from '../db/tables.ts';
import { columnsOf, pathOf, type Attributes, type Condition, type Readable } from './collection.ts';
import { filterNames, filtersOf } from './filters.ts';
import { findVisible, present, selectVisible } from './reading.ts';

export const listParameters = <Row extends StandardRow>(collection: Readable<Row>): string[] => [
  ...filterNames(collection),
  ...['fields', 'sort_key', 'sort_dir', 'limit', 'marker', 'page_reverse'],
];

/** Ends with the id, which makes the order total. */
function sortKeysOf<Row extends StandardRow>(collection: Readable<Row>, query: Query): SortKey[] {
  const [names, directions, columns] = [query.all('sort_key'), query.all('sort_dir'), columnsOf(collection)];
  if (names.length !== directions.length) throw badRequest('The number of sort_keys and sort_dirs must be the same.');
  const keys = names.map((name, at): SortKey => {
    const [column, direction = ''] = [own(columns, name)?.column, directions[at]];
    if (column === undefined) throw invalidParameter('sort_key', name, `one of ${Object.keys(columns).join(', ')}`);
    if (direction !== 'asc' && direction !== 'desc') throw invalidParameter('sort_dir', direction, 'asc or desc');
    return { column, direction };
  });
  keys.push({ column: 'id', direction: 'asc' });
  return keys.filter((key, at) => keys.findIndex(({ column }) => column === key.column) === at);
}

const reversed = (keys: readonly SortKey[]): SortKey[] =>
  keys.map(({ column, direction }) => ({ column, direction: direction === 'asc' ? 'desc' : 'asc' }));

async function beyondMarker<Row extends StandardRow>(
  tx: ReadTx,
  collection: Readable<Row>,
  { caller, query }: CallerRequest,
  keys: readonly SortKey[],
): Promise<Condition[]> {
  const id = query.text('marker');
  if (!id) return [];
  // In the default order the id is all that is needed, so a client can go on past a row that was just deleted.
  const marker: object = keys.length === 1 && isUuid(id) ? { id } : await findVisible(tx, collection, caller, id);
  return [after(keys, marker as Record<string, SortValue>)];
}

/** Filtering or sorting by an attribute would give it away as surely as showing it. */
function enforceReadable({ name }: { readonly name: string }, { caller, query }: CallerRequest): void {
  for (const attribute of [...query.names(), ...query.all('sort_key')]) {
    const rule = `get_${name}:${attribute}`;
    if (attribute !== 'tags' && hasRule(rule)) caller.enforce(rule);
  }
}

/** One page of a list, with its links. A `maxLimit` below 1 sets no limit. */
export async function listPage<Row extends StandardRow>(
  tx: ReadTx,
  collection: Readable<Row>,
  request: CallerRequest,
  maxLimit: number,
  path = pathOf(collection),
): Promise<Attributes> {
  const { caller, query, baseUrl } = request;
  enforceReadable(collection, request);
  const backwards = query.boolean('page_reverse') ?? false;
  const limit = Math.min(...[query.integer('limit') ?? 0, maxLimit].filter((bound) => bound > 0));
  const forwardKeys = sortKeysOf(collection, query);
  const keys = backwards ? reversed(forwardKeys) : forwardKeys;
  const marker = await beyondMarker(tx, collection, request, keys);
  const tail = sql`order by ${ordering(keys)} ${limit === Infinity ? sql`` : sql`limit ${limit + 1}`}`;
  const found = await selectVisible(tx, collection, caller, [...filtersOf(collection, query), ...marker], tail);

  const page = found.slice(0, limit);
  if (backwards) page.reverse();
  const [ahead, behind] = [found.length > limit, marker.length > 0];
  function link(rel: string, exists: boolean, row: Row | undefined, reverse?: string) {
    if (!exists || !row) return [];
    return [{ rel, href: `${baseUrl}${path}?${query.with({ marker: row.id, page_reverse: reverse })}` }];
  }
  const links = [
    ...link('next', backwards ? behind : ahead, page.at(-1)),
    ...link('previous', backwards ? ahead : behind, page[0], 'True'),
  ];
  const allowed = page.filter((row) => caller.can(`get_${collection.name}`, collection.target(row)));
  return {
    [collection.plural]: await present(tx, collection, caller, allowed, query.all('fields')),
    ...(links.length > 0 || query.has('limit') ? { [`${collection.plural}_links`]: links } : {}),
  };
}
