import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { chunks } from '../../base/collections.ts';
import { badRequest } from '../../base/errors.ts';
import { isUuid } from '../../base/ids.ts';
import { clip } from '../../base/text.ts';
import type { Database } from '../../store/index.ts';
import type { DataStore } from './data/data-store.ts';
import { findImage, insertImage } from './db/images.ts';
import type { CopiedImage } from './images.ts';
import { newImage, type Image } from './model/image.ts';

const TOKEN = Buffer.from('This image is simulated. A snapshot holds no data.\n');
const AT_ONCE = 32;

const hashOf = (algorithm: string): string => createHash(algorithm).update(TOKEN).digest('hex');

/** Always the same, so that a second try replaces what a first one left. */
const keyOf = (id: string): string => `${id}.token`;

const imageOf = (copy: CopiedImage, now: number): Image => ({
  ...newImage(copy.id.toLowerCase(), null, now),
  name: copy.name,
  visibility: 'public',
  status: 'active',
  disk_format: copy.diskFormat,
  container_format: 'bare',
  min_ram: copy.minRamMb,
  min_disk: copy.minDiskGb,
  properties: copy.properties,
  size: TOKEN.length,
  // Any size would ask for a gigabyte of root disk, which the original may not.
  virtual_size: 0,
  checksum: hashOf('md5'),
  os_hash_value: hashOf('sha512'),
  data_key: keyOf(copy.id),
});

export async function adoptImages(db: Database, store: DataStore, copies: readonly CopiedImage[]): Promise<void> {
  async function adopt(copy: CopiedImage): Promise<void> {
    // The id becomes part of a file's name.
    if (!isUuid(copy.id)) throw badRequest(`The id of image ${clip(copy.id)} is not a UUID.`);
    if (await db.read((tx) => findImage(tx, copy.id))) return;
    await store.remove(keyOf(copy.id));
    await store.write(keyOf(copy.id), Readable.from([TOKEN]));
    await db.write((tx) => insertImage(tx, imageOf(copy, tx.now)));
  }
  for (const some of chunks(copies, AT_ONCE)) await Promise.all(some.map(adopt));
}
