import type { Clock } from '../../base/clock.ts';
import type { PoolReport, ShareSpec, ShareState, ShareVolume } from '../../protocol/share.ts';
import { BelowUsedSpace, volumeMissing, type Observed, type ShareDriver } from '../driver.ts';
import type { Records } from '../journal.ts';

export interface SimulatedStorage {
  readonly backend: string;
  /** Its free space is that without any of Berth's shares. */
  readonly report: PoolReport;
  /** How long each operation takes. */
  readonly delayMs: number;
}

export interface SimulatedVolume extends Omit<ShareSpec, 'id' | 'mustExist'> {
  readonly usedGb: number;
}

/** What storage that has carried out this order holds, with nothing written to it. */
export const volumeAsOrdered = ({ backend, pool, sizeGb, thin, clients }: ShareSpec): SimulatedVolume => ({
  backend,
  pool,
  sizeGb,
  thin,
  clients,
  usedGb: 0,
});

export interface SimulatedFiler {
  readonly pools: readonly SimulatedStorage[];
  readonly volumes: Records<SimulatedVolume>;
  readonly clock: Clock;
}

type Place = Pick<ShareSpec, 'backend' | 'pool'>;

const keyOf = ({ backend, pool }: Place): string => `${backend}#${pool}`;

const spaceOf = (volume: SimulatedVolume | undefined): number => (volume?.thin ? volume.usedGb : (volume?.sizeGb ?? 0));

/** Storage that only keeps a record of each share. */
export class SimulatedShares implements ShareDriver {
  readonly #filer: SimulatedFiler;
  readonly #pools: ReadonlyMap<string, SimulatedStorage>;
  readonly #takenGb = new Map<string, number>();

  constructor(filer: SimulatedFiler) {
    this.#filer = filer;
    this.#pools = new Map(filer.pools.map((pool) => [keyOf({ backend: pool.backend, pool: pool.report.name }), pool]));
    for (const [, volume] of filer.volumes.entries()) this.#count(volume, 1);
  }

  async ensure({ id, mustExist, ...wanted }: ShareSpec, signal: AbortSignal): Promise<ShareState> {
    const pool = this.#pools.get(keyOf(wanted));
    if (!pool) throw new Error(`This host has no pool ${keyOf(wanted)}.`);
    await this.#takeTime(wanted, signal);
    const stored = this.#filer.volumes.get(id);
    const found = stored && keyOf(stored) === keyOf(wanted) ? stored : undefined;
    if (!found && mustExist) throw volumeMissing(id);

    const volume = { ...wanted, usedGb: found?.usedGb ?? 0 };
    if (volume.usedGb > volume.sizeGb) throw new BelowUsedSpace(`Share ${id} holds ${volume.usedGb} GiB.`);
    const neededGb = spaceOf(volume) - spaceOf(found);
    const freeGb = this.#freeGb(pool) ?? Infinity;
    if (neededGb > freeGb) throw new Error(`Pool ${wanted.pool} has ${freeGb} GiB free, and ${neededGb} are needed.`);
    this.#store(id, volume);
    return this.#stateOf(id);
  }

  async ensureGone(id: string, signal: AbortSignal): Promise<void> {
    const volume = this.#filer.volumes.get(id);
    if (!volume) return;
    await this.#takeTime(volume, signal);
    this.#store(id, undefined);
  }

  observe(id?: string): Promise<ReadonlyMap<string, Observed<ShareState>>> {
    const { volumes } = this.#filer;
    const observed = new Map<string, Observed<ShareState>>();
    for (const [key, volume] of id === undefined ? volumes.entries() : [[id, volumes.get(id)] as const]) {
      if (volume) observed.set(key, { state: this.#stateOf(key), interrupted: false });
    }
    return Promise.resolve(observed);
  }

  pools(backend: string): Promise<PoolReport[]> {
    const pools = this.#filer.pools.filter((pool) => pool.backend === backend);
    if (pools.length === 0) return Promise.reject(new Error(`This host has no share backend ${backend}.`));
    return Promise.resolve(pools.map((pool) => ({ ...pool.report, freeGb: this.#freeGb(pool) })));
  }

  volumes(backend: string): Promise<ShareVolume[]> {
    const ours = this.#filer.volumes.entries().filter(([, volume]) => volume.backend === backend);
    return Promise.resolve(ours.map(([id, { pool }]) => ({ id, pool })));
  }

  volume(id: string): SimulatedVolume | undefined {
    return this.#filer.volumes.get(id);
  }

  /** As if clients had written or removed files. */
  fill(id: string, usedGb: number): void {
    const volume = this.volume(id);
    if (!volume) throw volumeMissing(id);
    if (usedGb > volume.sizeGb) throw new Error(`Share ${id} has room for only ${volume.sizeGb} GiB.`);
    this.#store(id, { ...volume, usedGb });
  }

  /** As if someone had removed it behind Berth's back. */
  lose(id: string): void {
    this.#store(id, undefined);
  }

  #store(id: string, volume: SimulatedVolume | undefined): void {
    const before = this.volume(id);
    this.#filer.volumes.set(id, volume);
    if (before) this.#count(before, -1);
    if (volume) this.#count(volume, 1);
  }

  #count(volume: SimulatedVolume, sign: 1 | -1): void {
    this.#takenGb.set(keyOf(volume), (this.#takenGb.get(keyOf(volume)) ?? 0) + sign * spaceOf(volume));
  }

  #freeGb({ backend, report: { name, freeGb } }: SimulatedStorage): number | null {
    return freeGb === null ? null : Math.max(0, freeGb - (this.#takenGb.get(keyOf({ backend, pool: name })) ?? 0));
  }

  /** No name under `.invalid` ever resolves, so nobody mounts a stranger's export. */
  #stateOf(id: string): ShareState {
    // Tenants read it, so it names no host or pool.
    return { exportLocations: [`simulated.invalid:/${id}`] };
  }

  async #takeTime(place: Place, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const delayMs = this.#pools.get(keyOf(place))?.delayMs ?? 0;
    if (delayMs > 0) await this.#filer.clock.sleep(delayMs, signal);
  }
}
