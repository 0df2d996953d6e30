/*
 * Writers give a port the status and vif type that it has on the simulated backend. With a real data plane,
 * `portChanged` then corrects both, so a simulated boot pays for nothing but the mark.
 */
import { sql } from 'kysely';
import type { WriteTx } from '../../../store/index.ts';
import { DATA_PLANE, mark } from './marks.ts';
import { tables } from './tables.ts';

const REAL_VIF_TYPE = sql`case
  when host = '' then 'unbound'
  when vnic_type = 'baremetal' then 'simulated'
  when exists (select 1 from network_simulated_hosts s where s.host = network_port_bindings.host) then 'simulated'
  else 'ovs' end`;

/** Null for a port that does not wait for the data plane. */
const REAL_STATUS = sql`(
  select case when network_ports.admin_state_up = 1 and b.host = network_ports.up_host then 'ACTIVE' else 'DOWN' end
  from network_port_bindings b
  where b.port_id = network_ports.id and b.active = 1 and b.vif_type = 'ovs' and network_ports.role is null)`;

/** Of one port, or with no id of all. */
async function correctPorts(tx: WriteTx, id?: string): Promise<void> {
  const only = (column: string) => (id === undefined ? sql`` : sql`and ${sql.ref(column)} = ${id}`);
  const statements = [
    sql`update network_port_bindings set vif_type = ${REAL_VIF_TYPE} where vif_type <> ${REAL_VIF_TYPE} ${only('port_id')}`,
    sql`update network_ports set status = ${REAL_STATUS} where status <> ${REAL_STATUS} ${only('id')}`,
  ];
  for (const statement of statements) await statement.execute(tx.kysely);
}

/** These two are for a start, since the cloud may have had the other kind of data plane before. */
export const showPortsAsReal = (tx: WriteTx): Promise<void> => correctPorts(tx);

export async function showPortsAsSimulated(tx: WriteTx): Promise<void> {
  const real = tables(tx).selectFrom('network_port_bindings').select('port_id').where('vif_type', '=', 'ovs');
  await tables(tx)
    .updateTable('network_ports')
    .set({ status: 'ACTIVE' })
    .where('admin_state_up', '=', 1)
    .where('id', 'in', real.where('active', '=', 1))
    .execute();
  await tables(tx)
    .updateTable('network_port_bindings')
    .set({ vif_type: 'simulated' })
    .where('vif_type', '=', 'ovs')
    .execute();
}

/** Call after the last write to a port, its bindings or its addresses, or after deleting it. */
export async function portChanged(tx: WriteTx, id: string): Promise<void> {
  if (!(await mark(tx, 'port', id))) return;
  await correctPorts(tx, id);
  // Whether a floating IP can be served at the port's own host depends on the binding.
  const routers = await tables(tx)
    .selectFrom('network_floating_ips as f')
    .innerJoin('network_routers as r', 'r.id', 'f.router_id')
    .select('r.id')
    .where((eb) => eb.and({ 'f.port_id': id, 'r.lane': DATA_PLANE, 'r.distributed': 1 }))
    .execute();
  for (const router of routers) await mark(tx, 'router', router.id);
}

/** Records where the data plane has a port up, if anywhere. */
export async function setUpHost(tx: WriteTx, id: string, host: string | null): Promise<void> {
  await tables(tx)
    .updateTable('network_ports')
    .set({ up_host: host, revision_number: sql`revision_number + 1`, updated_at: tx.now })
    .where('id', '=', id)
    .execute();
  await correctPorts(tx, id);
}
