import type { Route } from '../../../../http/index.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { extraSpecRoutes } from './extra-specs.ts';
import { limitRoutes } from './limits.ts';
import { messageRoutes } from './messages.ts';
import { poolRoutes } from './pools.ts';
import { quotaClassRoutes } from './quota-classes.ts';
import { quotaSetRoutes } from './quota-sets.ts';
import { serviceRoutes, zoneRoutes } from './services.ts';
import { typeAccessRoutes } from './type-access.ts';
import { typeRoutes } from './types.ts';

const PARTS = [
  typeRoutes,
  typeAccessRoutes,
  extraSpecRoutes,
  quotaSetRoutes,
  quotaClassRoutes,
  limitRoutes,
  serviceRoutes,
  zoneRoutes,
  poolRoutes,
  messageRoutes,
];

export const adminRoutes = (deps: ShareApiDeps): Route[] => PARTS.flatMap((routesOf) => routesOf(deps));
