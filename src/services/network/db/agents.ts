import { chunks } from '../../../base/collections.ts';
import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { missing } from '../model/errors.ts';
import type { GatewayHost } from '../model/gateway-fit.ts';
import type { AgentRow, RouterTables } from './router-tables.ts';
import { selectByIds } from './standard.ts';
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

const selectGateways = prepared((tx) => selectAgents(tx).where('gateway', '=', 1));

export const gatewayHosts = async (tx: ReadTx): Promise<GatewayHost[]> =>
  (await selectGateways(tx, {})).rows.map(gatewayOf);

export async function getAgent(tx: ReadTx, id: string): Promise<AgentRow> {
  const row = await selectAgents(tx).where('id', '=', id).executeTakeFirst();
  if (!row) throw missing('Agent', id);
  return row;
}

export async function setAgent(tx: WriteTx, id: string, columns: Partial<AgentRow>): Promise<void> {
  await tables(tx).updateTable('network_agents').set(columns).where('id', '=', id).execute();
}

const selectHosts = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('network_router_hosts as h')
    .innerJoin('network_agents as a', 'a.id', 'h.agent_id')
    .selectAll('a')
    .orderBy('h.priority', 'desc');

/** The preferred one first. */
export const hostsOfRouter = (tx: ReadTx, routerId: string): Promise<AgentRow[]> =>
  selectHosts(tx).where('h.router_id', '=', routerId).execute();

export const hostsOfRouters = (tx: ReadTx, routerIds: readonly string[]) =>
  selectByIds(routerIds, (ids) => selectHosts(tx).select('h.router_id').where('h.router_id', 'in', ids).execute());

/** The ids of a router's agents, the preferred one first. */
export async function agentsOfRouter(tx: ReadTx, routerId: string): Promise<string[]> {
  const hosts = tables(tx).selectFrom('network_router_hosts').select('agent_id').where('router_id', '=', routerId);
  return (await hosts.orderBy('priority', 'desc').execute()).map(({ agent_id }) => agent_id);
}

export async function routersOfAgent(tx: ReadTx, agentId: string): Promise<string[]> {
  const hosted = tables(tx).selectFrom('network_router_hosts').select('router_id').where('agent_id', '=', agentId);
  return (await hosted.execute()).map(({ router_id }) => router_id);
}

const addLoad = prepared((tx, { ids, routers }: { ids: string[]; routers: number }) =>
  tables(tx)
    .updateTable('network_agents')
    .set((eb) => ({ routers: eb('routers', '+', routers) }))
    .where('id', 'in', ids),
);

const deleteHosts = prepared((tx, { routerId }: { routerId: string }) =>
  tables(tx).deleteFrom('network_router_hosts').where('router_id', '=', routerId).returning('agent_id'),
);

const insertHosts = prepared((tx, rows: RouterTables['network_router_hosts'][]) =>
  tables(tx).insertInto('network_router_hosts').values(rows),
);

/** Makes these the router's hosts, the preferred one first. The caller touches the router. */
export async function setRouterHosts(tx: WriteTx, routerId: string, agentIds: readonly string[]): Promise<void> {
  const former = (await deleteHosts(tx, { routerId })).rows.map(({ agent_id }) => agent_id);
  for (const ids of chunks(former)) await addLoad(tx, { ids, routers: -1 });
  const rows = agentIds.map((agent_id, at) => ({ router_id: routerId, agent_id, priority: agentIds.length - at }));
  for (const some of chunks(rows)) await insertHosts(tx, some);
  for (const ids of chunks(agentIds)) await addLoad(tx, { ids, routers: 1 });
}
