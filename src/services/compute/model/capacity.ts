// How full the hosts are: one by one, in sum, and as the tiles of a map.
import { chunks } from '../../../base/collections.ts';
import { capacityOf, type IndexedProvider } from '../../placement/index.ts';
import type { ComputeHost } from './host.ts';

export const MEASURES = ['cpu', 'memory', 'disk'] as const;
export type Measure = (typeof MEASURES)[number];

const CLASSES: Readonly<Record<Measure, readonly string[]>> = {
  cpu: ['VCPU', 'PCPU'],
  memory: ['MEMORY_MB'],
  disk: ['DISK_GB'],
};

/** In CPUs, MiB or GiB. Capacity is what Placement lets be claimed: less what is reserved, times the allocation ratio. */
export interface Amount {
  readonly used: number;
  readonly capacity: number;
}

type Amounts = Readonly<Record<Measure, Amount>>;

export interface HostCapacity extends Amounts {
  readonly name: string;
  readonly cell: string;
  readonly zone: string;
  readonly simulated: boolean;
  readonly down: boolean;
  /** Also a node that has no instance and could take none. */
  readonly disabled: boolean;
  readonly disabled_reason: string | null;
  readonly servers: number;
  /** For a bare-metal node, which is taken whole. Its UUID is the host's name. */
  readonly node: { readonly name: string | null; readonly in_use: boolean } | null;
}

export interface CapacityTotals extends Amounts {
  /** Nodes count as hosts too. */
  readonly hosts: number;
  readonly simulated: number;
  readonly down: number;
  readonly disabled: number;
  readonly servers: number;
  readonly nodes: number;
  readonly nodes_in_use: number;
}

/** One list for each fact, with an entry for each tile. */
export interface Tiles
  extends
    Readonly<Record<Measure, readonly (number | null)[]>>,
    Readonly<Record<'hosts' | 'simulated' | 'down' | 'disabled' | 'servers', readonly number[]>> {
  /** Of the tile's first host. */
  readonly name: readonly string[];
  /** Only for nodes. */
  readonly node_name?: readonly (string | null)[];
}

function amountIn(tree: readonly IndexedProvider[], measure: Measure): Amount {
  let [used, capacity] = [0, 0];
  for (const { inventories, usage } of tree) {
    for (const name of CLASSES[measure]) {
      const inventory = inventories[name];
      used += usage[name] ?? 0;
      if (inventory) capacity += Math.floor(capacityOf(inventory));
    }
  }
  return { used, capacity };
}

export function capacityOfHost(
  host: ComputeHost & { readonly disabledReason: string | null },
  tree: readonly IndexedProvider[],
  nodeName: string | null,
): HostCapacity {
  const { node } = host;
  const hindrance = node && !node.hasInstance ? node.hindrance : null;
  return {
    name: host.name,
    cell: host.cell,
    zone: host.zone,
    simulated: host.simulated,
    down: !host.up,
    disabled: host.disabled || hindrance !== null,
    disabled_reason: host.disabledReason ?? hindrance,
    servers: host.servers,
    node: node ? { name: nodeName, in_use: node.hasInstance } : null,
    cpu: amountIn(tree, 'cpu'),
    memory: amountIn(tree, 'memory'),
    disk: amountIn(tree, 'disk'),
  };
}

export function totalsOf(hosts: readonly HostCapacity[]): CapacityTotals {
  const none = () => ({ used: 0, capacity: 0 });
  const counts = { hosts: hosts.length, simulated: 0, down: 0, disabled: 0, servers: 0, nodes: 0, nodes_in_use: 0 };
  const amounts = { cpu: none(), memory: none(), disk: none() };
  for (const host of hosts) {
    counts.servers += host.servers;
    if (host.simulated) counts.simulated++;
    if (host.down) counts.down++;
    if (host.disabled) counts.disabled++;
    if (host.node) counts.nodes++;
    if (host.node?.in_use) counts.nodes_in_use++;
    for (const measure of MEASURES) {
      amounts[measure].used += host[measure].used;
      amounts[measure].capacity += host[measure].capacity;
    }
  }
  return Object.assign(counts, amounts);
}

/** It is 0 only when nothing is used, and 100 only when nothing is left. */
function percentOf({ used, capacity }: Amount): number | null {
  if (capacity === 0) return null;
  const rounded = Math.round((100 * used) / capacity);
  return used === 0 || used >= capacity ? rounded : Math.min(Math.max(rounded, 1), 99);
}

/** `hosts` are all nodes, or none is. A node is empty or full by every measure. */
export function tilesOf(hosts: readonly HostCapacity[], hostsPerTile: number): Tiles {
  const tiles = chunks(hosts, hostsPerTile);
  const [firsts, sums] = [tiles.map(([first]) => first as HostCapacity), tiles.map(totalsOf)];
  const percents = (measure: Measure) =>
    sums.map((sum) => percentOf(sum.nodes > 0 ? { used: sum.nodes_in_use, capacity: sum.nodes } : sum[measure]));
  return {
    name: firsts.map(({ name }) => name),
    ...(hosts[0]?.node && { node_name: firsts.map(({ node }) => node?.name ?? null) }),
    hosts: sums.map((sum) => sum.hosts),
    simulated: sums.map((sum) => sum.simulated),
    down: sums.map((sum) => sum.down),
    disabled: sums.map((sum) => sum.disabled),
    servers: sums.map((sum) => sum.servers),
    cpu: percents('cpu'),
    memory: percents('memory'),
    disk: percents('disk'),
  };
}

/** Those with none of the resource come last. */
export function fullestFirst(hosts: readonly HostCapacity[], measure: Measure): HostCapacity[] {
  const shareOf = ({ used, capacity }: Amount): number => (capacity > 0 ? used / capacity : -1);
  return hosts.toSorted((a, b) => shareOf(b[measure]) - shareOf(a[measure]));
}
