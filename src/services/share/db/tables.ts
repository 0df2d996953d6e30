import { tablesOf, type Flag, type Schema } from '../../../store/index.ts';
import type { AccessState, ShareStatus } from '../model/share.ts';

export interface TypeRow {
  id: string;
  name: string;
  description: string | null;
  is_public: Flag;
  /** JSON, of text by name. */
  extra_specs: string;
  created_at: number;
}

export interface ShareRow {
  id: string;
  project_id: string;
  user_id: string;
  name: string | null;
  description: string | null;
  protocol: string;
  is_public: Flag;
  status: ShareStatus;
  size_gb: number;
  /** Differs from `size_gb` from the start of a resize until one succeeds or is known to have changed nothing. */
  wanted_gb: number;
  type_id: string;
  /** These three are JSON. The specs are the type's, as they were when the share was asked for. */
  extra_specs: string;
  metadata: string;
  hints: string;
  /** The zone that was asked for. A share that has a pool is in the pool's. */
  zone: string | null;
  pool: string | null;
  /** JSON: where to try next if that pool fails to make it. Only the scheduler writes and reads it. */
  alternates: string;
  /** A JSON list. */
  export_locations: string;
  /** Its backend may not have the access rules that it should. */
  access_is_stale: Flag;
  /** Of the request that last set it going, for user messages. */
  request_id: string;
  /** What its backend last said when it failed. For admins. */
  backend_fault: string | null;
  created_at: number;
  updated_at: number;
}

export interface AccessRow {
  id: string;
  share_id: string;
  /** An IP address or a CIDR, as it was typed. */
  access_to: string;
  /** The same in canonical form. */
  address: string;
  access_level: 'rw' | 'ro';
  state: AccessState;
  /** It has been denied, and goes once the backend is known to be without it. */
  is_leaving: Flag;
  /** JSON. */
  metadata: string;
  created_at: number;
  updated_at: number | null;
}

export interface MessageRow {
  id: string;
  project_id: string;
  resource_id: string;
  action_id: string;
  detail_id: string;
  user_message: string;
  request_id: string;
  created_at: number;
  expires_at: number;
}

/** A backend. Manila calls it a service. */
export interface ServiceRow {
  /** `host@backend` */
  name: string;
  /** Counts up from 1. */
  id: number;
  zone: string;
  simulated: Flag;
  /** It is in the configuration or the fleet. One that is not stays only for its shares. */
  present: Flag;
  up: Flag;
  /** Why it is down. For admins. */
  fault: string | null;
  disabled: Flag;
  disabled_reason: string | null;
  updated_at: number;
}

/** A row is never deleted, so that `revision` alone tells a reader of every change. */
export interface PoolRow {
  name: string;
  service: string;
  present: Flag;
  revision: number;
  total_gb: number | null;
  /** What would be free if Berth had no thick share here. */
  room_gb: number | null;
  /** JSON. */
  capabilities: string;
  reported_at: number;
  /** The next three are sums over its claims. */
  shares: number;
  allocated_gb: number;
  thick_gb: number;
  /** All the rises, and all the falls, that the `settled_gb` of its thick claims have ever had. */
  grown_gb: number;
  shed_gb: number;
}

/** A share's space on a pool. It is made before the volume, and goes only after it. */
export interface ClaimRow {
  /** The share's id, except after a retry: removing what the first try left must not touch the second's volume. */
  volume_id: string;
  share_id: string;
  pool: string;
  thin: Flag;
  /** The volume is no larger than this, and no smaller than the next. */
  size_gb: number;
  settled_gb: number;
  /** Its share has moved on or gone, and the volume, if there is one, is still to be removed. */
  abandoned: Flag;
}

/** `user_id` and `type_id` are empty for the limit on a whole project. */
export interface QuotaRow {
  project_id: string;
  user_id: string;
  type_id: string;
  resource: string;
  most: number;
}

export interface ShareTables {
  share_types: TypeRow;
  share_type_projects: { type_id: string; project_id: string };
  shares: ShareRow;
  share_access_rules: AccessRow;
  share_messages: MessageRow;
  share_services: ServiceRow;
  share_pools: PoolRow;
  share_claims: ClaimRow;
  share_quotas: QuotaRow;
  share_quota_classes: { name: string; resource: string; most: number };
}

export const tables = tablesOf<ShareTables>();

export const shareSchema: Schema = {
  owner: 'share',
  migrations: [
    `create table share_types (
      id ctext primary key, name ctext not null unique, description ctext, is_public integer not null,
      extra_specs ctext not null, created_at bigint not null
    );

    create table share_type_projects (
      type_id ctext not null references share_types (id) on delete cascade, project_id ctext not null,
      primary key (type_id, project_id)
    );

    create table share_services (
      name ctext primary key, id integer not null unique, zone ctext not null, simulated integer not null,
      present integer not null, up integer not null, fault ctext, disabled integer not null, disabled_reason ctext,
      updated_at bigint not null
    );

    create table share_pools (
      name ctext primary key, service ctext not null references share_services (name), present integer not null,
      revision bigint not null, total_gb double precision, room_gb double precision, capabilities ctext not null,
      reported_at bigint not null, shares integer not null, allocated_gb bigint not null, thick_gb bigint not null,
      grown_gb bigint not null, shed_gb bigint not null
    );
    create index share_pools_by_revision on share_pools (revision);
    create index share_pools_by_service on share_pools (service);

    create table shares (
      id ctext primary key, project_id ctext not null, user_id ctext not null, name ctext, description ctext,
      protocol ctext not null, is_public integer not null, status ctext not null,
      size_gb integer not null, wanted_gb integer not null, type_id ctext not null references share_types (id),
      extra_specs ctext not null, metadata ctext not null, hints ctext not null, zone ctext,
      pool ctext references share_pools (name), alternates ctext not null, export_locations ctext not null,
      access_is_stale integer not null, request_id ctext not null, backend_fault ctext,
      created_at bigint not null, updated_at bigint not null
    );
    create index shares_by_project on shares (project_id, created_at);
    create index shares_by_type on shares (type_id);
    create index shares_with_stale_access on shares (id) where access_is_stale = 1;

    create table share_claims (
      volume_id ctext primary key, share_id ctext not null, pool ctext not null references share_pools (name),
      thin integer not null, size_gb integer not null, settled_gb integer not null, abandoned integer not null
    );
    create index share_claims_by_pool on share_claims (pool);
    create unique index share_claims_by_share on share_claims (share_id) where abandoned = 0;

    create table share_access_rules (
      id ctext primary key, share_id ctext not null references shares (id) on delete cascade,
      access_to ctext not null, address ctext not null, access_level ctext not null, state ctext not null,
      is_leaving integer not null, metadata ctext not null, created_at bigint not null, updated_at bigint,
      unique (share_id, address)
    );

    create table share_messages (
      id ctext primary key, project_id ctext not null, resource_id ctext not null, action_id ctext not null,
      detail_id ctext not null, user_message ctext not null, request_id ctext not null,
      created_at bigint not null, expires_at bigint not null
    );
    create index share_messages_by_project on share_messages (project_id, created_at);
    create index share_messages_by_expiry on share_messages (expires_at);

    create table share_quotas (
      project_id ctext not null, user_id ctext not null, type_id ctext not null, resource ctext not null,
      most integer not null,
      primary key (project_id, user_id, type_id, resource)
    );

    create table share_quota_classes (
      name ctext not null, resource ctext not null, most integer not null,
      primary key (name, resource)
    );
    `,
  ],
};
