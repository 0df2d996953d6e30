import { setImmediate as nextTurn } from 'node:timers/promises';
import { chunks } from '../base/collections.ts';
import { periodically } from '../base/periodic.ts';
import { ticketKey, type Answer, type Order, type Question } from '../protocol/messages.ts';
import type { FleetContext } from './context.ts';
import type { LocalAgent, LocalLink } from './fleet.ts';
import { findObject, orderOf, pendingOrders, standingOrders } from './objects.ts';
import { openQuestions, recordAnswer } from './questions.ts';
import { recordResult } from './results.ts';
import { relieveSilent } from './simulators.ts';
import { CHANNELS } from './tables.ts';

const HOSTS_AT_ONCE = 20;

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
      if (attached() && !unchanged) await recordResult(context, host, result, agent.id);
    });

  const deliver = (host: string, order: Order): void => void carryOut(host, order);

  /** The hosts that have not yet been given their whole desired state, in case they have lost some of it. */
  const unbriefed = new Set<string>();

  async function brief(hosts: readonly string[]): Promise<void> {
    const { rows } = await db.read((tx) => standingOrders(tx, hosts));
    for (const row of rows) {
      if (presence.agentOf(row.host) !== agent.id) continue;
      void carryOut(row.host, orderOf(row), row.status === 'reached' ? row.state : null);
    }
    // Unless a host is slow on purpose, its orders end within this turn.
    await nextTurn();
    for (const host of hosts) unbriefed.delete(host);
  }

  /** In the background, since a million guests take longer than a start may. */
  async function briefAll(): Promise<void> {
    for (const hosts of chunks([...unbriefed], HOSTS_AT_ONCE)) if (attached()) await brief(hosts);
  }

  async function answer(host: string, question: Question): Promise<Answer> {
    if (unbriefed.has(host)) await brief([host]);
    return agent.answer(host, question);
  }

  async function look(): Promise<void> {
    const ours = ({ host }: { host: string }): boolean => presence.agentOf(host) === agent.id;
    const [orders, questions] = await db.read(
      async (tx) => [await pendingOrders(tx), await openQuestions(tx, agent.id)] as const,
    );
    for (const row of orders.filter(ours)) deliver(row.host, orderOf(row));
    for (const { id, host, question } of questions) {
      void hold(id, async () => recordAnswer(context, host, id, await answer(host, question)));
    }
  }

  localAgents.set(agent.id, { deliver, answer });
  await db.write((tx) => presence.beat(tx, agent.id));
  for (const host of presence.hostsOf(agent.id)) unbriefed.add(host);
  const briefing = periodically(context, 'giving simulated hosts their desired state', presence.beatMs, briefAll);
  const looking = periodically(context, 'looking for the work of simulated hosts', presence.beatMs, look);
  const relieving =
    db.engine === 'sqlite'
      ? undefined
      : periodically(context, 'looking for silent simulators', presence.beatMs / 2, () =>
          relieveSilent(context, agent),
        );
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
      await Promise.all([briefing.stop(), looking.stop(), relieving?.stop()]);
    },
  };
}
