// Fleets in which the cell `old` can be emptied, but only just. The same arguments give the same fleet.
import { namedUuid } from '../src/base/ids.ts';
import { seededRandom } from '../src/base/random.ts';
import { SNAPSHOT_FORMAT, SNAPSHOT_VERSION, type Snapshot, type SnapshotServer } from '../src/snapshot/index.ts';

const TARGETS = 200;
const ZONES = ['az1', 'az2', 'az3'];
/** Each is a share of the servers. */
const [STAYING, PINNED, GROUPED] = [0.2, 0.3, 0.3];
const GROUP_SIZE = 12;

/** CPUs, and GB of memory and of disk. */
type Size = [number, number, number];

const SHAPES: Size[] = [
  [48, 192, 1500],
  [64, 128, 2000],
  [64, 512, 2000],
  [96, 384, 3000],
  [128, 512, 4000],
];
const TRAITS = { CUSTOM_FAST_DISK: 0.3, HW_CPU_X86_AVX512F: 0.5 };

const FLAVORS = [1, 2, 4, 8, 16, 32].flatMap((cpus) =>
  [1, 2, 4, 8].flatMap((gbPerCpu) =>
    [undefined, ...Object.keys(TRAITS)].map((trait) => ({
      name: `c${cpus}-m${cpus * gbPerCpu}-${trait ?? 'plain'}`,
      size: [cpus, cpus * gbPerCpu, 20 + cpus * 15] as Size,
      trait,
    })),
  ),
);

type Flavor = (typeof FLAVORS)[number];

const idOf = (name: string): string => namedUuid('7a41c9d0-3e52-4b86-a1f7-58c2e0d9b634', name);
const amountsOf = ([cpus, gb, disk]: Size) => ({ VCPU: cpus, MEMORY_MB: gb * 1024, DISK_GB: disk });
const totalOf = (sizes: readonly Size[], at: number): number => sizes.reduce((sum, size) => sum + (size[at] ?? 0), 0);

/**
 * Fills every target to the brim, takes servers away at random until CPUs or memory are down to `fill`, and puts most
 * of the rest on old hosts. `solution` is where they came from.
 */
export function tightFleet(fill: number, seed: number): { snapshot: Snapshot; solution: Map<string, string> } {
  const random = seededRandom(seed);
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)] as T;
  const shuffled = <T>(items: readonly T[]): T[] =>
    items
      .map((item) => ({ item, key: random() }))
      .sort((a, b) => a.key - b.key)
      .map(({ item }) => item);

  const targets = Array.from({ length: TARGETS }, (_, at) => ({
    name: `new-${at + 1}`,
    cell: 'new',
    zone: ZONES[at % ZONES.length] as string,
    size: pick(SHAPES),
    traits: Object.entries(TRAITS).flatMap(([trait, share]) => (random() < share ? trait : [])),
  }));
  type Host = (typeof targets)[number];

  function brimful({ size, traits }: Host): Flavor[] {
    const allowed = FLAVORS.filter(({ trait }) => trait === undefined || traits.includes(trait));
    for (;;) {
      const chosen: Flavor[] = [];
      let free: number[] = size;
      const fits = (flavor: Flavor): boolean => flavor.size.every((amount, at) => amount <= (free[at] ?? 0));
      for (let open = allowed; open.length > 0; open = open.filter(fits)) {
        const flavor = pick(open.filter(fits));
        chosen.push(flavor);
        free = free.map((amount, at) => amount - (flavor.size[at] ?? 0));
      }
      if ([0, 1].every((at) => (free[at] ?? 0) <= 0.02 * (size[at] ?? 0))) return chosen;
    }
  }
  const full = shuffled(targets.flatMap((target) => brimful(target).map((flavor) => ({ target, flavor }))));
  const spare = [0, 1].map(
    (at) =>
      totalOf(
        full.map(({ flavor }) => flavor.size),
        at,
      ) -
      fill *
        totalOf(
          targets.map(({ size }) => size),
          at,
        ),
  );
  const kept = full.filter(({ flavor: { size } }) => {
    if (spare.some((amount, at) => amount < (size[at] ?? 0))) return true;
    for (const at of spare.keys()) spare[at] = (spare[at] ?? 0) - (size[at] ?? 0);
    return false;
  });

  const twinOf = (target: Host): Host => ({ ...target, name: target.name.replace('new', 'old'), cell: 'old' });
  const groups: Set<Host>[] = [];
  const solution = new Map<string, string>();
  const servers = kept.map(({ target, flavor }, at): SnapshotServer => {
    const [id, host] = [idOf(`server-${at}`), random() < STAYING ? target : twinOf(target)];
    if (host !== target) solution.set(id, target.name);
    let group = -1;
    if (random() < GROUPED) {
      group = groups.findIndex((hosts) => hosts.size < GROUP_SIZE && !hosts.has(target));
      if (group < 0) group = groups.push(new Set()) - 1;
      groups[group]?.add(target);
    }
    return {
      id,
      name: `server-${at + 1}`,
      project: 'one',
      status: 'ACTIVE',
      host: host.name,
      flavor: flavor.name,
      image: idOf('image'),
      group: group < 0 ? null : idOf(`group-${group}`),
      zone: random() < PINNED ? target.zone : null,
      allocations: { [idOf(host.name)]: amountsOf(flavor.size) },
    };
  });

  const hosts = [...targets.map(twinOf), ...targets];
  const units = { reserved: 0, min_unit: 1, step_size: 1, allocation_ratio: 1 };
  const state = { disabled: false, up: true, simulated: true, hypervisor: { type: 'QEMU', version: 1 } };
  const snapshot: Snapshot = {
    format: SNAPSHOT_FORMAT,
    version: SNAPSHOT_VERSION,
    taken_at: '2030-01-01T00:00:00Z',
    anonymised: false,
    gaps: [],
    providers: hosts.map(({ name, size, traits }) => ({
      uuid: idOf(name),
      name,
      parent: null,
      inventories: Object.fromEntries(
        Object.entries(amountsOf(size)).map(([resource, total]) => [resource, { ...units, total, max_unit: total }]),
      ),
      traits,
      aggregates: [],
    })),
    other_claims: [],
    hosts: hosts.map(({ name, cell, zone }) => ({ name, service: name, provider: idOf(name), cell, zone, ...state })),
    aggregates: [],
    flavors: FLAVORS.map(({ name, size: [vcpus, gb, root_gb], trait }) => ({
      id: name,
      name,
      vcpus,
      ram_mb: gb * 1024,
      root_gb,
      ephemeral_gb: 0,
      swap_mb: 0,
      is_public: true,
      extra_specs: trait ? { [`trait:${trait}`]: 'required' } : {},
      listed: true,
    })),
    images: [
      {
        id: idOf('image'),
        name: 'image',
        disk_format: 'raw',
        min_ram_mb: 0,
        min_disk_gb: 0,
        properties: {},
        listed: true,
      },
    ],
    groups: groups.map((_, at) => ({
      id: idOf(`group-${at}`),
      policy: 'anti-affinity',
      max_per_host: 1,
      project: 'one',
    })),
    servers,
  };
  return { snapshot, solution };
}
