import { tablesOf, type Flag, type Schema } from '../../../store/index.ts';
import type { ScopeKind } from '../model/scope.ts';

export interface NamedRow {
  id: string;
  name: string;
  name_key: string;
  /** A JSON object of the attributes that Keystone keeps without reading them, such as `email`. */
  extra: string;
}

export interface UserRow extends NamedRow {
  enabled: Flag;
  password_hash: string | null;
  default_project_id: string | null;
}

export interface ProjectRow extends NamedRow {
  enabled: Flag;
  description: string | null;
  /** A JSON array. */
  tags: string;
}

export interface RoleRow extends NamedRow {
  description: string | null;
}

export interface AssignmentRow {
  user_id: string;
  scope_kind: ScopeKind;
  scope_id: string;
  role_id: string;
}

export interface TokenRow {
  /** SHA-256 of the token, which is itself never stored. */
  digest: string;
  user_id: string;
  scope_kind: ScopeKind | null;
  scope_id: string | null;
  /** Audit ids with a space between, from the password login's token down to this one. */
  lineage: string;
  issued_at: number;
  expires_at: number;
}

export const tables = tablesOf<{
  identity_users: UserRow;
  identity_projects: ProjectRow;
  identity_roles: RoleRow;
  identity_assignments: AssignmentRow;
  identity_tokens: TokenRow;
  /** One row. It rises with each change to what a token proves. */
  identity_revision: { revision: number };
}>();

export const identitySchema: Schema = {
  owner: 'identity',
  migrations: [
    `create table identity_users (
      id ctext primary key,
      name ctext not null,
      name_key ctext not null unique,
      extra ctext not null,
      enabled integer not null,
      password_hash ctext,
      default_project_id ctext
    );
    create table identity_projects (
      id ctext primary key,
      name ctext not null,
      name_key ctext not null unique,
      extra ctext not null,
      enabled integer not null,
      description ctext,
      tags ctext not null
    );
    create table identity_roles (
      id ctext primary key,
      name ctext not null,
      name_key ctext not null unique,
      extra ctext not null,
      description ctext
    );
    create table identity_assignments (
      user_id ctext not null references identity_users (id),
      scope_kind ctext not null,
      scope_id ctext not null,
      role_id ctext not null references identity_roles (id),
      primary key (user_id, scope_kind, scope_id, role_id)
    );
    create index identity_assignments_by_scope on identity_assignments (scope_kind, scope_id);
    create table identity_tokens (
      digest ctext primary key,
      user_id ctext not null references identity_users (id),
      scope_kind ctext,
      scope_id ctext,
      lineage ctext not null,
      issued_at bigint not null,
      expires_at bigint not null
    );
    create index identity_tokens_by_user on identity_tokens (user_id);
    create index identity_tokens_by_expiry on identity_tokens (expires_at);
    `,
    `create table identity_revision (revision bigint not null);
    insert into identity_revision (revision) values (0);`,
  ],
};
