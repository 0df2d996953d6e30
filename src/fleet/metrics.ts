import { sql } from 'kysely';
import type { Registry } from 'prom-client';
import { addGauge, sampled } from '../base/metrics.ts';
import type { ReadTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { tables } from './tables.ts';

/** The literal lets the planner use the index of pending orders, so the cost does not grow with the fleet. */
async function pendingOrders(tx: ReadTx): Promise<{ count: number; since: number | null }> {
  return tables(tx)
    .selectFrom('fleet_objects')
    .select(({ fn }) => [fn.countAll<number>().as('count'), fn.min<number | null>('updated_at').as('since')])
    .where(sql<boolean>`status = 'pending'`)
    .executeTakeFirstOrThrow();
}

/** All are of the whole cloud, so every replica gives the same values. */
export function addFleetGauges(registry: Registry, { db, clock, presence }: FleetContext): void {
  const pending = sampled(() => db.read(pendingOrders));
  addGauge(registry, 'berth_agents', 'Agents. A simulator is one.', () => presence.census().agents, 'state');
  addGauge(registry, 'berth_hosts', 'Hosts, by the state of their agents.', () => presence.census().hosts, 'state');
  addGauge(
    registry,
    'berth_agent_orders_pending',
    'Orders that their hosts have yet to carry out.',
    async () => (await pending())?.count,
  );
  addGauge(registry, 'berth_agent_oldest_order_seconds', 'The age of the oldest of them.', async () => {
    const orders = await pending();
    return orders && Math.max(0, clock.now() - (orders.since ?? Infinity)) / 1000;
  });
}
