import { plainErrorBody, type Api } from '../../../http/index.ts';
import type { Passwords } from '../auth/passwords.ts';
import { authRoutes, type AuthDeps } from './auth.ts';
import { discoveryRoutes } from './discovery.ts';
import { fixedRecordRoutes } from './fixed-records.ts';
import { grantRoutes } from './grants.ts';
import { projectTagRoutes } from './project-tags.ts';
import { projectRoutes } from './projects.ts';
import { roleAssignmentsRoute } from './role-assignments.ts';
import { roleRoutes } from './roles.ts';
import { userRoutes } from './users.ts';

/** Keystone's own limit. */
const MAX_BODY_BYTES = 114_688;

const lacking = (what: string, ...paths: string[]): [string, string][] =>
  paths.map((path) => [path, `Berth does not support ${what}.`]);

const unsupportedPaths = Object.fromEntries([
  ...lacking('Identity v2.0; use /identity/v3', '/v2.0'),
  ...lacking(
    'groups; grant roles to users',
    '/v3/groups',
    '/v3/system/groups',
    '/v3/projects/*/groups',
    '/v3/domains/*/groups',
    '/v3/users/*/groups',
  ),
  ...lacking('application credentials', '/v3/users/*/application_credentials', '/v3/users/*/access_rules'),
  ...lacking('this route; /v3/role_inferences lists the fixed implications', '/v3/roles/*/implies'),
  ...lacking('federation', '/v3/OS-FEDERATION', '/v3/auth/OS-FEDERATION'),
  ...lacking('trusts', '/v3/OS-TRUST'),
  ...lacking('OAuth', '/v3/OS-OAUTH1', '/v3/OS-OAUTH2'),
  ...lacking('inherited roles', '/v3/OS-INHERIT'),
  ...lacking('endpoint filters and policies', '/v3/OS-EP-FILTER', '/v3/OS-ENDPOINT-POLICY'),
  ...lacking('revocation lists; validate the token', '/v3/OS-REVOKE', '/v3/auth/tokens/OS-PKI'),
  ...lacking('stored credentials', '/v3/credentials', '/v3/users/*/credentials', '/v3/ec2tokens', '/v3/s3tokens'),
  ...lacking('stored policies; use [oslo_policy] policy_file', '/v3/policies'),
  ...lacking("unified limits; use each service's quotas", '/v3/limits', '/v3/registered_limits'),
]);

export function identityApi(deps: AuthDeps & { readonly passwords: Passwords }): Api {
  return {
    prefix: '/identity',
    routes: [
      ...discoveryRoutes,
      ...authRoutes(deps),
      ...fixedRecordRoutes(deps.catalog),
      ...userRoutes(deps),
      ...projectRoutes(deps),
      ...projectTagRoutes(deps),
      ...roleRoutes(deps),
      ...grantRoutes(deps),
      roleAssignmentsRoute(deps),
    ],
    maxBodyBytes: MAX_BODY_BYTES,
    unsupportedPaths,
    errorBody: plainErrorBody,
  };
}
