import { checkedDocument, readVersionedFile, writeVersionedFile } from '../base/versioned-file.ts';
import type { Fail, FileKind } from '../base/versioned-file.ts';
import { checkConsistency } from './consistency.ts';
import { SNAPSHOT_FORMAT, SNAPSHOT_VERSION, snapshotSchema, type Snapshot } from './format.ts';

export { checkWritable } from '../base/versioned-file.ts';

/** Unpacked. It is about a million servers, and near the longest string that Node can hold. */
export const MAX_SNAPSHOT_BYTES = 500 * 2 ** 20;

const SNAPSHOT: FileKind<typeof snapshotSchema> = {
  noun: 'snapshot',
  maker: 'berth snapshot',
  renewal: 'take another',
  format: SNAPSHOT_FORMAT,
  version: SNAPSHOT_VERSION,
  schema: snapshotSchema,
  maxBytes: MAX_SNAPSHOT_BYTES,
  checkConsistency,
};

export const checkedSnapshot = (document: unknown, fail: Fail): Snapshot => checkedDocument(SNAPSHOT, document, fail);

export const readSnapshotFile = (path: string): Snapshot => readVersionedFile(SNAPSHOT, path);

export const writeSnapshotFile: (path: string, snapshot: Snapshot) => void = writeVersionedFile;
