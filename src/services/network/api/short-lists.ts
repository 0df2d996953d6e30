import { clip, parseBoolean } from '../../../base/text.ts';
import { notFound } from '../../../base/errors.ts';
import { invalidParameter, type CallerRequest, type Query } from '../../../http/index.ts';
import type { Attributes } from './collection.ts';

/** Items that are few enough to be listed from memory, such as a port's bindings. */
export interface ShortList {
  readonly plural: string;
  /** The attributes to filter and sort by. The first identifies an item. */
  readonly keys: readonly [string, ...string[]];
}

export const shortListParameters = ({ keys }: ShortList): string[] => [
  ...keys,
  ...['fields', 'sort_key', 'sort_dir', 'limit', 'marker'],
];

export function withFields(view: Attributes, query: Query): Attributes {
  const wanted = query.all('fields').filter((field) => field !== '');
  return Object.fromEntries(Object.entries(view).filter(([name]) => wanted.length === 0 || wanted.includes(name)));
}

function orderOf({ keys }: ShortList, query: Query): (a: Attributes, b: Attributes) => number {
  const directions = query.all('sort_dir');
  const signed = query.all('sort_key').map((key, at) => {
    const direction = directions[at] ?? 'asc';
    if (!keys.includes(key)) throw invalidParameter('sort_key', key, `one of ${keys.join(', ')}`);
    if (direction !== 'asc' && direction !== 'desc') throw invalidParameter('sort_dir', direction, 'asc or desc');
    return { key, sign: direction === 'asc' ? 1 : -1 };
  });
  return (a, b) => {
    const first = signed.find(({ key }) => a[key] !== b[key]);
    if (!first) return 0;
    return (a[first.key] as string | number) < (b[first.key] as string | number) ? -first.sign : first.sign;
  };
}

function matches(key: string, value: unknown, filter: string): boolean {
  if (typeof value !== 'boolean') return filter === String(value);
  const wanted = parseBoolean(filter);
  if (wanted === undefined) throw invalidParameter(key, filter, 'a boolean');
  return wanted === value;
}

/** One page of the list at `path`. */
export function shortListPage(
  list: ShortList,
  views: readonly Attributes[],
  { query, baseUrl }: Pick<CallerRequest, 'query' | 'baseUrl'>,
  path: string,
): Attributes {
  const { plural, keys } = list;
  const idOf = (view: Attributes): string => String(view[keys[0]]);
  const sorted = views.toSorted(orderOf(list, query));
  const marker = query.text('marker');
  const start = sorted.findIndex((view) => idOf(view) === marker) + 1;
  if (marker && start === 0) throw notFound(`The marker ${clip(marker)} could not be found.`);
  const found = sorted
    .slice(start)
    .filter((view) =>
      keys.every((key) => !query.has(key) || query.all(key).some((filter) => matches(key, view[key], filter))),
    );
  const page = found.slice(0, query.integer('limit') || undefined);
  const last = page.length < found.length ? page.at(-1) : undefined;
  const links = last ? [{ rel: 'next', href: `${baseUrl}${path}?${query.with({ marker: idOf(last) })}` }] : [];
  return {
    [plural]: page.map((view) => withFields(view, query)),
    ...(query.has('limit') && { [`${plural}_links`]: links }),
  };
}
