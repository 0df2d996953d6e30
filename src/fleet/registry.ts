import { chunks } from '../base/collections.ts';
import { newUuid } from '../base/ids.ts';
import type { AgentReport } from '../protocol/host-report.ts';
import { flag, type ReadTx, type WriteTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import type { FleetHost, FleetMember, HostDeclaration } from './fleet.ts';
import { refuseStrandedShares } from './shares.ts';
import { CHANNELS, tables, type HostRow } from './tables.ts';

/** Hosts with the same report share one object, which is most of what a host costs in memory. */
export function membersOf(rows: readonly HostRow[]): FleetMember[] {
  const reports = new Map<string, AgentReport>();
  return rows.map(({ name, uuid, cell, zone, simulated, report: text }) => {
    const report = reports.get(text) ?? (JSON.parse(text) as AgentReport);
    reports.set(text, report);
    return { name, uuid, cell, zone: zone ?? undefined, simulated: simulated === 1, report };
  });
}

const hasHypervisor = (member: FleetMember): member is FleetHost => member.report.hypervisor !== undefined;

const backendsOf = ({ report }: Pick<FleetMember, 'report'>): string[] =>
  report.shareBackends?.map(({ name }) => name) ?? [];

/** Tells each listener its side of a change. The hosts in `before` that are not in `after` are leaving. */
async function announce({ listeners }: FleetContext, tx: WriteTx, before: FleetMember[], after: FleetMember[]) {
  const offers = new Map(after.map((host) => [host.name, backendsOf(host)]));
  const serving = before.filter((host) => backendsOf(host).length > 0);
  await refuseStrandedShares(tx, new Map(serving.map(({ name }) => [name, offers.get(name) ?? []])));
  if (serving.length > 0) tx.notify(CHANNELS.shareBackends, '');

  const reported = after.filter(hasHypervisor);
  const staying = new Set(reported.map(({ name }) => name));
  const leaving = before.filter(hasHypervisor).filter(({ name }) => !staying.has(name));
  for (const listener of listeners) {
    if (leaving.length > 0) await listener.hostsRemoved?.(tx, leaving);
    if (reported.length > 0) await listener.hostsReported?.(tx, reported);
  }
}

export const selectHosts = (tx: ReadTx) => tables(tx).selectFrom('fleet_hosts').selectAll();

export async function hypervisorHosts(tx: ReadTx, names?: readonly string[]): Promise<FleetHost[]> {
  const all = selectHosts(tx).orderBy('name');
  const rows = [];
  for (const query of names ? chunks(names).map((some) => all.where('name', 'in', some)) : [all])
    rows.push(await query.execute());
  return membersOf(rows.flat()).filter(hasHypervisor);
}

const sameHost = (a: HostRow, b: HostRow): boolean =>
  a.agent_id === b.agent_id && a.cell === b.cell && a.zone === b.zone && a.report === b.report;

/** Stores what differs from `known`, for the hosts of one agent, and tells the listener. */
export async function saveHosts(
  context: FleetContext,
  tx: WriteTx,
  agent: { id: string; simulated: boolean },
  declared: readonly HostDeclaration[],
  known: ReadonlyMap<string, HostRow>,
): Promise<HostRow[]> {
  const { presence } = context;
  const texts = new Map<AgentReport, string>();
  const rows = declared.map(({ name, cell, zone, report, uuid: wanted }): HostRow => {
    const text = texts.get(report) ?? JSON.stringify(report);
    texts.set(report, text);
    const uuid = known.get(name)?.uuid ?? wanted ?? newUuid();
    return { name, uuid, agent_id: agent.id, cell, zone: zone ?? null, simulated: flag(agent.simulated), report: text };
  });
  const changed = rows.filter((row) => {
    const before = known.get(row.name);
    return !before || !sameHost(before, row);
  });
  for (const some of chunks(changed)) {
    await tables(tx)
      .insertInto('fleet_hosts')
      .values(some)
      .onConflict((existing) =>
        existing.column('name').doUpdateSet((row) => ({
          agent_id: row.ref('excluded.agent_id'),
          cell: row.ref('excluded.cell'),
          zone: row.ref('excluded.zone'),
          report: row.ref('excluded.report'),
        })),
      )
      .execute();
  }
  const formerAgents = new Set(changed.map(({ name }) => known.get(name)?.agent_id));
  formerAgents.delete(agent.id);
  if (formerAgents.size > 0) await presence.hostsChanged(tx, agent.id);
  for (const id of formerAgents) if (id !== undefined) await presence.hostsChanged(tx, id);
  await announce(context, tx, membersOf(changed.flatMap(({ name }) => known.get(name) ?? [])), membersOf(changed));
  // Even with the same report, an agent that has started again may have other pools.
  if (declared.some((host) => backendsOf(host).length > 0)) tx.notify(CHANNELS.shareBackends, '');
  return rows;
}

/** Also drops the hosts' desired state, and the credentials of real ones. */
export async function removeHosts(context: FleetContext, tx: WriteTx, rows: HostRow[]): Promise<void> {
  await announce(context, tx, membersOf(rows), []);
  for (const names of chunks(rows.map(({ name }) => name))) {
    await tables(tx).deleteFrom('fleet_hosts').where('name', 'in', names).execute();
  }
  for (const { agent_id: id, simulated } of rows) {
    if (!simulated) await tables(tx).deleteFrom('fleet_agents').where('id', '=', id).execute();
  }
  for (const id of new Set(rows.map((row) => row.agent_id))) await context.presence.hostsChanged(tx, id);
}
