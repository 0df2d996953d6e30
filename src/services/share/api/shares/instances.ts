// Manila gives a share one instance for each replica. A share of Berth's has exactly one, with the share's own id.
import { isoMicros } from '../../../../base/clock.ts';
import { route, type CallerRequest, type Route } from '../../../../http/index.ts';
import { searchShares, type DescribedShare } from '../../db/share-search.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { pageOf } from '../links.ts';
import { features } from '../versions.ts';
import { instanceGuard } from './lookup.ts';
import { volumeView } from './view.ts';

function instanceView(share: DescribedShare, { version }: Pick<CallerRequest, 'version'>) {
  return {
    ...volumeView(share, version),
    id: share.id,
    share_id: share.id,
    host: share.pool ?? '',
    share_server_id: null,
    ...(version.has(features.replication) && { replica_state: null }),
    ...(version.has(features.migrationOptions) && { share_type_id: share.type_id }),
    ...(version.has(features.readOnlyInstances) && { cast_rules_to_readonly: false }),
    ...(version.has(features.instanceUpdatedAt) && { updated_at: isoMicros(share.updated_at) }),
  };
}

export const instanceRoutes = ({ db }: ShareApiDeps): Route[] => [
  route({
    method: 'GET',
    path: '/v2/share_instances',
    since: features.instances,
    policy: 'share_instance:index',
    query: (version) => [
      ...['limit', 'offset'],
      ...(version.has(features.locationFilters) ? ['export_location_id', 'export_location_path'] : []),
    ],
    async handle(request) {
      const { caller, query, baseUrl } = request;
      const filter = {
        within: caller.isAdmin ? undefined : { projectId: caller.projectId, orPublic: false },
        locationPath: query.text('export_location_path'),
        locationId: query.text('export_location_id'),
      };
      const { limit, offset } = pageOf(request);
      const sort = { column: 'created_at', direction: 'desc', required: true } as const;
      const shares = await db.read((tx) => searchShares(tx, filter, { sort, limit, offset, marker: undefined }));
      const href = `${baseUrl}/v2/share_instances?${query.with({ offset: String(offset + limit) })}`;
      return {
        share_instances: shares.map((share) => instanceView(share, request)),
        ...(shares.length === limit && { share_instances_links: [{ rel: 'next', href }] }),
      };
    },
  }),
  route({
    method: 'GET',
    path: '/v2/shares/:id/instances',
    since: features.instances,
    ...instanceGuard(db, 'share_instance:index'),
    query: [],
    handle: (request) => ({ share_instances: [instanceView(request.resource, request)] }),
  }),
  route({
    method: 'GET',
    path: '/v2/share_instances/:id',
    since: features.instances,
    ...instanceGuard(db, 'share_instance:show'),
    query: [],
    handle: (request) => ({ share_instance: instanceView(request.resource, request) }),
  }),
];
