import { badRequest } from '../base/errors.ts';
import type { Api } from './api.ts';
import type { Caller } from './caller.ts';

const PROJECT_ID = '[0-9a-f]{32}';

/** The patterns that a route is served under. */
export function pathsOf({ projectAfter, defaultVersion }: Api, path: string): string[] {
  if (defaultVersion && path.startsWith(`${defaultVersion}/`)) return [path, path.slice(defaultVersion.length)];
  if (projectAfter === undefined || !path.startsWith(projectAfter)) return [path];
  return [path, `${projectAfter}/:pathProject(^${PROJECT_ID}$)${path.slice(projectAfter.length)}`];
}

export const withoutProject = ({ projectAfter }: Api, path: string): string =>
  projectAfter === undefined ? path : path.replace(new RegExp(`^${projectAfter}/${PROJECT_ID}`), projectAfter);

export function requireOwnProject({ pathProject }: { readonly pathProject?: string }, { credentials }: Caller): void {
  if (pathProject === undefined || pathProject === credentials.project?.id) return;
  throw badRequest(`Malformed request URL: it names project ${pathProject}, and the token is not scoped to that.`);
}
