import { sql } from 'kysely';
import { RESTORE_ADVICE, type Finding } from '../../../audit/index.ts';
import type { ReadTx } from '../../../store/index.ts';
import { DATA_PLANE } from '../db/marks.ts';
import { tables } from '../db/tables.ts';
import type { RoutingWorld } from './world.ts';

/** Each query gives the ids of the resources that are at fault. */
const CHECKS = [
  {
    kind: 'orphan-router-port',
    message: 'The port belongs to a router or a floating IP that is gone.',
    ids: sql`select p.id from network_ports p where p.role is not null
      and not exists (select 1 from network_routers r where r.id = p.device_id)
      and not exists (select 1 from network_floating_ips f where f.floating_port_id = p.id)`,
  },
  {
    kind: 'stranded-floating-ip',
    message: "The floating IP's router does not join its port to its external network.",
    ids: sql`select f.id from network_floating_ips f where f.router_id is not null and not (
      exists (select 1 from network_ports g
        where g.device_id = f.router_id and g.role = 'router-gateway' and g.network_id = f.floating_network_id)
      and exists (select 1 from network_addresses a
        join network_addresses b on b.subnet_id = a.subnet_id join network_ports i on i.id = b.port_id
        where a.port_id = f.port_id and a.address = f.fixed_ip_address
          and i.device_id = f.router_id and i.role = 'router-interface'))`,
  },
  {
    kind: 'unfinished-router-move',
    message: 'The router is between two drivers, and no operation is moving it.',
    ids: sql`select id from network_routers where former_link is not null`,
  },
  {
    kind: 'wrong-gateway-load',
    message: "The agent's count of routers is not the number that it has.",
    ids: sql`select a.id from network_agents a
      where a.routers <> (select count(*) from network_router_hosts h where h.agent_id = a.id)`,
  },
];

async function withoutDriver({ providers }: RoutingWorld, tx: ReadTx): Promise<Finding[]> {
  const routers = tables(tx).selectFrom('network_routers').select(['id', 'provider']);
  const rows = await routers.where('provider', 'not in', ['', ...providers.map(({ name }) => name)]).execute();
  return rows.map(({ id, provider }) => ({
    kind: 'router-without-driver',
    resource: id,
    message: `The router belongs to provider ${provider}, which is not loaded.`,
    advice: 'Put the provider back in [service_providers], or give the router another flavor.',
  }));
}

/** Also of routers that have been deleted or moved, and so have no status in which it could show. */
async function behindTheirBackends(tx: ReadTx): Promise<Finding[]> {
  const rows = await tables(tx)
    .selectFrom('network_marks as m')
    .innerJoin('network_lanes as l', 'l.lane', 'm.lane')
    .leftJoin('network_routers as r', (join) => join.onRef('r.id', '=', 'm.id').onRef('r.lane', '=', 'm.lane'))
    .select(['m.id', 'm.lane', 'r.id as held', (eb) => eb.fn.coalesce('m.fault', 'l.trouble').as('cause')])
    .where('m.lane', '!=', DATA_PLANE)
    .execute();
  return rows.flatMap(({ id, lane, held, cause }) => {
    if (cause === null) return [];
    return {
      kind: held === null ? 'router-left-on-backend' : 'router-behind',
      resource: id,
      message: `The backend of ${lane.replace(':', ' ')} ${held === null ? 'may still have the router' : "lacks the router's last change"}: ${cause}`,
      advice: 'Mend the backend. Berth keeps trying.',
    };
  });
}

export async function auditRouters(world: RoutingWorld, tx: ReadTx): Promise<Finding[]> {
  const findings = [await withoutDriver(world, tx), await behindTheirBackends(tx)];
  for (const { kind, message, ids } of CHECKS) {
    const { rows } = await ids.$castTo<{ id: string }>().execute(tx.kysely);
    findings.push(rows.map(({ id }) => ({ kind, resource: id, message, advice: RESTORE_ADVICE })));
  }
  return findings.flat();
}
