// Puts a snapshot into the services' terms, and notes what does not carry over.
import { groupBy } from '../../base/collections.ts';
import { isUuid, namedUuid } from '../../base/ids.ts';
import { flavorOf, stageOf } from '../../rehearsal/index.ts';
import type { CopiedNode } from '../../services/baremetal/index.ts';
import type { CopiedServer, Flavor, ServerGroup } from '../../services/compute/index.ts';
import type { CopiedImage } from '../../services/image/index.ts';
import type { CopiedNetwork } from '../../services/network/index.ts';
import type { Claim, IndexedProvider } from '../../services/placement/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import type { SimulatedPool } from '../simulator/pools.ts';
import type { Differences } from './differences.ts';
import { NAMESPACE, hardwareOf, type Hardware } from './hosts.ts';
import { networksOf } from './networks.ts';
import { nodesOf, withoutNodeFacts } from './nodes.ts';
import { poolsOf } from './pools.ts';
import { TWIN_USER, serversOf } from './servers.ts';

export interface Blueprint extends Hardware {
  readonly projects: readonly string[];
  readonly providers: readonly IndexedProvider[];
  readonly flavors: readonly { flavor: Flavor; grantedTo: readonly string[] }[];
  readonly images: readonly CopiedImage[];
  readonly groups: readonly ServerGroup[];
  readonly servers: readonly CopiedServer[];
  readonly otherClaims: readonly Claim[];
  readonly nodes: readonly CopiedNode[];
  readonly networks: readonly CopiedNetwork[];
  readonly shareTypes: NonNullable<Snapshot['share_types']>;
  readonly pools: readonly SimulatedPool[];
}

/** A snapshot does not say who may use a private flavor, so it goes to the projects that do. */
function flavorsOf({ flavors, servers }: Snapshot): Blueprint['flavors'] {
  const users = groupBy(servers, ({ flavor }) => flavor);
  const projectsUsing = (id: string): string[] => [...new Set(users.get(id)?.map(({ project }) => project))];
  return flavors
    .filter(({ listed }) => listed)
    .map((flavor) => ({ flavor: flavorOf(flavor), grantedTo: flavor.is_public ? [] : projectsUsing(flavor.id) }));
}

function imagesOf({ images }: Snapshot, differences: Differences): CopiedImage[] {
  return images.flatMap(({ id, name, listed, disk_format, min_ram_mb, min_disk_gb, properties }) => {
    if (listed && !isUuid(id)) differences.add('An image whose id is not a UUID is kept only by its servers', id);
    if (!listed || !isUuid(id)) return [];
    return { id, name, diskFormat: disk_format, minRamMb: min_ram_mb, minDiskGb: min_disk_gb, properties };
  });
}

/** They have a type of their own, so that the audit does not take them for the twin's leaks. */
function otherClaimsOf({ other_claims, servers }: Snapshot, differences: Differences): Claim[] {
  const ofHostless = servers
    .filter(({ host, allocations }) => host === null && Object.keys(allocations).length > 0)
    .map(({ id, allocations }) => ({ consumer: namedUuid(NAMESPACE, id), allocations }));
  return [...other_claims, ...ofHostless].map(({ consumer, allocations }) => {
    differences.add(
      'A claim of no placed server, such as that of a move, keeps its room until it is deleted',
      consumer,
    );
    return { consumer, consumerType: 'COPIED', projectId: TWIN_USER, userId: TWIN_USER, allocations, isInUse: true };
  });
}

/** A batch then changes few providers. */
const byHost = (servers: readonly CopiedServer[]): CopiedServer[] =>
  [...groupBy(servers, ({ host }) => host).values()].flat();

export function blueprintOf(snapshot: Snapshot, differences: Differences): Blueprint {
  const { providers, hosts } = stageOf({ ...snapshot, servers: [], other_claims: [] });
  const byUuid = new Map(providers.map((provider) => [provider.uuid, provider]));
  const hardware = hardwareOf(snapshot, hosts, differences);
  const servers = byHost(serversOf(snapshot, byUuid, hardware, differences));
  return {
    ...hardware,
    projects: [...new Set([...snapshot.servers, ...snapshot.groups].map(({ project }) => project))],
    providers: withoutNodeFacts(providers, snapshot),
    flavors: flavorsOf(snapshot),
    images: imagesOf(snapshot, differences),
    groups: snapshot.groups.map(({ id, project, policy, max_per_host }) => ({
      id,
      name: id,
      projectId: project,
      userId: TWIN_USER,
      policy,
      maxPerHost: policy === 'anti-affinity' && max_per_host > 1 ? max_per_host : undefined,
    })),
    servers,
    otherClaims: otherClaimsOf(snapshot, differences),
    nodes: nodesOf(snapshot, servers, differences),
    networks: networksOf(snapshot, differences),
    shareTypes: snapshot.share_types ?? [],
    pools: poolsOf(snapshot, differences),
  };
}
