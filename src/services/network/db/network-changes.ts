import type { WriteTx } from '../../../store/index.ts';
import { mark, markPortsOn } from './marks.ts';
import { touchRouter } from './routers.ts';
import { tables } from './tables.ts';

/** Call when a network or one of its subnets is changed. What lies on it takes its MTU, state and DHCP from there. */
export async function networkChanged(tx: WriteTx, id: string): Promise<void> {
  if (await mark(tx, 'network', id)) await markPortsOn(tx, id);
  const routers = await tables(tx)
    .selectFrom('network_ports')
    .select('device_id')
    .distinct()
    .where('network_id', '=', id)
    .where('role', 'in', ['router-interface', 'router-gateway'])
    .execute();
  for (const { device_id } of routers) await touchRouter(tx, device_id);
}
