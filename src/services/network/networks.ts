import type { Finding } from '../../audit/index.ts';
import type { Api, Route, Caller } from '../../http/index.ts';
import type { Keys, ReadTx, WriteTx } from '../../store/index.ts';
import type { CopiedNetwork } from './db/adoption.ts';
import type { MachinePorts, NetworkFacts } from './machine-ports.ts';
import type { BandwidthRequest } from './model/bandwidth.ts';
import type { SecurityGroups } from './security-groups.ts';

/** A new port on a network, or a port that the caller made before. */
export type NicRequest = { readonly networkId: string; readonly fixedIp?: string } | { readonly portId: string };

/** The minimum bandwidth of one of a device's ports. It is the same for all the devices of one request. */
export interface PortDemand extends BandwidthRequest {
  /** The port's place among those of its device. */
  readonly slot: number;
  /** `port ID`, or `the port on network ID` for one that was made for the device. */
  readonly label: string;
}

/** The UUID of the provider that gives each port its bandwidth, by the port's slot. */
export type PortProviders = Readonly<Record<string, string>>;

export interface HostBinding {
  readonly host: string;
  readonly zone: string;
  /** On that host. Absent for a device whose ports demand nothing. */
  readonly portProviders?: PortProviders | undefined;
}

export interface DemandChange {
  readonly deviceId: string;
  readonly before: readonly PortDemand[];
  readonly after: readonly PortDemand[];
  /** Those that meet `before`. */
  readonly providers: PortProviders;
}

/** Makes a device's claim follow its ports, and gives the providers that meet the new demands. Throws to refuse. */
export type DemandListener = (tx: WriteTx, change: DemandChange) => Promise<PortProviders>;

export interface DevicePort {
  readonly id: string;
  readonly deviceId: string;
  readonly networkId: string;
  readonly networkName: string;
  readonly mac: string;
  readonly status: string;
  readonly host: string | undefined;
  readonly fixedIps: readonly { readonly subnetId: string; readonly address: string; readonly version: 4 | 6 }[];
  readonly floatingIps: readonly string[];
  /** Those that filter it. */
  readonly securityGroups: readonly { readonly id: string; readonly name: string }[];
}

export interface InactiveBinding {
  readonly portId: string;
  readonly deviceId: string;
  readonly host: string;
}

/** What a guest must know to use a port. */
export interface PortAddressing extends Pick<DevicePort, 'id' | 'networkId' | 'mac'> {
  readonly mtu: number;
  readonly addresses: readonly {
    readonly address: string;
    readonly version: 4 | 6;
    readonly cidr: string;
    readonly gateway: string | null;
    readonly dhcp: boolean;
    readonly ipv6Mode: string | null;
    readonly nameservers: readonly string[];
    readonly routes: readonly { readonly destination: string; readonly nexthop: string }[];
  }[];
}

/** The methods take the caller's transaction, so that ports commit together with the server that has them. */
export interface Networks {
  readonly api: Api;
  /** Below `/berth`. */
  readonly berthRoutes: readonly Route[];
  /** Makes each of another cloud's networks a shared one, with one subnet. */
  adoptNetworks(tx: WriteTx, networks: readonly CopiedNetwork[]): Promise<void>;
  /** Whether a real data plane carries packets. Without one, every network is simulated. */
  readonly isReal: boolean;
  /** The ids of the networks that the caller's project owns or that are shared, and that have a subnet. */
  usableNetworks(tx: ReadTx, caller: Caller): Promise<string[]>;
  /**
   * Gives a device one port for each request, in order. Refuses with 400 for a network or port that is missing, hidden
   * from the caller or unusable, 403 over quota or policy, and 409 for a port or address in use or a full subnet.
   * Gives the demands of the device's ports. A new port gets `vnicType`; one that the caller made may also be `normal`.
   * Only new ports get the `securityGroups`, which are names or ids.
   */
  attachPorts(
    tx: WriteTx,
    caller: Caller,
    deviceId: string,
    requests: readonly NicRequest[],
    vnicType?: string,
    securityGroups?: readonly string[],
  ): Promise<PortDemand[]>;
  /** The providers of a device's active bindings. */
  portProviders(tx: ReadTx, deviceId: string): Promise<PortProviders>;
  setPortProviders(tx: WriteTx, deviceId: string, providers: PortProviders): Promise<void>;
  /** Names the one listener that is told when a change of QoS policy changes what a device's ports demand. */
  onDemandChange(listener: DemandListener): void;
  /** Binds a device's ports to a host, as `compute:ZONE`. Safe to repeat, also with another host. */
  bindPorts(tx: WriteTx, deviceId: string, binding: Omit<HostBinding, 'portProviders'>): Promise<void>;
  /** Gives each of a device's ports an inactive binding to a host, unless it has a binding there. */
  addBindings(tx: WriteTx, deviceId: string, binding: HostBinding): Promise<void>;
  /** Makes a device's bindings to a host the active ones. Those that were active stay, inactive. Safe to repeat. */
  activateBindings(tx: WriteTx, deviceId: string, binding: HostBinding): Promise<void>;
  dropInactiveBindings(tx: WriteTx, deviceId: string): Promise<void>;
  /** Those of the ports that `attachPorts` has given to a device. */
  inactiveBindings(tx: ReadTx): Promise<InactiveBinding[]>;
  /** Deletes the ports that `attachPorts` made, and hands back the others unbound. Safe to repeat. */
  releasePorts(tx: WriteTx, deviceId: string): Promise<void>;
  /** In the order in which they were attached. */
  portsOf(tx: ReadTx, deviceIds: readonly string[]): Promise<DevicePort[]>;
  addressingOf(tx: ReadTx, deviceId: string): Promise<PortAddressing[]>;
  /** Every port that `attachPorts` has given to a device, or to one of these. */
  attachedPorts(tx: ReadTx, deviceIds?: Keys): Promise<DevicePort[]>;
  /** The network of each of these ports, by the port's id. A port that is gone is left out. */
  networkFacts(tx: ReadTx, portIds: readonly string[]): Promise<Map<string, NetworkFacts>>;
  readonly securityGroups: SecurityGroups;
  readonly machinePorts: MachinePorts;
  audit(): Promise<Finding[]>;
}
