import type { Readable } from 'node:stream';
import type { GuestSpec, GuestState } from '../protocol/guest.ts';
import type { PoolReport, ShareSpec, ShareState, ShareVolume } from '../protocol/share.ts';
import type { UploadFormat } from '../protocol/wire.ts';

/** The host cannot give the guest what its image asks for. The message speaks only of the image. */
export class UnsupportedHardware extends Error {
  override name = 'UnsupportedHardware';
}

/** For a guest whose disks must not be made from its image, since that would lose what it wrote. */
export const disksMissing = (id: string): Error => new Error(`The disks of guest ${id} are not on this host.`);

/** A share holds more than the size that was asked for. The driver has changed nothing. */
export class BelowUsedSpace extends Error {
  override name = 'BelowUsedSpace';
}

/** For a share with `mustExist`, which an empty volume must never stand in for. */
export const volumeMissing = (id: string): Error => new Error(`The volume of share ${id} is not on this host.`);

export type FetchImage = (imageId: string, signal: AbortSignal) => AsyncIterable<Buffer>;

export interface DiskData {
  readonly format: UploadFormat;
  readonly bytes: number;
  /** Called again for each try. */
  readonly open: () => Readable;
}

/** Replaces whatever the image held. A host may store only to the images that its parked guests name. */
export type StoreImage = (imageId: string, data: DiskData, signal: AbortSignal) => Promise<void>;

export interface ImageAccess {
  readonly fetchImage: FetchImage;
  readonly storeImage: StoreImage;
}

export interface Observed<State> {
  readonly state: State;
  /** It did not choose this state: the host lost it, as in a reboot, and should bring it back. */
  readonly interrupted: boolean;
}

/** Holds one kind of object. The agent never has two changes to the same object under way. */
export interface Driver<Spec, State> {
  /** Safe to repeat. After a failure or an abort the object may be anywhere between its old state and the new. */
  ensure(spec: Spec, signal: AbortSignal): Promise<State>;
  /** Succeeds when the object is already absent. */
  ensureGone(id: string, signal: AbortSignal): Promise<void>;
  /** What really exists, by id. Given an id, the driver may leave out the others. */
  observe(id?: string): Promise<ReadonlyMap<string, Observed<State>>>;
}

export interface Hypervisor extends Driver<GuestSpec, GuestState> {
  /** At most `CONSOLE_LOG_BYTES` from the end of the serial output. Rejects if there is no such guest. */
  consoleLog(id: string): Promise<string>;
}

/**
 * Serves all the share backends of a host. `ensure` rejects with `volumeMissing` or `BelowUsedSpace` where they apply.
 * `observe` shows a share whose volume is there, but is not being served, as interrupted and with no export locations.
 */
export interface ShareDriver extends Driver<ShareSpec, ShareState> {
  /** Rejects while the backend cannot serve, and if the host has none of that name. */
  pools(backend: string, signal: AbortSignal): Promise<PoolReport[]>;
  /** Those that really exist, served or not. */
  volumes(backend: string, signal: AbortSignal): Promise<ShareVolume[]>;
}

/** A host has a driver for each kind of object that its report offers. */
export interface Drivers {
  readonly guest?: Hypervisor | undefined;
  readonly share?: ShareDriver | undefined;
}
