// Nodes as the planner sees them, from records in the Ironic API's terms.
import { clip } from '../../base/text.ts';
import type { GroupFacts, InventoryNode, PortFacts } from '../../port-rules/index.ts';
import { textsIn, type Fields } from './fields.ts';

export interface NodeRecords {
  /** Its UUID, or else its name. */
  readonly id: string;
  /** Absent when only its ports are known. */
  readonly node: Fields | undefined;
  /** Oldest first. A port that was listed inside a group has that as its `group`. */
  readonly ports: readonly { readonly port: Fields; readonly group?: Fields }[];
  readonly groups: readonly Fields[];
  /** Read from a running cloud, where a bond may come or go between the list of ports and that of groups. */
  readonly isLive?: boolean;
}

const MAY_BOND = 'available_for_dynamic_portgroup';

function addressOf(record: Fields): string | null {
  const text = record.text('address');
  const address = text?.toLowerCase().replaceAll('-', ':') ?? null;
  if (address === null || /^([\da-f]{2}:){5}[\da-f]{2}$/.test(address)) return address;
  return record.fail('address', `${JSON.stringify(clip(text ?? ''))} is not a MAC address such as 52:54:00:12:34:56`);
}

const factsOf = (record: Fields, id: string) => ({
  id,
  address: addressOf(record),
  category: record.text('category') ?? null,
  physicalNetwork: record.text('physical_network') ?? null,
  extra: record.mapping('extra'),
});

export function inventoryNode({ id, node, ports, groups, isLive }: NodeRecords): InventoryNode {
  const labels = new Map<string, string>();
  function identify(record: Fields, fallback: string): string {
    const [uuid, name, address] = [record.text('uuid'), record.text('name'), addressOf(record)];
    const own = uuid ?? name ?? fallback;
    if (labels.has(own)) record.fail(uuid ? 'uuid' : 'name', `${clip(own)} is listed twice for this node`);
    labels.set(own, name ?? address ?? own);
    return own;
  }
  const groupIds = new Map(groups.map((group, at) => [group, identify(group, `group ${at + 1}`)]));
  const staticGroups = groups.filter((group) => !group.flag('dynamic_portgroup'));

  function staticGroupOf(port: Fields, around: Fields | undefined): string | null {
    const named = port.text('portgroup_uuid');
    const group = around ?? groups.find((each) => groupIds.get(each) === named);
    if (!group && named !== undefined && !isLive)
      port.fail('portgroup_uuid', `port group ${clip(named)} is not listed; give the node's port groups too`);
    return group && staticGroups.includes(group) ? (groupIds.get(group) ?? null) : null;
  }

  const needsLinks = node?.text('network_interface') === 'neutron';
  const portFacts = ports.map(({ port, group }, at): PortFacts => ({
    ...factsOf(port, identify(port, `port ${at + 1}`)),
    kind: 'port',
    vendor: port.text('vendor') ?? null,
    groupId: staticGroupOf(port, group),
    pxeEnabled: port.flag('pxe_enabled') ?? true,
    mayBond: port.flag(MAY_BOND) ?? true,
    isCabled: !needsLinks || Object.keys(port.mapping('local_link_connection')).length > 0,
  }));
  const groupFacts = staticGroups.map((group): GroupFacts => {
    const facts = factsOf(group, groupIds.get(group) ?? '');
    // Ironic does not fill in a group's physical network from its members.
    const member = portFacts.find(({ groupId }) => groupId === facts.id);
    return {
      ...facts,
      kind: 'group',
      vendor: null,
      physicalNetwork: member?.physicalNetwork ?? facts.physicalNetwork,
      standalonePortsSupported: group.flag('standalone_ports_supported') ?? true,
    };
  });
  // Policy may put a notice in place of either.
  const mappingIn = (name: string) => Object(node?.value(name)) as Readonly<Record<string, unknown>>;
  return {
    uuid: node ? (node.text('uuid') ?? null) : null,
    name: node?.text('name') ?? id,
    resource_class: node?.text('resource_class') ?? null,
    driver_info: { default_network_rule: mappingIn('driver_info').default_network_rule },
    instanceTraits: textsIn(mappingIn('instance_info').traits),
    machine: { ports: portFacts, groups: groupFacts },
    labels,
    assumesBonding: ports.some(({ port }) => port.value(MAY_BOND) === undefined),
  };
}
