import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { poolsChangedSince, type ChangedPool } from '../db/pools.ts';
import type { Pool } from '../model/pool.ts';

interface Entry {
  readonly pool: Pool;
  readonly capabilitiesText: string;
}

const byName = (a: Pool, b: Pool): number => (a.name < b.name ? -1 : 1);

/**
 * The pools, in memory. A reader lays what has changed since over them, so it sees exactly what its transaction does,
 * also of other replicas. Only what has committed is kept.
 */
export class PoolDirectory {
  readonly #db: Database;
  readonly #entries = new Map<string, Entry>();
  /** In the order of their names, so that a seed breaks ties alike on every replica. */
  #pools: readonly Pool[] = [];
  #places = new Map<string, number>();
  #revision = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  async current(): Promise<readonly Pool[]> {
    this.#adopt(await this.#db.read((tx) => this.#changes(tx)));
    return this.#pools;
  }

  /** With the claims that this transaction, and those that will commit with it, have made. */
  async within(tx: WriteTx): Promise<readonly Pool[]> {
    const changes = await this.#changes(tx);
    tx.afterCommit(() => this.#adopt(changes));
    return this.#with(changes);
  }

  #changes(tx: ReadTx): Promise<ChangedPool[]> {
    return poolsChangedSince(tx, this.#revision);
  }

  #poolOf(row: ChangedPool): Pool {
    const known = this.#entries.get(row.name);
    return {
      name: row.name,
      service: row.service,
      zone: row.zone,
      simulated: row.simulated === 1,
      isUp: row.up === 1,
      isDisabled: row.disabled === 1,
      totalGb: row.total_gb,
      freeGb: row.room_gb === null ? null : Math.max(0, row.room_gb - row.thick_gb),
      allocatedGb: row.allocated_gb,
      shares: row.shares,
      capabilities:
        known?.capabilitiesText === row.capabilities
          ? known.pool.capabilities
          : (JSON.parse(row.capabilities) as Pool['capabilities']),
      reportedAt: row.reported_at,
    };
  }

  #isSameSet(changes: readonly ChangedPool[]): boolean {
    return changes.every(({ name, present }) => this.#places.has(name) === (present === 1));
  }

  #with(changes: readonly ChangedPool[]): readonly Pool[] {
    if (changes.length === 0) return this.#pools;
    const present = changes.filter((row) => row.present === 1).map((row) => this.#poolOf(row));
    if (this.#isSameSet(changes)) {
      const pools = this.#pools.slice();
      for (const pool of present) pools[this.#places.get(pool.name) as number] = pool;
      return pools;
    }
    const changed = new Set(changes.map(({ name }) => name));
    return [...this.#pools.filter(({ name }) => !changed.has(name)), ...present].sort(byName);
  }

  #adopt(seen: readonly ChangedPool[]): void {
    // Another reader may have brought newer rows meanwhile.
    const changes = seen.filter(({ revision }) => revision > this.#revision);
    const isSameSet = this.#isSameSet(changes);
    this.#pools = this.#with(changes);
    if (!isSameSet) this.#places = new Map(this.#pools.map(({ name }, at) => [name, at]));
    for (const { name, revision, capabilities: capabilitiesText } of changes) {
      const pool = this.#pools[this.#places.get(name) ?? -1];
      if (pool) this.#entries.set(name, { pool, capabilitiesText });
      else this.#entries.delete(name);
      this.#revision = Math.max(this.#revision, revision);
    }
  }
}
