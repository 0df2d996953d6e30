import { conflict } from '../../../base/errors.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { FloatingIpRow } from './router-tables.ts';
import { touchRouter } from './routers.ts';
import { revised } from './standard.ts';
import { tables } from './tables.ts';

/** Where a floating IP leads. */
export type Association = Pick<FloatingIpRow, 'port_id' | 'fixed_ip_address' | 'router_id'>;

export const UNASSOCIATED: Association = { port_id: null, fixed_ip_address: null, router_id: null };

export const findFloatingIp = (tx: ReadTx, id: string): Promise<FloatingIpRow | undefined> =>
  tables(tx).selectFrom('network_floating_ips').selectAll().where('id', '=', id).executeTakeFirst();

export const floatingIpsOn = (tx: ReadTx, portId: string): Promise<FloatingIpRow[]> =>
  tables(tx).selectFrom('network_floating_ips').selectAll().where('port_id', '=', portId).execute();

export async function setAssociation(tx: WriteTx, id: string, association: Association): Promise<void> {
  await tables(tx)
    .updateTable('network_floating_ips')
    .set({ ...association, ...revised(tx) })
    .where('id', '=', id)
    .execute();
}

/** For a port that is going. Its floating IPs stay with their project. */
export async function disassociatePort(tx: WriteTx, portId: string): Promise<void> {
  for (const { id, router_id } of await floatingIpsOn(tx, portId)) {
    await setAssociation(tx, id, UNASSOCIATED);
    if (router_id !== null) await touchRouter(tx, router_id);
  }
}

/** For a port that has new addresses. */
export async function checkFloatingIpsStay(tx: ReadTx, portId: string): Promise<void> {
  const stranded = await tables(tx)
    .selectFrom('network_floating_ips')
    .select(['id', 'fixed_ip_address'])
    .where('port_id', '=', portId)
    .where('fixed_ip_address', 'not in', (eb) =>
      eb.selectFrom('network_addresses').select('address').where('port_id', '=', portId),
    )
    .executeTakeFirst();
  if (!stranded) return;
  const { id, fixed_ip_address: address } = stranded;
  throw conflict(`Port ${portId} must keep ${address ?? ''} while floating IP ${id} leads to it.`, 'FipAssociated');
}

/**
 * The router that joins a subnet to an external network for a project: the subnet's gateway, or else one of the project's
 * own or of the subnet's owner. Anyone may put a router on a shared subnet, and must not get its neighbours' traffic.
 */
export async function routerBetween(
  tx: ReadTx,
  subnetId: string,
  networkId: string,
  projectId: string,
): Promise<string | undefined> {
  const rows = await tables(tx)
    .selectFrom('network_addresses as a')
    .innerJoin('network_subnets as s', 's.id', 'a.subnet_id')
    .innerJoin('network_ports as inside', 'inside.id', 'a.port_id')
    .innerJoin('network_ports as outside', 'outside.device_id', 'inside.device_id')
    .innerJoin('network_routers as r', 'r.id', 'inside.device_id')
    .select(['r.id', 'r.project_id', 'a.address', 's.gateway_ip', 's.project_id as subnet_owner'])
    .where('a.subnet_id', '=', subnetId)
    .where('inside.role', '=', 'router-interface')
    .where('outside.role', '=', 'router-gateway')
    .where('outside.network_id', '=', networkId)
    .orderBy('r.id')
    .execute();
  const router =
    rows.find((row) => row.address === row.gateway_ip) ??
    rows.find((row) => row.project_id === projectId) ??
    rows.find((row) => row.project_id === row.subnet_owner);
  return router?.id;
}
