import type { Insertable } from 'kysely';
import { conflict } from '../../../base/errors.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { randomMac } from '../model/mac.ts';
import {
  assignAddresses,
  assignDefaultAddresses,
  releaseAddresses,
  type FixedIpWish,
  type PortNetwork,
} from './addresses.ts';
import { checkFloatingIpsStay, disassociatePort } from './floating-ips.ts';
import { UNFILTERED } from './port-groups.ts';
import { portChanged } from './port-status.ts';
import { removeResource, revised } from './standard.ts';
import { tables, type BindingRow, type PortRow } from './tables.ts';

const MAC_ATTEMPTS = 32;

export type Binding = Pick<BindingRow, 'host' | 'vnic_type' | 'profile'>;

export const UNBOUND: Binding = { host: '', vnic_type: 'normal', profile: '{}' };

/** These two hold on the simulated backend, where a binding succeeds at once. `portChanged` corrects them. */
export const vifTypeOn = (host: string): string => (host === '' ? 'unbound' : 'simulated');

export const statusOf = (host: string, adminStateUp: boolean): PortRow['status'] =>
  host !== '' && adminStateUp ? 'ACTIVE' : 'DOWN';

export const macInUse = (networkId: string, mac: string) =>
  conflict(`The MAC address ${mac} is in use on network ${networkId}.`, 'MacAddressInUse');

export interface NewPort {
  readonly columns: Omit<Insertable<PortRow>, 'network_id' | 'mac_address' | 'status' | keyof typeof UNFILTERED> &
    Partial<Pick<PortRow, 'port_security_enabled'>>;
  /** The port's own MAC, or the base of a random one. */
  readonly mac: { readonly exact: string } | { readonly base: string };
  readonly binding: Binding;
  /** Without these, the network's subnets decide. */
  readonly fixedIps: readonly FixedIpWish[] | undefined;
}

/** Returns the MAC. The unique index finds a clash, which saves a look-up on every boot. */
async function insertPort(tx: WriteTx, networkId: string, { columns, mac, binding }: NewPort): Promise<string> {
  const status = statusOf(binding.host, columns.admin_state_up === 1);
  for (let attempt = 0; attempt < MAC_ATTEMPTS; attempt++) {
    const address = 'exact' in mac ? mac.exact : randomMac(mac.base);
    const { numInsertedOrUpdatedRows: inserted } = await tables(tx)
      .insertInto('network_ports')
      .values({ ...UNFILTERED, ...columns, network_id: networkId, mac_address: address, status })
      .onConflict((existing) => existing.columns(['network_id', 'mac_address']).doNothing())
      .executeTakeFirstOrThrow();
    if (inserted === 1n) return address;
    if ('exact' in mac) throw macInUse(networkId, address);
  }
  throw conflict(`Unable to generate a unique MAC address on network ${networkId}.`, 'MacAddressGenerationFailure');
}

export async function createPort(tx: WriteTx, network: PortNetwork, port: NewPort): Promise<void> {
  const { columns, binding, fixedIps } = port;
  const holder = { id: columns.id, mac_address: await insertPort(tx, network.id, port) };
  await tables(tx)
    .insertInto('network_port_bindings')
    .values({ ...binding, port_id: holder.id, active: 1, vif_type: vifTypeOn(binding.host) })
    .execute();
  await (fixedIps ? assignAddresses(tx, network, holder, fixedIps) : assignDefaultAddresses(tx, network, holder));
  await portChanged(tx, holder.id);
}

/** Ports, each with its active binding. */
export const boundPorts = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('network_ports as p')
    .innerJoin('network_port_bindings as b', (join) => join.onRef('b.port_id', '=', 'p.id').on('b.active', '=', 1))
    .selectAll('p')
    .select(['b.host', 'b.vnic_type', 'b.profile']);

export async function changePort(tx: WriteTx, id: string, columns: Partial<PortRow>): Promise<void> {
  await tables(tx)
    .updateTable('network_ports')
    .set({ ...columns, ...revised(tx) })
    .where('id', '=', id)
    .execute();
  await portChanged(tx, id);
}

/** Drops a port's inactive binding to `host`, or all of them. */
export async function dropInactive(tx: WriteTx, portId: string, host?: string): Promise<void> {
  const inactive = tables(tx).deleteFrom('network_port_bindings').where('port_id', '=', portId).where('active', '=', 0);
  await (host === undefined ? inactive : inactive.where('host', '=', host)).execute();
}

/** The port must have no inactive binding to that host. */
export async function setActiveBinding(
  tx: WriteTx,
  portId: string,
  binding: Pick<Binding, 'host'> & Partial<Binding & Pick<BindingRow, 'provider'>>,
): Promise<void> {
  await tables(tx)
    .updateTable('network_port_bindings')
    .set({ ...binding, vif_type: vifTypeOn(binding.host) })
    .where('port_id', '=', portId)
    .where('active', '=', 1)
    .execute();
}

/** Changes a port's MAC, its addresses, or both. Its SLAAC addresses follow the MAC. */
export async function readdress(
  tx: WriteTx,
  network: PortNetwork,
  port: PortRow,
  mac: string,
  fixedIps: readonly FixedIpWish[] | undefined,
): Promise<void> {
  if (mac !== port.mac_address) {
    const onNetwork = tables(tx).selectFrom('network_ports').select('id').where('network_id', '=', network.id);
    if (await onNetwork.where('mac_address', '=', mac).executeTakeFirst()) throw macInUse(network.id, mac);
    await tables(tx).updateTable('network_ports').set({ mac_address: mac }).where('id', '=', port.id).execute();
  }
  const previous = await releaseAddresses(tx, port.id);
  const wishes = fixedIps ?? previous.map(({ subnet_id }) => ({ subnet_id }));
  await assignAddresses(tx, network, { id: port.id, mac_address: mac }, wishes, previous);
  if (fixedIps) await checkFloatingIpsStay(tx, port.id);
}

export async function deletePort(tx: WriteTx, id: string): Promise<void> {
  await disassociatePort(tx, id);
  await releaseAddresses(tx, id);
  await removeResource(tx, 'network_ports', id);
}
