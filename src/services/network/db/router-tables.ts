import type { Flag } from '../../../store/index.ts';
import type { StandardRow } from './standard-row.ts';

export interface FlavorRow {
  id: string;
  name: string;
  description: string;
  service_type: string;
  enabled: Flag;
}

export interface ProfileRow {
  id: string;
  description: string;
  /** As it was typed: a provider's driver string, or its name. */
  driver: string;
  metainfo: string;
  enabled: Flag;
}

/** What ties a router to its driver. A move replaces all of it at once. */
export interface RouterLink {
  flavor_id: string | null;
  ha: Flag;
  distributed: Flag;
  provider: string;
  /** The profile may be unbound and deleted later, so this is no reference, and its metainfo is a copy. */
  profile_id: string | null;
  metainfo: string;
  /** Where its changes go. */
  lane: string;
  /** Whether the driver puts its routers on gateway hosts. */
  uses_gateways: Flag;
}

export interface RouterRow extends StandardRow, RouterLink {
  admin_state_up: Flag;
  enable_snat: Flag;
  /** These two are JSON, as the API shows them. */
  routes: string;
  availability_zone_hints: string;
  /** Set during a move: the JSON `RouterLink` that an undo would bring back. */
  former_link: string | null;
  /** The agent on which a real backend last saw its gateway. */
  active_agent_id: string | null;
}

/** It has no name, so that column stays empty. */
export interface FloatingIpRow extends StandardRow {
  floating_network_id: string;
  /** The port that holds its address on the external network. */
  floating_port_id: string;
  floating_ip_address: string;
  /** These three are set together. */
  port_id: string | null;
  fixed_ip_address: string | null;
  router_id: string | null;
}

/** A host that the backend knows. It stands for Neutron's agent. */
export interface AgentRow {
  id: string;
  host: string;
  /** Its name in OVN. */
  chassis: string | null;
  simulated: Flag;
  /** Whether it may host routers. */
  gateway: Flag;
  /** JSON lists. With null, it reaches every physical network. */
  zones: string;
  physical_networks: string | null;
  alive: Flag;
  admin_state_up: Flag;
  description: string;
  /** How many rows of `network_router_hosts` name it. */
  routers: number;
  created_at: number;
  heartbeat_at: number;
}

export interface RouterTables {
  network_flavors: FlavorRow;
  network_service_profiles: ProfileRow;
  network_flavor_profiles: { flavor_id: string; profile_id: string; ordinal: number };
  network_routers: RouterRow;
  /** What drivers keep for themselves. */
  network_router_records: { provider: string; router_id: string; name: string; value: string };
  /** Of a router's live hosts, the one with the highest priority should be active. */
  network_router_hosts: { router_id: string; agent_id: string; priority: number };
  network_floating_ips: FloatingIpRow;
  network_agents: AgentRow;
}

export const ROUTER_MIGRATION = `
  alter table network_ports add column role ctext;

  create table network_flavors (
    id ctext primary key, name ctext not null, description ctext not null, service_type ctext not null,
    enabled integer not null
  );

  create table network_service_profiles (
    id ctext primary key, description ctext not null, driver ctext not null, metainfo ctext not null,
    enabled integer not null
  );

  create table network_flavor_profiles (
    flavor_id ctext not null references network_flavors (id) on delete cascade,
    profile_id ctext not null references network_service_profiles (id), ordinal integer not null,
    primary key (flavor_id, profile_id)
  );

  create table network_agents (
    id ctext primary key, host ctext not null unique, chassis ctext, simulated integer not null,
    gateway integer not null, zones ctext not null, physical_networks ctext, alive integer not null,
    admin_state_up integer not null, description ctext not null, routers integer not null,
    created_at bigint not null, heartbeat_at bigint not null
  );

  create table network_routers (
    id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
    revision_number integer not null, created_at bigint not null, updated_at bigint not null,
    flavor_id ctext references network_flavors (id), ha integer not null, distributed integer not null,
    provider ctext not null, profile_id ctext, metainfo ctext not null, lane ctext not null,
    uses_gateways integer not null, admin_state_up integer not null, enable_snat integer not null,
    routes ctext not null, availability_zone_hints ctext not null, former_link ctext, active_agent_id ctext
  );
  create index network_routers_by_project on network_routers (project_id);
  create index network_routers_by_flavor on network_routers (flavor_id);
  create index network_routers_by_profile on network_routers (profile_id);
  create index network_routers_moving on network_routers (id) where former_link is not null;

  create table network_router_records (
    provider ctext not null, router_id ctext not null references network_routers (id) on delete cascade,
    name ctext not null, value ctext not null,
    primary key (router_id, provider, name)
  );
  create index network_router_records_by_name on network_router_records (provider, name);

  create table network_router_hosts (
    router_id ctext not null references network_routers (id), agent_id ctext not null references network_agents (id),
    priority integer not null,
    primary key (router_id, agent_id)
  );
  create index network_router_hosts_by_agent on network_router_hosts (agent_id);

  create table network_floating_ips (
    id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
    revision_number integer not null, created_at bigint not null, updated_at bigint not null,
    floating_network_id ctext not null references networks (id),
    floating_port_id ctext not null unique references network_ports (id), floating_ip_address ctext not null,
    port_id ctext references network_ports (id), fixed_ip_address ctext,
    router_id ctext references network_routers (id)
  );
  create index network_floating_ips_by_project on network_floating_ips (project_id);
  create index network_floating_ips_by_port on network_floating_ips (port_id);
  create index network_floating_ips_by_router on network_floating_ips (router_id);
`;
