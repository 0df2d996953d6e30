import { sql } from 'kysely';
import { groupBy } from '../../../base/collections.ts';
import type { Flag, ReadTx } from '../../../store/index.ts';
import { ownerTarget } from '../access.ts';
import { DATA_PLANE } from '../db/marks.ts';
import { routerStates } from '../db/router-state.ts';
import type { RouterRow } from '../db/router-tables.ts';
import { selectByIds } from '../db/standard.ts';
import { tables } from '../db/tables.ts';
import type { RouterState } from '../model/router.ts';
import type { Readable } from './collection.ts';

export interface ShownRouter extends RouterRow {
  status: 'ACTIVE' | 'BUILD' | 'PENDING_UPDATE' | 'ERROR';
  fault: string | null;
  refused: Flag | null;
  trouble: string | null;
  simulated: Flag;
}

const hosts = sql`from network_router_hosts h join network_agents a on a.id = h.agent_id where h.router_id = r.id`;

/** A router's status is never stored, so it cannot fall behind its backend or its hosts. */
export const routersWithStatus = sql<ShownRouter>`
  select r.*, m.fault, m.refused, l.trouble,
    case when r.lane = ${DATA_PLANE} and l.lane is null then 1 else 0 end as simulated,
    case
      when m.fault is not null then 'ERROR'
      when r.uses_gateways = 1 and not exists (select 1 ${hosts} and a.alive = 1)
        and (r.ha = 1 or exists (select 1 ${hosts})
          or exists (select 1 from network_ports p where p.device_id = r.id and p.role = 'router-gateway'))
        then 'ERROR'
      when m.id is null then 'ACTIVE'
      when r.revision_number = 1 then 'BUILD'
      else 'PENDING_UPDATE'
    end as status
  from network_routers r
  left join network_lanes l on l.lane = r.lane
  left join network_marks m on m.lane = r.lane and m.kind = 'router' and m.id = r.id`;

/** For the router's owner, so it names no host. */
export function statusReason({ status, fault, refused, trouble }: ShownRouter, hasHosts: boolean): string | null {
  if (fault !== null) {
    return refused === 1 ? `Its backend refused it: ${fault}` : 'Its backend failed, and is being tried again.';
  }
  if (status === 'ERROR') return hasHosts ? 'Its gateway hosts are all down.' : 'It has no gateway host.';
  if (trouble !== null) {
    return `Its backend is out of reach, so ${status === 'ACTIVE' ? 'this status may be stale' : 'its last change waits'}.`;
  }
  return status === 'ACTIVE' ? null : 'Its backend does not have its last change yet.';
}

/** What `haStates` asks of a router. */
export const carriedAs = ({ ha, admin_state_up, simulated, active_agent_id: activeAgentId }: ShownRouter) => ({
  ha: ha === 1,
  isUp: admin_state_up === 1,
  simulated: simulated === 1,
  activeAgentId,
});

const gatewayView = ({ gateway }: RouterState) =>
  gateway && {
    network_id: gateway.network.id,
    enable_snat: gateway.enable_snat,
    external_fixed_ips: gateway.addresses.map(({ subnet_id, address }) => ({ subnet_id, ip_address: address })),
  };

async function zonesOf(tx: ReadTx, routerIds: readonly string[]): Promise<(id: string) => string[]> {
  const hosted = tables(tx)
    .selectFrom('network_router_hosts as h')
    .innerJoin('network_agents as a', 'a.id', 'h.agent_id')
    .select(['h.router_id', 'a.zones']);
  const rows = await selectByIds(routerIds, (ids) => hosted.where('h.router_id', 'in', ids).execute());
  const byRouter = groupBy(rows, (row) => row.router_id);
  return (id) => [...new Set(byRouter.get(id)?.flatMap(({ zones }) => JSON.parse(zones) as string[]))].sort();
}

export const readableRouters: Readable<ShownRouter> = {
  name: 'router',
  plural: 'routers',
  kind: 'Router',
  table: 'network_routers',
  source: routersWithStatus,
  visibleTo: (projectId) => sql`r.project_id = ${projectId}`,
  target: (row) => ownerTarget(row.project_id),
  columns: {
    status: { column: 'status' },
    admin_state_up: { column: 'admin_state_up', type: 'boolean' },
    ha: { column: 'ha', type: 'boolean' },
    distributed: { column: 'distributed', type: 'boolean' },
    flavor_id: { column: 'flavor_id' },
    provider: { column: 'provider' },
    simulated: { column: 'simulated', type: 'boolean' },
  },
  fixed: {},
  async details(tx, rows) {
    const [stateOf, zones] = [
      await routerStates(tx, rows),
      await zonesOf(
        tx,
        rows.map(({ id }) => id),
      ),
    ];
    return (row) => {
      const router = stateOf(row);
      return {
        external_gateway_info: gatewayView(router),
        routes: router.routes,
        availability_zone_hints: router.availability_zone_hints,
        availability_zones: zones(row.id),
        status_reason: statusReason(row, router.hosts.length > 0),
        backend_fault: row.fault ?? row.trouble,
      };
    };
  },
};
