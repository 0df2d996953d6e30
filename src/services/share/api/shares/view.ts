import { isoMicros } from '../../../../base/clock.ts';
import type { CallerRequest, Microversion } from '../../../../http/index.ts';
import type { DescribedShare } from '../../db/share-search.ts';
import { locationsOf } from '../../model/locations.ts';
import { links } from '../links.ts';
import { features } from '../versions.ts';
import { pairsIn } from './fields.ts';

type Request = Pick<CallerRequest, 'baseUrl' | 'caller' | 'version'>;

export const shareSummary = ({ id, name }: DescribedShare, { baseUrl }: Request) => ({
  id,
  name,
  links: links(baseUrl, 'shares', id),
});

/** What a share and its instance both show. */
export function volumeView(share: DescribedShare, version: Microversion): object {
  const paths = locationsOf(share).map(({ path }) => path);
  const isOutOfSync = share.rules_status === 'syncing' && !version.has(features.accessStates);
  return {
    status: share.status,
    availability_zone: share.shown_zone,
    created_at: isoMicros(share.created_at),
    share_network_id: null,
    ...(!version.has(features.exportLocations) && { export_location: paths[0] ?? null, export_locations: paths }),
    ...(version.has(features.accessRulesStatus) && {
      access_rules_status: isOutOfSync ? 'out_of_sync' : share.rules_status,
    }),
    ...(version.has(features.progress) && { progress: paths.length > 0 ? '100%' : '0%' }),
  };
}

export function shareView(share: DescribedShare, request: Request): object {
  const { caller, version } = request;
  const has = (feature: keyof typeof features) => version.has(features[feature]);
  return {
    ...shareSummary(share, request),
    ...volumeView(share, version),
    description: share.description,
    size: share.size_gb,
    share_proto: share.protocol,
    project_id: share.project_id,
    is_public: share.is_public === 1,
    metadata: pairsIn(share.metadata),
    share_type: share.type_name,
    volume_type: share.type_name,
    snapshot_id: null,
    ...(has('snapshotSupport') && { snapshot_support: false }),
    ...(has('taskState') && { task_state: null }),
    ...(has('typeId') && { share_type: share.type_id, share_type_name: share.type_name }),
    ...(has('replication') && { replication_type: null, has_replicas: false }),
    ...(has('userId') && { user_id: share.user_id }),
    ...(has('optionalSnapshotSpec') && { create_share_from_snapshot_support: false }),
    ...(has('revert') && { revert_to_snapshot_support: false }),
    ...(has('groups') && { share_group_id: null, source_share_group_snapshot_member_id: null }),
    ...(has('mountableSnapshots') && { mount_snapshot_support: false }),
    ...(has('recycleBin') && { is_soft_deleted: false, scheduled_to_be_deleted_at: null }),
    ...(share.simulated === 1 && { 'berth:simulated': true }),
    ...(caller.isAdmin && { host: share.pool ?? '', share_server_id: null }),
    ...(caller.isAdmin && share.backend_fault !== null && { 'berth:backend_fault': share.backend_fault }),
  };
}
