// Berth runs no network agents. Each host that the data plane knows stands for one.
import { sql } from 'kysely';
import { isoSeconds } from '../../../base/clock.ts';
import { conflict } from '../../../base/errors.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import { flag, type Database, type ReadTx } from '../../../store/index.ts';
import { gatewayHosts, gatewayOf, getAgent, hostsOfRouter, selectAgents, setAgent } from '../db/agents.ts';
import type { AgentRow } from '../db/router-tables.ts';
import { getRouter } from '../db/routers.ts';
import { haStates } from '../model/ha-state.ts';
import { assignRouter, unassignRouter, type Assignment } from '../routing/assignments.ts';
import { GATEWAYS_CHANNEL, hostRegistry } from '../routing/host-registry.ts';
import type { Routing } from '../sagas/index.ts';
import { listPage, listParameters } from './listing.ts';
import { findVisible } from './reading.ts';
import { carriedAs, readableRouters, routersWithStatus, type ShownRouter } from './router-view.ts';
import { identifier, optionalBoolean, optionalText } from './schemas.ts';
import { shortListPage, shortListParameters, withFields, type ShortList } from './short-lists.ts';

const ALL = '/v2.0/agents';
const ONE = `${ALL}/:id`;
const ZONES_PATH = '/v2.0/availability_zones';

const AGENTS: ShortList = {
  plural: 'agents',
  keys: [
    'id',
    'agent_type',
    'binary',
    'topic',
    'host',
    'availability_zone',
    'alive',
    'admin_state_up',
    'description',
    'simulated',
  ],
};

const ZONES: ShortList = { plural: 'availability_zones', keys: ['name', 'resource', 'state'] };

/** Neutron gives an agent's times with a space and no zone. */
const agentTime = (time: number): string => isoSeconds(time).replace('T', ' ').replace('Z', '');

function viewOf(row: AgentRow) {
  const { zones, simulated, alive, enabled, routers, physicalNetworks } = gatewayOf(row);
  const isGateway = row.gateway === 1;
  return {
    id: row.id,
    agent_type: isGateway ? 'L3 agent' : 'OVN Controller agent',
    binary: simulated ? 'simulated' : 'ovn-controller',
    topic: isGateway ? 'l3_agent' : 'n/a',
    host: row.host,
    availability_zone: isGateway ? zones.join(', ') : '',
    alive,
    admin_state_up: enabled,
    description: row.description,
    simulated,
    configurations: {
      ...(isGateway && { agent_mode: 'dvr_snat', routers }),
      ...(row.chassis !== null && { chassis_name: row.chassis }),
      ...(physicalNetworks && { physical_networks: physicalNetworks }),
    },
    resources_synced: null,
    created_at: agentTime(row.created_at),
    started_at: agentTime(row.created_at),
    heartbeat_timestamp: agentTime(row.heartbeat_at),
  };
}

async function zoneViews(tx: ReadTx) {
  const gateways = await gatewayHosts(tx);
  const usable = new Set(gateways.filter(({ alive, enabled }) => alive && enabled).flatMap(({ zones }) => zones));
  const names = [...new Set(gateways.flatMap(({ zones }) => zones))].sort();
  return names.map((name) => ({ name, resource: 'router', state: usable.has(name) ? 'available' : 'unavailable' }));
}

async function hostViews(tx: ReadTx, router: ShownRouter) {
  const hosts = await hostsOfRouter(tx, router.id);
  const states = haStates(carriedAs(router), hosts.map(gatewayOf));
  return hosts.map((host, at) => ({ ...viewOf(host), ha_state: states[at] }));
}

const routersHostedBy = ({ id }: AgentRow) => ({
  ...readableRouters,
  path: `agents/${id}/l3-routers`,
  source: sql<ShownRouter>`
    select * from (${routersWithStatus}) as hosted
    where id in (select router_id from network_router_hosts where agent_id = ${id})`,
});

const registryRoutes = (db: Database): Route[] => [
  route({
    method: 'GET',
    path: ALL,
    policy: 'get_agent',
    query: shortListParameters(AGENTS),
    handle: (request) =>
      db.read(async (tx) => shortListPage(AGENTS, (await selectAgents(tx).execute()).map(viewOf), request, ALL)),
  }),
  route({
    method: 'GET',
    path: ONE,
    policy: 'get_agent',
    query: ['fields'],
    handle: ({ params, query }) =>
      db.read(async (tx) => ({ agent: withFields(viewOf(await getAgent(tx, params.id)), query) })),
  }),
  route({
    method: 'PUT',
    path: ONE,
    policy: 'update_agent',
    query: [],
    body: closed({ agent: closed({ admin_state_up: optionalBoolean, description: optionalText }) }),
    handle: ({ params, body }) =>
      db.write(async (tx) => {
        const row = await getAgent(tx, params.id);
        const { admin_state_up: isUp = row.admin_state_up === 1, description = row.description } = body.agent;
        const columns = { admin_state_up: flag(isUp), description };
        await setAgent(tx, row.id, columns);
        if (columns.admin_state_up > row.admin_state_up) tx.notify(GATEWAYS_CHANNEL);
        return { agent: viewOf({ ...row, ...columns }) };
      }),
  }),
  route({
    method: 'DELETE',
    path: ONE,
    policy: 'delete_agent',
    query: [],
    handle: ({ params }) =>
      db.write(async (tx) => {
        const { id, host, alive } = await getAgent(tx, params.id);
        if (alive === 1) {
          throw conflict(`Agent ${id}, on ${host}, is alive, and would come back. Disable it instead.`, 'AgentInUse');
        }
        await hostRegistry.forget(tx, [host]);
      }),
  }),
  route({
    method: 'GET',
    path: ZONES_PATH,
    policy: 'get_availability_zone',
    query: shortListParameters(ZONES),
    handle: async (request) => shortListPage(ZONES, await db.read(zoneViews), request, ZONES_PATH),
  }),
];

export function agentRoutes(world: Routing, maxLimit: number): Route[] {
  const { db } = world;
  async function change(assignment: Assignment, agentId: string, routerId: string): Promise<void> {
    const confirmation = await db.write(async (tx) => {
      const agent = await getAgent(tx, agentId);
      return world.confirm(tx, await assignment(world, tx, await getRouter(tx, routerId), agent));
    });
    await confirmation?.();
  }
  return [
    ...registryRoutes(db),
    route({
      method: 'GET',
      path: '/v2.0/routers/:id/l3-agents',
      policy: 'get_l3-agents',
      query: shortListParameters(AGENTS),
      handle: (request) =>
        db.read(async (tx) => {
          const router = await findVisible(tx, readableRouters, request.caller, request.params.id);
          return shortListPage(AGENTS, await hostViews(tx, router), request, `/v2.0/routers/${router.id}/l3-agents`);
        }),
    }),
    route({
      method: 'GET',
      path: `${ONE}/l3-routers`,
      policy: 'get_l3-routers',
      query: listParameters(readableRouters),
      handle: (request) =>
        db.read(async (tx) => listPage(tx, routersHostedBy(await getAgent(tx, request.params.id)), request, maxLimit)),
    }),
    route({
      method: 'POST',
      path: `${ONE}/l3-routers`,
      policy: 'create_l3-router',
      query: [],
      status: 201,
      body: closed({ router_id: identifier }),
      async handle({ params, body }) {
        await change(assignRouter, params.id, body.router_id);
        // The SDK parses the reply, and takes nothing from it.
        return {};
      },
    }),
    route({
      method: 'DELETE',
      path: `${ONE}/l3-routers/:router`,
      policy: 'delete_l3-router',
      query: [],
      handle: ({ params }) => change(unassignRouter, params.id, params.router),
    }),
  ];
}
