import type { ObjectKind } from '../protocol/messages.ts';
import { tablesOf, type Flag, type Schema } from '../store/index.ts';

/** A process that answers for hosts: a real agent for its one, or a simulator for all of its own. */
export interface AgentRow {
  id: string;
  /** A simulator has none. */
  credential_hash: string | null;
  protocol: number;
  last_seen_at: number;
  down: Flag;
  /** Rises when the agent gains or loses a host. */
  hosts_revision: number;
}

export interface HostRow {
  name: string;
  uuid: string;
  agent_id: string;
  cell: string;
  zone: string | null;
  simulated: Flag;
  report: string;
}

/** What one object on one host should be. */
export interface ObjectRow {
  host: string;
  kind: ObjectKind;
  id: string;
  fence: number;
  revision: number;
  /** Null is a tombstone. */
  spec: string | null;
  status: 'pending' | 'reached' | 'failed';
  /** What `spec` goes back to if it fails: the last one that the host reached. */
  fallback: string | null;
  /** The latest order that failed, kept for a caller who waits on another replica. */
  failed_revision: number | null;
  failure: string | null;
  /** What the host said of it on last reaching a spec. */
  state: string | null;
  updated_at: number;
}

export interface QuestionRow {
  id: string;
  host: string;
  question: string;
  answer: string | null;
  asked_at: number;
}

export interface JoinTokenRow {
  hash: string;
  cell: string;
  zone: string | null;
  /** The only host that may use it, which may be one that has joined before. */
  host: string | null;
  expires_at: number;
}

export const tables = tablesOf<{
  fleet_agents: AgentRow;
  fleet_hosts: HostRow;
  fleet_objects: ObjectRow;
  fleet_questions: QuestionRow;
  fleet_join_tokens: JoinTokenRow;
}>();

export const fleetSchema: Schema = {
  owner: 'fleet',
  migrations: [
    `create table fleet_agents (
      id ctext primary key,
      credential_hash ctext unique,
      protocol integer not null,
      last_seen_at bigint not null,
      down integer not null,
      hosts_revision bigint not null
    );
    create table fleet_hosts (
      name ctext primary key,
      uuid ctext not null,
      agent_id ctext not null references fleet_agents (id),
      cell ctext not null,
      zone ctext,
      simulated integer not null,
      report ctext not null
    );
    create index fleet_hosts_by_agent on fleet_hosts (agent_id);
    create table fleet_objects (
      host ctext not null references fleet_hosts (name) on delete cascade,
      kind ctext not null,
      id ctext not null,
      fence bigint not null,
      revision bigint not null,
      spec ctext,
      status ctext not null,
      fallback ctext,
      failed_revision bigint,
      failure ctext,
      updated_at bigint not null,
      primary key (host, kind, id)
    );
    create index fleet_objects_pending on fleet_objects (host) where status = 'pending';
    create index fleet_tombstones on fleet_objects (updated_at) where spec is null;
    create table fleet_questions (
      id ctext primary key,
      host ctext not null references fleet_hosts (name) on delete cascade,
      question ctext not null,
      answer ctext,
      asked_at bigint not null
    );
    create index fleet_questions_by_host on fleet_questions (host);
    create table fleet_join_tokens (
      hash ctext primary key,
      cell ctext not null,
      zone ctext,
      host ctext,
      expires_at bigint not null
    );
    `,
    'alter table fleet_objects add column state ctext;',
    `create index fleet_objects_by_id on fleet_objects (kind, id);`,
    `create index fleet_hosts_with_shares on fleet_hosts (name) where report like '%"shareBackends"%';`,
  ],
};

/** Wake-ups between replicas. */
export const CHANNELS = {
  /** An agent, by id, came up or has other hosts. */
  agents: 'fleet-agents',
  /** A host that has or had share backends has reported or left. */
  shareBackends: 'fleet-share-backends',
  /** An agent, by id, has an order or a question waiting. */
  work: 'fleet-work',
  /** An order or a question, by its key, has ended. */
  replies: 'fleet-replies',
} as const;
