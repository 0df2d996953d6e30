import type { Route } from '../../../../http/index.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { accessActionRoutes } from './access-actions.ts';
import { accessRuleRoutes } from './access-rules.ts';
import { actionRoutes } from './actions.ts';
import { createRoutes } from './create.ts';
import { exportLocationRoutes } from './export-locations.ts';
import { instanceRoutes } from './instances.ts';
import { listRoutes } from './list.ts';
import { metadataRoutes } from './metadata.ts';
import { shareRoutes } from './share.ts';

const PARTS = [
  createRoutes,
  listRoutes,
  shareRoutes,
  metadataRoutes,
  actionRoutes,
  exportLocationRoutes,
  instanceRoutes,
  accessActionRoutes,
  accessRuleRoutes,
];

export const routesOfShares = (deps: ShareApiDeps): Route[] => PARTS.flatMap((routesOf) => routesOf(deps));
