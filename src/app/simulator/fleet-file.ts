import { own } from '../../base/collections.ts';
import { didYouMean } from '../../base/text.ts';
import {
  flag,
  listOf,
  mappingOf,
  matching,
  numeric,
  recordOf,
  scalar,
  whole,
  type Reader,
} from '../../base/yaml-values.ts';
import { CAPABILITIES, DEVICE_KINDS, type Capability } from '../../protocol/device-models.ts';
import type { HostResourceClass } from '../../protocol/host-report.ts';
import { PROTOCOL_VERSION } from '../../protocol/messages.ts';
import { CELL_NAME_RULE, HOST_NAME, HOST_NAME_RULE, ZONE_NAME, ZONE_NAME_RULE } from '../../protocol/names.ts';
import { isCustomName, isStandardResourceClass, isStandardTrait } from '../../services/placement/index.ts';
import { CELL_NAME } from '../../store/index.ts';
import { poolGroups, poolsOf } from './fleet-file-pools.ts';
import {
  MAX_DELAY_MS,
  simulatedHosts,
  type HostGroup,
  type NicEntry,
  type ProviderEntry,
  type SimulatedHost,
} from './hosts.ts';
import type { PoolGroup, SimulatedPool } from './pools.ts';
import { readYamlFile, type YamlFile } from '../yaml-file.ts';

const MAX_HOSTS = 100_000;
const MAX_CELLS = 100;
const MAX_LIST = 1_000;
const MAX_PARTS = 64;
const MAX_PROVIDERS = 500_000;
/** Placement's limit. */
const MAX_PROVIDER_NAME = 200;
const MAX_AMOUNT = 2 ** 31 - 1;
const IMAGE_FORMATS = ['aki', 'ami', 'ari', 'iso', 'ploop', 'qcow2', 'raw', 'vdi', 'vhd', 'vhdx', 'vmdk'];

export interface FleetFile {
  readonly hosts: readonly SimulatedHost[];
  readonly pools: readonly SimulatedPool[];
}

function namesFrom(values: readonly string[], aliases: Readonly<Record<string, string>> = {}): Reader<string[]> {
  const accept = (text: string) => own(aliases, text.toLowerCase()) ?? values.find((v) => v === text.toLowerCase());
  return listOf(
    scalar(`one of ${values.join(', ')}`, accept, () => values),
    MAX_LIST,
  );
}

const byClass = (amount: Reader<number>) =>
  mappingOf<Partial<Record<HostResourceClass, number>>>({ VCPU: amount, MEMORY_MB: amount, DISK_GB: amount });

const trait = scalar('a standard trait, or CUSTOM_ and then capitals, digits and underscores', (name) =>
  isStandardTrait(name) || isCustomName(name) ? name : undefined,
);

const capabilities = Object.fromEntries(
  CAPABILITIES.map((name) => [name, namesFrom(DEVICE_KINDS[name].values, DEVICE_KINDS[name].aliases)]),
) as Record<Capability, Reader<string[]>>;

const resourceClasses = {
  wanted: 'a standard resource class, or CUSTOM_ and then capitals, digits and underscores',
  accepts: (name: string) => isStandardResourceClass(name) || isCustomName(name),
};

const place = { name: matching(HOST_NAME, HOST_NAME_RULE), parent: matching(HOST_NAME, HOST_NAME_RULE) };

const provider = mappingOf<ProviderEntry>(
  { ...place, resources: recordOf(resourceClasses, whole(1, MAX_AMOUNT), MAX_LIST), traits: listOf(trait, MAX_LIST) },
  ['name'],
);

const nic = mappingOf<NicEntry>(
  {
    ...place,
    // Its trait keeps only ASCII letters and digits, so names in any other script would all be one network.
    physnet: matching(/^[ -~]{1,64}$/, 'a name of at most 64 ASCII characters'),
    egress_kbps: whole(0, MAX_AMOUNT),
    ingress_kbps: whole(0, MAX_AMOUNT),
  },
  ['name', 'egress_kbps', 'ingress_kbps'],
);

const hostGroup = mappingOf<HostGroup>(
  {
    name: matching(HOST_NAME, HOST_NAME_RULE),
    count: whole(0, MAX_HOSTS),
    cell: matching(CELL_NAME, CELL_NAME_RULE),
    zone: matching(ZONE_NAME, ZONE_NAME_RULE),
    vcpus: whole(1, MAX_AMOUNT),
    memory_mb: whole(1, MAX_AMOUNT),
    disk_gb: whole(1, MAX_AMOUNT),
    allocation_ratio: byClass(numeric('a number above 0 and at most 1000000', (ratio) => ratio > 0 && ratio <= 1e6)),
    reserved: byClass(whole(0, MAX_AMOUNT)),
    traits: listOf(trait, MAX_LIST),
    ...capabilities,
    image_formats: namesFrom(IMAGE_FORMATS),
    providers: listOf(provider, MAX_PARTS),
    nics: listOf(nic, MAX_PARTS),
    gateway: flag,
    delay_ms: whole(0, MAX_DELAY_MS),
    agent_version: whole(1, PROTOCOL_VERSION),
  },
  ['name', 'vcpus', 'memory_mb', 'disk_gb'],
);

const sections = mappingOf<{ hosts?: HostGroup[]; pools?: PoolGroup[] }>({
  hosts: (spot) => (spot.value === null ? [] : listOf(hostGroup, MAX_HOSTS)(spot)),
  pools: poolGroups,
});

function checkReserved(file: YamlFile, group: HostGroup, at: number): void {
  const totals = { VCPU: group.vcpus, MEMORY_MB: group.memory_mb, DISK_GB: group.disk_gb };
  for (const [name, total] of Object.entries(totals)) {
    const reserved = group.reserved?.[name as HostResourceClass] ?? 0;
    if (reserved > total)
      file.fail(['hosts', at, 'reserved', name], `${reserved} ${name} is reserved, of only ${total}`);
  }
}

/** Gives how many providers each of the group's hosts has below it. */
function checkParts(file: YamlFile, group: HostGroup, at: number): number {
  const longestHost = group.count === undefined ? group.name : `${group.name}-${group.count}`;
  const names = new Set<string>();
  for (const list of ['providers', 'nics'] as const) {
    for (const [position, { name, parent }] of (group[list] ?? []).entries()) {
      const fail = (key: string, cause: string): never => file.fail(['hosts', at, list, position, key], cause);
      if (names.has(name)) fail('name', `this host already has a provider or NIC named ${name}`);
      if (`${longestHost}:${name}`.length > MAX_PROVIDER_NAME) {
        fail('name', `with its host's name and a colon, the name may have at most ${MAX_PROVIDER_NAME} characters`);
      }
      if (parent !== undefined && !names.has(parent)) {
        fail(
          'parent',
          `the parent must be an earlier entry of providers, and ${parent} is not.${didYouMean(parent, names)}`,
        );
      }
      names.add(name);
    }
  }
  return names.size;
}

function hostsOf(file: YamlFile, groups: readonly HostGroup[]): SimulatedHost[] {
  const groupOfName = new Map<string, number>();
  const cells = new Set<string>();
  let providers = 0;
  return groups.flatMap((group, at) => {
    const fail = (key: string, cause: string): never => file.fail(['hosts', at, key], cause);
    checkReserved(file, group, at);
    if (groupOfName.size + (group.count ?? 1) > MAX_HOSTS) fail('count', `a file may hold at most ${MAX_HOSTS} hosts`);
    providers += checkParts(file, group, at) * (group.count ?? 1);
    if (providers > MAX_PROVIDERS) fail('count', `a file may hold at most ${MAX_PROVIDERS} providers and NICs`);
    const hosts = simulatedHosts([group]);
    for (const { name, cell } of hosts) {
      const earlier = groupOfName.get(name);
      if (earlier !== undefined) {
        fail(
          'name',
          `there is already a host named ${name}, from line ${file.lineOf(['hosts', earlier, 'name']) ?? 1}`,
        );
      }
      if (!HOST_NAME.test(name)) fail('name', `with its number, the name must still be ${HOST_NAME_RULE}`);
      if (cells.add(cell).size > MAX_CELLS) fail('cell', `a file may name at most ${MAX_CELLS} cells`);
      groupOfName.set(name, at);
    }
    return hosts;
  });
}

/** A mistake throws a `FileError`. */
export function fleetIn(file: YamlFile): FleetFile {
  // Loading a file that was emptied by accident would remove every simulated host.
  if (file.value === null) file.fail([], 'the file is empty; for a fleet with no hosts, write "hosts: []"');
  const { hosts = [], pools = [] } = sections({ file, at: [], value: file.value });
  return { hosts: hostsOf(file, hosts), pools: poolsOf(file, pools) };
}

/** Reads the file that declares simulated hardware. */
export const readFleetFile = (path: string): FleetFile => fleetIn(readYamlFile(path, undefined, { columns: true }));
