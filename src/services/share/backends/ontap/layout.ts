import { isIP } from 'node:net';
import { didYouMean } from '../../../../base/text.ts';
import { fieldOf } from '../../netapp/rest.ts';
import { isForbidden, type Filer } from './filer.ts';
import type { BackendSettings } from './options.ts';
import { items, optionalText, text } from './records.ts';

const AUTOMATIC_FLEXGROUP = 'flexgroup_auto';

export interface Aggregate {
  readonly name: string;
  readonly uuid: string;
  /** These four are hidden from an SVM's account. */
  readonly node: string | undefined;
  readonly raidType: string | undefined;
  readonly diskType: string | undefined;
  readonly isHybrid: boolean | undefined;
}

export interface PoolLayout {
  readonly name: string;
  readonly isFlexGroup: boolean;
  readonly members: readonly Aggregate[];
}

/** What is read from a filer only once. */
export interface Layout {
  readonly seesCluster: boolean;
  readonly clusterName: string | undefined;
  readonly clusterUuid: string | undefined;
  readonly svmUuid: string;
  readonly pools: readonly PoolLayout[];
}

/** Nothing, if the account may not read it. */
const ifAllowed = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error: unknown) => {
    if (isForbidden(error)) return undefined;
    throw error;
  });

function aggregateOf(assigned: unknown, details: readonly unknown[] = []): Aggregate {
  const uuid = text(assigned, 'uuid');
  const detail = details.find((each) => text(each, 'uuid') === uuid);
  const isHybrid = fieldOf(detail, 'block_storage', 'hybrid_cache', 'enabled');
  return {
    name: text(assigned, 'name'),
    uuid,
    node: optionalText(detail, 'home_node.name'),
    raidType: optionalText(detail, 'block_storage.primary.raid_type'),
    diskType: optionalText(detail, 'block_storage.primary.disk_type'),
    isHybrid: typeof isHybrid === 'boolean' ? isHybrid : undefined,
  };
}

function flexGroupsOf(options: BackendSettings, aggregates: readonly Aggregate[]): PoolLayout[] {
  if (!options.netapp_enable_flexgroup) return [];
  const names = aggregates.map(({ name }) => name);
  const configured = options.netapp_flexgroup_pools;
  const pools = configured.length > 0 ? configured : [{ name: AUTOMATIC_FLEXGROUP, aggregates: names }];
  return pools.map(({ name, aggregates: wanted }) => {
    if (names.includes(name)) throw new Error(`The FlexGroup pool ${name} has the name of an aggregate.`);
    const unknown = wanted.find((member) => !names.includes(member));
    if (unknown !== undefined) {
      const cause = `The FlexGroup pool ${name} names ${unknown}, which is not an aggregate of the SVM.`;
      throw new Error(cause + didYouMean(unknown, names));
    }
    return { name, isFlexGroup: true, members: aggregates.filter((member) => wanted.includes(member.name)) };
  });
}

function poolsOf(options: BackendSettings, aggregates: readonly Aggregate[]): PoolLayout[] {
  if (aggregates.length === 0) throw new Error(`The SVM ${options.netapp_vserver} has no aggregates assigned to it.`);
  const pattern = new RegExp(`^(?:${options.netapp_aggregate_name_search_pattern})`);
  const flexVols = aggregates
    .filter(({ name }) => !options.netapp_flexgroup_pool_only && pattern.test(name))
    .map((aggregate) => ({ name: aggregate.name, isFlexGroup: false, members: [aggregate] }));
  const pools = [...flexVols, ...flexGroupsOf(options, aggregates)];
  if (pools.length === 0) throw new Error('No aggregate of the SVM matches netapp_aggregate_name_search_pattern.');
  return pools;
}

export async function readLayout(filer: Filer, options: BackendSettings, signal: AbortSignal): Promise<Layout> {
  const name = options.netapp_vserver;
  const svms = await filer.list('/api/svm/svms', { name, fields: 'name,aggregates.name,aggregates.uuid' }, signal);
  // ONTAP reads * and | in a query as operators.
  const svm = svms.find((each) => text(each, 'name') === name);
  if (!svm) throw new Error(`ONTAP has no SVM named ${name} that this account can see.`);
  const cluster = await ifAllowed(filer.get('/api/cluster', {}, signal));
  const fields = 'home_node.name,block_storage.primary,block_storage.hybrid_cache.enabled';
  const seesCluster = (await ifAllowed(filer.list('/api/cluster/nodes', {}, signal))) !== undefined;
  const details = seesCluster ? await filer.list('/api/storage/aggregates', { fields }, signal) : [];
  const aggregates = items(svm, 'aggregates').map((assigned) => aggregateOf(assigned, details));
  return {
    seesCluster,
    clusterName: optionalText(cluster, 'name') ?? options.netapp_cluster_name,
    clusterUuid: optionalText(cluster, 'uuid'),
    svmUuid: text(svm, 'uuid'),
    pools: poolsOf(
      options,
      aggregates.sort((a, b) => (a.name < b.name ? -1 : 1)),
    ),
  };
}

/** The SVM's addresses for NFS, as a mount command spells them. Those on a node that owns the pool's disks come first. */
export async function nfsAddresses(
  filer: Filer,
  svmUuid: string,
  pool: PoolLayout,
  signal: AbortSignal,
): Promise<string[]> {
  const query = { 'svm.uuid': svmUuid, services: 'data_nfs', fields: 'ip.address,enabled,location.home_node.name' };
  const interfaces = await filer.list('/api/network/ip/interfaces', query, signal);
  const nodes = pool.members.flatMap(({ node }) => node ?? []);
  const isNear = (each: unknown) => Number(nodes.includes(optionalText(each, 'location.home_node.name') ?? ''));
  const addresses = interfaces
    .filter((each) => fieldOf(each, 'enabled') === true)
    .sort((a, b) => isNear(b) - isNear(a))
    .map((each) => text(each, 'ip.address'));
  if (addresses.length === 0) throw new Error('The SVM has no enabled interface that serves NFS.');
  return addresses.map((address) => (isIP(address) === 6 ? `[${address}]` : address));
}
