import { isRefusal } from '../../base/errors.ts';
import type { Cloud } from './cloud.ts';
import { OUTCOMES, type Ending, type Remainder, type Report, type Stop } from './report.ts';
import type { Task } from './standing.ts';
import { serversOnSources, sourceServicesOf, type Survey } from './survey.ts';

/** Asks the cloud, since servers come and go without the run's doing. */
async function leftOnSources(cloud: Cloud, { plan }: Survey) {
  const planned = new Set(plan.moves.map(({ server }) => server));
  const stranded = new Set(plan.stranded.flatMap(({ servers }) => servers.map(({ id }) => id)));
  const hosts = new Set(sourceServicesOf(plan));
  const servers = await serversOnSources(cloud, plan);
  // A list leaves out the servers of a cell that is down.
  if ((await cloud.services()).some(({ host, status }) => hosts.has(host) && status === 'UNKNOWN')) return undefined;
  const remaining = servers.map(({ id, name, host = null, status }): Remainder => {
    const why = planned.has(id) ? 'not-moved' : stranded.has(id) ? 'stranded' : 'arrived';
    return { server: id, name, host, status, why };
  });
  const waiting = [...(await cloud.migrationsIn('finished')), ...(await cloud.migrationsIn('confirming'))];
  const unconfirmed = new Set<string>();
  for (const { instance_uuid: id, source_compute } of waiting)
    if (hosts.has(source_compute ?? '') && (await cloud.server(id))?.status === 'VERIFY_RESIZE') unconfirmed.add(id);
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
