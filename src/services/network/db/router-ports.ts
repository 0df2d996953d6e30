// The ports that belong to routers and floating IPs.
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { FixedIpWish, PortNetwork } from './addresses.ts';
import { UNBOUND, changePort, createPort, deletePort, dropInactive, readdress, setActiveBinding } from './ports.ts';
import type { RouterLink } from './router-tables.ts';
import { newStandardRow } from './standard.ts';
import { tables, type PortRow } from './tables.ts';

type Role = NonNullable<PortRow['role']>;

export function interfaceOwner({ ha, distributed }: Pick<RouterLink, 'ha' | 'distributed'>): string {
  if (distributed === 1) return 'network:router_interface_distributed';
  return ha === 1 ? 'network:ha_router_replicated_interface' : 'network:router_interface';
}

export interface Holder {
  readonly role: Role;
  readonly device_id: string;
  readonly device_owner: string;
}

/** The network as if it had only these subnets, and none of them gave out addresses by itself. */
export const narrowedTo = (network: PortNetwork, keep: (subnet: PortNetwork['subnets'][number]) => boolean) => ({
  ...network,
  subnets: network.subnets.filter(keep).map((subnet) => ({ ...subnet, ipv6_address_mode: null, ipv6_ra_mode: null })),
});

export interface OwnPort extends Holder {
  readonly projectId: string;
  readonly baseMac: string;
  readonly fixedIps: readonly FixedIpWish[] | undefined;
}

/** Gives the new port's id. */
export async function createOwnPort(tx: WriteTx, network: PortNetwork, port: OwnPort): Promise<string> {
  const { projectId, baseMac, fixedIps, ...holder } = port;
  const standard = newStandardRow(tx, projectId);
  await createPort(tx, network, {
    columns: { ...standard, ...holder, admin_state_up: 1, ends_with_device: 1 },
    mac: { base: baseMac },
    binding: UNBOUND,
    fixedIps,
  });
  if (holder.role !== 'floating-ip') {
    await tables(tx).updateTable('network_ports').set({ status: 'ACTIVE' }).where('id', '=', standard.id).execute();
  }
  return standard.id;
}

export async function readdressOwnPort(
  tx: WriteTx,
  network: PortNetwork,
  id: string,
  fixedIps: readonly FixedIpWish[],
): Promise<void> {
  const port = await tables(tx).selectFrom('network_ports').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  await readdress(tx, network, port, port.mac_address, fixedIps);
  await changePort(tx, id, {});
}

/** Takes over a port that a user made. */
export async function adoptPort(tx: WriteTx, port: PortRow, holder: Holder): Promise<void> {
  await dropInactive(tx, port.id);
  await setActiveBinding(tx, port.id, UNBOUND);
  await changePort(tx, port.id, { ...holder, status: port.admin_state_up === 1 ? 'ACTIVE' : 'DOWN' });
}

export const portsHeldBy = (tx: ReadTx, deviceId: string): Promise<PortRow[]> =>
  tables(tx)
    .selectFrom('network_ports')
    .selectAll()
    .where('device_id', '=', deviceId)
    .where('role', 'is not', null)
    .execute();

/** For an undo: deletes a port that was made for its holder, and hands back one that a user made. */
export const letGo = (tx: WriteTx, { id, ends_with_device }: PortRow): Promise<void> =>
  ends_with_device === 1
    ? deletePort(tx, id)
    : changePort(tx, id, { role: null, device_id: '', device_owner: '', status: 'DOWN' });

/** An interface's `device_owner` tells the kind of its router. Its switch port depends on the router's lane. */
export async function relabelInterfaces(tx: WriteTx, routerId: string, link: RouterLink): Promise<void> {
  for (const { id, role } of await portsHeldBy(tx, routerId)) {
    if (role === 'router-interface') await changePort(tx, id, { device_owner: interfaceOwner(link) });
  }
}
