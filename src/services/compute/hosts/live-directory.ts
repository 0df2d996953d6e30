import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import { periodically } from '../../../base/periodic.ts';
import type { Fleet } from '../../../fleet/fleet.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import { changesSince, recordChanges, type Touched } from '../db/host-changes.ts';
import { addFailedBuild, serverCounts, updateService } from '../db/hosts.ts';
import type { Aggregate } from '../model/host.ts';
import type { HostDirectory } from './host-directory.ts';
import { HostTable, type RegisteredHost } from './host-table.ts';

const CHANNEL = 'compute-hosts';
/** The longest that a lost notice, or another replica's servers, can go unseen. */
const POLL_MS = 10_000;

export type Liveness = Pick<Fleet, 'isUp' | 'hearOf' | 'onLivenessChange'>;

/** The directory, kept in step with this process's commits as they happen and with other replicas' by revision. */
export class LiveDirectory implements HostDirectory {
  readonly #db: Database;
  readonly #fleet: Liveness;
  readonly #table: HostTable;

  private constructor(db: Database, fleet: Liveness, defaultZone: string) {
    this.#db = db;
    this.#fleet = fleet;
    this.#table = new HostTable(defaultZone, (host) => fleet.isUp(host));
    fleet.onLivenessChange((name, up) => {
      const host = this.#table.byName.get(name);
      if (host) host.up = up && !host.forcedDown;
    });
  }

  static async load(db: Database, fleet: Liveness, defaultZone: string): Promise<LiveDirectory> {
    const directory = new LiveDirectory(db, fleet, defaultZone);
    const [changes, counts] = await db.read(async (tx) => [await changesSince(tx, 0), await serverCounts(tx)] as const);
    directory.#table.apply(changes);
    directory.#setServerCounts(counts);
    return directory;
  }

  get revision(): number {
    return this.#table.layoutRevision;
  }

  all(): readonly RegisteredHost[] {
    return this.#table.hosts;
  }

  named(name: string): RegisteredHost | undefined {
    return this.#table.byName.get(name);
  }

  aggregates(): readonly Aggregate[] {
    return this.#table.aggregates;
  }

  hasZone(zone: string): boolean {
    return this.#table.zones.has(zone);
  }

  async catchUp(): Promise<void> {
    if (this.#db.engine === 'sqlite') return;
    const changes = await this.#db.read((tx) => changesSince(tx, this.#table.storedRevision));
    if (!changes) return;
    // Or a host that has just joined would pass for one that is down.
    await this.#fleet.hearOf([...changes.hosts].flatMap(([name, row]) => (row?.node === null ? name : [])));
    this.#table.apply(changes);
  }

  /** Call after changing hosts or aggregates. This directory follows as the transaction commits, and others soon. */
  async publish(tx: WriteTx, touched: Touched): Promise<void> {
    await recordChanges(tx, touched);
    const changes = await changesSince(tx, this.#table.storedRevision);
    if (!changes) return;
    tx.afterCommit(() => this.#table.apply(changes));
    tx.notify(CHANNEL, String(changes.revision));
  }

  countServer(tx: WriteTx, name: string, change: 1 | -1): void {
    tx.afterCommit(() => {
      const host = this.#table.byName.get(name);
      // The server may be another replica's, and not counted here yet.
      if (host) host.servers = Math.max(0, host.servers + change);
    });
  }

  beginIo(name: string): () => void {
    let host = this.#table.byName.get(name);
    if (host) host.ioOps++;
    return () => {
      if (host) host.ioOps--;
      host = undefined;
    };
  }

  async recordBuild(tx: WriteTx, name: string, outcome: 'succeeded' | 'failed'): Promise<void> {
    if (outcome === 'succeeded' && !this.named(name)?.failedBuilds) return;
    await (outcome === 'failed' ? addFailedBuild(tx, name) : updateService(tx, name, { failed_builds: 0 }));
    await this.publish(tx, { hosts: [name] });
  }

  /** Follows what other replicas do until the returned function is called. */
  follow(context: { clock: Clock; log: Log }): () => Promise<void> {
    if (this.#db.engine === 'sqlite') return () => Promise.resolve();
    const changes = periodically(context, 'following the hosts', POLL_MS, () => this.catchUp());
    const counts = periodically(context, "counting the hosts' servers", POLL_MS, () => this.#recount());
    const stopListening = this.#db.listen(CHANNEL, (revision) => {
      if (Number(revision) > this.#table.storedRevision) changes.wake();
    });
    return async () => {
      stopListening();
      await Promise.all([changes.stop(), counts.stop()]);
    };
  }

  /** A write, though it changes nothing, so that its result takes its turn among the effects of `countServer`. */
  #recount(): Promise<void> {
    return this.#db.write(async (tx) => {
      const counts = await serverCounts(tx);
      tx.afterCommit(() => this.#setServerCounts(counts));
    });
  }

  #setServerCounts(counts: ReadonlyMap<string, number>): void {
    for (const host of this.#table.hosts) host.servers = counts.get(host.name) ?? 0;
  }
}
