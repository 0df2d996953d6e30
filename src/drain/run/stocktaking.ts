import { forEachAtOnce } from '../../base/concurrency.ts';
import { isRefusal } from '../../base/errors.ts';
import type { Plan } from '../plan-format.ts';
import type { Cloud, Server } from './cloud.ts';
import { OUTCOMES, type Ending, type Remainder, type Report, type Stop } from './report.ts';
import type { Task } from './standing.ts';
import { READS_AT_ONCE, serversOnSources, sourceServicesOf, type Survey } from './survey.ts';

/** In these, a server shows its new host while the old one still has its disks. */
const UNSETTLED_MIGRATIONS = ['post-migrating', 'finished', 'confirming', 'reverting'];
const UNSETTLED_SERVERS = ['RESIZE', 'VERIFY_RESIZE', 'REVERT_RESIZE'];

/** Those that only their claims give away: Nova lists none that is soft-deleted, or whose cell fails just then. */
async function unlistedOn(cloud: Cloud, plan: Plan, listed: readonly Server[]): Promise<Server[]> {
  const holders = new Set<string>();
  await forEachAtOnce(plan.sources, READS_AT_ONCE, async ({ provider }) => {
    for (const id of await cloud.holders(provider)) holders.add(id);
  });
  for (const { id } of listed) holders.delete(id);
  const hosts = new Set(sourceServicesOf(plan));
  const found: Server[] = [];
  await forEachAtOnce([...holders], READS_AT_ONCE, async (id) => {
    const server = await cloud.server(id);
    // One that is being built, or whose cell is down, shows no host.
    if (server && (server.host === undefined ? ['BUILD', 'UNKNOWN'].includes(server.status) : hosts.has(server.host)))
      found.push(server);
  });
  return found.sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** Asks the cloud, since servers come and go without the run's doing. */
async function leftOnSources(cloud: Cloud, { plan }: Survey) {
  const planned = new Set(plan.moves.map(({ server }) => server));
  const stranded = new Set(plan.stranded.flatMap(({ servers }) => servers.map(({ id }) => id)));
  const hosts = new Set(sourceServicesOf(plan));
  const listed = await serversOnSources(cloud, plan);
  const servers = [...listed, ...(await unlistedOn(cloud, plan, listed))];
  // A list leaves out the servers of a cell that is down.
  if ((await cloud.services()).some(({ host, status }) => hosts.has(host) && status === 'UNKNOWN')) return undefined;
  const remaining = servers.map(({ id, name, host = null, status }): Remainder => {
    const why = planned.has(id) ? 'not-moved' : stranded.has(id) ? 'stranded' : 'arrived';
    return { server: id, name, host, status, why };
  });
  const waiting = (await Promise.all(UNSETTLED_MIGRATIONS.map((status) => cloud.migrationsIn(status)))).flat();
  const unconfirmed = new Set<string>();
  for (const { instance_uuid: id, source_compute } of waiting)
    if (hosts.has(source_compute ?? '') && UNSETTLED_SERVERS.includes((await cloud.server(id))?.status ?? ''))
      unconfirmed.add(id);
  // If a move breaks at its target, the only sound disks may be those that it left behind.
  for (const { uuid, instance_uuid: id, source_compute } of await cloud.migrationsIn('error')) {
    const server = hosts.has(source_compute ?? '') ? await cloud.server(id) : undefined;
    const isBrokenElsewhere = server?.status === 'ERROR' && !hosts.has(server.host ?? '');
    if (isBrokenElsewhere && (await cloud.newestMigration(id))?.uuid === uuid) unconfirmed.add(id);
  }
  return { remaining, unconfirmed: [...unconfirmed] };
}

export async function reportOn(
  cloud: Cloud,
  survey: Survey,
  endings: ReadonlyMap<Task, Ending>,
  stopped: Stop | undefined,
): Promise<Report> {
  const left = await leftOnSources(cloud, survey).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    return undefined;
  });
  const moves = survey.tasks.map((task) => {
    const { server, name, source, target } = task.move;
    const { outcome = 'not-started', host = null, reason = null } = endings.get(task) ?? {};
    return { server, name, source, planned_target: target, outcome, host, reason };
  });
  const counts = OUTCOMES.map((outcome) => [outcome, moves.filter((move) => move.outcome === outcome).length]);
  return {
    plan: survey.planId,
    scope: survey.plan.scope,
    empty: left?.remaining.length === 0 && left.unconfirmed.length === 0,
    stopped: stopped ?? null,
    counts: Object.fromEntries(counts) as Report['counts'],
    moves,
    remaining: left?.remaining ?? null,
    unconfirmed: left?.unconfirmed ?? [],
  };
}
