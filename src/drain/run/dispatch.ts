import type { Task } from './standing.ts';

export interface Limits {
  readonly parallel: number;
  /** Moves that leave a host and moves that are meant for it count alike. */
  readonly perHost: number;
}

/**
 * Works on each task, in order as far as the limits allow, and never before those that it must follow have ended. Once
 * `isStopped`, it starts no more. `work` must not reject.
 */
export async function dispatch(
  tasks: readonly Task[],
  { parallel, perHost }: Limits,
  isStopped: () => boolean,
  work: (task: Task) => Promise<void>,
): Promise<void> {
  const waiting = new Set(tasks);
  const unended = new Set(tasks.map(({ move }) => move.server));
  const load = new Map<string, number>();
  let running = 0;
  let wake = (): void => undefined;
  const hasRoom = (host: string): boolean => (load.get(host) ?? 0) < perHost;

  async function start(task: Task): Promise<void> {
    const hosts = [task.source.service, task.slot.host.service];
    const count = (step: number): void => {
      running += step;
      for (const host of hosts) load.set(host, (load.get(host) ?? 0) + step);
    };
    waiting.delete(task);
    count(1);
    await work(task);
    count(-1);
    unended.delete(task.move.server);
    wake();
  }

  for (;;) {
    for (const task of waiting) {
      if (running >= parallel || isStopped()) break;
      const { source, slot, move } = task;
      if (hasRoom(source.service) && hasRoom(slot.host.service) && !move.after.some((id) => unended.has(id)))
        void start(task);
    }
    if (running === 0) return;
    await new Promise<void>((resolve) => (wake = resolve));
  }
}
