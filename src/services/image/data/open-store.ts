import { join } from 'node:path';
import type { Log } from '../../../base/log.ts';
import type { ImageSettings } from '../options.ts';
import type { DataStore } from './data-store.ts';
import { openFileStore } from './file-store.ts';

/** `directory` is the process's own data directory. */
export async function openDataStore(
  settings: ImageSettings['glance_store'],
  directory: string,
  log: Log,
): Promise<DataStore> {
  // Loaded only when chosen, so that other clouds pay nothing for it.
  if (settings.default_store === 's3') return (await import('./s3/store.ts')).openS3Store(settings, log);
  if (settings.s3_store_host !== undefined) log.warn({}, '[glance_store] s3_store_host needs default_store = s3.');
  return openFileStore(settings.filesystem_store_datadir ?? join(directory, 'images'));
}
