import type { Bookings } from './bookings.ts';
import { markIn } from './mark.ts';
import type { Ending, Stop } from './report.ts';
import { changeIn, isAtRest, isFlavor, isOurs, shortfallOf, unfitnessOf, type Task } from './standing.ts';
import { pauseAfter, travel, type Arrival, type Departure, type Road } from './trip.ts';

export interface Crew {
  readonly runId: string;
  readonly bookings: Bookings;
  readonly sources: ReadonlySet<string>;
  /** Whether the scheduler has a say in where any move goes. */
  readonly mayStray: boolean;
  isStopped(): boolean;
  stop(why: Stop): void;
}

const NOT_STARTED: Ending = { outcome: 'not-started' };

/**
 * Carries single moves out. A resize cannot name its target, and may take room that is booked for another server. So
 * where there are resizes, moves claim their hosts in turn, and one that must be put right keeps the turn until it has
 * given that room back. At the start of each turn, then, all booked room is free, and a plan that was whole stays so.
 */
export class Mover {
  readonly #road: Road;
  readonly #crew: Crew;
  #lastTurn: Promise<void> = Promise.resolve();

  constructor(road: Road, crew: Crew) {
    this.#road = road;
    this.#crew = crew;
  }

  /** Sees a move that an earlier run began to its end. */
  finish(task: Task): Promise<Arrival> {
    return travel(this.#road, task, { status: task.move.status });
  }

  move(task: Task): Promise<Arrival> {
    return this.#inTurn(async (endTurn) => {
      const { move, source } = task;
      const ready = await this.#prepare(task, source.service);
      if ('outcome' in ready) return ready;

      const landing: { host?: string; mayStay?: boolean } = {};
      const claimed = async (host: string): Promise<void> => {
        Object.assign(landing, { host, mayStay: await this.#mayStay(task, host) });
        if (landing.mayStay) endTurn();
      };
      const request = move.new_flavor
        ? { resize: { flavorRef: move.new_flavor.id } }
        : { migrate: move.steered ? { host: task.slot.host.service } : null };
      const arrival = await travel(this.#road, task, { ...ready, request, claimed });
      if (arrival.host === undefined) return arrival;
      if (arrival.host !== landing.host) await claimed(arrival.host);
      return landing.mayStay ? arrival : this.#correct(task, arrival.host);
    });
  }

  /** For a server that an earlier run left on a host that was not meant for it. Gives nothing if it may stay. */
  review(task: Task, host: string): Promise<Ending | undefined> {
    return this.#inTurn(async () => ((await this.#mayStay(task, host)) ? undefined : this.#correct(task, host)));
  }

  async #inTurn<T>(work: (endTurn: () => void) => Promise<T>): Promise<T> {
    const before = this.#lastTurn;
    let endTurn = (): void => undefined;
    if (this.#crew.mayStray) this.#lastTurn = new Promise((resolve) => (endTurn = resolve));
    await before;
    return work(endTurn).finally(endTurn);
  }

  /** Whether the rest of the plan holds with the server on this host. */
  async #mayStay(task: Task, host: string): Promise<boolean> {
    const { bookings } = this.#crew;
    if (bookings.settle(task, host)) return true;
    const booked = bookings.on(host);
    const [first] = booked;
    const { group, new_flavor } = task.move;
    // Without a new flavor, the plan would have named the target if it could.
    if (first && new_flavor) {
      const mates = booked.filter(({ move }) => move.group?.id === group?.id);
      if (group?.policy === 'anti-affinity' && mates.length > 0) return false;
      const slots = booked.map(({ slot }) => slot);
      if (await shortfallOf(this.#road.cloud, first.slot.host, slots)) return false;
    }
    bookings.release(task);
    return true;
  }

  async #correct(task: Task, host: string): Promise<Ending> {
    const { name, service } = task.slot.host;
    const ready = await this.#prepare(task, host);
    const { outcome, reason, ...rest } =
      'outcome' in ready
        ? ready
        : await travel(this.#road, task, { ...ready, request: { migrate: { host: service } } });
    this.#crew.bookings.release(task);
    if (outcome === 'moved')
      return { outcome, host: rest.host, reason: `by way of ${host}, where the scheduler put it` };
    if (outcome === 'not-started') return { outcome: 'moved', host, reason: `the next run moves it on to ${name}` };
    return { outcome, reason: `it was resized onto ${host}, and did not move on to ${name}: ${reason ?? ''}` };
  }

  /** Checks a move from `host` against the present state. */
  async #prepare(task: Task, host: string): Promise<Ending | Pick<Departure, 'status' | 'former'>> {
    const { cloud } = this.#road;
    const { move, source } = task;
    if (this.#crew.isStopped()) return NOT_STARTED;
    const obstacle = await this.#obstacleAt(task);
    // In this order, a migration that begins between the two is either seen in the server or taken for new.
    const former = await cloud.newestMigration(move.server);
    const [server, [service]] = await Promise.all([cloud.server(move.server), cloud.services(source.service)]);

    if (service?.status !== 'disabled' || markIn(service.disabled_reason)?.run !== this.#crew.runId) {
      const who = service?.status === 'disabled' ? 'Another run, or a person, has taken over' : 'Somebody has enabled';
      this.#crew.stop({ code: 'taken-over', message: `${who} ${source.name}, so this run started no more moves.` });
    }
    if (this.#crew.isStopped()) return NOT_STARTED;
    if (!server) return { outcome: 'passed-over', reason: 'it has been deleted' };
    const isFirstLeg = host === source.service;
    const hasLeft = isFirstLeg
      ? server.status !== 'UNKNOWN' && !this.#crew.sources.has(server.host ?? '')
      : server.host !== host || !isFlavor(server.flavor, move.new_flavor ?? move.flavor);
    const isLeaving = server.task?.startsWith('resize') ?? false;
    if (hasLeft || isLeaving) {
      // A run that this one took over from may have begun it since the survey.
      const record = await cloud.newestMigration(move.server);
      if (record && isOurs(task, server, record, this.#road.signature)) return this.finish(task);
      return { outcome: 'passed-over', reason: `somebody else ${hasLeft ? 'has moved' : 'is moving'} it` };
    }
    const unrest = isAtRest(server) ? undefined : `it is ${server.status}${server.task ? ` (${server.task})` : ''}`;
    const reason = unrest ?? (isFirstLeg ? changeIn(task, server) : undefined) ?? obstacle;
    return reason === undefined ? { status: server.status, former } : { outcome: 'failed', reason };
  }

  async #obstacleAt({ slot }: Task): Promise<string | undefined> {
    const { cloud, clock, pace } = this.#road;
    const [service] = await cloud.services(slot.host.service);
    const unfitness = unfitnessOf(slot.host, service);
    if (unfitness) return unfitness;
    // Nova frees a claim only after it shows the move as ended.
    const start = clock.now();
    for (;;) {
      const shortfall = await shortfallOf(cloud, slot.host, [slot]);
      if (!shortfall || clock.now() - start >= pace.graceMs || this.#crew.isStopped()) return shortfall;
      await pauseAfter(this.#road, start);
    }
  }
}
