import { isUuid } from '../../../../base/ids.ts';
import { Query, route, type CallerRequest, type Microversion, type Route } from '../../../../http/index.ts';
import { countShares, searchShares } from '../../db/share-search.ts';
import type { ShareFilter, SharePage, SortColumn } from '../../db/share-search.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { pageOf } from '../links.ts';
import { dictParameter } from '../dict-parameter.ts';
import { features } from '../versions.ts';
import { shareSummary, shareView } from './view.ts';

/** No share has any of these, so a filter on one matches nothing. */
const NEVER_SET = ['snapshot_id', 'share_network_id', 'share_server_id', 'share_group_id', 'consistency_group_id'];

const PARAMETERS: readonly (readonly [Microversion, string])[] = [
  [features.base, 'all_tenants is_public project_id user_id name display_name status share_type_id volume_type_id'],
  [features.base, `host metadata extra_specs limit offset marker sort_key sort_dir ${NEVER_SET.join(' ')}`],
  [features.locationFilters, 'export_location_id export_location_path'],
  [features.likeFilters, 'description display_description name~ display_name~ description~ display_description~'],
  [features.count, 'with_count'],
  [features.recycleBin, 'is_soft_deleted'],
];

const parametersAt = (version: Microversion): string[] =>
  PARAMETERS.flatMap(([since, names]) => (version.has(since) ? names.split(' ') : []));

const SORT_COLUMNS = {
  id: 'id',
  name: 'name',
  display_name: 'name',
  status: 'status',
  size: 'size_gb',
  host: 'pool',
  share_proto: 'protocol',
  availability_zone: 'shown_zone',
  availability_zone_id: 'shown_zone',
  user_id: 'user_id',
  project_id: 'project_id',
  share_type_id: 'type_id',
  created_at: 'created_at',
  updated_at: 'updated_at',
  // Every share ties on these two.
  snapshot_id: 'id',
  share_network_id: 'id',
} as const satisfies Record<string, SortColumn>;

const SORT_KEYS = Object.keys(SORT_COLUMNS) as (keyof typeof SORT_COLUMNS)[];

function filterOf({ caller, query }: CallerRequest): ShareFilter {
  const shown = (name: string) => query.text(name) ?? query.text(`display_${name}`);
  if (query.has('host')) caller.enforce('share:list_by_host');
  if (query.has('share_server_id')) caller.enforce('share:list_by_share_server_id');
  if (query.has('extra_specs')) caller.enforce('share_types_extra_spec:index');
  // The stock client sends all_tenants with every look-up by name, whoever runs it.
  const isEverywhere = query.boolean('all_tenants') === true && caller.isAdmin;
  const orPublic = query.boolean('is_public') ?? false;
  return {
    within: isEverywhere ? undefined : { projectId: caller.projectId, orPublic },
    equal: {
      name: shown('name'),
      description: shown('description'),
      status: query.text('status')?.toLowerCase(),
      type_id: query.text('share_type_id') ?? query.text('volume_type_id'),
      project_id: query.text('project_id'),
      user_id: query.text('user_id'),
    },
    containing: { name: shown('name~'), description: shown('description~') },
    pairs: { metadata: dictParameter(query, 'metadata'), extra_specs: dictParameter(query, 'extra_specs') },
    place: query.text('host'),
    locationPath: query.text('export_location_path'),
    locationId: query.text('export_location_id'),
  };
}

function pageIn({ caller, query: asked }: CallerRequest): SharePage {
  // The stock client sends its --marker as the offset.
  const offset = asked.text('offset') ?? '';
  const query = isUuid(offset) ? new Query(asked.with({ offset: undefined, marker: offset })) : asked;
  const column = SORT_COLUMNS[query.choice('sort_key', SORT_KEYS) ?? 'created_at'];
  if (column === 'pool') caller.enforce('share:list_by_host');
  const direction = query.choice('sort_dir', ['asc', 'desc']) ?? 'desc';
  return {
    ...pageOf({ query }),
    marker: query.text('marker'),
    sort: { column, direction, required: column === 'created_at' },
  };
}

export function listRoutes({ db }: ShareApiDeps): Route[] {
  const listing = (path: string, view: typeof shareView) =>
    route({
      method: 'GET',
      path,
      policy: 'share:get_all',
      query: parametersAt,
      async handle(request) {
        const { query, baseUrl } = request;
        const [filter, page, isCounted] = [filterOf(request), pageIn(request), query.boolean('with_count')];
        if (query.boolean('is_soft_deleted') || NEVER_SET.some((name) => query.text(name))) {
          return { shares: [], ...(isCounted && { count: 0 }) };
        }
        const { shares, count } = await db.read(async (tx) => ({
          shares: await searchShares(tx, filter, page),
          count: isCounted ? await countShares(tx, filter) : undefined,
        }));
        const href = `${baseUrl}${path}?${query.with({ marker: shares.at(-1)?.id, offset: undefined })}`;
        return {
          shares: shares.map((share) => view(share, request)),
          count,
          ...(shares.length === page.limit && { shares_links: [{ rel: 'next', href }] }),
        };
      },
    });
  return [listing('/v2/shares', shareSummary), listing('/v2/shares/detail', shareView)];
}
