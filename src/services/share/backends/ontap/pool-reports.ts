import type { PoolReport } from '../../../../protocol/share.ts';
import type { Filer } from './filer.ts';
import type { Aggregate, Layout, PoolLayout } from './layout.ts';
import type { BackendSettings } from './options.ts';
import { GIB, count, items, optionalCount, optionalText, text } from './records.ts';

/** ONTAP makes four constituents on each aggregate, of at least 100 GiB each. */
const FLEXGROUP_GB_PER_MEMBER = 400;
const EITHER = [true, false];

interface Reporter {
  readonly section: string;
  readonly options: BackendSettings;
  readonly filer: Filer;
  /** The pool in which this backend made the volume with that comment. */
  readonly poolOf: (comment: string | undefined) => string | undefined;
}

/** In bytes. */
interface Space {
  readonly total: number | undefined;
  readonly free: number;
}

const inGb = (bytes: number): number => Math.floor((bytes / GIB) * 100) / 100;

/** By UUID. An aggregate that is offline has no figures, and is left out. */
async function readSpace(filer: Filer, layout: Layout, signal: AbortSignal): Promise<Map<string, Space>> {
  const svmPath = `/api/svm/svms/${encodeURIComponent(layout.svmUuid)}`;
  const records = layout.seesCluster
    ? await filer.list('/api/storage/aggregates', { fields: 'space.block_storage' }, signal)
    : items(await filer.get(svmPath, { fields: 'aggregates.uuid,aggregates.available_size' }, signal), 'aggregates');
  return new Map(
    records.flatMap((record) => {
      const free = optionalCount(record, layout.seesCluster ? 'space.block_storage.available' : 'available_size');
      if (free === undefined) return [];
      const total = layout.seesCluster ? count(record, 'space.block_storage.size') : undefined;
      return [[text(record, 'uuid'), { total, free }] as const];
    }),
  );
}

/** The bytes that volumes other than the pool's shares may take of its aggregates. A FlexGroup is spread evenly. */
function promisedToOthers({ poolOf }: Reporter, pool: PoolLayout, volumes: readonly unknown[]): number {
  let bytes = 0;
  for (const volume of volumes) {
    const homes = items(volume, 'aggregates').map((each) => text(each, 'uuid'));
    const here = pool.members.filter(({ uuid }) => homes.includes(uuid)).length;
    if (here === 0 || poolOf(optionalText(volume, 'comment')) === pool.name) continue;
    bytes += ((optionalCount(volume, 'size') ?? 0) * here) / homes.length;
  }
  return bytes;
}

function filterFunctionOf({ filter_function: configured }: BackendSettings, pool: PoolLayout): string | undefined {
  if (!pool.isFlexGroup) return configured;
  const largeEnough = `share.size >= ${FLEXGROUP_GB_PER_MEMBER * pool.members.length}`;
  return configured === undefined ? largeEnough : `(${configured}) and ${largeEnough}`;
}

function capabilitiesOf({ section, options }: Reporter, layout: Layout, pool: PoolLayout, othersGb: number) {
  const ofMembers = (key: keyof Aggregate) => {
    const values = pool.members.map((member) => member[key]);
    if (values.includes(undefined)) return undefined;
    return values.length === 1 && !pool.isFlexGroup ? values[0] : values.join(' ');
  };
  const all: Record<string, PoolReport['capabilities'][string] | undefined> = {
    share_backend_name: options.share_backend_name ?? section,
    vendor_name: 'NetApp',
    driver_version: '1.0',
    storage_protocol: 'NFS',
    driver_handles_share_servers: false,
    reserved_percentage: options.reserved_share_percentage,
    reserved_share_extend_percentage: options.reserved_share_extend_percentage ?? options.reserved_share_percentage,
    max_over_subscription_ratio: options.max_over_subscription_ratio,
    provisioned_capacity_gb: othersGb,
    thin_provisioning: EITHER,
    dedupe: EITHER,
    compression: EITHER,
    qos: false,
    snapshot_support: false,
    create_share_from_snapshot_support: false,
    revert_to_snapshot_support: false,
    mount_snapshot_support: false,
    filter_function: filterFunctionOf(options, pool),
    goodness_function: options.goodness_function,
    netapp_storage_family: options.netapp_storage_family,
    netapp_cluster_name: layout.clusterName,
    netapp_cluster_uuid: layout.clusterUuid,
    netapp_flexgroup: pool.isFlexGroup,
    netapp_aggregate: ofMembers('name'),
    netapp_aggregate_uuid: ofMembers('uuid'),
    netapp_raid_type: ofMembers('raidType'),
    netapp_disk_type: ofMembers('diskType'),
    netapp_hybrid_aggregate: ofMembers('isHybrid'),
  };
  return Object.fromEntries(
    Object.entries(all).flatMap(([key, value]) => (value === undefined ? [] : [[key, value] as const])),
  );
}

export async function reportPools(reporter: Reporter, layout: Layout, signal: AbortSignal): Promise<PoolReport[]> {
  const space = await readSpace(reporter.filer, layout, signal);
  const volumes = await reporter.filer.list('/api/storage/volumes', { fields: 'size,comment,aggregates.uuid' }, signal);
  return layout.pools.map((pool) => {
    // A FlexGroup grows on all its members alike, so the smallest sets the limit.
    const usable = (bytesOf: (member: Space) => number) =>
      inGb(
        Math.min(...pool.members.map(({ uuid }) => bytesOf(space.get(uuid) ?? { total: 0, free: 0 }))) *
          pool.members.length,
      );
    return {
      name: pool.name,
      totalGb: layout.seesCluster ? usable(({ total = 0 }) => total) : null,
      freeGb: usable(({ free }) => free),
      capabilities: capabilitiesOf(reporter, layout, pool, inGb(promisedToOthers(reporter, pool, volumes))),
    };
  });
}
