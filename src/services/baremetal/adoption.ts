// Takes in another cloud's nodes as they stand, each on simulated hardware.
import type { WriteTx } from '../../store/index.ts';
import type { NodeWriter } from './db/node-writer.ts';
import { portGroups, ports } from './db/tables.ts';
import type { Drivers } from './drivers/index.ts';
import type { Node } from './model/node.ts';
import type { Port, PortGroup } from './model/port.ts';

const DRIVER = 'fake-hardware';

type Carrier = 'uuid' | 'category' | 'physical_network';

export interface CopiedNode extends Pick<
  Node,
  | 'uuid'
  | 'name'
  | 'resource_class'
  | 'traits'
  | 'properties'
  | 'network_interface'
  | 'provision_state'
  | 'power_state'
  | 'instance_uuid'
  | 'maintenance'
  | 'maintenance_reason'
  | 'protected'
> {
  readonly ports: readonly Pick<
    Port,
    | Carrier
    | 'address'
    | 'vendor'
    | 'portgroup_uuid'
    | 'pxe_enabled'
    | 'available_for_dynamic_portgroup'
    | 'local_link_connection'
  >[];
  readonly groups: readonly Pick<PortGroup, Carrier | 'standalone_ports_supported'>[];
}

export interface NodeAdoption {
  /** Gives the simulated machines their power. Safe to repeat. */
  machines(nodes: readonly CopiedNode[]): Promise<void>;
  nodes(tx: WriteTx, nodes: readonly CopiedNode[]): Promise<void>;
}

const UNSET = {
  description: null,
  chassis_uuid: null,
  driver_info: {},
  driver_internal_info: {},
  interfaces: {},
  conductor_group: '',
  automated_clean: null,
  owner: null,
  lessee: null,
  instance_info: {},
  protected_reason: null,
  target_power_state: null,
  target_provision_state: null,
  provision_updated_at: null,
  last_error: null,
  reservation: null,
};

export const nodeAdoption = (writer: NodeWriter, drivers: Drivers): NodeAdoption => ({
  async machines(copies) {
    const [hardware, { signal }] = [drivers.hardwareOf({ driver: DRIVER }), new AbortController()];
    const running = copies.filter(({ power_state }) => power_state === 'power on');
    await Promise.all(running.map((node) => hardware.setPower({ ...node, driver_info: {} }, 'power on', signal)));
  },

  async nodes(tx, copies) {
    const record = { extra: {}, created_at: tx.now, updated_at: null };
    for (const { ports: nics, groups, ...fields } of copies) {
      const node = await writer.create(tx, { ...UNSET, ...record, ...fields, driver: DRIVER });
      const part = { ...record, node_uuid: node.uuid, name: null };
      for (const group of groups) {
        const bond = { address: null, bound_physical_network: null, mode: 'active-backup', properties: {} };
        await portGroups.insert(tx, { ...part, ...bond, ...group, dynamic_portgroup: false });
      }
      for (const nic of nics) await ports.insert(tx, { ...part, ...nic, description: null });
      await writer.change(tx, node);
    }
  },
});
