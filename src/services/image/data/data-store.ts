import type { Readable } from 'node:stream';
import { unavailable, type Refusal } from '../../../base/errors.ts';

/** Both ends are inclusive, as in HTTP. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** Where the bytes of images are kept. A key is written once. */
export interface DataStore {
  /** Resolves once the data is durable. After a failure, part of it may remain until `remove`. */
  write(key: string, data: AsyncIterable<Buffer>): Promise<void>;
  /** Rejects with a 503 refusal if the data is missing. */
  read(key: string, range?: ByteRange): Promise<Readable>;
  /** Durable, and succeeds when the key is absent. */
  remove(key: string): Promise<void>;
  /** The size of everything stored, by key. */
  sizes(): Promise<Map<string, number>>;
  /** Lets go of any connections. */
  close?(): void;
}

/** The cause is for the log alone, since it says where the store is. */
export const storeFailure = (cause: Error, isMissing: boolean): Refusal =>
  unavailable(isMissing ? "The image's data is missing from the store." : 'Image storage failed.', cause);
