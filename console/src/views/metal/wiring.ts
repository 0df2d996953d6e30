// A node's wiring as it is now.
import { useQuery } from '@tanstack/react-query';
import { path } from '../../api/http.ts';
import { request } from '../../api/queries.ts';
import { sentenceCase } from '../../ui/format.ts';
import type { Group, Network, NetworkPort, Nic, Part } from './records.ts';
import { joined, type Box, type Lane } from './WiringDiagram.tsx';

export interface Wiring {
  readonly nics: readonly Nic[];
  readonly groups: readonly Group[];
  readonly ports: readonly NetworkPort[];
  readonly networks: readonly Network[];
}

async function readWiring(uuid: string, signal: AbortSignal): Promise<Wiring> {
  const read = async <Row>(service: 'baremetal' | 'network', below: string, key: string, id?: string[]) =>
    id?.length === 0
      ? []
      : ((await request<Record<string, Row[]>>({ service, path: below, query: { id } }, signal))[key] ?? []);
  const [nics, groups] = await Promise.all([
    read<Nic>('baremetal', path`/nodes/${uuid}/ports/detail`, 'ports'),
    read<Group>('baremetal', path`/nodes/${uuid}/portgroups/detail`, 'portgroups'),
  ]);
  const vifs = [...nics, ...groups].flatMap((part) => Object.values(part.internal_info));
  const ports = await read<NetworkPort>('network', '/ports', 'ports', vifs);
  const networkIds = ports.map((port) => port.network_id);
  return { nics, groups, ports, networks: await read<Network>('network', '/networks', 'networks', networkIds) };
}

/** One query, so that the drawing never mixes an old answer with a new one. */
export const useWiring = (uuid: string, poll: number) =>
  useQuery({ queryKey: ['wiring', uuid], queryFn: ({ signal }) => readWiring(uuid, signal), refetchInterval: poll });

export const nameOf = ({ name, address, uuid }: Part): string => name ?? address ?? uuid;

export const groupOf = ({ groups }: Wiring, nic: Nic): Group | undefined =>
  groups.find(({ uuid }) => uuid === nic.portgroup_uuid);

export function networksOn({ ports, networks }: Wiring, part: Part | undefined): Box[] {
  return Object.entries(part?.internal_info ?? {}).map(([key, vif]) => {
    const port = ports.find(({ id }) => id === vif);
    const network = networks.find(({ id }) => id === port?.network_id);
    const purpose = key.replace('_vif_port_id', '');
    const vlan = network?.['provider:network_type'] === 'vlan' && `VLAN ${network['provider:segmentation_id'] ?? ''}`;
    const addresses = port?.fixed_ips.map((each) => each.ip_address) ?? [];
    return {
      name: network ? network.name || network.id : 'A network that you cannot see',
      detail: joined(purpose !== 'tenant' && sentenceCase(purpose), vlan, ...addresses),
    };
  });
}

const boxOf = (nic: Nic): Box => ({
  name: nameOf(nic),
  detail: joined(nic.vendor, nic.category, nic.physical_network, nic.pxe_enabled && 'PXE'),
});

/** In the order of the NICs. A member of a bond that also carries a network alone is drawn twice. */
export function lanesOf(wiring: Wiring): Lane[] {
  const membersOf = (group: Group) => wiring.nics.filter((nic) => nic.portgroup_uuid === group.uuid);
  const laneOf = (group: Group): Lane => ({
    nics: membersOf(group).map(boxOf),
    bond: { name: group.dynamic_portgroup ? 'Bond' : nameOf(group), detail: group.mode },
    networks: networksOn(wiring, group),
  });
  const lanes = wiring.nics.flatMap((nic) => {
    const group = groupOf(wiring, nic);
    const own = { nics: [boxOf(nic)], networks: networksOn(wiring, nic) };
    if (!group) return own;
    return [...(membersOf(group)[0] === nic ? [laneOf(group)] : []), ...(own.networks.length > 0 ? [own] : [])];
  });
  return [...lanes, ...wiring.groups.filter((group) => membersOf(group).length === 0).map(laneOf)];
}
