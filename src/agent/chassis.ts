// This host's Open vSwitch, as OVN uses it: an interface on the integration bridge is the port that its iface-id names.
import { hostname } from 'node:os';
import { OperatorError, messageOf } from '../base/errors.ts';
import {
  OvsdbConnection,
  describeAddress,
  idsIn,
  mapOf,
  pairsIn,
  setOf,
  textIn,
  uuid,
  type Operation,
  type OvsdbAddress,
  type Result,
  type Uuid,
} from '../ovsdb/index.ts';
import type { GuestNic } from '../protocol/guest.ts';

const TIMEOUT_MS = 30_000;
/** The key of `external_ids` that says whose a port is. No other port is touched. */
const OWNER = 'berth-domain';

/** Neutron's name for it, and as long as Linux allows. */
export const tapNameOf = ({ portId }: GuestNic): string => `tap${portId.slice(0, 11)}`;

async function transact(address: OvsdbAddress, ...operations: Operation[]): Promise<Result[]> {
  const connection = new OvsdbConnection(address, AbortSignal.timeout(TIMEOUT_MS));
  try {
    return await connection.transact('Open_vSwitch', operations);
  } catch (error) {
    throw new OperatorError(`Open vSwitch at ${describeAddress(address)} failed: ${messageOf(error)}.`);
  } finally {
    connection.close();
  }
}

/** Why OVN would never bind a port that is meant for host `name` here, if it would not. */
function faultOf(settings: Record<string, string>, name: string): string | undefined {
  if (!settings['ovn-remote']) return 'is not a chassis of OVN, since it has no external_ids:ovn-remote';
  const known = settings.hostname || hostname();
  if (known === name) return undefined;
  return `is known to OVN as ${known}, and this host is ${name}. Set its external_ids:hostname to ${name}`;
}

export class Chassis {
  readonly bridge: string;
  /** Such a datapath forwards a frame as it is, so a guest cannot leave checksums or segmenting to its NIC. */
  readonly isUserspace: boolean;
  readonly #address: OvsdbAddress;

  /** Rejects with an `OperatorError` unless guests that are plugged in here would get their network. */
  static async open(address: OvsdbAddress, hostName: string): Promise<Chassis> {
    const [root, bridges] = await transact(
      address,
      { op: 'select', table: 'Open_vSwitch', where: [], columns: ['external_ids'] },
      { op: 'select', table: 'Bridge', where: [], columns: ['name', 'datapath_type'] },
    );
    const settings = pairsIn(root?.rows?.[0]?.external_ids);
    const name = settings['ovn-bridge'] || 'br-int';
    const bridge = bridges?.rows?.find((row) => row.name === name);
    const fault = faultOf(settings, hostName) ?? (bridge ? undefined : `has no bridge ${name}. Start ovn-controller`);
    if (fault !== undefined) throw new OperatorError(`Open vSwitch at ${describeAddress(address)} ${fault}.`);
    return new Chassis(address, name, textIn(bridge?.datapath_type) === 'netdev');
  }

  private constructor(address: OvsdbAddress, bridge: string, isUserspace: boolean) {
    this.#address = address;
    this.bridge = bridge;
    this.isUserspace = isUserspace;
  }

  /**
   * Gives a domain these ports, unless it has some. It must not be starting meanwhile: a userspace datapath that takes
   * up a tap writes back the flags that it read a moment before, which downs one that libvirt has just brought up.
   */
  async plug(domain: string, guestId: string, nics: readonly GuestNic[]): Promise<void> {
    if (nics.length === 0 || (await this.#portsOf(domain)).length > 0) return;
    const rows = nics.flatMap((nic, at): Operation[] => {
      const name = tapNameOf(nic);
      const ids = { 'iface-id': nic.portId, 'iface-status': 'active', 'attached-mac': nic.mac, 'vm-uuid': guestId };
      const port = { name, interfaces: ['named-uuid', `tap${at}`], external_ids: mapOf({ [OWNER]: domain }) } as const;
      return [
        { op: 'insert', table: 'Interface', 'uuid-name': `tap${at}`, row: { name, external_ids: mapOf(ids) } },
        { op: 'insert', table: 'Port', 'uuid-name': `port${at}`, row: port },
      ];
    });
    const ports = setOf(nics.map((_, at): Uuid => ['named-uuid', `port${at}`]));
    const where = [['name', '==', this.bridge]] as const;
    const mutations = [['ports', 'insert', ports]] as const;
    const results = await transact(this.#address, ...rows, { op: 'mutate', table: 'Bridge', where, mutations });
    // With no bridge to hold them, the database drops the new rows without a word.
    if (results[rows.length]?.count !== 1) throw new Error(`Open vSwitch has no bridge ${this.bridge}.`);
  }

  /** Succeeds when the domain has no ports. */
  async unplug(domain: string): Promise<void> {
    const ports = await this.#portsOf(domain);
    if (ports.length === 0) return;
    const [, , counted] = await transact(
      this.#address,
      { op: 'mutate', table: 'Bridge', where: [], mutations: [['ports', 'delete', setOf(ports.map(uuid))]] },
      { op: 'mutate', table: 'Open_vSwitch', where: [], mutations: [['next_cfg', '+=', 1]] },
      { op: 'select', table: 'Open_vSwitch', where: [], columns: ['next_cfg'] },
    );
    // Until ovs-vswitchd has seen a port go, it would take a new one of that name for the old.
    const applied = [['cur_cfg', '>=', Number(counted?.rows?.[0]?.next_cfg)]] as const;
    await transact(this.#address, {
      op: 'wait',
      table: 'Open_vSwitch',
      where: applied,
      columns: ['cur_cfg'],
      until: '!=',
      rows: [],
    });
  }

  async #portsOf(domain: string): Promise<string[]> {
    const where = [['external_ids', 'includes', mapOf({ [OWNER]: domain })]] as const;
    const [found] = await transact(this.#address, { op: 'select', table: 'Port', where, columns: ['_uuid'] });
    return (found?.rows ?? []).flatMap((row) => idsIn(row._uuid));
  }
}
