import { chunks } from '../../../../base/collections.ts';
import type { Fleet, FleetHost } from '../../../../fleet/index.ts';
import type { Database, WriteTx } from '../../../../store/index.ts';
import { selectAgents } from '../../db/agents.ts';
import { showPortsAsReal } from '../../db/port-status.ts';
import { tables } from '../../db/tables.ts';
import type { HostRegistry } from '../backend.ts';

async function remove(tx: WriteTx, hosts: readonly FleetHost[]): Promise<void> {
  for (const names of chunks(hosts.map(({ name }) => name))) {
    await tables(tx).deleteFrom('network_simulated_hosts').where('host', 'in', names).execute();
  }
}

async function add(tx: WriteTx, hosts: readonly FleetHost[]): Promise<void> {
  for (const rows of chunks(hosts.filter(({ simulated }) => simulated).map(({ name }) => ({ host: name })))) {
    await tables(tx).insertInto('network_simulated_hosts').values(rows).execute();
  }
}

/** A simulated host is no chassis. It can have no router, and its ports must not wait for OVN. */
export async function trackSimulatedHosts(
  db: Database,
  fleet: Pick<Fleet, 'hosts' | 'listen'>,
  registry: HostRegistry,
): Promise<void> {
  await db.write(async (tx) => {
    await tables(tx).deleteFrom('network_simulated_hosts').execute();
    await add(tx, await fleet.hosts(tx));
    await showPortsAsReal(tx);
    const fromBeforeOvn = await selectAgents(tx).where('simulated', '=', 1).execute();
    await registry.forget(
      tx,
      fromBeforeOvn.map(({ host }) => host),
    );
  });
  fleet.listen({
    async hostsReported(tx, hosts) {
      await remove(tx, hosts);
      await add(tx, hosts);
    },
    hostsRemoved: remove,
  });
}
