import { statusTitle, type Api } from '../../../http/index.ts';
import type { ChangeDemands } from '../db/demands.ts';
import type { Limits } from '../db/quotas.ts';
import type { NetworkSettings } from '../options.ts';
import type { Routing } from '../sagas/index.ts';
import { agentRoutes } from './agents.ts';
import { collectionRoutes } from './collection-routes.ts';
import { pathOf } from './collection.ts';
import { discoveryRoutes } from './discovery.ts';
import { flavorRoutes } from './flavors.ts';
import { floatingIpCollection } from './floating-ips.ts';
import { networkCollection } from './networks.ts';
import { bindingRoutes } from './port-bindings.ts';
import { portCollection } from './ports.ts';
import { qosPolicies } from './qos-policies.ts';
import { qosRuleRoutes } from './qos-rules.ts';
import { quotaRoutes } from './quotas.ts';
import { routerActionRoutes } from './router-actions.ts';
import { routerCollection } from './routers.ts';
import { securityGroups, securityRules } from './security-groups.ts';
import { subnetCollection } from './subnets.ts';
import { tagRoutes } from './tag-routes.ts';

/** What Berth lacks, by how its paths start. */
const UNSUPPORTED = {
  subnetpools: 'subnet pools',
  'address-': 'address scopes or groups',
  segments: 'routed networks',
  network_segment_ranges: 'segment ranges',
  'network-ip-availabilities': 'IP availability reports',
  'auto-allocated-topology': 'automatic topologies',
  'rbac-policies': 'sharing with single projects',
  trunks: 'trunks',
  qos: 'QoS rules other than the minimum bandwidth rules of a policy',
};

export function networkApi(
  routing: Routing,
  settings: NetworkSettings,
  quotas: Limits,
  changeDemands: ChangeDemands,
): Api {
  const { db, providers } = routing;
  const [routers, floatingIps] = [routerCollection(routing), floatingIpCollection(routing)];
  const [networks, subnets, ports] = [
    networkCollection(settings, changeDemands),
    subnetCollection(settings),
    portCollection(settings, changeDemands),
  ];
  const served = [networks, subnets, ports, securityGroups, securityRules, routers, floatingIps].map((collection) => ({
    ...collection,
    path: pathOf(collection),
  }));
  const bounds = { maxLimit: settings.pagination_max_limit, quotas };
  return {
    prefix: '/network',
    // This also bounds the addresses that one bulk request can ask for.
    maxBodyBytes: 256 * 1024,
    routes: [
      ...discoveryRoutes(served),
      ...quotaRoutes(db, quotas),
      ...collectionRoutes(db, bounds, networks),
      ...collectionRoutes(db, bounds, subnets),
      ...collectionRoutes(db, bounds, ports),
      ...bindingRoutes(db),
      ...collectionRoutes(db, bounds, securityGroups),
      ...collectionRoutes(db, bounds, securityRules),
      ...collectionRoutes(db, bounds, routers),
      ...routerActionRoutes(routing),
      ...agentRoutes(routing, bounds.maxLimit),
      ...collectionRoutes(db, bounds, floatingIps),
      ...flavorRoutes(db, providers),
      ...collectionRoutes(db, bounds, qosPolicies),
      // The SDK looks for a policy's tags outside /qos.
      ...tagRoutes(db, { ...qosPolicies, path: qosPolicies.plural }),
      ...qosRuleRoutes(db),
    ],
    unsupportedPaths: Object.fromEntries(
      Object.entries(UNSUPPORTED).map(([start, feature]) => [`/v2.0/${start}`, `Berth does not support ${feature}.`]),
    ),
    errorBody: ({ status, code, message }) => ({
      NeutronError: { type: code ?? `HTTP${statusTitle(status).replaceAll(' ', '')}`, message, detail: '' },
    }),
  };
}
