import { sql } from 'kysely';
import { isRefusal } from '../../../base/errors.ts';
import { periodically } from '../../../base/periodic.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { gatewayHosts } from '../db/agents.ts';
import { routerState } from '../db/router-state.ts';
import { findRouter, touchRouter } from '../db/routers.ts';
import { providerOf } from './drivers.ts';
import { placeRouter } from './gateways.ts';
import { GATEWAYS_CHANNEL } from './host-registry.ts';
import { mostGateways } from './options.ts';
import type { RoutingWorld } from './world.ts';

/** A change of gateways wakes the loop. This only makes up for a wake-up that was lost. */
const LOOK_AGAIN_MS = 300_000;

/** The routers that another gateway host might help. */
async function routersInNeed({ settings }: RoutingWorld, tx: ReadTx): Promise<string[]> {
  const usable = (await gatewayHosts(tx)).filter(({ alive, enabled }) => alive && enabled).length;
  if (usable === 0) return [];
  const hosts = sql`from network_router_hosts h join network_agents a on a.id = h.agent_id where h.router_id = r.id`;
  const short = sql`
    (r.ha = 1 and (select count(*) ${hosts}) < ${Math.min(mostGateways(settings), 32_767)}
      and (select count(*) ${hosts} and a.alive = 1 and a.admin_state_up = 1) < ${usable})
    or (not exists (select 1 ${hosts})
      and exists (select 1 from network_ports p where p.device_id = r.id and p.role is not null))`;
  const needs = [
    settings.router_auto_schedule ? short : sql`1 = 0`,
    settings.allow_automatic_l3agent_failover ? sql`exists (select 1 ${hosts} and a.alive = 0)` : sql`1 = 0`,
  ];
  const { rows } = await sql<{ id: string }>`
    select r.id from network_routers r where r.uses_gateways = 1 and (${sql.join(needs, sql` or `)})
    order by r.created_at`.execute(tx.kysely);
  return rows.map(({ id }) => id);
}

async function reschedule(world: RoutingWorld, tx: WriteTx, id: string): Promise<void> {
  const row = await findRouter(tx, id);
  const provider = row && providerOf(world, row);
  if (!provider) return;
  if (await placeRouter(world, tx, provider, await routerState(tx, row), 'reschedule')) await touchRouter(tx, id);
}

/** Gives gateway hosts to the routers that wait for one, or have lost theirs. Returns the function that ends it. */
export function startRescheduling(world: RoutingWorld): () => Promise<void> {
  const { db, log } = world;
  let stopped = false;
  const loop = periodically(world, 'rescheduling routers', LOOK_AGAIN_MS, async () => {
    for (const id of await db.read((tx) => routersInNeed(world, tx))) {
      if (stopped) return;
      await db
        .write((tx) => reschedule(world, tx, id))
        .catch((err: unknown) => {
          if (!isRefusal(err, 409)) throw err;
          log.warn({ err, router: id }, 'a router could not be rescheduled');
        });
    }
  });
  const unsubscribe = db.listen(GATEWAYS_CHANNEL, () => loop.wake());
  return () => {
    stopped = true;
    unsubscribe();
    return loop.stop();
  };
}
