import { Type, type Static } from 'typebox';
import { groupBy } from '../../base/collections.ts';
import { OperatorError } from '../../base/errors.ts';
import type { SnapshotNode } from '../format.ts';
import { anyPairs, maybe, text, type Survey } from './survey.ts';

/** Minor microversions. From the oldest on, ports have a physical network. */
const SINCE = { oldest: 34, traits: 37, protection: 48 };
const NODE_FIELDS = 'uuid,name,resource_class,provision_state,maintenance,instance_uuid,network_interface,properties';

const flag = maybe(Type.Boolean());
const carrier = {
  uuid: text,
  node_uuid: maybe(text),
  physical_network: maybe(text),
  category: maybe(text),
  internal_info: maybe(anyPairs),
};

const carrierOf = (each: Static<ReturnType<typeof Type.Object<typeof carrier>>>) => ({
  node: each.node_uuid,
  hasVif: Object.keys(each.internal_info ?? {}).some((key) => key.endsWith('vif_port_id')),
  common: { id: each.uuid, physical_network: each.physical_network ?? null, category: each.category ?? null },
});

export async function readNodes(survey: Survey): Promise<SnapshotNode[]> {
  const service = survey.service('/v1', 'baremetal');
  const root = await service.get('/', Type.Object({ version: maybe(Type.Object({ version: text })) }));
  // Before it listed its version here, Ironic already took "latest".
  const version = root.version?.version ?? 'latest';
  const minor = root.version ? Number(version.slice(2)) : SINCE.traits;
  if (minor < SINCE.oldest) throw new OperatorError(`It stops at ${version}, and 1.${SINCE.oldest} (Pike) is needed.`);
  const api = service.at(version);
  const idOf = ({ uuid }: { uuid: string }): string => uuid;
  const later = [minor >= SINCE.traits ? ',traits' : '', minor >= SINCE.protection ? ',protected' : ''];

  const nodes = await api.list({
    task: 'nodes',
    path: '/nodes',
    key: 'nodes',
    query: { fields: NODE_FIELDS + later.join('') },
    item: Type.Object({
      uuid: text,
      name: maybe(text),
      resource_class: maybe(text),
      provision_state: maybe(text),
      maintenance: flag,
      protected: flag,
      instance_uuid: maybe(text),
      network_interface: maybe(text),
      traits: maybe(Type.Array(text)),
      properties: maybe(anyPairs),
    }),
    idOf,
    keep: (node) => node,
  });
  const ports = await api.list({
    task: "nodes' ports",
    path: '/ports/detail',
    key: 'ports',
    item: Type.Object({
      ...carrier,
      vendor: maybe(text),
      portgroup_uuid: maybe(text),
      pxe_enabled: flag,
      available_for_dynamic_portgroup: flag,
      local_link_connection: maybe(anyPairs),
    }),
    idOf,
    keep: (port) => ({
      ...carrierOf(port),
      group: port.portgroup_uuid,
      hasLink: Object.keys(port.local_link_connection ?? {}).length > 0,
      own: {
        vendor: port.vendor ?? null,
        pxe_enabled: port.pxe_enabled ?? true,
        may_bond: port.available_for_dynamic_portgroup ?? true,
      },
    }),
  });
  const groups = await api.list({
    task: "nodes' port groups",
    path: '/portgroups/detail',
    key: 'portgroups',
    item: Type.Object({ ...carrier, standalone_ports_supported: flag, dynamic_portgroup: flag }),
    idOf,
    keep: (group) => ({
      ...carrierOf(group),
      isStatic: !group.dynamic_portgroup,
      standalone: group.standalone_ports_supported ?? true,
    }),
  });

  const [portsByNode, groupsByNode] = [groupBy(ports, ({ node }) => node), groupBy(groups, ({ node }) => node)];
  return nodes.map((node) => {
    const [ownPorts, ownGroups] = [portsByNode.get(node.uuid) ?? [], groupsByNode.get(node.uuid) ?? []];
    const statics = ownGroups.filter(({ isStatic }) => isStatic);
    const architecture = node.properties?.cpu_arch;
    return {
      uuid: node.uuid,
      name: node.name ?? null,
      resource_class: node.resource_class ?? null,
      traits: node.traits ?? [],
      architecture: typeof architecture === 'string' ? architecture : null,
      provision_state: node.provision_state ?? 'available',
      maintenance: node.maintenance ?? false,
      protected: node.protected ?? false,
      has_instance: Boolean(node.instance_uuid),
      has_vifs: [...ownPorts, ...ownGroups].some(({ hasVif }) => hasVif),
      ports: ownPorts.map(({ common, own, group, hasLink }) => ({
        ...common,
        ...own,
        group: statics.find((each) => each.common.id === group)?.common.id ?? null,
        cabled: hasLink || node.network_interface !== 'neutron',
      })),
      port_groups: statics.map(({ common, standalone }) => ({
        ...common,
        // Ironic does not fill in a group's physical network from its members.
        physical_network:
          ownPorts.find(({ group }) => group === common.id)?.common.physical_network ?? common.physical_network,
        standalone_ports_supported: standalone,
      })),
    };
  });
}
