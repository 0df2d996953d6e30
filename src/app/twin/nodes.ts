import { namedUuid } from '../../base/ids.ts';
import type { CopiedNode } from '../../services/baremetal/index.ts';
import { placementClassOf, type CopiedServer } from '../../services/compute/index.ts';
import type { IndexedProvider } from '../../services/placement/index.ts';
import type { Snapshot, SnapshotNode } from '../../snapshot/index.ts';
import type { Differences } from './differences.ts';
import { NAMESPACE } from './hosts.ts';

type State = CopiedNode['provision_state'];

const AT_REST: readonly State[] = [
  'enroll',
  'manageable',
  'available',
  'clean failed',
  'deploy failed',
  'active',
  'error',
];

/** Locally administered, so it is no real card's. */
const macOf = (serial: number): string => `02${serial.toString(16).padStart(10, '0')}`.replace(/..(?!$)/g, '$&:');

/** A node reports its own class and traits, and could never take back those that its provider already had. */
export function withoutNodeFacts(providers: readonly IndexedProvider[], { nodes }: Snapshot): IndexedProvider[] {
  const byUuid = new Map(nodes?.map((node) => [node.uuid, node]));
  return providers.map((provider) => {
    const node = byUuid.get(provider.uuid);
    if (!node?.resource_class) return provider;
    const own = placementClassOf(node.resource_class);
    return {
      ...provider,
      traits: provider.traits.filter((trait) => !node.traits.includes(trait)),
      inventories: Object.fromEntries(Object.entries(provider.inventories).filter(([name]) => name !== own)),
    };
  });
}

function stateOf(node: SnapshotNode, hasServer: boolean, differences: Differences): State {
  const resting = AT_REST.find((state) => state === node.provision_state);
  const state = hasServer ? 'active' : (resting ?? (node.has_instance ? 'active' : 'manageable'));
  if (state !== resting) {
    const kind =
      'A node that was busy, or in a state that Berth lacks, is active if it has an instance, and else manageable';
    differences.add(kind, `${node.name ?? node.uuid} (${node.provision_state})`);
  }
  return state;
}

export function nodesOf(snapshot: Snapshot, servers: readonly CopiedServer[], differences: Differences): CopiedNode[] {
  const tenants = new Map(servers.map((server) => [server.host, server]));
  let nics = 0;
  return (snapshot.nodes ?? []).map((node) => {
    const { uuid, name, resource_class, traits, architecture } = node;
    const server = tenants.get(uuid);
    const state = stateOf(node, server !== undefined, differences);
    const isHeldByVif = node.has_vifs && state === 'available' && !node.has_instance && !node.maintenance;
    if (isHeldByVif) differences.add('A free node that has a VIF is in maintenance instead', name ?? uuid);
    return {
      uuid,
      name,
      resource_class,
      traits,
      properties: architecture === null ? {} : { cpu_arch: architecture },
      // Only under this interface does a missing link matter.
      network_interface: node.ports.every(({ cabled }) => cabled) ? 'flat' : 'neutron',
      provision_state: state,
      power_state: (server?.isRunning ?? state === 'active') ? 'power on' : 'power off',
      instance_uuid: server?.id ?? (node.has_instance ? namedUuid(NAMESPACE, `instance ${uuid}`) : null),
      maintenance: node.maintenance || isHeldByVif,
      maintenance_reason: isHeldByVif ? 'It had a VIF in the snapshot.' : null,
      protected: node.protected,
      groups: node.port_groups.map(({ id, category, physical_network, standalone_ports_supported }) => ({
        uuid: id,
        category,
        physical_network,
        standalone_ports_supported,
      })),
      ports: node.ports.map((port) => ({
        uuid: port.id,
        address: macOf(++nics),
        category: port.category,
        physical_network: port.physical_network,
        vendor: port.vendor,
        portgroup_uuid: port.group,
        pxe_enabled: port.pxe_enabled,
        available_for_dynamic_portgroup: port.may_bond,
        local_link_connection: port.cabled
          ? { switch_id: macOf(0), switch_info: 'simulated', port_id: `port-${nics}` }
          : {},
      })),
    };
  });
}
