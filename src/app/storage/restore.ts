import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { removeFile, syncPath } from '../../agent/files.ts';
import { OperatorError } from '../../base/errors.ts';
import { writeSecretFile } from '../../base/secret-file.ts';
import { markRestored } from '../../fleet/index.ts';
import {
  hasEmbeddedCloud,
  lockDirectory,
  refuseNewer,
  storedCloudId,
  storedVersions,
  type Database,
} from '../../store/index.ts';
import { UNFINISHED, checkData } from './admission.ts';
import { readArchive, type Manifest } from './archive.ts';
import { withFileFaults, withStore, type Place } from './place.ts';
import { allSchemas } from './schemas.ts';

/** The last is the file system's own, at a mount point. */
const NOT_DATA = ['lock', 'lost+found'];

const contentsOf = (directory: string): string[] => readdirSync(directory).filter((name) => !NOT_DATA.includes(name));

async function read(path: string, take: Parameters<typeof readArchive>[1]): Promise<Manifest> {
  const file = await open(path, 'r');
  return readArchive({ path, file }, take).finally(() => file.close());
}

/** Reads all of a backup, and writes nothing. */
export const checkBackup = (path: string): Promise<Manifest> =>
  withFileFaults(`${path} cannot be read`, () => read(path, (_, pieces) => finished(Readable.from(pieces).resume())));

/** Only for a directory that has the mark, which it keeps. */
function clear(directory: string): void {
  for (const name of contentsOf(directory))
    if (name !== UNFINISHED.restore) rmSync(join(directory, name), { recursive: true });
}

function refuseOccupied(directory: string): void {
  const [name] = existsSync(join(directory, UNFINISHED.restore)) ? [] : contentsOf(directory);
  if (name !== undefined)
    throw new OperatorError(
      `${directory} is not empty: it has ${name}. A restore overwrites nothing, so name a new or empty directory.`,
    );
}

async function unpack(path: string, directory: string): Promise<Manifest> {
  const images = join(directory, 'images');
  mkdirSync(images, { mode: 0o700 });
  const manifest = await read(path, (name, pieces) =>
    writeFile(join(directory, name), pieces, { flag: 'wx', mode: 0o600, flush: true }),
  );
  for (const folder of [images, directory, dirname(directory)]) syncPath(folder);
  return manifest;
}

async function prepare(api: Database): Promise<number> {
  refuseNewer(await api.read(storedVersions), allSchemas);
  return markRestored(api);
}

export interface Restored {
  readonly manifest: Manifest;
  /** How many hosts have an agent, and so may be ahead of the backup. */
  readonly realHosts: number;
}

/** Unpacks a backup into a new or empty directory. A failure leaves that empty, and a kill leaves it unfit to serve. */
export function restore(path: string, data: string): Promise<Restored> {
  const directory = resolve(data);
  return withFileFaults('The restore failed', async () => {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    refuseOccupied(directory);
    const mark = join(directory, UNFINISHED.restore);
    const unlock = lockDirectory(directory);
    try {
      refuseOccupied(directory);
      writeSecretFile(mark, '');
      try {
        clear(directory);
        const manifest = await unpack(path, directory);
        const embedded = { directory, isLocked: true };
        const realHosts = await withStore(embedded, ({ api }) => prepare(api));
        removeFile(mark);
        return { manifest, realHosts };
      } catch (error) {
        clear(directory);
        removeFile(mark);
        throw error;
      }
    } finally {
      unlock();
    }
  });
}

/** For a database that was put back by other means. Gives the number of real hosts. */
export function noteRestore(place: Place): Promise<number> {
  return withFileFaults('The database was not marked', async () => {
    const none = new OperatorError(`There is no cloud in ${place.directory}, or in the database that is configured.`);
    if (place.connection === undefined && !hasEmbeddedCloud(place.directory)) throw none;
    return withStore(place, async ({ api }) => {
      await checkData(place.directory, api);
      if ((await api.read(storedCloudId)) === undefined) throw none;
      return markRestored(api);
    });
  });
}
