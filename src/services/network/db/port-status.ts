/*
 * Writers give a port the status and vif type that it has on the simulated backend. With a real data plane,
 * `portChanged` then corrects both, so a simulated boot pays for nothing but the mark.
 */
import { sql } from 'kysely';
import { prepared, type WriteTx } from '../../../store/index.ts';
import { DATA_PLANE, mark } from './marks.ts';
import { tables } from './tables.ts';

const correctVifTypes = prepared((tx, { id }: { id: string }) => ({
  compile: () =>
    sql`
      update network_port_bindings set vif_type = case
        when vnic_type = 'baremetal' then 'simulated'
        when exists (select 1 from network_simulated_hosts s where s.host = network_port_bindings.host) then 'simulated'
        else 'ovs' end
      where port_id = ${id} and host <> ''`.compile(tx.kysely),
}));

const correctStatus = prepared((tx, { id }: { id: string }) => ({
  compile: () =>
    sql`
      update network_ports set status = coalesce((
        select case when network_ports.admin_state_up = 1 and b.host = network_ports.up_host then 'ACTIVE' else 'DOWN' end
        from network_port_bindings b where b.port_id = network_ports.id and b.active = 1 and b.vif_type = 'ovs'
      ), status)
      where id = ${id} and role is null`.compile(tx.kysely),
}));

async function correctPort(tx: WriteTx, id: string): Promise<void> {
  await correctVifTypes(tx, { id });
  await correctStatus(tx, { id });
}

/** Call after the last write to a port, its bindings or its addresses, or after deleting it. */
export async function portChanged(tx: WriteTx, id: string): Promise<void> {
  if (!(await mark(tx, 'port', id))) return;
  await correctPort(tx, id);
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
  await correctPort(tx, id);
}
