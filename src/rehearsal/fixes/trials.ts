import { isRefusal } from '../../base/errors.ts';
import type { Step } from '../../scheduling/index.ts';
import type { Choice, ComputeHost, Decider, HostRequest, Located, RequestSpec } from '../../services/compute/index.ts';
import type { Allocations, PlacementIndexView } from '../../services/placement/index.ts';

/** A cloud that can be asked, and is never changed by it: a rehearsal, or the live scheduler itself. */
export interface Scene {
  readonly decider: Pick<Decider, 'read' | 'decide' | 'fitting' | 'tryHost'>;
  readonly index: PlacementIndexView;
  hosts(): Iterable<ComputeHost>;
  /** Must hold the group's members and the hinted servers. */
  neighboursOf(spec: RequestSpec): readonly Located[];
}

export class OutOfSteps extends Error {}

export interface Verdict {
  /** How many of the servers found a host. */
  readonly room: number;
  /** What removed hosts for the first of them. */
  readonly steps: readonly Step[];
}

const HOSTS_PER_STEP = 1000;
/** Reading a request, or trying one host. */
const SMALL_JOB = 0.25;
const LISTED_PER_STEP = 400;

/** Puts questions to the scheduler, and throws `OutOfSteps` once they have used up the budget. */
export class Trials {
  readonly excluded: ReadonlySet<string>;
  readonly #scene: Scene;
  readonly #sweep: number;
  #left: number;

  constructor(scene: Scene, budget: number, excluded: ReadonlySet<string> = new Set()) {
    this.excluded = excluded;
    this.#scene = scene;
    this.#sweep = Math.max(1, [...scene.hosts()].length / HOSTS_PER_STEP);
    this.#left = budget;
  }

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new OutOfSteps();
  }

  /** Pays for looking at every host once. */
  sweep(): void {
    this.spend(this.#sweep);
  }

  /** Gives nothing for a request that the API would refuse. */
  read(spec: RequestSpec): HostRequest | undefined {
    this.spend(SMALL_JOB);
    try {
      return this.#scene.decider.read(spec);
    } catch (error) {
      if (isRefusal(error, 400)) return undefined;
      throw error;
    }
  }

  /** The scheduler's choice for the first of `count` servers, or else any host that is not excluded. */
  choose(request: HostRequest, count = 1): { host: string | undefined; steps: readonly Step[] } {
    const { decider } = this.#scene;
    const situation = { neighbours: this.#scene.neighboursOf(request.spec), remaining: count };
    this.sweep();
    const { explanation, found } = decider.decide(request, 0, situation);
    if (!found || !this.excluded.has(found.host.name)) return { host: found?.host.name, steps: explanation.steps };
    this.sweep();
    const other = decider.fitting(request, situation).find(({ name }) => !this.excluded.has(name));
    return { host: other?.name, steps: explanation.steps };
  }

  /** Schedules as many as `count` on one host, each with the earlier ones counted. */
  fill(request: HostRequest, host: string, count: number, earlier: readonly Choice[] = []): Choice[] {
    const { group, image } = request.spec;
    const neighbours = this.#scene.neighboursOf(request.spec);
    const made: Choice[] = [];
    while (made.length < count) {
      this.spend(SMALL_JOB + (neighbours.length + made.length) / LISTED_PER_STEP);
      const situation = { neighbours, assumed: [...earlier, ...made], remaining: count - made.length };
      const tried = this.#scene.decider.tryHost(request, host, situation);
      const way = 'ways' in tried ? tried.ways[0] : undefined;
      if (!way) break;
      made.push({ serverId: `new ${made.length}`, host, groupId: group?.id, image, allocations: way.allocations });
    }
    return made;
  }

  /** Schedules all `count`. They are alike, so after the first they fill host after host, which spares weighing each. */
  schedule(request: HostRequest, count: number): Verdict {
    const { host, steps } = this.choose(request, count);
    if (host === undefined) return { room: 0, steps };
    const onFirst = count === 1 ? [] : this.fill(request, host, count);
    const [first] = onFirst;
    if (count === 1 || onFirst.length === count) return { room: count, steps };
    if (!first) return { room: 0, steps };

    let room = onFirst.length;
    let shared = this.#addShared({}, onFirst);
    this.sweep();
    const situation = { neighbours: this.#scene.neighboursOf(request.spec), assumed: onFirst, remaining: count - room };
    for (const { name } of this.#scene.decider.fitting(request, situation)) {
      if (name === host || this.excluded.has(name)) continue;
      // All that another host can notice of the earlier ones: where the group is, and what they take of shared pools.
      const made = this.fill(request, name, count - room, [{ ...first, allocations: shared }]);
      shared = this.#addShared(shared, made);
      room += made.length;
      if (room === count) break;
    }
    return { room, steps };
  }

  #addShared(sums: Allocations, choices: readonly Choice[]): Allocations {
    const { index } = this.#scene;
    const next = { ...sums };
    for (const [provider, resources] of choices.flatMap(({ allocations }) => Object.entries(allocations))) {
      if (!index.traitsOf(index.slotOf(provider) ?? -1).includes('MISC_SHARES_VIA_AGGREGATE')) continue;
      const held = { ...next[provider] };
      for (const [name, amount] of Object.entries(resources)) held[name] = (held[name] ?? 0) + amount;
      next[provider] = held;
    }
    return next;
  }
}
