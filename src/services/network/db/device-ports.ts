import { sql, type RawBuilder } from 'kysely';
import { among, type Keys, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { DevicePort, HostBinding } from '../networks.ts';
import { fixedIpsOf } from './addresses.ts';
import { portChanged } from './port-status.ts';
import { UNBOUND, deletePort, dropInactive, setActiveBinding } from './ports.ts';
import { revised, selectByIds } from './standard.ts';
import { tables, type PortRow } from './tables.ts';

const attachedTo = (tx: ReadTx, deviceId: string) =>
  tables(tx).selectFrom('network_ports').where('device_id', '=', deviceId).where('device_slot', 'is not', null);

export async function nextSlot(tx: ReadTx, deviceId: string): Promise<number> {
  const { last } = await attachedTo(tx, deviceId)
    .select((row) => row.fn.max('device_slot').as('last'))
    .executeTakeFirstOrThrow();
  return last === null ? 0 : last + 1;
}

/** Gives the device's ports, each with how many bindings it has. */
export const markBound = (tx: WriteTx, deviceId: string, zone: string) =>
  tables(tx)
    .updateTable('network_ports')
    .set({
      ...revised(tx),
      device_owner: `compute:${zone}`,
      status: sql`case when admin_state_up = 1 then 'ACTIVE' else 'DOWN' end`,
    })
    .where('device_id', '=', deviceId)
    .where('device_slot', 'is not', null)
    .returning([
      'id',
      sql<number>`(select count(*) from network_port_bindings b where b.port_id = network_ports.id)`.as('bindings'),
    ])
    .execute();

export async function bindPorts(tx: WriteTx, deviceId: string, { host, zone }: HostBinding): Promise<void> {
  for (const { id, bindings } of await markBound(tx, deviceId, zone)) {
    if (bindings > 1) await dropInactive(tx, id);
    await setActiveBinding(tx, id, { host });
    await portChanged(tx, id);
  }
}

export async function releasePorts(tx: WriteTx, deviceId: string): Promise<void> {
  for (const port of await attachedTo(tx, deviceId).select(['id', 'ends_with_device']).execute()) {
    if (port.ends_with_device === 1) {
      await deletePort(tx, port.id);
      continue;
    }
    await dropInactive(tx, port.id);
    await setActiveBinding(tx, port.id, { ...UNBOUND, provider: null });
    await tables(tx)
      .updateTable('network_ports')
      .set({ ...revised(tx), device_id: '', device_owner: '', device_slot: null, status: 'DOWN' })
      .where('id', '=', port.id)
      .execute();
    await portChanged(tx, port.id);
  }
}

interface AttachedRow extends Pick<PortRow, 'id' | 'device_id' | 'network_id' | 'mac_address' | 'status'> {
  readonly network_name: string;
  readonly host: string | null;
  /** `SUBNET ADDRESS,SUBNET ADDRESS` */
  readonly addresses: string | null;
  readonly floating_ips: string | null;
  /** `ID NAME,ID NAME`, with commas and percent signs escaped as in a URL. */
  readonly security_groups: string | null;
}

function groupOf(entry: string): DevicePort['securityGroups'][number] {
  const space = entry.indexOf(' ');
  return { id: entry.slice(0, space), name: decodeURIComponent(entry.slice(space + 1)) };
}

function asDevicePort(row: AttachedRow): DevicePort {
  const addresses = (row.addresses?.split(',') ?? []).map((pair) => {
    const [subnet_id = '', address = ''] = pair.split(' ');
    return { subnet_id, address };
  });
  return {
    id: row.id,
    deviceId: row.device_id,
    networkId: row.network_id,
    networkName: row.network_name,
    mac: row.mac_address,
    status: row.status,
    host: row.host || undefined,
    fixedIps: fixedIpsOf(addresses),
    floatingIps: row.floating_ips?.split(',').sort() ?? [],
    securityGroups: row.security_groups?.split(',').map(groupOf) ?? [],
  };
}

/** Subqueries, because PostgreSQL scans a whole table for a join until its statistics catch up with a burst of boots. */
async function selectAttached(tx: ReadTx, condition: RawBuilder<unknown>): Promise<DevicePort[]> {
  const { rows } = await sql<AttachedRow>`
    select p.id, p.device_id, p.network_id, p.mac_address, p.status,
      (select n.name from networks n where n.id = p.network_id) as network_name,
      (select max(b.host) from network_port_bindings b where b.port_id = p.id and b.active = 1) as host,
      (select string_agg(a.subnet_id || ' ' || a.address, ',') from network_addresses a where a.port_id = p.id)
        as addresses,
      (select string_agg(f.floating_ip_address, ',') from network_floating_ips f where f.port_id = p.id) as floating_ips,
      (select string_agg(
          (select g.id || ' ' || replace(replace(g.name, '%', '%25'), ',', '%2C')
            from network_security_groups g where g.id = m.security_group_id), ',')
        from network_port_groups m where m.port_id = p.id and p.machine_id is null) as security_groups
    from network_ports p
    where p.device_slot is not null and ${condition}
    order by p.device_id, p.device_slot`.execute(tx.kysely);
  return rows.map(asDevicePort);
}

export const portsOf = (tx: ReadTx, deviceIds: readonly string[]): Promise<DevicePort[]> =>
  selectByIds(deviceIds, (ids) => selectAttached(tx, sql`p.device_id in (${sql.join(ids)})`));

export const attachedPorts = (tx: ReadTx, deviceIds?: Keys): Promise<DevicePort[]> =>
  selectAttached(tx, among('p.device_id', deviceIds));
