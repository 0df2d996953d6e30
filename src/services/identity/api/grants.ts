import { notFound } from '../../../base/errors.ts';
import { route, type CallerRequest, type Route } from '../../../http/index.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import { addAssignment, grantedRoles, listAssignments, onScope, removeAssignments } from '../db/assignments.ts';
import { missing, projects, roles, users } from '../db/named-tables.ts';
import type { AssignmentRow, RoleRow } from '../db/schema.ts';
import { announceTokenChange, revokeRolelessTokens } from '../db/tokens.ts';
import { DOMAIN, DOMAIN_SCOPE, SYSTEM_SCOPE, projectScope, type Scope } from '../model/scope.ts';
import { targetFrom } from './rules.ts';
import { collection, roleView } from './views.ts';

type Params = Readonly<{ user: string; project?: string; domain?: string }>;

type RolesPath = '/v3/SCOPE/users/:user/roles';
type GrantRequest = CallerRequest<`${RolesPath}/:role`>;

const GRANT_RULES = { list: 'list_grants', check: 'check_grant', create: 'create_grant', revoke: 'revoke_grant' };
const SYSTEM_RULES: typeof GRANT_RULES = {
  list: 'list_system_grants_for_user',
  check: 'check_system_grant_for_user',
  create: 'create_system_grant_for_user',
  revoke: 'revoke_system_grant_for_user',
};

/** The path of a user's roles on a scope, below `/v3/`. */
export function grantsPath({ kind, id }: Scope, userId: string): string {
  return `${kind === 'system' ? 'system' : `${kind}s/${id}`}/users/${userId}/roles`;
}

/** Answers 404 unless the user and the scope both exist. */
async function scopeIn(tx: ReadTx, { user, project, domain }: Params): Promise<Scope> {
  await users.get(tx, user);
  if (project !== undefined) return projectScope((await projects.get(tx, project)).id);
  if (domain === undefined) return SYSTEM_SCOPE;
  if (domain !== DOMAIN.id) throw missing('domain', domain);
  return DOMAIN_SCOPE;
}

async function assignmentIn(tx: ReadTx, params: Params & { readonly role: string }): Promise<AssignmentRow> {
  const scope = await scopeIn(tx, params);
  return { user_id: params.user, role_id: (await roles.get(tx, params.role)).id, ...onScope(scope) };
}

async function requireHeld(tx: ReadTx, assignment: AssignmentRow): Promise<void> {
  if ((await listAssignments(tx, assignment)).length > 0) return;
  const { role_id, user_id, scope_kind, scope_id } = assignment;
  throw notFound(`Could not find role assignment with role: ${role_id}, user: ${user_id}, ${scope_kind}: ${scope_id}.`);
}

function routesOn(db: Database, scopePath: string, rules: typeof GRANT_RULES): Route[] {
  const path = `/v3/${scopePath}/users/:user/roles` as RolesPath;
  const one = {
    path: `${path}/:role` as const,
    load: ({ params }: GrantRequest) => db.read((tx) => roles.find(tx, params.role)),
    target: (role: RoleRow | undefined, request: GrantRequest) => ({
      ...targetFrom(role, request),
      'target.role.name': role?.name,
    }),
  };
  return [
    route({
      method: 'GET',
      path,
      policy: `identity:${rules.list}`,
      target: targetFrom,
      query: [],
      handle: (request) =>
        db.read(async (tx) => {
          const scope = await scopeIn(tx, request.params);
          const granted = (await grantedRoles(tx, request.params.user, scope)).map((role) => roleView(request, role));
          return collection(request, 'roles', granted, grantsPath(scope, request.params.user));
        }),
    }),
    route({
      ...one,
      method: 'GET',
      policy: `identity:${rules.check}`,
      handle: ({ params }) => db.read(async (tx) => requireHeld(tx, await assignmentIn(tx, params))),
    }),
    route({
      ...one,
      method: 'PUT',
      policy: `identity:${rules.create}`,
      handle: ({ params }) =>
        db.write(async (tx) => {
          await addAssignment(tx, await assignmentIn(tx, params));
          await announceTokenChange(tx);
        }),
    }),
    route({
      ...one,
      method: 'DELETE',
      policy: `identity:${rules.revoke}`,
      handle: ({ params }) =>
        db.write(async (tx) => {
          const assignment = await assignmentIn(tx, params);
          await requireHeld(tx, assignment);
          await removeAssignments(tx, assignment);
          await revokeRolelessTokens(tx, params.user);
        }),
    }),
  ];
}

export const grantRoutes = ({ db }: { db: Database }): Route[] => [
  ...routesOn(db, 'projects/:project', GRANT_RULES),
  ...routesOn(db, 'domains/:domain', GRANT_RULES),
  ...routesOn(db, 'system', SYSTEM_RULES),
];
