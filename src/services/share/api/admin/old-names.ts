import type { Route } from '../../../../http/index.ts';
import { features } from '../versions.ts';

/** Microversion 2.7 renamed the paths that had been extensions. Each route is served under the name of its time. */
export const underBothNames = (name: string, oldName: string, routes: readonly Route[]): Route[] =>
  routes.flatMap((each) => [
    { ...each, since: features.plainNames },
    { ...each, path: each.path.replace(name, oldName), until: features.plainNames },
  ]);
