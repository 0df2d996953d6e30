import { isoMicros } from '../../../../base/clock.ts';
import { notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { route, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { ShareRow } from '../../db/tables.ts';
import { locationsOf } from '../../model/locations.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';
import { instanceGuard, shareGuards } from './lookup.ts';

const viewsOf = (share: ShareRow, { caller, version }: Pick<CallerRequest, 'caller' | 'version'>) =>
  locationsOf(share).map(({ id, path, preferred }) => ({
    id,
    path,
    ...(version.has(features.preferredLocation) && { preferred }),
    ...(caller.isAdmin && { share_instance_id: share.id, is_admin_only: false }),
  }));

export function exportLocationRoutes({ db }: ShareApiDeps): Route[] {
  const guards = {
    shares: (action: string) => ({ policy: `share_export_location:${action}`, ...shareGuards(db).readable }),
    share_instances: (action: string) => instanceGuard(db, `share_instance_export_location:${action}`),
  };
  return (['shares', 'share_instances'] as const).flatMap((collection) => [
    route({
      method: 'GET',
      path: `/v2/${collection}/:id/export_locations`,
      since: features.exportLocations,
      ...guards[collection]('index'),
      handle: (request) => ({ export_locations: viewsOf(request.resource, request) }),
    }),
    route({
      method: 'GET',
      path: `/v2/${collection}/:id/export_locations/:location`,
      since: features.exportLocations,
      ...guards[collection]('show'),
      handle(request) {
        const { resource, params } = request;
        const view = viewsOf(resource, request).find(({ id }) => id === params.location);
        if (!view) throw notFound(`Export location ${clip(params.location)} could not be found.`);
        const made = isoMicros(resource.created_at);
        return { export_location: { ...view, created_at: made, updated_at: made } };
      },
    }),
  ]);
}
