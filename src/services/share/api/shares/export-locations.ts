import { isoMicros } from '../../../../base/clock.ts';
import { notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { route, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { ShareRow } from '../../db/tables.ts';
import { locationsOf } from '../../model/locations.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';
import { shareGuards } from './lookup.ts';

const viewsOf = (share: ShareRow, { caller, version }: Pick<CallerRequest, 'caller' | 'version'>) =>
  locationsOf(share).map(({ id, path, preferred }) => ({
    id,
    path,
    ...(version.has(features.preferredLocation) && { preferred }),
    ...(caller.isAdmin && { share_instance_id: share.id, is_admin_only: false }),
  }));

export function exportLocationRoutes({ db }: ShareApiDeps): Route[] {
  const reading = { method: 'GET', since: features.exportLocations, ...shareGuards(db).readable } as const;
  return [
    route({
      ...reading,
      path: '/v2/shares/:id/export_locations',
      policy: 'share_export_location:index',
      handle: (request) => ({ export_locations: viewsOf(request.resource, request) }),
    }),
    route({
      ...reading,
      path: '/v2/shares/:id/export_locations/:location',
      policy: 'share_export_location:show',
      handle(request) {
        const { resource, params } = request;
        const view = viewsOf(resource, request).find(({ id }) => id === params.location);
        if (!view) throw notFound(`Export location ${clip(params.location)} could not be found.`);
        const made = isoMicros(resource.created_at);
        return { export_location: { ...view, created_at: made, updated_at: made } };
      },
    }),
  ];
}
