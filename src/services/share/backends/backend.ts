import type { Fenced } from '../../../fleet/index.ts';
import type { PoolReport, ShareSpec, ShareState } from '../../../protocol/share.ts';
import type { Pairs } from '../model/share.ts';

/** The share holds more than the size that was asked for. Nothing has changed. */
export class WouldLoseData extends Error {
  override name = 'WouldLoseData';
}

export interface Volume {
  readonly id: string;
  readonly pool: string;
}

/**
 * Each call is safe to repeat, and after any other failure than `WouldLoseData` its effect is unknown. Only admins read
 * an error's message. One share never has two calls under way, except that one which was given up may end late.
 */
export interface ShareBackend {
  /** `host@backend` */
  readonly name: string;
  readonly zone: string | undefined;
  readonly simulated: boolean;
  /** Rejects while the backend is down. */
  pools(signal: AbortSignal): Promise<PoolReport[]>;
  /** `extraSpecs` are those that the share's type had when the share was asked for. */
  create(share: ShareSpec, order: Fenced, extraSpecs: Pairs): Promise<ShareState>;
  /** Never makes a volume, which would hand the user an empty share in place of one that was lost. Nor does the next. */
  resize(share: ShareSpec, order: Fenced): Promise<void>;
  /** A client sees the old list or the new, and never a part of one. */
  setClients(share: ShareSpec, order: Fenced): Promise<void>;
  /** Succeeds if it is already absent. */
  remove(volume: Volume, order: Fenced): Promise<void>;
  /** The volumes that this cloud has made here and that really exist. */
  volumes(signal: AbortSignal): Promise<Volume[]>;
}

/** One kind of backend. */
export interface BackendSource {
  /** All that there are now, up or down. It contacts none of them. */
  backends(): Promise<ShareBackend[]>;
  /** Hears that a backend has come, gone, or changed its pools. */
  onChange?(listener: () => void): void;
  stop?(): Promise<void>;
}
