import type { Api, Route } from '../../../http/index.ts';
import { chassisRoutes } from './chassis.ts';
import type { ApiDependencies } from './dependencies.ts';
import { discoveryRoutes } from './discovery.ts';
import { driverRoutes } from './drivers.ts';
import { historyRoutes } from './history.ts';
import { maintenanceRoutes, traitRoutes } from './node-labels.ts';
import { nodeRoutes } from './nodes.ts';
import { portGroupRoutes } from './port-groups.ts';
import { portRoutes } from './ports.ts';
import { baremetalVersions } from './versions.ts';

/** What Berth lacks, by how its paths start. */
const UNSUPPORTED = {
  conductors: 'conductors: the control plane drives every node itself',
  shards: 'shards',
  allocations: 'allocations: boot a server with a bare-metal flavor',
  deploy_templates: 'deploy templates',
  runbooks: 'runbooks',
  inspection_rules: 'inspection',
  volume: 'booting from a volume',
  events: 'external events',
  lookup: 'an agent in a ramdisk',
  heartbeat: 'an agent in a ramdisk',
  'drivers/*/': "a driver's RAID or vendor methods",
  'nodes/*/allocation': 'allocations',
  'nodes/*/bios': 'BIOS settings',
  'nodes/*/children': 'child nodes',
  'nodes/*/firmware': 'firmware updates',
  'nodes/*/inventory': 'inspection',
  'nodes/*/management/indicators': 'indicator lights',
  'nodes/*/management/inject_nmi': 'non-maskable interrupts',
  'nodes/*/states/boot_mode': 'changing the boot mode',
  'nodes/*/states/console': 'consoles of nodes',
  'nodes/*/states/raid': 'RAID',
  'nodes/*/states/secure_boot': 'changing secure boot',
  'nodes/*/vendor_passthru': 'vendor methods',
  'nodes/*/vmedia': 'virtual media',
  'nodes/*/volume': 'booting from a volume',
};

const PARTS = [
  driverRoutes,
  chassisRoutes,
  nodeRoutes,
  traitRoutes,
  maintenanceRoutes,
  historyRoutes,
  portGroupRoutes,
  portRoutes,
];

export const baremetalApi = (deps: ApiDependencies, others: readonly Route[]): Api => ({
  prefix: '/baremetal',
  defaultVersion: '/v1',
  microversions: baremetalVersions,
  // After a 406, clients read these to choose another version.
  headers: {
    'X-OpenStack-Ironic-API-Minimum-Version': baremetalVersions.min.text,
    'X-OpenStack-Ironic-API-Maximum-Version': baremetalVersions.max.text,
  },
  routes: [...discoveryRoutes, ...PARTS.flatMap((routesOf) => routesOf(deps)), ...others],
  unsupportedPaths: Object.fromEntries(
    Object.entries(UNSUPPORTED).flatMap(([start, feature]) =>
      ['/v1/', '/'].map((root) => [root + start, `Berth does not support ${feature}.`]),
    ),
  ),
  // JSON within JSON, as clients expect.
  errorBody: ({ status, message }) => ({
    error_message: JSON.stringify({
      faultcode: status < 500 ? 'Client' : 'Server',
      faultstring: message,
      debuginfo: null,
    }),
  }),
});
