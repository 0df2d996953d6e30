import { tablesOf, type Schema } from '../../../store/index.ts';
import type { Server } from '../model/server.ts';

export const JSON_COLUMNS = ['flavor', 'image', 'metadata', 'tags', 'fault', 'injected_files'] as const;

export type JsonColumn = (typeof JSON_COLUMNS)[number];

export type ServerRow = Omit<Server, JsonColumn> & Record<JsonColumn, string>;

export interface ActionRow {
  server_id: string;
  request_id: string;
  action: string;
  user_id: string;
  project_id: string;
  /** `Error` once an event has failed the action. */
  message: string | null;
  started_at: number;
  updated_at: number;
}

export interface EventRow {
  server_id: string;
  request_id: string;
  name: string;
  /** Empty for what the control plane did itself. */
  host: string;
  /** Among the events of its action, of which several may start in one millisecond. */
  position: number;
  started_at: number;
  finished_at: number | null;
  result: 'Success' | 'Error' | null;
  /** What the server's owner may know of a failure, and what only admins may. */
  message: string | null;
  details: string | null;
}

/** All that a cell holds of a server, and so all that follows it to another. */
export interface RecordTables {
  servers: ServerRow;
  server_actions: ActionRow;
  server_events: EventRow;
}

export const serverTables = tablesOf<
  RecordTables & { server_tombstones: { id: string; fence: number; buried_at: number } }
>();

/** Every cell has these tables. So has the API database, for the servers that have not reached a cell. */
export const serverSchema: Schema = {
  owner: 'compute.servers',
  migrations: [
    `create table servers (
      id ctext primary key,
      project_id ctext not null,
      user_id ctext not null,
      reservation_id ctext not null,
      launch_index integer not null,
      name ctext not null,
      hostname ctext not null,
      description ctext,
      flavor_id ctext not null,
      image_id ctext not null,
      key_name ctext,
      access_ipv4 ctext,
      access_ipv6 ctext,
      disk_config ctext not null,
      config_drive integer not null,
      zone ctext,
      host ctext,
      vm_state ctext not null,
      task_state ctext,
      power_state integer not null,
      locked_by ctext,
      locked_reason ctext,
      disk_id ctext not null,
      boot_id ctext not null,
      move_id ctext,
      sealed integer not null,
      fence bigint not null,
      created_at bigint not null,
      updated_at bigint not null,
      launched_at bigint,
      deleted_at bigint,
      tags ctext not null,
      fault ctext not null,
      flavor ctext not null,
      image ctext not null,
      metadata ctext not null,
      public_key ctext,
      user_data ctext,
      injected_files ctext not null
    );
    create index servers_by_age on servers (created_at, id) where deleted_at is null;
    create index servers_by_project on servers (project_id, created_at, id);
    create table server_actions (
      server_id ctext not null,
      request_id ctext not null,
      action ctext not null,
      user_id ctext not null,
      project_id ctext not null,
      message ctext,
      started_at bigint not null,
      updated_at bigint not null,
      primary key (server_id, request_id)
    );
    create table server_events (
      server_id ctext not null,
      request_id ctext not null,
      name ctext not null,
      host ctext not null,
      position integer not null,
      started_at bigint not null,
      finished_at bigint,
      result ctext,
      message ctext,
      details ctext,
      primary key (server_id, request_id, name, host)
    );
    create table server_tombstones (id ctext primary key, fence bigint not null);`,
    `alter table server_tombstones add column buried_at bigint not null default 0;
    create index server_tombstones_by_age on server_tombstones (buried_at);
    create index servers_deleted on servers (deleted_at) where deleted_at is not null;
    create index server_actions_by_age on server_actions (started_at);`,
    'create index servers_by_host on servers (host, created_at, id) where deleted_at is null',
  ],
};
