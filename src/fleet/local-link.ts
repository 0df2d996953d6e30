import { setImmediate as nextTurn } from 'node:timers/promises';
import { chunks } from '../base/collections.ts';
import { periodically } from '../base/periodic.ts';
import { ticketKey, type Order } from '../protocol/messages.ts';
import type { FleetContext } from './context.ts';
import type { LocalAgent, LocalLink } from './fleet.ts';
import { findObject, orderOf, ordersFor, pendingOrders } from './objects.ts';
import { openQuestions, recordAnswer } from './questions.ts';
import { recordResult } from './results.ts';
import { CHANNELS } from './tables.ts';

/** Connects an agent in this process. This replica hands it orders directly; those of others are read from rows. */
export async function attach(context: FleetContext, agent: LocalAgent): Promise<LocalLink> {
  const { db, log, presence, localAgents } = context;
  const holding = new Set<string>();
  const attached = (): boolean => localAgents.has(agent.id) && !context.stopping.aborted;

  /** What fails here stays pending, and the next look finds it. */
  async function hold(key: string, work: () => Promise<void>): Promise<void> {
    if (holding.has(key) || !attached()) return;
    holding.add(key);
    try {
      await work();
    } catch (err) {
      if (attached()) log.warn({ err }, 'the reply of a simulated host was not recorded');
    } finally {
      holding.delete(key);
    }
  }

  const carryOut = (host: string, order: Order, knownState?: string | null): Promise<void> =>
    hold(`${host}/${ticketKey(order)}`, async () => {
      const result = await agent.apply(host, order);
      const unchanged = 'state' in result && JSON.stringify(result.state) === knownState;
      if (attached() && !unchanged) await recordResult(context, host, result);
    });

  const deliver = (host: string, order: Order): void => void carryOut(host, order);

  async function look(): Promise<void> {
    const ours = ({ host }: { host: string }): boolean => presence.agentOf(host) === agent.id;
    const [orders, questions] = await db.read(
      async (tx) => [await pendingOrders(tx), await openQuestions(tx)] as const,
    );
    for (const row of orders.filter(ours)) deliver(row.host, orderOf(row));
    for (const { id, host, question } of questions.filter(ours)) {
      void hold(id, async () => recordAnswer(context, host, id, await agent.answer(host, question)));
    }
  }

  localAgents.set(agent.id, { deliver, answer: agent.answer });
  await db.write((tx) => presence.beat(tx, agent.id));
  for (const [at, rows] of chunks(await db.read((tx) => ordersFor(tx, agent.id, true))).entries()) {
    // Most end within a turn, so only a few are in memory at once.
    if (at > 0) await nextTurn();
    for (const row of rows) void carryOut(row.host, orderOf(row), row.status === 'reached' ? row.state : null);
  }
  const looking = periodically(context, 'looking for the work of simulated hosts', presence.beatMs, look);
  const stopListening = db.listen(CHANNELS.work, (id) => {
    if (id === agent.id) looking.wake();
  });

  return {
    async recheck(address) {
      const row = await db.read((tx) => findObject(tx, address));
      if (row) await carryOut(address.host, orderOf(row));
    },
    async detach() {
      localAgents.delete(agent.id);
      stopListening();
      await looking.stop();
    },
  };
}
