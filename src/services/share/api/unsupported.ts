import { notFound } from '../../../base/errors.ts';
import { each, openRoute, route, type Route } from '../../../http/index.ts';
import { features } from './versions.ts';

export const LACKS = {
  snapshots: 'Berth does not take snapshots of shares.',
  replicas: 'Berth does not replicate shares.',
  networks: 'Berth has no share networks or share servers: every type has driver_handles_share_servers=False.',
  groups: 'Berth has no share groups.',
  recycleBin: 'Berth has no recycle bin: deleting a share is final.',
  adoption: 'Berth does not manage volumes that it did not make, or unmanage those that it did.',
  migration: 'Berth does not migrate shares.',
};

const paths = (names: string, reason: string) => each(names, reason, '/v2/');

export const unsupportedPaths = {
  ...paths('snapshot', LACKS.snapshots),
  ...paths('share-replicas', LACKS.replicas),
  ...paths('share-networks share-servers security-services', LACKS.networks),
  ...paths('share-group consistency-groups cgsnapshots', LACKS.groups),
  ...paths('os-share-manage os-share-unmanage', LACKS.adoption),
};

export const unsupportedActions = {
  ...each('revert', LACKS.snapshots),
  ...each('soft_delete restore', LACKS.recycleBin),
  ...each('unmanage', LACKS.adoption),
  ...each('os-migrate_share migrate_share reset_task_state', LACKS.migration),
  ...each('start complete cancel get_progress', LACKS.migration, 'migration_'),
};

/** Tools ask for a share's replicas before they delete it, and the true answer is that it has none. */
export const replicaRoutes: readonly Route[] = [
  ...['/v2/share-replicas', '/v2/share-replicas/detail'].map((path) =>
    route({
      method: 'GET',
      path,
      since: features.replication,
      policy: 'share_replica:get_all',
      handle: () => ({ share_replicas: [] }),
    }),
  ),
  openRoute({
    method: 'POST',
    path: '/v2/share-replicas',
    open: 'It only refuses.',
    handle() {
      throw notFound(LACKS.replicas);
    },
  }),
];
