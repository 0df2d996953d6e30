/*
 * A router as its driver sees it. Drivers outside the project are written against these types, and the webhook sends
 * them as they stand, so a released key keeps its meaning.
 */

export interface RouterAddress {
  readonly address: string;
  readonly version: 4 | 6;
  readonly subnet_id: string;
  readonly cidr: string;
  /** The subnet's gateway. On an external network it is the next hop of the default route. */
  readonly gateway_ip: string | null;
  readonly ipv6_ra_mode: string | null;
  readonly ipv6_address_mode: string | null;
}

export interface RouterPort {
  readonly id: string;
  readonly mac_address: string;
  readonly admin_state_up: boolean;
  readonly network: {
    readonly id: string;
    readonly type: string;
    readonly physical_network: string | null;
    readonly segmentation_id: number | null;
    readonly mtu: number;
  };
  readonly addresses: readonly RouterAddress[];
}

export interface RouterFloatingIp {
  readonly id: string;
  readonly address: string;
  /** Reserved for it on the external network, for a backend that answers for it away from the gateway. */
  readonly mac_address: string;
  readonly fixed_address: string;
  readonly port_id: string;
}

export interface ExtraRoute {
  readonly destination: string;
  readonly nexthop: string;
}

export interface RouterHost {
  readonly host: string;
  /** Its name in OVN. */
  readonly chassis: string | null;
  readonly priority: number;
}

/** The whole desired state of a router. */
export interface RouterState {
  readonly id: string;
  readonly project_id: string;
  readonly name: string;
  /** Rises with every change, so that a backend can pass over a state that arrives late. */
  readonly revision: number;
  /** A router that is down keeps its addresses, and must pass no traffic. */
  readonly admin_state_up: boolean;
  readonly ha: boolean;
  readonly distributed: boolean;
  readonly flavor_id: string | null;
  /** That of its service profile. Empty without one. */
  readonly metainfo: string;
  readonly availability_zone_hints: readonly string[];
  readonly gateway: (RouterPort & { readonly enable_snat: boolean }) | null;
  readonly interfaces: readonly RouterPort[];
  readonly routes: readonly ExtraRoute[];
  readonly floating_ips: readonly RouterFloatingIp[];
  /** Its gateway hosts, the preferred one first. */
  readonly hosts: readonly RouterHost[];
  /** What its driver has stored with it. */
  readonly records: Readonly<Record<string, string>>;
}
