import type { Route } from '../../../../http/index.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { extraSpecRoutes } from './extra-specs.ts';
import { typeAccessRoutes } from './type-access.ts';
import { typeRoutes } from './types.ts';

const PARTS = [typeRoutes, typeAccessRoutes, extraSpecRoutes];

export const adminRoutes = (deps: ShareApiDeps): Route[] => PARTS.flatMap((routesOf) => routesOf(deps));
