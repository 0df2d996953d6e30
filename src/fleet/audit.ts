import { chunks, groupBy } from '../base/collections.ts';
import type { Finding, Remedy, Repair } from '../audit/index.ts';
import type { Power } from '../protocol/guest.ts';
import type { Answer } from '../protocol/messages.ts';
import type { FleetContext } from './context.ts';
import { HostFailure } from './fleet.ts';
import { desiredSpecs, findObject, specOf } from './objects.ts';
import { ensure } from './orders.ts';
import { ask } from './questions.ts';
import { tables, type ObjectRow } from './tables.ts';

const HOSTS_AT_ONCE = 200;

type Desired = Pick<ObjectRow, 'host' | 'id' | 'revision' | 'spec' | 'status'>;

async function desiredOn({ db }: FleetContext, hosts: string[]): Promise<Map<string, Desired[]>> {
  const rows = await db.read((tx) =>
    tables(tx)
      .selectFrom('fleet_objects')
      .select(['host', 'id', 'revision', 'spec', 'status'])
      .where('host', 'in', hosts)
      .where('kind', '=', 'guest')
      .execute(),
  );
  return groupBy(rows, (row) => row.host);
}

export async function hasGuest(context: FleetContext, host: string, id: string, signal: AbortSignal): Promise<boolean> {
  const { guests = [] } = await ask(context, host, { type: 'guests' }, signal);
  return guests.some((guest) => guest.id === id);
}

/** Gives a host its order again, unless it has had another since the audit. */
const repeatOrder = (context: FleetContext, seen: Desired, does: string): Repair => ({
  does,
  async run(hold) {
    const address = { host: seen.host, kind: 'guest', id: seen.id } as const;
    const [row, wanted] = await hold.write(
      async (tx) => [await findObject(tx, address), await desiredSpecs(tx, 'guest', { id: seen.id })] as const,
    );
    if (row?.revision !== seen.revision || row.spec !== seen.spec) return;
    for (const { host } of row.spec === null ? wanted : []) {
      if (await hasGuest(context, host, seen.id, hold.signal)) continue;
      throw new Error(`Host ${host} does not have the guest that it should, so these may be its only disks.`);
    }
    await ensure(context, address, specOf(row.spec), hold);
  },
});

function disagreement(context: FleetContext, host: string, id: string, row?: Desired, found?: Power): Finding[] {
  const wanted = specOf<'guest'>(row?.spec ?? null)?.power;
  const finding = (kind: string, message: string, remedy: Remedy) => [{ kind, resource: id, message, ...remedy }];
  if (wanted === found) return [];
  if (!wanted) {
    return finding(
      'orphan-guest',
      `Host ${host} has guest ${id}, which should not exist.`,
      row
        ? { repair: repeatOrder(context, row, `Order host ${host} again to remove the guest and its disks.`) }
        : { advice: 'Berth has no record of it. If nobody wants its disks, remove it on the host with virsh.' },
    );
  }
  if (!found) {
    const advice = "Read the agent's log. Restore the guest's disks, or else rebuild or delete the server.";
    return finding('missing-guest', `Host ${host} should have guest ${id}, and does not.`, { advice });
  }
  return finding(
    'wrong-guest-power',
    `Guest ${id} on host ${host} is ${found}, and should be ${wanted}.`,
    // Otherwise the guest has changed its own power, which it may do, and its host is about to say so.
    row?.status === 'failed'
      ? { repair: repeatOrder(context, row, `Order host ${host} again to have the guest ${wanted}.`) }
      : { advice: "An agent reports a change of power within seconds. If this stays, read the agent's log." },
  );
}

function compare(context: FleetContext, host: string, answer: Answer, before: Desired[] = [], after: Desired[] = []) {
  const actual = new Map(answer.guests?.map(({ id, power }) => [id, power]));
  const earlier = new Map(before.map((row) => [row.id, row]));
  const later = new Map(after.map((row) => [row.id, row]));
  return [...new Set([...actual.keys(), ...later.keys()])].flatMap((id) => {
    const [was, row] = [earlier.get(id), later.get(id)];
    // A guest that had an order under way while the host was asked may rightly be in either state.
    if (was?.status === 'pending' || was?.revision !== row?.revision || was?.spec !== row?.spec) return [];
    return disagreement(context, host, id, row, actual.get(id));
  });
}

export async function auditGuests(context: FleetContext): Promise<Finding[]> {
  const all = await context.db.read((tx) => tables(tx).selectFrom('fleet_hosts').select('name').execute());
  const up = all.map(({ name }) => name).filter((name) => context.presence.isUp(name));
  const findings: Finding[] = [];

  async function guestsOf(host: string): Promise<[string, Answer][]> {
    try {
      return [[host, await ask(context, host, { type: 'guests' }, new AbortController().signal)]];
    } catch (error) {
      if (!(error instanceof HostFailure)) throw error;
      const message = `Host ${host} did not say which guests it has: ${error.message}`;
      if (error.kind !== 'host-down')
        findings.push({ kind: 'unaudited-host', resource: host, message, advice: "Read the agent's log." });
      return [];
    }
  }

  for (const hosts of chunks(up, HOSTS_AT_ONCE)) {
    const before = await desiredOn(context, hosts);
    const answers = (await Promise.all(hosts.map(guestsOf))).flat();
    const after = await desiredOn(context, hosts);
    for (const [host, answer] of answers)
      findings.push(...compare(context, host, answer, before.get(host), after.get(host)));
  }
  return findings;
}
