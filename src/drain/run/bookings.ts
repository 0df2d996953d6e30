import { groupBy } from '../../base/collections.ts';
import type { Task } from './standing.ts';

/** Servers of one kind could take each other's places. One that others wait for, or that waits, is of no kind. */
function kindOf({ move, source }: Task, awaited: ReadonlySet<string>): string {
  if (move.steered || move.after.length > 0 || awaited.has(move.server)) return move.server;
  return JSON.stringify([(move.new_flavor ?? move.flavor).id, move.group?.id, source.zone]);
}

/** The room on each target that is still owed to moves which have not claimed it. */
export class Bookings {
  readonly #byHost: Map<string, Set<Task>>;
  readonly #kinds: ReadonlyMap<Task, string>;

  constructor(tasks: readonly Task[]) {
    const awaited = new Set(tasks.flatMap(({ move }) => move.after));
    this.#kinds = new Map(tasks.map((task) => [task, kindOf(task, awaited)]));
    const byHost = groupBy(tasks, ({ slot }) => slot.host.service);
    this.#byHost = new Map([...byHost].map(([host, booked]) => [host, new Set(booked)]));
  }

  on(host: string): Task[] {
    return [...(this.#byHost.get(host) ?? [])];
  }

  release(task: Task): void {
    this.#byHost.get(task.slot.host.service)?.delete(task);
  }

  /** Gives the task a slot on the host where it has landed, if need be by exchange with its like. */
  settle(task: Task, host: string): boolean {
    const isHome = task.slot.host.service === host;
    const like = isHome ? task : this.on(host).find((other) => this.#kinds.get(other) === this.#kinds.get(task));
    if (!like) return false;
    this.release(task);
    if (isHome) return true;
    this.release(like);
    [task.slot, like.slot] = [like.slot, task.slot];
    this.#byHost.get(like.slot.host.service)?.add(like);
    return true;
  }
}
