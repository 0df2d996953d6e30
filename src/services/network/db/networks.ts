import { conflict } from '../../../base/errors.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { MIN_MTU, NETWORK_KINDS, type NetworkType, type Segment } from '../model/segment.ts';
import { networkChanged } from './network-changes.ts';
import { removeResource } from './standard.ts';
import { tables, type NetworkRow } from './tables.ts';

const ofType = (tx: ReadTx, type: NetworkType) => tables(tx).selectFrom('networks').where('network_type', '=', type);

/** One past the highest in use or, once that runs out, the lowest gap. */
async function unusedTunnelId(tx: ReadTx, type: NetworkType, maxId: number): Promise<number> {
  const used = ofType(tx, type).select('segmentation_id');
  const highest = (await used.orderBy('segmentation_id', 'desc').limit(1).executeTakeFirst())?.segmentation_id ?? 0;
  if (highest < maxId) return highest + 1;
  const rows = await used.orderBy('segmentation_id').execute();
  const gap = rows.findIndex((row, at) => row.segmentation_id !== at + 1);
  if (gap < 0) throw conflict(`Every ${type} id is in use.`, 'NoNetworkAvailable');
  return gap + 1;
}

/** Completes a checked segment, or refuses it if another network has it. */
export async function reserveSegment(tx: WriteTx, segment: Segment): Promise<Segment> {
  const { network_type: type, physical_network: physnet, segmentation_id: id } = segment;
  const { maxId } = NETWORK_KINDS[type];
  if (id === null && maxId !== undefined) return { ...segment, segmentation_id: await unusedTunnelId(tx, type, maxId) };
  if (id === null && physnet === null) return segment;
  const holder = await ofType(tx, type)
    .select('id')
    .where('physical_network', physnet === null ? 'is' : '=', physnet)
    .where('segmentation_id', id === null ? 'is' : '=', id)
    .executeTakeFirst();
  if (!holder) return segment;
  if (physnet === null) throw conflict(`The ${type} tunnel ID ${id ?? ''} is in use.`, 'TunnelIdInUse');
  throw id === null
    ? conflict(`Physical network ${physnet} already has a flat network.`, 'FlatNetworkInUse')
    : conflict(`The VLAN ${id} on physical network ${physnet} is in use.`, 'VlanIdInUse');
}

/** Refuses a change that would strand what already lies on the network. */
export async function checkNetworkChange(
  tx: ReadTx,
  { id, project_id, shared }: NetworkRow,
  change: { readonly shared?: boolean; readonly external?: boolean; readonly mtu?: number },
): Promise<void> {
  if (change.external === false) {
    const ports = tables(tx).selectFrom('network_ports').select('id').where('network_id', '=', id);
    if (await ports.where('role', 'in', ['router-gateway', 'floating-ip']).limit(1).executeTakeFirst()) {
      throw conflict(`Network ${id} must stay external while it has gateways or floating IPs.`, 'ExternalNetworkInUse');
    }
  }
  if (shared === 1 && change.shared === false) {
    const ports = tables(tx).selectFrom('network_ports').select('id').where('network_id', '=', id);
    if (await ports.where('project_id', '!=', project_id).limit(1).executeTakeFirst()) {
      throw conflict(`Network ${id} must stay shared while other projects have ports on it.`, 'InvalidSharedSetting');
    }
  }
  if (change.mtu !== undefined && change.mtu < MIN_MTU[6]) {
    const subnets = tables(tx).selectFrom('network_subnets').select('id').where('network_id', '=', id);
    if (await subnets.where('ip_version', '=', 6).limit(1).executeTakeFirst()) throw mtuTooSmall(id);
  }
}

export const mtuTooSmall = (networkId: string) =>
  conflict(`Network ${networkId} needs an MTU of at least ${MIN_MTU[6]} to carry IPv6.`, 'NetworkMTUSubnetConflict');

/** Its subnets go with it. */
export async function deleteNetwork(tx: WriteTx, id: string): Promise<void> {
  const ports = tables(tx).selectFrom('network_ports').select('id').where('network_id', '=', id);
  if (await ports.limit(1).executeTakeFirst()) {
    throw conflict(
      `Network ${id} cannot be deleted. There are one or more ports still in use on the network.`,
      'NetworkInUse',
    );
  }
  const subnets = await tables(tx).selectFrom('network_subnets').select('id').where('network_id', '=', id).execute();
  for (const subnet of subnets) await removeResource(tx, 'network_subnets', subnet.id);
  await removeResource(tx, 'networks', id);
  await networkChanged(tx, id);
}

export async function usableNetworkIds(tx: ReadTx, projectId: string): Promise<string[]> {
  const rows = await tables(tx)
    .selectFrom('networks as n')
    .select('n.id')
    .where((where) => where.or([where('n.project_id', '=', projectId), where('n.shared', '=', 1)]))
    .where((where) =>
      where.exists(where.selectFrom('network_subnets as s').select('s.id').whereRef('s.network_id', '=', 'n.id')),
    )
    .orderBy('n.created_at')
    .orderBy('n.id')
    .execute();
  return rows.map((row) => row.id);
}
