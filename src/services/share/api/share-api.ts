import { faultBody, type Api, type Route } from '../../../http/index.ts';
import { adminRoutes } from './admin/index.ts';
import type { ShareApiDeps } from './dependencies.ts';
import { discoveryRoutes } from './discovery.ts';
import { routesOfShares } from './shares/index.ts';
import { replicaRoutes, unsupportedActions, unsupportedPaths } from './unsupported.ts';
import { shareVersions } from './versions.ts';

const PARTS: readonly ((deps: ShareApiDeps) => Route[])[] = [adminRoutes, routesOfShares];

export const shareApi = (deps: ShareApiDeps): Api => ({
  prefix: '/share',
  projectAfter: '/v2',
  routes: [...discoveryRoutes, ...replicaRoutes, ...PARTS.flatMap((routesOf) => routesOf(deps))],
  microversions: shareVersions,
  requestIdHeader: 'x-compute-request-id',
  errorBody: faultBody,
  unsupportedPaths,
  unsupportedActions,
});
