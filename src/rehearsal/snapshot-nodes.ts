// What the scheduler knows of a snapshot's bare-metal nodes.
import { hindranceOf, placementClassOf, type NodeFacts } from '../services/compute/index.ts';
import type { IndexedProvider } from '../services/placement/index.ts';
import type { SnapshotHost, SnapshotNode } from '../snapshot/index.ts';

export const isNodeHost = ({ hypervisor }: SnapshotHost): boolean => hypervisor.type === 'ironic';

/** A snapshot holds no addresses and no `extra`. */
const carrierOf = ({ id, category, physical_network }: SnapshotNode['ports' | 'port_groups'][number]) => ({
  id,
  category,
  physicalNetwork: physical_network,
  address: null,
  extra: {},
});

export const factsOfNode = (node: SnapshotNode): NodeFacts => ({
  resourceClass: node.resource_class ? placementClassOf(node.resource_class) : null,
  traits: node.traits,
  hasInstance: node.has_instance,
  hindrance: hindranceOf(node, node.has_vifs),
  isProtected: node.protected,
  machine: {
    ports: node.ports.map((port) => ({
      ...carrierOf(port),
      kind: 'port',
      vendor: port.vendor,
      groupId: port.group,
      pxeEnabled: port.pxe_enabled,
      mayBond: port.may_bond,
      isCabled: port.cabled,
    })),
    groups: node.port_groups.map((group) => ({
      ...carrierOf(group),
      kind: 'group',
      vendor: null,
      standalonePortsSupported: group.standalone_ports_supported,
    })),
  },
  defaults: { driver_info: {}, resource_class: node.resource_class },
});

/** For when the bare-metal service could not be read. */
export function factsOfProvider({ inventories, usage, traits }: IndexedProvider): NodeFacts {
  const [resourceClass = null, inventory] =
    Object.entries(inventories).find(([name]) => name.startsWith('CUSTOM_')) ?? [];
  return {
    resourceClass,
    traits,
    hasInstance: Object.values(usage).some((amount) => amount > 0),
    hindrance: inventory?.reserved ? 'reserved in Placement' : null,
    isProtected: false,
    machine: { ports: [], groups: [] },
    defaults: { driver_info: {}, resource_class: null },
  };
}

/** Until Stein, Nova also reports a node's CPUs, memory and disk, of which no virtual server can have a share. */
export const withoutVirtualRoom = (provider: IndexedProvider): IndexedProvider => ({
  ...provider,
  inventories: Object.fromEntries(
    Object.entries(provider.inventories).map(([name, inventory]) => [
      name,
      name.startsWith('CUSTOM_') ? inventory : { ...inventory, reserved: inventory.total },
    ]),
  ),
});
