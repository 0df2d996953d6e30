// What the console reads of the bare-metal and network APIs.

export interface Node {
  readonly uuid: string;
  readonly name: string | null;
  readonly provision_state: string;
  readonly power_state: string | null;
  readonly maintenance: boolean;
  readonly simulated: boolean;
  readonly resource_class: string | null;
  readonly traits: readonly string[];
  readonly instance_uuid: string | null;
  readonly instance_info: { readonly display_name?: unknown };
}

export const NODE_FIELDS =
  'uuid,name,provision_state,power_state,maintenance,simulated,resource_class,traits,instance_uuid,instance_info';

export interface FullNode extends Node {
  readonly description: string | null;
  readonly driver: string;
  readonly network_interface: string;
  readonly maintenance_reason: string | null;
  readonly last_error: string | null;
}

export interface Part {
  readonly uuid: string;
  readonly name: string | null;
  readonly address: string | null;
  /** The network ports that it carries, as `PURPOSE_vif_port_id`. */
  readonly internal_info: Readonly<Record<string, string>>;
}

export interface Nic extends Part {
  readonly vendor: string | null;
  readonly category: string | null;
  readonly physical_network: string | null;
  readonly portgroup_uuid: string | null;
  readonly pxe_enabled: boolean;
  readonly local_link_connection: Readonly<Partial<Record<'switch_id' | 'switch_info' | 'port_id', string>>>;
}

export interface Group extends Part {
  readonly mode: string;
  readonly dynamic_portgroup: boolean;
}

export interface NetworkPort {
  readonly id: string;
  readonly network_id: string;
  readonly fixed_ips: readonly { readonly ip_address: string }[];
}

export interface Network {
  readonly id: string;
  readonly name: string;
  readonly 'provider:network_type'?: string;
  readonly 'provider:segmentation_id'?: number | null;
}
