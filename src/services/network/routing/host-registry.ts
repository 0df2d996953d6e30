import { isDeepStrictEqual } from 'node:util';
import { chunks } from '../../../base/collections.ts';
import { newUuid } from '../../../base/ids.ts';
import { flag, type WriteTx } from '../../../store/index.ts';
import type { HostRegistry, HostSighting } from '../backends/backend.ts';
import { agentsOfRouter, gatewayOf, routersOfAgent, selectAgents, setAgent, setRouterHosts } from '../db/agents.ts';
import { routerStates } from '../db/router-state.ts';
import type { AgentRow } from '../db/router-tables.ts';
import { touchRouter } from '../db/routers.ts';
import { selectByIds } from '../db/standard.ts';
import { tables } from '../db/tables.ts';
import { reaches } from '../model/gateway-fit.ts';

/** A notice here says that some router may now find, or need, another gateway. */
export const GATEWAYS_CHANNEL = 'network.gateways';

/** As in Neutron, a host that names no zone is in this one. */
const DEFAULT_ZONE = 'nova';

const columnsOf = ({ chassis, simulated, gateway, zones, physicalNetworks, alive }: HostSighting) => ({
  chassis,
  simulated: flag(simulated),
  gateway: flag(gateway),
  zones: JSON.stringify(zones.length > 0 ? zones : [DEFAULT_ZONE]),
  physical_networks: physicalNetworks && JSON.stringify(physicalNetworks),
  alive: flag(alive),
});

async function vacate(tx: WriteTx, agentId: string, routerIds: readonly string[]): Promise<void> {
  for (const routerId of routerIds) {
    await setRouterHosts(
      tx,
      routerId,
      (await agentsOfRouter(tx, routerId)).filter((id) => id !== agentId),
    );
    await touchRouter(tx, routerId);
  }
}

/** The routers on this host whose external network it does not reach. */
async function cutOff(tx: WriteTx, agent: AgentRow): Promise<string[]> {
  const rows = await selectByIds(await routersOfAgent(tx, agent.id), (batch) =>
    tables(tx).selectFrom('network_routers').selectAll().where('id', 'in', batch).execute(),
  );
  const [stateOf, host] = [await routerStates(tx, rows), gatewayOf(agent)];
  return rows.filter((row) => !reaches(host, stateOf(row))).map(({ id }) => id);
}

async function update(tx: WriteTx, row: AgentRow, sighting: HostSighting): Promise<void> {
  const columns = columnsOf(sighting);
  if (isDeepStrictEqual({ ...row, ...columns }, { ...row })) return;
  await setAgent(tx, row.id, columns);
  if (!sighting.gateway) await vacate(tx, row.id, await routersOfAgent(tx, row.id));
  if (columns.physical_networks !== row.physical_networks) {
    await vacate(tx, row.id, await cutOff(tx, { ...row, ...columns }));
  }
  if (columns.chassis !== row.chassis) for (const id of await routersOfAgent(tx, row.id)) await touchRouter(tx, id);
  if (row.gateway === 1 || sighting.gateway) tx.notify(GATEWAYS_CHANNEL);
}

const agentsOn = (tx: WriteTx, hosts: readonly string[]): Promise<AgentRow[]> =>
  selectByIds(hosts, (batch) => selectAgents(tx).where('host', 'in', batch).execute());

async function report(tx: WriteTx, hosts: readonly HostSighting[]): Promise<void> {
  const sightings = new Map(hosts.map((each) => [each.host, each]));
  const known = new Map((await agentsOn(tx, [...sightings.keys()])).map((row) => [row.host, row]));
  for (const [host, sighting] of sightings) {
    const row = known.get(host);
    if (row) {
      await update(tx, row, sighting);
      continue;
    }
    const fresh = { id: newUuid(), host, admin_state_up: 1, description: '', routers: 0 } as const;
    await tables(tx)
      .insertInto('network_agents')
      .values({ ...fresh, ...columnsOf(sighting), created_at: tx.now, heartbeat_at: tx.now })
      .execute();
    if (sighting.gateway) tx.notify(GATEWAYS_CHANNEL);
  }
  for (const heard of chunks(hosts.filter(({ alive }) => alive).map(({ host }) => host))) {
    await tables(tx).updateTable('network_agents').set({ heartbeat_at: tx.now }).where('host', 'in', heard).execute();
  }
}

async function remove(tx: WriteTx, rows: readonly AgentRow[]): Promise<void> {
  for (const { id } of rows) {
    await vacate(tx, id, await routersOfAgent(tx, id));
    await tables(tx).deleteFrom('network_agents').where('id', '=', id).execute();
    tx.notify(GATEWAYS_CHANNEL);
  }
}

export const hostRegistry: HostRegistry = {
  report,
  async reportAll(tx, hosts) {
    await report(tx, hosts);
    const seen = new Set(hosts.map(({ host }) => host));
    await remove(
      tx,
      (await selectAgents(tx).execute()).filter(({ host }) => !seen.has(host)),
    );
  },
  forget: async (tx, hosts) => remove(tx, await agentsOn(tx, hosts)),
  async setActiveHost(tx, routerId, host) {
    const [agent] = host === undefined ? [] : await agentsOn(tx, [host]);
    await tables(tx)
      .updateTable('network_routers')
      .set({ active_agent_id: agent?.id ?? null })
      .where('id', '=', routerId)
      .execute();
  },
};
