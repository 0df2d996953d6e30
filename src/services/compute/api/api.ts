import { each, faultBody, type Api, type Route } from '../../../http/index.ts';
import { discoveryRoutes } from './discovery.ts';
import { computeVersions } from './versions.ts';

const NO_VOLUMES = 'Berth has no block storage.';
const NO_LIVE_MOVES = 'Berth has no live migration.';
const USE_NETWORK_API = 'Use the network API for security groups and floating IPs.';
const NO_CONSOLES = 'Berth has no remote consoles; read the console log instead.';

export const computeApi = (routes: readonly Route[]): Api => ({
  prefix: '/compute',
  routes: [...discoveryRoutes, ...routes],
  microversions: computeVersions,
  requestIdHeader: 'x-compute-request-id',
  errorBody: faultBody,
  unsupportedPaths: {
    ...each(
      'os-volumes os-snapshots os-assisted-volume-snapshots servers/*/os-volume_attachments',
      NO_VOLUMES,
      '/v2.1/',
    ),
    ...each('servers/*/migrations/', NO_LIVE_MOVES, '/v2.1/'),
    ...each('os-security-group os-floating-ip', USE_NETWORK_API, '/v2.1/'),
    ...each('servers/*/remote-consoles os-console-auth-tokens', NO_CONSOLES, '/v2.1/'),
    ...each(
      'os-networks os-tenant-networks servers/*/os-interface',
      "Use the network API; a server's ports are chosen when it is created.",
      '/v2.1/',
    ),
    ...each('images', 'Use the image API.', '/v2.1/'),
    ...each('os-hosts', 'Use os-services and os-hypervisors.', '/v2.1/'),
    ...each('os-simple-tenant-usage os-instance_usage_audit_log', 'Berth makes no usage reports.', '/v2.1/'),
    ...each('servers/*/diagnostics', "Hosts do not report a guest's diagnostics.", '/v2.1/'),
    ...each('servers/*/os-server-password', 'Berth has no metadata service to take a password from a guest.', '/v2.1/'),
  },
  unsupportedActions: {
    ...each('evacuate', 'Berth does not evacuate servers: their disks are on the host that is down.'),
    ...each('os-migrateLive', NO_LIVE_MOVES),
    ...each('addFloatingIp removeFloatingIp', USE_NETWORK_API),
    ...each('os-getVNCConsole os-getSPICEConsole os-getSerialConsole os-getRDPConsole', NO_CONSOLES),
    ...each('createImage createBackup', 'Berth does not take snapshots of servers.'),
    ...each(
      'pause unpause suspend resume shelve unshelve shelveOffload',
      'Berth does not pause, suspend or shelve servers; stop and start them.',
    ),
    ...each('rescue unrescue changePassword trigger_crash_dump restore', 'Berth does not support this action.'),
  },
});
