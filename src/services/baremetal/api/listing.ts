import type { TSchema } from 'typebox';
import { badRequest, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { route, type CallerRequest, type Microversion, type Route, type RouteSpec } from '../../../http/index.ts';
import type { Database, ReadTx, SortKey } from '../../../store/index.ts';
import type { RecordTable } from '../db/record-table.ts';
import { equals, findPage, heldBy, when, type Condition } from '../db/search.ts';
import { presenter, requireVersion, type Shape } from './shape.ts';
import { features } from './versions.ts';

const MAX_PAGE = 1000;

/** A query parameter that narrows a list. */
export interface Filter {
  /** The default is the version that brought the field of the same name. */
  readonly since?: Microversion;
  match(given: { value: string; name: string; request: CallerRequest; tx: ReadTx }): Condition | Promise<Condition>;
}

interface Stored {
  readonly id: number;
  readonly uuid: string;
}

export interface Collection<Model extends Stored, Shown = Model> {
  /** The key of the list in a reply. */
  readonly plural: string;
  readonly table: RecordTable<Model>;
  readonly shape: Shape<Shown>;
  readonly sortKeys: readonly (keyof Model & string)[];
  readonly filters: Readonly<Record<string, Filter>>;
  /** Adds what the shape needs from other tables. */
  complete(tx: ReadTx, models: Model[]): Shown[] | Promise<Shown[]>;
}

export const sameText: Filter = { match: ({ name, value }) => equals(name, value) };

export const unsupportedFilter = (feature: string): Filter => ({
  match({ name }) {
    throw badRequest(`Invalid query parameter ${name}: Berth does not support ${feature}.`);
  },
});

/** The nodes that a caller may list, or whose ports or groups. */
export const listableNodes = ({ caller }: CallerRequest, listAllRule: string): Condition =>
  caller.can(listAllRule) ? when(true) : heldBy(caller.projectId);

function wantsDetail({ query, version }: CallerRequest, isDetailPath: boolean): boolean {
  if (query.has('detail')) requireVersion(version, features.detailParameter, 'The parameter detail');
  const isDetailed = isDetailPath || (query.boolean('detail') ?? false);
  if (isDetailed && query.has('fields')) throw badRequest('A request cannot ask for both detail and fields.');
  return isDetailed;
}

function orderOf(
  { query, version }: CallerRequest,
  sortKeys: readonly string[],
  { introduced }: Shape<never>,
): SortKey[] {
  const column = query.choice('sort_key', ['id', ...sortKeys]) ?? 'id';
  requireVersion(version, introduced[column], `The sort key ${column}`);
  const direction = query.choice('sort_dir', ['asc', 'desc']) ?? 'asc';
  return [...(column === 'id' ? [] : [{ column, direction }]), { column: 'id', direction, required: true }];
}

const listParameters = ({ filters }: Pick<Collection<Stored>, 'filters'>): string[] => [
  ...['limit', 'marker', 'sort_key', 'sort_dir', 'fields', 'detail'],
  ...Object.keys(filters),
];

/** One page of the records within `scope`. */
async function list<Model extends Stored, Shown>(
  db: Database,
  collection: Collection<Model, Shown>,
  request: CallerRequest,
  scope: Condition,
  isDetailPath: boolean,
): Promise<object> {
  const { plural, table, shape, filters, sortKeys } = collection;
  const { query, version } = request;
  const present = presenter(shape, request, wantsDetail(request, isDetailPath));
  const keys = orderOf(request, sortKeys, shape);
  const limit = Math.min(query.integer('limit', 1) ?? MAX_PAGE, MAX_PAGE);

  async function markerIn(tx: ReadTx): Promise<Model | undefined> {
    const uuid = query.text('marker');
    if (uuid === undefined) return undefined;
    const [marker] = await findPage(tx, table, { conditions: [scope, equals('uuid', uuid.toLowerCase())] });
    if (!marker) throw notFound(`The marker ${clip(uuid)} could not be found.`);
    return marker;
  }

  const { shown, last } = await db.read(async (tx) => {
    const conditions = [scope];
    for (const [name, filter] of Object.entries(filters)) {
      const value = query.text(name);
      if (value === undefined) continue;
      requireVersion(version, filter.since ?? shape.introduced[name], `The parameter ${name}`);
      conditions.push(await filter.match({ value, name, request, tx }));
    }
    const found = await findPage(tx, table, { conditions, keys, marker: await markerIn(tx), limit: limit + 1 });
    const page = found.slice(0, limit);
    return { shown: await collection.complete(tx, page), last: found.length > limit ? page.at(-1) : undefined };
  });
  const path = /\/baremetal(\/[^?]*)/.exec(request.stream.url ?? '')?.[1] ?? '';
  const next = last && `${request.baseUrl}${path}?${query.with({ limit: String(limit), marker: last.uuid })}`;
  return { [plural]: shown.map(present), next };
}

type Place<Path extends string, Resource> = Pick<
  RouteSpec<Path, TSchema, Resource>,
  'path' | 'since' | 'policy' | 'load' | 'target'
> & { readonly scope: (request: CallerRequest, resource: Resource) => Condition };

/** The list at a path, and its twin below `/detail`. */
export function listRoutes<Model extends Stored, Shown, const Path extends string, Resource = undefined>(
  db: Database,
  collection: Collection<Model, Shown>,
  { scope, ...place }: Place<Path, Resource>,
): Route[] {
  return ['', '/detail'].map((suffix) =>
    route({
      ...(place as Omit<Place<string, Resource>, 'scope'>),
      method: 'GET',
      path: place.path + suffix,
      query: listParameters(collection),
      handle: (request) => list(db, collection, request, scope(request, request.resource), suffix !== ''),
    }),
  );
}
