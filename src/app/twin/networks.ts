import type { CopiedNetwork } from '../../services/network/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import type { Differences } from './differences.ts';
import { TWIN_USER } from './servers.ts';

const MAX_VLAN = 4094;
const TUNNEL = { network_type: 'geneve', physical_network: null, segmentation_id: null } as const;

/** The first 4,096 do not overlap, so any of them can share a router. */
const cidrOf = (at: number): string => `10.${(at >> 4) % 256}.${(at % 16) * 16}.0/20`;

/** A snapshot holds no segments and no subnets, so they are made up. */
export function networksOf({ networks = [] }: Snapshot, differences: Differences): CopiedNetwork[] {
  const lastVlans = new Map<string, number>();
  function segmentOn(physical_network: string | undefined, label: string): CopiedNetwork['segment'] {
    if (physical_network === undefined) return TUNNEL;
    const segmentation_id = (lastVlans.get(physical_network) ?? 0) + 1;
    lastVlans.set(physical_network, segmentation_id);
    if (segmentation_id <= MAX_VLAN) return { network_type: 'vlan', physical_network, segmentation_id };
    differences.add('A network for which its physical network has no VLAN left is a tunnel', label);
    return TUNNEL;
  }
  return networks.map(({ id, name, tags, physical_networks: [first, ...others] }, at) => {
    const label = name ?? id;
    if (others.some((other) => other !== first))
      differences.add('A network on several physical networks is on its first alone', label);
    return { id, projectId: TWIN_USER, name: name ?? '', tags, segment: segmentOn(first, label), cidr: cidrOf(at) };
  });
}
