import type { Caller } from '../../http/index.ts';
import type { ReadTx, WriteTx } from '../../store/index.ts';

/** What port rules and switches must know of a network. */
export interface NetworkFacts {
  readonly id: string;
  readonly name: string | null;
  readonly tags: readonly string[];
  /** Empty for a network that lies on none. */
  readonly physicalNetworks: readonly string[];
  readonly type: string;
  /** Null unless its type is `vlan`. */
  readonly vlan: number | null;
}

/** How a port stands while a bare-metal machine has it. */
export interface Plug {
  readonly portId: string;
  /** That of the NIC. With null, or if an earlier plug on its network has this one, the port keeps its own. */
  readonly mac: string | null;
  /** Whether the machine is its `binding:host_id`. */
  readonly isBound: boolean;
  /** Its `binding:profile`, given once it carries traffic. */
  readonly profile?: object | undefined;
}

/** What the bare-metal service asks of the network service. */
export interface MachinePorts {
  /** By UUID or by name. Refuses with 400 unless exactly one network is meant. */
  findNetwork(tx: ReadTx, reference: string): Promise<NetworkFacts>;
  /** Refuses with 400 a port that is missing, hidden or counts on a filter, 403 by policy, and 409 one in use. */
  checkUse(
    tx: ReadTx,
    caller: Caller,
    portId: string,
    machine: { readonly id: string; readonly instanceId: string | null },
  ): Promise<void>;
  /** Makes a port for the machine's own use, and gives its id. It is deleted when `setPlugs` leaves it out. */
  createOwn(tx: WriteTx, machineId: string, networkId: string, name: string): Promise<string>;
  /**
   * Makes these the ports that the machine has, and puts its others back as they were. Passes over a port that is gone.
   * Refuses with 409 if another port of the same network has a NIC's MAC.
   */
  setPlugs(tx: WriteTx, machineId: string, plugs: readonly Plug[]): Promise<void>;
  plugged(tx: ReadTx): Promise<{ readonly portId: string; readonly machineId: string }[]>;
}
