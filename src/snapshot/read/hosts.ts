// Joins Placement's roots to Nova's hypervisors and services, with whichever of those two could be read.
import { groupBy } from '../../base/collections.ts';
import type { Provider } from '../../placement-client/index.ts';
import { shortName } from '../cells.ts';
import type { SnapshotHost } from '../format.ts';
import { gapAbout } from '../gaps.ts';
import type { ComputeService, Hypervisor } from './nova.ts';

const DEFAULT_ZONE = 'nova';

export interface HostSources {
  readonly providers: ReadonlyMap<string, Provider>;
  readonly services: readonly ComputeService[] | undefined;
  readonly hypervisors: readonly Hypervisor[] | undefined;
  /** The UUIDs of bare-metal nodes. */
  readonly nodes: ReadonlySet<string>;
}

/** Nova names a node's provider by its UUID, and gives it one unit of one class. */
const looksLikeNode = ({ uuid, name, inventories }: Provider): boolean =>
  name === uuid && Object.entries(inventories).some(([key, { total }]) => key.startsWith('CUSTOM_') && total === 1);

export function rootOf(providers: ReadonlyMap<string, Provider>, uuid: string): string {
  const path = new Set([uuid]);
  // A set visits what is added to it, and only once, so even a circle ends.
  for (const each of path) path.add(providers.get(each)?.parent ?? each);
  return [...path].at(-1) ?? uuid;
}

function computeRoots({ providers, nodes }: HostSources): Provider[] {
  const computes = (provider: Provider): boolean =>
    ['VCPU', 'PCPU'].some((name) => name in provider.inventories) ||
    provider.traits.includes('COMPUTE_NODE') ||
    nodes.has(provider.uuid) ||
    looksLikeNode(provider);
  const roots = new Set([...providers.values()].filter(computes).map(({ uuid }) => rootOf(providers, uuid)));
  return [...roots].flatMap((uuid) => providers.get(uuid) ?? []);
}

function hypervisorsFromRoots(sources: HostSources): Hypervisor[] {
  const { services, nodes } = sources;
  const byName = new Map(services?.map((service) => [service.host, service]));
  const byShortName = groupBy(services ?? [], ({ host }) => shortName(host));
  return computeRoots(sources).map((root) => {
    const alike = byShortName.get(shortName(root.name));
    const service = byName.get(root.name) ?? (alike?.length === 1 ? alike[0] : undefined);
    const isNode = nodes.has(root.uuid) || looksLikeNode(root);
    return {
      id: root.uuid,
      name: root.name,
      service: service?.host ?? root.name,
      type: isNode ? 'ironic' : 'unknown',
      version: 0,
      disabled: service?.disabled ?? root.traits.includes('COMPUTE_STATUS_DISABLED'),
      // Nothing ties a node to its service. Any other root that has none is what a removed host left behind.
      up: service?.up ?? (isNode || !services),
    };
  });
}

export interface Hosts {
  readonly hosts: SnapshotHost[];
  readonly gaps: string[];
  /** The names of those whose cell is down. */
  readonly inDownCells: ReadonlySet<string>;
  /** By what Nova says of a server. */
  find(service: string, hypervisor: string | null | undefined): SnapshotHost | undefined;
}

export function hostsOf(sources: HostSources): Hosts {
  const roots = [...sources.providers.values()].filter(({ parent }) => parent === null);
  const [byUuid, byName] = [new Map(roots.map((root) => [root.uuid, root])), groupBy(roots, ({ name }) => name)];
  const services = new Map(sources.services?.map((service) => [service.host, service]));
  const hypervisors = sources.hypervisors ?? hypervisorsFromRoots(sources);

  const joined = new Map<string, Hypervisor>();
  for (const each of hypervisors) if (byUuid.has(each.id)) joined.set(each.id, each);
  // A host that was registered again has a new UUID, and cannot make a provider while the old one has its name.
  for (const each of hypervisors.filter(({ id }) => !byUuid.has(id))) {
    const namesake = byName.get(each.name)?.[0];
    if (namesake && !joined.has(namesake.uuid)) joined.set(namesake.uuid, each);
  }

  const byService = groupBy(joined.values(), ({ service }) => service);
  const nameOf = ({ service, name }: Hypervisor): string => (byService.get(service)?.length === 1 ? service : name);
  const namesakes = groupBy(joined.values(), nameOf);
  const made = new Map<Hypervisor, SnapshotHost>();
  for (const [provider, each] of joined) {
    const service = services.get(each.service);
    made.set(each, {
      name: namesakes.get(nameOf(each))?.length === 1 ? nameOf(each) : provider,
      service: each.service,
      provider,
      cell: null,
      zone: service?.zone ?? DEFAULT_ZONE,
      disabled: each.disabled,
      up: each.up && !service?.isInDownCell,
      simulated: false,
      hypervisor: { type: each.type, version: each.version },
      ...(each.diskShortfallGb ? { disk_shortfall_gb: each.diskShortfallGb } : {}),
    });
  }

  const hosts = [...made.values()];
  const byPair = new Map([...made].map(([{ service, name }, host]) => [`${service} ${name}`, host]));
  const inDownCells = hosts.filter(({ service }) => services.get(service)?.isInDownCell).map(({ name }) => name);
  const names = (items: readonly { name: string }[]): string[] => items.map(({ name }) => name);
  const unclaimed = computeRoots(sources).filter(({ uuid }) => !joined.has(uuid) && !sources.nodes.has(uuid));
  return {
    hosts,
    inDownCells: new Set(inDownCells),
    gaps: [
      ...gapAbout('Hosts in a cell that is down', inDownCells, 'They count as down, and their servers are missing.'),
      ...gapAbout(
        'Hypervisors with no provider',
        names(hypervisors.filter((each) => !made.has(each))),
        'They are left out.',
      ),
      ...gapAbout('Compute providers with no hypervisor', names(unclaimed), 'Nothing is placed on them.'),
    ],
    find(service, hypervisor) {
      const [only, other] = byService.get(service) ?? [];
      return byPair.get(`${service} ${hypervisor ?? ''}`) ?? (only && !other ? made.get(only) : undefined);
    },
  };
}
