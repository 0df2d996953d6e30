// Serves each share as a file system of its own, in an image file, through NFS-Ganesha.
import { isIPv6 } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../../base/clock.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import type { PoolReport, ShareSpec, ShareState, ShareVolume } from '../../../protocol/share.ts';
import { BelowUsedSpace, volumeMissing, type Observed, type ShareDriver } from '../../driver.ts';
import { clientsFor, type Export } from './configuration.ts';
import { Daemon } from './daemon.ts';
import { GIB } from './ext4.ts';
import { SHARE_ID, type Pool } from './pool.ts';
import type { ShareRecord, Volume } from './volume.ts';

export { Pool } from './pool.ts';
export { checkPrerequisites } from './prerequisites.ts';

export const GANESHA_BACKEND = 'ganesha';
const MAX_EXPORT_ID = 65_535;

export interface GaneshaSettings {
  /** For the daemon's own files. */
  readonly directory: string;
  /** Where the daemon listens, and so what clients mount. */
  readonly address: string;
  /** No other agent is using them. */
  readonly pools: readonly Pool[];
  readonly overSubscription: number;
  readonly clock: Clock;
  readonly log: Log;
}

const pseudoPath = (id: string): string => `/${id}`;

export class GaneshaShares implements ShareDriver {
  readonly #settings: GaneshaSettings;
  readonly #daemon: Daemon;

  private constructor(settings: GaneshaSettings) {
    this.#settings = settings;
    this.#daemon = new Daemon(settings.directory, settings.address, settings.clock);
  }

  /** Serves what the pools hold. The daemon starts last, so that after a reboot no client finds its share absent. */
  static async open(settings: GaneshaSettings): Promise<GaneshaShares> {
    const driver = new GaneshaShares(settings);
    for (const pool of settings.pools) await pool.sweep();
    await driver.#restore();
    await driver.tend();
    return driver;
  }

  /** Starts the daemon if it has died. */
  async tend(): Promise<void> {
    await this.#daemon.sync();
  }

  async ensure(spec: ShareSpec, signal: AbortSignal): Promise<ShareState> {
    // Refuses a rule that Ganesha cannot read before anything changes.
    clientsFor(this.#settings.address, spec.clients);
    const volume = await this.#volumeFor(spec, signal);
    const stored = volume.record();
    const record = { exportId: stored?.exportId ?? this.#freeExportId(), thin: spec.thin, clients: spec.clients };
    // At once, so that no other share takes the same id.
    if (!stored) volume.remember(record);
    await volume.mount(spec.thin);
    if (!(await volume.hasSize(spec.sizeGb))) await this.#resize(volume, spec, stored ?? record, signal);
    if (stored && !isDeepStrictEqual(stored, record)) volume.remember(record);
    await this.#daemon.publish(this.#exportOf(volume, record));
    await volume.reserve(spec, signal);
    return this.#stateOf(spec.id);
  }

  async ensureGone(id: string): Promise<void> {
    if (!SHARE_ID.test(id)) return;
    await this.#daemon.withdraw(pseudoPath(id));
    await this.#find(id)?.destroy();
  }

  observe(only?: string): Promise<ReadonlyMap<string, Observed<ShareState>>> {
    return promised(() => {
      const volumes = only === undefined ? this.#volumes() : [this.#find(only) ?? []].flat();
      const present = volumes.filter((volume) => volume.hasImage());
      return new Map(present.map((volume) => [volume.id, this.#observed(volume)]));
    });
  }

  pools(backend: string): Promise<PoolReport[]> {
    return promised(() => {
      checkBackend(backend);
      if (this.#daemon.pid() === undefined) throw new Error('NFS-Ganesha is not running.');
      return this.#settings.pools.map((pool) => pool.report(this.#settings.overSubscription));
    });
  }

  volumes(backend: string): Promise<ShareVolume[]> {
    return promised(() => {
      checkBackend(backend);
      return this.#volumes().map(({ id, pool }) => ({ id, pool }));
    });
  }

  async #restore(): Promise<void> {
    const taken = new Set<number>();
    for (const volume of this.#volumes()) {
      try {
        let record = volume.record();
        if (!record) continue;
        // Its id may have been given out again while its pool was left off the command line.
        if (taken.has(record.exportId)) volume.remember((record = { ...record, exportId: this.#freeExportId() }));
        taken.add(record.exportId);
        await volume.mount(record.thin);
        this.#daemon.include(this.#exportOf(volume, record));
      } catch (error) {
        this.#settings.log.error({ share: volume.id, cause: messageOf(error) }, 'a share cannot be served');
      }
    }
  }

  async #volumeFor(spec: ShareSpec, signal: AbortSignal): Promise<Volume> {
    checkBackend(spec.backend);
    const pool = this.#settings.pools.find(({ name }) => name === spec.pool);
    if (!pool) throw new Error(`This host has no pool ${spec.pool}.`);
    const volume = pool.volume(spec.id);
    if (volume.hasImage()) return volume;
    const found = this.#find(spec.id);
    if (found?.hasImage()) throw new Error(`Share ${spec.id} is in pool ${found.pool}, not in ${spec.pool}.`);
    if (found || spec.mustExist) {
      // A deleted image lives on while it is mounted, and its rules could no longer be changed.
      await this.#daemon.withdraw(pseudoPath(spec.id));
      throw volumeMissing(spec.id);
    }
    await volume.create(spec, signal);
    return volume;
  }

  async #resize(volume: Volume, spec: ShareSpec, record: ShareRecord, signal: AbortSignal): Promise<void> {
    const { id, sizeGb } = spec;
    const before = await volume.sizeGb();
    if (sizeGb > before) {
      await volume.lengthen(spec, signal);
      try {
        await volume.growMounted(sizeGb, signal);
        if (await volume.hasSize(sizeGb)) return;
      } catch (error) {
        signal.throwIfAborted();
        this.#settings.log.warn({ share: id, cause: messageOf(error) }, 'taking a share offline to grow it');
      }
    } else if (sizeGb < before && volume.usedBytes() > sizeGb * GIB) {
      const used = Math.ceil((volume.usedBytes() / GIB) * 100) / 100;
      throw new BelowUsedSpace(`Share ${id} holds ${used} GiB, which does not fit in ${sizeGb} GiB.`);
    }

    if (sizeGb !== before) volume.checkRoomForCopy();
    try {
      await this.#daemon.withdraw(pseudoPath(id));
      await volume.unmount();
      await volume.resizeUnmounted(spec, signal);
    } finally {
      await volume.mount(record.thin);
      await this.#daemon.publish(this.#exportOf(volume, record));
    }
  }

  #volumes(): Volume[] {
    return this.#settings.pools.flatMap((pool) => pool.volumes());
  }

  #find(id: string): Volume | undefined {
    if (!SHARE_ID.test(id)) return undefined;
    return this.#settings.pools.map((pool) => pool.volume(id)).find((volume) => volume.hasFolder());
  }

  #freeExportId(): number {
    // The daemon may still be serving a share whose files have been lost.
    const taken = new Set([...this.#daemon.exportIds(), ...this.#volumes().map((each) => each.record()?.exportId)]);
    for (let id = 1; id <= MAX_EXPORT_ID; id++) if (!taken.has(id)) return id;
    throw new Error(`NFS-Ganesha can serve at most ${MAX_EXPORT_ID} shares.`);
  }

  #exportOf({ id, dataPath }: Volume, { exportId, clients }: ShareRecord): Export {
    return { exportId, path: dataPath, pseudo: pseudoPath(id), clients: clientsFor(this.#settings.address, clients) };
  }

  #stateOf(id: string): ShareState {
    const { address } = this.#settings;
    return { exportLocations: [`${isIPv6(address) ? `[${address}]` : address}:${pseudoPath(id)}`] };
  }

  #observed(volume: Volume): Observed<ShareState> {
    const isServed = volume.isMounted() && this.#daemon.serves(pseudoPath(volume.id));
    return { state: isServed ? this.#stateOf(volume.id) : { exportLocations: [] }, interrupted: !isServed };
  }
}

const promised = <T>(read: () => T): Promise<T> => Promise.resolve().then(read);

function checkBackend(name: string): void {
  if (name !== GANESHA_BACKEND) throw new Error(`This host has no share backend ${name}.`);
}
