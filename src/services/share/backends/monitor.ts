import { setMaxListeners } from 'node:events';
import type { Clock } from '../../../base/clock.ts';
import { withDeadline } from '../../../base/deadline.ts';
import { fullMessageOf } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { periodically, type Periodic } from '../../../base/periodic.ts';
import { clip } from '../../../base/text.ts';
import { flag, type Database } from '../../../store/index.ts';
import { poolsOfService, storeReports } from '../db/pools.ts';
import { findService, listServices, retireService, saveService } from '../db/services.ts';
import type { BackendSource, ShareBackend } from './backend.ts';

const REPORT_DEADLINE_MS = 60_000;
/** How long `refresh` waits for a real backend, so that one which hangs does not hold up start-up. */
const PATIENCE_MS = 3_000;

export interface MonitorDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly sources: readonly BackendSource[];
  readonly defaultZone: string;
  readonly intervalMs: number;
}

/** A backend's words may hold anything. */
export const storableFault = (error: unknown): string =>
  clip(fullMessageOf(error).replaceAll('\0', '').toWellFormed(), 2000) || 'It failed, and gave no reason.';

/** Knows the backends, and keeps what they report in the database. Each is asked apart, so that none delays another. */
export class BackendMonitor {
  readonly #deps: MonitorDeps;
  readonly #stopping = new AbortController();
  /** For each backend, the report under way and the one that will follow it. */
  readonly #reports = new Map<string, { running: Promise<void>; next?: Promise<void> }>();
  #backends: ReadonlyMap<string, ShareBackend> = new Map();
  #loop: Periodic | undefined;

  constructor(deps: MonitorDeps) {
    this.#deps = deps;
    // Each backend that is being asked listens.
    setMaxListeners(0, this.#stopping.signal);
    for (const source of deps.sources) source.onChange?.(() => this.#loop?.wake());
  }

  /** Nothing for one that has left the configuration or the fleet. */
  async find(name: string): Promise<ShareBackend | undefined> {
    return this.#backends.get(name) ?? (await this.all()).find((backend) => backend.name === name);
  }

  async all(): Promise<ShareBackend[]> {
    const listed = (await Promise.all(this.#deps.sources.map((source) => source.backends()))).flat();
    this.#backends = new Map(listed.map((backend) => [backend.name, backend]));
    return [...this.#backends.values()];
  }

  /** Asks every backend for its pools. The first call also starts the asking at intervals. */
  async refresh(): Promise<void> {
    await this.#askAll();
    let isFirst = true;
    this.#loop ??= periodically(
      this.#deps,
      'asking share backends for their pools',
      this.#deps.intervalMs,
      async () => {
        if (!isFirst) await this.#askAll();
        isFirst = false;
      },
    );
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#loop?.stop();
    await Promise.all([...this.#reports.values()].map(({ running, next }) => next ?? running));
    for (const source of this.#deps.sources) await source.stop?.();
  }

  async #askAll(): Promise<void> {
    const { db, clock } = this.#deps;
    const backends = await this.all();
    await db.write(async (tx) => {
      for (const { name } of await listServices(tx)) if (!this.#backends.has(name)) await retireService(tx, name);
    });
    const reports = backends.map((backend) => ({ backend, report: this.#report(backend) }));
    await Promise.all(reports.filter(({ backend }) => backend.simulated).map(({ report }) => report));
    const all = () => Promise.all(reports.map(({ report }) => report));
    await withDeadline({ clock, deadlineMs: PATIENCE_MS }, all, this.#stopping.signal).catch(() => undefined);
  }

  /** Resolves once the backend has been asked afresh. Never rejects. */
  #report(backend: ShareBackend): Promise<void> {
    const { name } = backend;
    const current = this.#reports.get(name);
    if (current)
      return (current.next ??= current.running.then(() => this.#report(this.#backends.get(name) ?? backend)));
    const running = this.#ask(backend)
      .catch((err: unknown) => this.#deps.log.warn({ err, backend: name }, "a share backend's report was not stored"))
      .finally(() => this.#reports.delete(name));
    this.#reports.set(name, { running });
    return running;
  }

  async #ask(backend: ShareBackend): Promise<void> {
    const { db, clock, log, defaultZone } = this.#deps;
    const { name, zone = defaultZone, simulated } = backend;
    const { signal: stopping } = this.#stopping;
    const asked = await db.read((tx) => poolsOfService(tx, name));
    const deadline = { clock, deadlineMs: REPORT_DEADLINE_MS };
    const { reports, fault } = await withDeadline(deadline, (signal) => backend.pools(signal), stopping).then(
      (reports) => ({ reports, fault: null }),
      (error: unknown) => ({ reports: undefined, fault: storableFault(error) }),
    );
    if (stopping.aborted || !this.#backends.has(name)) return;
    await db.write(async (tx) => {
      const isNews = fault !== null && (await findService(tx, name))?.up !== 0;
      if (isNews) tx.afterCommit(() => log.warn({ backend: name, fault }, 'a share backend is down'));
      await saveService(tx, { name, zone, simulated: flag(simulated), fault });
      if (reports) await storeReports(tx, name, reports, asked);
    });
  }
}
