// Makes the data directory of a large cloud. Booting a million servers would take hours, so they are adopted.
import { join } from 'node:path';
import { pino } from 'pino';
import { startCloud, type Cloud } from '../../src/app/cloud.ts';
import { loadConfiguration } from '../../src/app/config/index.ts';
import type { Call } from '../../src/app/demo/own-client.ts';
import { simulatedHosts, type HostGroup } from '../../src/app/simulator/hosts.ts';
import { allOptions } from '../../src/app/tables.ts';
import { chunks } from '../../src/base/collections.ts';
import { newUuid } from '../../src/base/ids.ts';
import { seededRandom } from '../../src/base/random.ts';
import type { CopiedServer, Flavor, ImageMeta, ServerGroup } from '../../src/services/compute/index.ts';
import { PASSWORD, adminOf, cloudFiles } from '../rig.ts';
import { PREFILTER_ON, ROOMY_QUOTA, mixedFleet, serverFields } from '../workload.ts';

export const SERVERS_PER_HOST = 10;
export const SERVERS_PER_PROJECT = 2_000;
const GROUP_SIZE = 5;
const HOSTS_AT_ONCE = 1_000;
const YEAR_MS = 365 * 86_400_000;
const USER = 'simulated';

const FLAVORS = [1, 2, 4, 6].map((vcpus): Flavor => ({
  id: `size-${vcpus}`,
  name: `size-${vcpus}`,
  description: null,
  vcpus,
  ramMb: vcpus * 2048,
  rootGb: vcpus * 20,
  ephemeralGb: 0,
  swapMb: 0,
  rxtxFactor: 1,
  isPublic: true,
  extraSpecs: {},
}));

const fleetOf = (hosts: number): HostGroup[] =>
  mixedFleet(hosts).map((kind, at) => ({ ...kind, cell: `cell${at + 1}` }));

/** Writes the fleet file and the configuration, and gives the arguments that name them. */
export const largeCloudFiles = (directory: string, hosts: number): string[] =>
  cloudFiles(directory, fleetOf(hosts), PREFILTER_ON + ROOMY_QUOTA);

async function imageOf(call: Call, id: string): Promise<ImageMeta> {
  const image = await call<{ size: number; os_hash_value: string }>('GET', `/image/v2/images/${id}`);
  return {
    id,
    diskFormat: 'raw',
    bytes: image.size,
    sha512: image.os_hash_value,
    properties: { hw_vif_model: 'virtio' },
  };
}

interface Stock {
  readonly image: ImageMeta;
  readonly projects: readonly string[];
  readonly random: () => number;
}

/** The first server of each host is in an anti-affinity group with those of its neighbours. */
function serversOn(hosts: readonly { name: string; uuid: string }[], { image, projects, random }: Stock) {
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)] as T;
  const groups: ServerGroup[] = [];
  const servers = chunks(hosts, GROUP_SIZE).flatMap((neighbours) => {
    const rule = { id: newUuid(), policy: 'anti-affinity', maxPerHost: 1 } as const;
    const owner = pick(projects);
    groups.push({ ...rule, name: rule.id, projectId: owner, userId: USER, maxPerHost: undefined });
    return neighbours.flatMap(({ name, uuid }) =>
      Array.from({ length: SERVERS_PER_HOST }, (_, at): CopiedServer => {
        const flavor = pick(FLAVORS);
        const belonging = at === 0 ? { projectId: owner, group: rule } : { projectId: pick(projects) };
        return {
          id: newUuid(),
          name: `${name}-server-${at + 1}`,
          spec: { ...belonging, userId: USER, flavor, image, hints: {} },
          host: name,
          isRunning: true,
          allocations: { [uuid]: { VCPU: flavor.vcpus, MEMORY_MB: flavor.ramMb, DISK_GB: flavor.rootGb } },
          createdAt: Date.now() - Math.ceil(random() * YEAR_MS),
        };
      }),
    );
  });
  return { groups, servers };
}

async function adoptServers({ url, inlets }: Cloud, hostCount: number): Promise<void> {
  const { db, identity, fleet, simulator } = inlets;
  const { adoption } = inlets.compute;
  const call = await adminOf(url);
  const image = await imageOf(call, (await serverFields(call, 'virtio')).imageRef);
  const own = (await call<{ projects: { id: string }[] }>('GET', '/identity/v3/projects?name=admin')).projects;
  const others = Array.from({ length: (hostCount * SERVERS_PER_HOST) / SERVERS_PER_PROJECT - 1 }, () =>
    newUuid().replaceAll('-', ''),
  );
  await db.write(async (tx) => {
    await identity.adoptProjects(tx, others);
    await adoption.flavors(
      tx,
      FLAVORS.map((flavor) => ({ flavor, grantedTo: [] })),
    );
  });
  const stock = { image, projects: [...own.map(({ id }) => id), ...others], random: seededRandom(1) };
  const hosts = await db.read((tx) => fleet.hosts(tx));
  for (const [at, some] of chunks(hosts, HOSTS_AT_ONCE).entries()) {
    const { groups, servers } = serversOn(some, stock);
    const guests = await adoption.records(servers);
    simulator.adoptGuests(guests);
    await db.write(async (tx) => {
      await adoption.groups(tx, groups);
      await adoption.charge(tx, servers, groups);
      await adoption.servers(tx, servers);
      await fleet.simulation.adoptGuests(tx, guests);
    });
    if ((at + 1) % 10 === 0) console.error(`Filled ${(at + 1) * HOSTS_AT_ONCE} of ${hostCount} hosts.`);
  }
}

export async function fill(directory: string, hosts: number): Promise<void> {
  const cloud = await startCloud({
    directory: join(directory, 'data'),
    listen: { host: '127.0.0.1', port: 0 },
    configuration: loadConfiguration(allOptions, { files: largeCloudFiles(directory, hosts).slice(-1) }),
    hosts: simulatedHosts(fleetOf(hosts)),
    adminPassword: PASSWORD,
    log: pino({ level: 'warn' }),
  });
  await adoptServers(cloud, hosts).finally(() => cloud.stop());
}
