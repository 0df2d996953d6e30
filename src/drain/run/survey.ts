import { forEachAtOnce } from '../../base/concurrency.ts';
import { OperatorError, isRefusal } from '../../base/errors.ts';
import { groupBy } from '../../base/collections.ts';
import type { Plan, PlanHost } from '../plan-format.ts';
import { Bookings } from './bookings.ts';
import type { Cloud, Server, Service } from './cloud.ts';
import { markIn, planIdOf, type Mark } from './mark.ts';
import type { Ending } from './report.ts';
import { changeIn, isFlavor, isOpen, isOurs, shortfallOf, unfitnessOf, type Task } from './standing.ts';

export const READS_AT_ONCE = 8;

/** How a plan stands against the cloud. Finding it out changes nothing. */
export interface Survey {
  readonly plan: Plan;
  readonly planId: string;
  readonly userId: string;
  /** Left by an earlier run of this plan. */
  readonly mark: Mark | undefined;
  /** The compute services of the hosts to empty. */
  readonly sources: readonly Service[];
  readonly tasks: readonly Task[];
  /** Moves that an earlier run left under way. */
  readonly open: ReadonlySet<Task>;
  /** Servers that have left the sources, and where they are. */
  readonly landed: ReadonlyMap<Task, string>;
  /** Those of them that are in no room that the plan had set aside. */
  readonly strays: ReadonlyMap<Task, string>;
  readonly bookings: Bookings;
  readonly passedOver: ReadonlyMap<Task, Ending>;
  readonly pending: readonly Task[];
  /** Servers on the sources that the plan does not know. */
  readonly newcomers: readonly Server[];
  /** Why the plan cannot run as it was made. */
  readonly stale: readonly string[];
}

export const sourceServicesOf = (plan: Plan): string[] => [...new Set(plan.sources.map(({ service }) => service))];

export async function serversOnSources(cloud: Cloud, plan: Plan): Promise<Server[]> {
  const hosts = sourceServicesOf(plan);
  const found = new Map<string, Server[]>();
  await forEachAtOnce(hosts, READS_AT_ONCE, async (host) => found.set(host, await cloud.serversOn(host)));
  return hosts.flatMap((host) => found.get(host) ?? []);
}

function tasksOf({ sources, targets, moves }: Plan): Task[] {
  const hosts = new Map([...sources, ...targets].map((host) => [host.name, host]));
  // The plan's reader has checked that each is there.
  const named = (name: string) => hosts.get(name) as PlanHost;
  return moves.map((move) => ({
    move,
    source: named(move.source),
    slot: { host: named(move.target), claims: move.claims },
  }));
}

async function sourcesIn(cloud: Cloud, plan: Plan, services: ReadonlyMap<string, Service>): Promise<Service[]> {
  const unknown = new Set<PlanHost>();
  await forEachAtOnce(plan.sources, READS_AT_ONCE, async (host) => {
    if (!services.has(host.service) || !(await cloud.room(host.provider))) unknown.add(host);
  });
  const missing = plan.sources.find((host) => unknown.has(host));
  if (missing) {
    const verdict = unknown.size === plan.sources.length ? 'is for another cloud, or its hosts are gone' : 'is stale';
    throw new OperatorError(
      `The plan ${verdict}: this cloud has no host ${missing.name} with provider ${missing.provider}. Nothing was changed.`,
    );
  }
  const sources = sourceServicesOf(plan).flatMap((host) => services.get(host) ?? []);
  const unreachable = sources.find(({ id }) => id === undefined);
  if (unreachable) throw new OperatorError(`The cell of ${unreachable.host} does not answer. Nothing was changed.`);
  return sources;
}

async function targetProblems(
  cloud: Cloud,
  pending: readonly Task[],
  services: ReadonlyMap<string, Service>,
  checksRoom: boolean,
) {
  const problems: string[] = [];
  await forEachAtOnce([...groupBy(pending, ({ slot }) => slot.host)], READS_AT_ONCE, async ([host, tasks]) => {
    const slots = checksRoom ? tasks.map(({ slot }) => slot) : [];
    const problem = unfitnessOf(host, services.get(host.service)) ?? (await shortfallOf(cloud, host, slots));
    if (problem) problems.push(problem);
  });
  const flavors = new Map(
    pending.flatMap(({ move }) => (move.new_flavor ? [[move.new_flavor.id, move.new_flavor]] : [])),
  );
  for (const flavor of flavors.values())
    if (!isFlavor(await cloud.flavor(flavor.id), flavor)) problems.push(`flavor ${flavor.name} was changed or deleted`);
  return problems.sort();
}

async function servicesOf(cloud: Cloud): Promise<Map<string, Service>> {
  const services = await cloud.services().catch((error: unknown) => {
    if (isRefusal(error, 403)) throw new OperatorError(`A drain needs an admin's login. ${error.message}`);
    if (isRefusal(error, 406)) throw new OperatorError(`A drain needs Nova's Train release or later. ${error.message}`);
    throw error;
  });
  return new Map(services.map((service) => [service.host, service]));
}

/** A twin has the names and ids of the cloud that it copies, so nothing else tells the two apart. */
export async function simulatedSources(cloud: Cloud, { sources }: Plan): Promise<number> {
  let count = 0;
  await forEachAtOnce(sources, READS_AT_ONCE, async ({ provider }) => {
    if (await cloud.isSimulated(provider)) count++;
  });
  return count;
}

export function refuseAnonymised({ snapshot }: Plan): void {
  if (snapshot.anonymised)
    throw new OperatorError(
      'The plan was made from an anonymised snapshot, so it names no real server. Plan again from a plain one.',
    );
}

export async function surveyFor(cloud: Cloud, plan: Plan, userId: string): Promise<Survey> {
  refuseAnonymised(plan);
  const planId = planIdOf(plan);
  const services = await servicesOf(cloud);
  const sources = await sourcesIn(cloud, plan, services);
  const mark = sources.map(({ disabled_reason }) => markIn(disabled_reason)).find((one) => one?.plan === planId);
  const onSources = new Map((await serversOnSources(cloud, plan)).map((server) => [server.id, server]));
  const tasks = tasksOf(plan);
  const sourceHosts = new Set(sourceServicesOf(plan));
  const [open, landed, passedOver] = [new Set<Task>(), new Map<Task, string>(), new Map<Task, Ending>()];
  const changed: string[] = [];

  await forEachAtOnce(tasks, READS_AT_ONCE, async (task) => {
    const { server: id, name, new_flavor, flavor } = task.move;
    const server = onSources.get(id) ?? (await cloud.server(id));
    if (!server) return passedOver.set(task, { outcome: 'passed-over', reason: 'it has been deleted' });
    const hasLeft = server.status !== 'UNKNOWN' && !sourceHosts.has(server.host ?? '');
    const record = mark && (hasLeft || server.task) ? await cloud.newestMigration(id) : undefined;
    if (mark && record && isOurs(task, server, record, { userId, since: mark.since })) {
      if (isOpen(record) || server.status === 'VERIFY_RESIZE') return open.add(task);
      if (hasLeft && server.host && isFlavor(server.flavor, new_flavor ?? flavor)) return landed.set(task, server.host);
    }
    if (hasLeft) return passedOver.set(task, { outcome: 'passed-over', reason: 'somebody else has moved it' });
    const change = changeIn(task, server);
    return change && changed.push(`server ${name} has changed: ${change}`);
  });

  const pending = tasks.filter((task) => !open.has(task) && !landed.has(task) && !passedOver.has(task));
  // Where the scheduler has had a say, the room on a target is known only once its strays have been put right.
  const bookings = new Bookings(tasks);
  const strays = new Map([...landed].filter(([task, host]) => !bookings.settle(task, host)));
  for (const task of passedOver.keys()) bookings.release(task);
  const hasStrays = strays.size > 0 || [...open].some(({ move }) => !move.steered);
  const stale = [...(await targetProblems(cloud, pending, services, !hasStrays)), ...changed.sort()];

  const known = new Set([
    ...plan.moves.map(({ server }) => server),
    ...plan.stranded.flatMap(({ servers }) => servers.map(({ id }) => id)),
  ]);
  const newcomers = [...onSources.values()].filter(({ id }) => !known.has(id));
  return {
    plan,
    planId,
    userId,
    mark,
    sources,
    tasks,
    bookings,
    strays,
    open,
    landed,
    passedOver,
    pending,
    newcomers,
    stale,
  };
}
