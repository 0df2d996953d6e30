import type { RuleTable, Target } from '../../../http/index.ts';
import { DOMAIN } from '../model/scope.ts';

const ANYONE = '';
const ADMIN = 'rule:admin_required';
const SYSTEM_READER = `${ADMIN} or (role:reader and system_scope:all)`;
const DOMAIN_READER = `${SYSTEM_READER} or (role:reader and domain_id:%(target.domain_id)s)`;
const TOKEN_SUBJECT = 'user_id:%(target.token.user_id)s';

const each = (check: string, ...actions: string[]): RuleTable =>
  Object.fromEntries(actions.map((action) => [`identity:${action}`, check]));

export const identityRules: RuleTable = {
  ...each(ANYONE, 'get_auth_catalog', 'get_auth_projects', 'get_auth_domains', 'get_auth_system'),
  ...each(`${SYSTEM_READER} or ${TOKEN_SUBJECT}`, 'check_token'),
  ...each(`${SYSTEM_READER} or role:service or ${TOKEN_SUBJECT}`, 'validate_token'),
  ...each(`${ADMIN} or ${TOKEN_SUBJECT}`, 'revoke_token'),

  ...each(ANYONE, 'get_region', 'list_regions'),
  ...each(SYSTEM_READER, 'get_service', 'list_services', 'get_endpoint', 'list_endpoints', 'list_domains'),
  ...each(
    `${SYSTEM_READER} or token.domain.id:%(target.domain.id)s or token.project.domain.id:%(target.domain.id)s`,
    'get_domain',
  ),
  ...each(ADMIN, ...['region', 'service', 'endpoint', 'domain'].flatMap(changesTo)),

  ...each(`${DOMAIN_READER} or user_id:%(target.user.id)s`, 'get_user', 'list_user_projects'),
  ...each(
    `${DOMAIN_READER} or project_id:%(target.project.id)s`,
    'get_project',
    'list_project_tags',
    'get_project_tag',
  ),
  ...each(ADMIN, 'update_project_tags', 'delete_project_tags', 'create_project_tag', 'delete_project_tag'),
  ...each(DOMAIN_READER, 'list_users', 'list_projects'),
  ...each(SYSTEM_READER, 'get_role', 'list_roles', 'list_role_inference_rules'),
  ...each(ADMIN, ...['user', 'project', 'role'].flatMap(changesTo)),

  ...each(DOMAIN_READER, 'check_grant', 'list_grants', 'list_role_assignments'),
  ...each(SYSTEM_READER, 'check_system_grant_for_user', 'list_system_grants_for_user'),
  ...each(ADMIN, 'create_grant', 'revoke_grant', 'create_system_grant_for_user', 'revoke_system_grant_for_user'),
};

function changesTo(noun: string): string[] {
  return [`create_${noun}`, `update_${noun}`, `delete_${noun}`];
}

interface Involved {
  readonly user?: string | undefined;
  readonly project?: string | undefined;
  readonly role?: string | undefined;
}

/** What a rule may ask about the records that a request involves, under Keystone's names. */
export const targetOf = ({ user, project, role }: Involved = {}): Target => ({
  user_id: user,
  project_id: project,
  'target.domain_id': DOMAIN.id,
  'target.domain.id': DOMAIN.id,
  'target.user.id': user,
  'target.user.domain_id': DOMAIN.id,
  'target.project.id': project,
  'target.project.domain_id': DOMAIN.id,
  'target.role.id': role,
  'target.role.domain_id': null,
});

/** The target of a route whose path parameters are named `:user`, `:project` and `:role`. */
export const targetFrom = (_resource: unknown, { params }: { readonly params: Involved }): Target => targetOf(params);
