// Large made-up snapshots. The same arguments give the same snapshot.
import { namedUuid } from '../src/base/ids.ts';
import { seededRandom } from '../src/base/random.ts';
import { SNAPSHOT_FORMAT, SNAPSHOT_VERSION, type Snapshot, type SnapshotServer } from '../src/snapshot/index.ts';

export interface Scale {
  readonly hosts: number;
  /** Dealt evenly to the hosts. Twenty to a host fill about a third of it. */
  readonly servers: number;
  /** They are `cell1`, `cell2` and so on, of equal size. `cell1` has the older hardware. */
  readonly cells?: number;
  readonly seed?: number;
}

const ZONES = ['az1', 'az2', 'az3'];
const PROJECTS = 500;
const GROUP_SIZE = 5;
/** One round of servers in this many goes into anti-affinity groups. */
const GROUPED_ROUNDS = 10;

const idOf = (name: string): string => namedUuid('0c5b8e52-7d1f-4a63-8b9e-2f4a6c1d3e70', name);

const COMMON_TRAITS = [
  'COMPUTE_NODE',
  'COMPUTE_IMAGE_TYPE_QCOW2',
  'COMPUTE_IMAGE_TYPE_RAW',
  'COMPUTE_NET_VIF_MODEL_VIRTIO',
  'COMPUTE_STORAGE_BUS_SCSI',
  'COMPUTE_STORAGE_BUS_VIRTIO',
  'HW_CPU_X86_AVX2',
  'HW_CPU_X86_SSE42',
];

const FLAVORS = [1, 2, 4, 8, 16].flatMap((vcpus) =>
  Object.entries({ c: 1, m: 2, r: 4, v: 2 }).map(([family, gbPerCpu]) => ({
    id: `${family}${vcpus}`,
    name: `${family}.${vcpus}`,
    vcpus,
    ram_mb: vcpus * gbPerCpu * 1024,
    root_gb: 10 + vcpus * 10,
    ephemeral_gb: 0,
    swap_mb: 0,
    is_public: true,
    extra_specs: Object.fromEntries(family === 'v' ? [['trait:HW_CPU_X86_AVX2', 'required']] : []),
    listed: true,
  })),
);

const IMAGES = Array.from({ length: 50 }, (_, at) => ({
  id: idOf(`image-${at}`),
  name: `image-${at + 1}`,
  disk_format: at % 2 === 0 ? 'qcow2' : 'raw',
  min_ram_mb: 0,
  min_disk_gb: 0,
  properties: { hw_vif_model: 'virtio', hw_disk_bus: at % 5 === 0 ? 'scsi' : 'virtio' },
  listed: true,
}));

const inventory = (total: number, ratio = 1) => ({
  total,
  reserved: 0,
  min_unit: 1,
  max_unit: total,
  step_size: 1,
  allocation_ratio: ratio,
});

function pick<T>(items: readonly T[], share: number): T {
  return items[Math.floor(share * items.length)] as T;
}

export function bigSnapshot({ hosts: hostCount, servers: serverCount, cells = 10, seed = 1 }: Scale): Snapshot {
  const random = seededRandom(seed);
  const hosts = Array.from({ length: hostCount }, (_, at) => ({
    name: `host-${at + 1}`,
    service: `host-${at + 1}`,
    provider: idOf(`host-${at}`),
    cell: `cell${Math.floor((at * cells) / hostCount) + 1}`,
    zone: ZONES[at % ZONES.length] as string,
    disabled: false,
    up: true,
    simulated: true,
    hypervisor: { type: 'QEMU', version: 7_002_000 },
  }));
  const aggregates = ZONES.map((zone, at) => ({
    id: at + 1,
    uuid: idOf(zone),
    name: zone,
    metadata: { availability_zone: zone },
    hosts: hosts.filter((host) => host.zone === zone).map(({ name }) => name),
  }));
  const providers = hosts.map(({ name, provider, cell, zone }) => ({
    uuid: provider,
    name,
    parent: null,
    inventories: { VCPU: inventory(64, 4), MEMORY_MB: inventory(512 * 1024), DISK_GB: inventory(4000) },
    traits: [...COMMON_TRAITS, cell === 'cell1' ? 'CUSTOM_GEN1' : 'CUSTOM_GEN2'],
    aggregates: [idOf(zone)],
  }));

  const projects = Array.from({ length: PROJECTS }, (_, at) => idOf(`project-${at}`).replaceAll('-', ''));
  const groups = new Map<string, Snapshot['groups'][number]>();
  const free = hosts.map(() => ({ vcpus: 256, ram_mb: 512 * 1024, root_gb: 4000 }));
  const servers = Array.from({ length: serverCount }, (_, at): SnapshotServer => {
    const [round, position] = [Math.floor(at / hostCount), at % hostCount];
    const [host, room] = [hosts[position] as (typeof hosts)[number], free[position] as (typeof free)[number]];
    const roundsLeft = Math.floor((serverCount - 1 - at) / hostCount);
    // Small flavors are the usual ones, and the host's later servers must fit too.
    const affordable = FLAVORS.filter(
      ({ vcpus, ram_mb, root_gb }) =>
        vcpus + roundsLeft <= room.vcpus &&
        ram_mb + roundsLeft * 1024 <= room.ram_mb &&
        root_gb + roundsLeft * 20 <= room.root_gb,
    );
    if (affordable.length === 0) throw new Error(`${serverCount} servers do not fit on ${hostCount} hosts.`);
    const flavor = pick(affordable, random() ** 1.5);
    for (const size of ['vcpus', 'ram_mb', 'root_gb'] as const) room[size] -= flavor[size];

    const key = round % GROUPED_ROUNDS === 0 ? `group-${round}-${Math.floor(position / GROUP_SIZE)}` : undefined;
    const project = pick(projects, random());
    if (key && !groups.has(key)) groups.set(key, { id: idOf(key), policy: 'anti-affinity', max_per_host: 1, project });
    const group = groups.get(key ?? '');
    return {
      id: idOf(`server-${at}`),
      name: `server-${at + 1}`,
      project: group?.project ?? project,
      status: 'ACTIVE',
      host: host.name,
      flavor: flavor.id,
      image: pick(IMAGES, random()).id,
      group: group?.id ?? null,
      zone: random() < 0.3 ? host.zone : null,
      allocations: { [host.provider]: { VCPU: flavor.vcpus, MEMORY_MB: flavor.ram_mb, DISK_GB: flavor.root_gb } },
    };
  });

  return {
    format: SNAPSHOT_FORMAT,
    version: SNAPSHOT_VERSION,
    taken_at: '2030-01-01T00:00:00Z',
    anonymised: false,
    gaps: [],
    providers,
    other_claims: [],
    hosts,
    aggregates,
    flavors: FLAVORS,
    images: IMAGES,
    groups: [...groups.values()],
    servers,
  };
}
