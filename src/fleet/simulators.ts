// Which simulator has which hosts. A host runs in one replica at a time, and passes to another with all that it holds.
import { chunks, groupBy } from '../base/collections.ts';
import { conflict, isRefusal } from '../base/errors.ts';
import { PROTOCOL_VERSION } from '../protocol/messages.ts';
import type { WriteTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import type { Heir, HostDeclaration, KeptHost, LocalAgent } from './fleet.ts';
import { specOf } from './objects.ts';
import { membersOf, removeHosts, saveHosts, selectHosts } from './registry.ts';
import { CHANNELS, tables, type HostRow } from './tables.ts';

/** Call in the transaction that gives `heir` these hosts, so that it never answers for one that it has not rebuilt. */
async function handOver(tx: WriteTx, heir: Heir, hosts: readonly HostRow[]): Promise<void> {
  for (const some of chunks(hosts)) {
    const names = some.map(({ name }) => name);
    const rows = await tables(tx)
      .selectFrom('fleet_objects')
      .select(['host', 'spec', 'status', 'fallback'])
      .where('host', 'in', names)
      .execute();
    const byHost = groupBy(rows, ({ host }) => host);
    for (const host of membersOf(some)) {
      const reached = (byHost.get(host.name) ?? []).map((row) => (row.status === 'reached' ? row.spec : row.fallback));
      heir.inherit(
        host,
        reached.flatMap((text) => specOf(text) ?? []),
      );
    }
  }
  if (hosts.length > 0) tx.notify(CHANNELS.work, heir.id);
}

/** Takes over what `agent` can run of the hosts of simulators that are silent, before they would be marked down. */
export async function relieveSilent(context: FleetContext, agent: LocalAgent): Promise<void> {
  const { db, log, presence } = context;
  await db.write(async (tx) => {
    const silent = await presence.falteringSimulators(tx, agent.id);
    if (silent.length === 0) return;
    const theirs = await selectHosts(tx).where('agent_id', 'in', silent).execute();
    const taken = theirs.filter(({ name }) => agent.canRun(name));
    if (taken.length === 0) return;
    const known = new Map(taken.map((row) => [row.name, row]));
    await presence.beat(tx, agent.id);
    await saveHosts(context, tx, { id: agent.id, simulated: true }, membersOf(taken), known);
    await handOver(tx, agent, taken);
    tx.afterCommit(() => log.warn({ count: taken.length }, 'took over the simulated hosts of a silent replica'));
  });
}

/** A refusal covers a whole call, so halving finds the hosts that caused it and lets the others go. */
async function removeThoseAllowed(context: FleetContext, rows: HostRow[]): Promise<KeptHost[]> {
  const [first] = rows;
  if (!first) return [];
  try {
    await context.db.write((tx) => removeHosts(context, tx, rows));
    return [];
  } catch (error) {
    if (!isRefusal(error) || error.status >= 500) throw error;
    if (rows.length === 1) return [{ name: first.name, reason: error.message }];
    const halves = chunks(rows, Math.ceil(rows.length / 2));
    return (await Promise.all(halves.map((half) => removeThoseAllowed(context, half)))).flat();
  }
}

/** Makes `declared` the hosts of a simulator, but for those that the listener will not let go. */
export async function declareSimulatedHosts(
  context: FleetContext,
  heir: Heir,
  declared: readonly HostDeclaration[],
): Promise<KeptHost[]> {
  const agentId = heir.id;
  const leaving = await context.db.write(async (tx) => {
    await tables(tx)
      .insertInto('fleet_agents')
      .values({ id: agentId, protocol: PROTOCOL_VERSION, last_seen_at: tx.now, down: 0, hosts_revision: 0 })
      .onConflict((existing) => existing.column('id').doUpdateSet({ last_seen_at: tx.now, down: 0 }))
      .execute();
    const known = new Map((await selectHosts(tx).execute()).map((row) => [row.name, row]));
    const real = declared.find(({ name }) => known.get(name)?.simulated === 0);
    if (real) throw conflict(`A real host is named ${real.name}, so a simulated one cannot be.`);
    const saved = await saveHosts(context, tx, { id: agentId, simulated: true }, declared, known);
    const inherited = saved.filter(({ name }) => (known.get(name)?.agent_id ?? agentId) !== agentId);
    await handOver(tx, heir, inherited);
    for (const { name } of declared) known.delete(name);
    return [...known.values()].filter((row) => row.agent_id === agentId);
  });
  return removeThoseAllowed(context, leaving);
}
