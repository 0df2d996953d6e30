import { tablesOf, type Flag, type Schema } from '../../../store/index.ts';

/** The API database's record of a server: whose it is, what it asked for, and which cell holds the real copy. */
export interface MappingRow {
  id: string;
  project_id: string;
  user_id: string;
  /** What its decisions call it: its name when it was made, or when its last move was asked for. */
  name: string | null;
  /** Shared by the servers of one request. */
  reservation_id: string;
  /** The cell that holds its record. Null while that is still, or for good, in the API database. */
  home: string | null;
  /** The host that holds its claim, and that host's cell. */
  host: string | null;
  cell: string | null;
  /** From the request of a move until its end. `other_host` is then the end at which the server is not, if they differ. */
  move_id: string | null;
  other_host: string | null;
  /** A JSON list of host names. */
  alternates: string;
  group_id: string | null;
  /** What it is charged to quota. */
  vcpus: number;
  ram_mb: number;
  /** A JSON `RequestSpec`. */
  request_spec: string;
  /** Why the request that it was part of could not be placed. */
  refusal: string | null;
  deleting: Flag;
  created_at: number;
}

export const mappingTables = tablesOf<{ server_mappings: MappingRow }>();

export const mappingSchema: Schema = {
  owner: 'compute.mappings',
  migrations: [
    `create table server_mappings (
      id ctext primary key,
      project_id ctext not null,
      user_id ctext not null,
      reservation_id ctext not null,
      home ctext,
      host ctext,
      cell ctext,
      move_id ctext,
      other_host ctext,
      alternates ctext not null,
      group_id ctext,
      vcpus integer not null,
      ram_mb integer not null,
      request_spec ctext not null,
      refusal ctext,
      deleting integer not null,
      created_at bigint not null
    );
    create index server_mappings_by_project on server_mappings (project_id, created_at);
    create index server_mappings_by_host on server_mappings (host) where host is not null;
    create index server_mappings_by_group on server_mappings (group_id) where group_id is not null;`,
    'alter table server_mappings add column name ctext',
    'create index server_mappings_by_other_host on server_mappings (other_host) where other_host is not null',
  ],
};
