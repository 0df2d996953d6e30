import { tablesOf, type Flag, type Schema } from '../../../store/index.ts';
import type { IpVersion } from '../model/address.ts';
import type { Direction } from '../model/bandwidth.ts';
import type { Segment } from '../model/segment.ts';
import type { Ipv6Mode } from '../model/subnet.ts';
import { DATA_PLANE_MIGRATION, type DataPlaneTables } from './data-plane-tables.ts';
import { MARK_MIGRATION, type MarkTables } from './mark-tables.ts';
import { ROUTER_MIGRATION, type RouterTables } from './router-tables.ts';
import { SECURITY_MIGRATION, type SecurityTables } from './security-tables.ts';
import type { StandardRow } from './standard-row.ts';

export type { StandardRow };

export interface NetworkRow extends StandardRow, Segment {
  admin_state_up: Flag;
  shared: Flag;
  external: Flag;
  mtu: number;
  qos_policy_id: string | null;
  /** What its new ports get. */
  port_security_enabled: Flag;
}

/** What decides who may use a network. Queries join it to the rows that lie on one. */
export interface NetworkAccess {
  readonly network_project_id: string;
  readonly shared: Flag;
  readonly external: Flag;
}

export interface SubnetRow extends StandardRow {
  network_id: string;
  /** Its place among the network's subnets, which give out addresses in this order. */
  ordinal: number;
  ip_version: IpVersion;
  cidr: string;
  gateway_ip: string | null;
  enable_dhcp: Flag;
  ipv6_address_mode: Ipv6Mode | null;
  ipv6_ra_mode: Ipv6Mode | null;
  /** These three are JSON, as the API shows them. */
  allocation_pools: string;
  dns_nameservers: string;
  host_routes: string;
}

export interface PortRow extends StandardRow {
  network_id: string;
  mac_address: string;
  admin_state_up: Flag;
  status: 'ACTIVE' | 'DOWN';
  device_id: string;
  device_owner: string;
  /** Its place among a device's ports. Only `attachPorts` sets it, whereas anyone may write any `device_id`. */
  device_slot: number | null;
  /** Whether it was made for the device and ends with it. */
  ends_with_device: Flag;
  /** Without one, its network's applies. */
  qos_policy_id: string | null;
  /** The bare-metal node that has it. The next two are what it gets back afterwards. */
  machine_id: string | null;
  own_mac: string | null;
  own_vnic_type: string | null;
  port_security_enabled: Flag;
  /** JSON, as the API shows it. */
  allowed_address_pairs: string;
  /** Set while it belongs to the router or floating IP that `device_id` names. Only this service sets it. */
  role: 'router-interface' | 'router-gateway' | 'floating-ip' | null;
  /** The host on which a real data plane has it up. */
  up_host: string | null;
}

/** A port has exactly one active binding, whose host is empty while it is unbound. */
export interface BindingRow {
  port_id: string;
  host: string;
  active: Flag;
  vnic_type: string;
  vif_type: string;
  /** JSON. */
  profile: string;
  /** The resource provider on which a server holds the port's bandwidth. The API shows it inside the profile. */
  provider: string | null;
}

export interface QosPolicyRow extends StandardRow {
  shared: Flag;
  is_default: Flag;
}

export interface BandwidthRuleRow {
  id: string;
  policy_id: string;
  direction: Direction;
  min_kbps: number;
}

export interface AddressRow {
  subnet_id: string;
  address: string;
  port_id: string;
}

/** The ends are 32 hexadecimal digits, so that they sort as numbers do. */
export interface FreeRangeRow {
  subnet_id: string;
  low: string;
  high: string;
}

export interface NetworkTables extends SecurityTables, RouterTables, MarkTables, DataPlaneTables {
  networks: NetworkRow;
  network_subnets: SubnetRow;
  network_ports: PortRow;
  network_port_bindings: BindingRow;
  network_addresses: AddressRow;
  network_free_ranges: FreeRangeRow;
  network_qos_policies: QosPolicyRow;
  network_bandwidth_rules: BandwidthRuleRow;
  network_quotas: { project_id: string; resource: string; most: number };
  network_tags: { resource_id: string; tag: string };
}

/** The tables whose rows are `StandardRow`s. */
export type ResourceTable = {
  [Name in keyof NetworkTables]: NetworkTables[Name] extends StandardRow ? Name : never;
}[keyof NetworkTables];

export const tables = tablesOf<NetworkTables>();

export const networkSchema: Schema = {
  owner: 'network',
  migrations: [
    `create table network_qos_policies (
      id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
      revision_number integer not null, created_at bigint not null, updated_at bigint not null,
      shared integer not null, is_default integer not null
    );
    create index network_qos_policies_by_project on network_qos_policies (project_id);

    create table network_bandwidth_rules (
      id ctext primary key, policy_id ctext not null references network_qos_policies (id) on delete cascade,
      direction ctext not null, min_kbps integer not null,
      unique (policy_id, direction)
    );

    create table networks (
      id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
      revision_number integer not null, created_at bigint not null, updated_at bigint not null,
      admin_state_up integer not null, shared integer not null, external integer not null, mtu integer not null,
      network_type ctext not null, physical_network ctext, segmentation_id integer,
      qos_policy_id ctext references network_qos_policies (id)
    );
    create index networks_by_project on networks (project_id);
    create index networks_by_sharing on networks (shared);
    create index networks_by_segment on networks (network_type, segmentation_id);

    create table network_subnets (
      id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
      revision_number integer not null, created_at bigint not null, updated_at bigint not null,
      network_id ctext not null references networks (id), ordinal integer not null,
      ip_version integer not null, cidr ctext not null, gateway_ip ctext, enable_dhcp integer not null,
      ipv6_address_mode ctext, ipv6_ra_mode ctext,
      allocation_pools ctext not null, dns_nameservers ctext not null, host_routes ctext not null,
      unique (network_id, ordinal)
    );

    create table network_ports (
      id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
      revision_number integer not null, created_at bigint not null, updated_at bigint not null,
      network_id ctext not null references networks (id), mac_address ctext not null,
      admin_state_up integer not null, status ctext not null,
      device_id ctext not null, device_owner ctext not null, device_slot integer, ends_with_device integer not null,
      qos_policy_id ctext references network_qos_policies (id),
      machine_id ctext, own_mac ctext, own_vnic_type ctext,
      unique (network_id, mac_address)
    );
    create index network_ports_by_machine on network_ports (machine_id) where machine_id is not null;
    create unique index network_ports_by_device on network_ports (device_id, device_slot);
    create index network_ports_by_project on network_ports (project_id);
    create index network_ports_by_qos_policy on network_ports (qos_policy_id) where qos_policy_id is not null;

    create table network_port_bindings (
      port_id ctext not null references network_ports (id) on delete cascade, host ctext not null,
      active integer not null, vnic_type ctext not null, vif_type ctext not null, profile ctext not null, provider ctext,
      primary key (port_id, host)
    );

    create table network_addresses (
      subnet_id ctext not null references network_subnets (id), address ctext not null,
      port_id ctext not null references network_ports (id),
      primary key (subnet_id, address)
    );
    create index network_addresses_by_port on network_addresses (port_id);

    create table network_free_ranges (
      subnet_id ctext not null references network_subnets (id) on delete cascade,
      low ctext not null, high ctext not null,
      primary key (subnet_id, high)
    );

    create table network_tags (resource_id ctext not null, tag ctext not null, primary key (resource_id, tag));
    `,
    SECURITY_MIGRATION + ROUTER_MIGRATION + MARK_MIGRATION,
    DATA_PLANE_MIGRATION,
    `create table network_quotas (
      project_id ctext not null, resource ctext not null, most integer not null, primary key (project_id, resource)
    );
    create index network_subnets_by_project on network_subnets (project_id);`,
  ],
};
