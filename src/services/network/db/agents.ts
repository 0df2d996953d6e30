import { chunks } from '../../../base/collections.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { missing } from '../model/errors.ts';
import type { GatewayHost } from '../model/gateway-fit.ts';
import type { AgentRow } from './router-tables.ts';
import { tables } from './tables.ts';

export const gatewayOf = (row: AgentRow): GatewayHost => ({
  agentId: row.id,
  name: row.host,
  simulated: row.simulated === 1,
  zones: JSON.parse(row.zones) as string[],
  routers: row.routers,
  alive: row.alive === 1,
  enabled: row.admin_state_up === 1,
  physicalNetworks: row.physical_networks === null ? null : (JSON.parse(row.physical_networks) as string[]),
});

export const selectAgents = (tx: ReadTx) => tables(tx).selectFrom('network_agents').selectAll().orderBy('host');

export const gatewayHosts = async (tx: ReadTx): Promise<GatewayHost[]> =>
  (await selectAgents(tx).where('gateway', '=', 1).execute()).map(gatewayOf);

export async function getAgent(tx: ReadTx, id: string): Promise<AgentRow> {
  const row = await selectAgents(tx).where('id', '=', id).executeTakeFirst();
  if (!row) throw missing('Agent', id);
  return row;
}

export async function setAgent(tx: WriteTx, id: string, columns: Partial<AgentRow>): Promise<void> {
  await tables(tx).updateTable('network_agents').set(columns).where('id', '=', id).execute();
}

/** The preferred one first. */
export const hostsOfRouter = (tx: ReadTx, routerId: string): Promise<AgentRow[]> =>
  tables(tx)
    .selectFrom('network_router_hosts as h')
    .innerJoin('network_agents as a', 'a.id', 'h.agent_id')
    .selectAll('a')
    .where('h.router_id', '=', routerId)
    .orderBy('h.priority', 'desc')
    .execute();

/** The ids of a router's agents, the preferred one first. */
export async function agentsOfRouter(tx: ReadTx, routerId: string): Promise<string[]> {
  const hosts = tables(tx).selectFrom('network_router_hosts').select('agent_id').where('router_id', '=', routerId);
  return (await hosts.orderBy('priority', 'desc').execute()).map(({ agent_id }) => agent_id);
}

export async function routersOfAgent(tx: ReadTx, agentId: string): Promise<string[]> {
  const hosted = tables(tx).selectFrom('network_router_hosts').select('router_id').where('agent_id', '=', agentId);
  return (await hosted.execute()).map(({ router_id }) => router_id);
}

async function addLoad(tx: WriteTx, agentIds: readonly string[], routers: number): Promise<void> {
  for (const ids of chunks(agentIds)) {
    await tables(tx)
      .updateTable('network_agents')
      .set((eb) => ({ routers: eb('routers', '+', routers) }))
      .where('id', 'in', ids)
      .execute();
  }
}

/** Makes these the router's hosts, the preferred one first. The caller touches the router. */
export async function setRouterHosts(tx: WriteTx, routerId: string, agentIds: readonly string[]): Promise<void> {
  const former = await tables(tx)
    .deleteFrom('network_router_hosts')
    .where('router_id', '=', routerId)
    .returning('agent_id')
    .execute();
  await addLoad(
    tx,
    former.map(({ agent_id }) => agent_id),
    -1,
  );
  const rows = agentIds.map((agent_id, at) => ({ router_id: routerId, agent_id, priority: agentIds.length - at }));
  for (const some of chunks(rows)) await tables(tx).insertInto('network_router_hosts').values(some).execute();
  await addLoad(tx, agentIds, 1);
}
