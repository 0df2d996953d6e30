import { access, constants, mkdir, open, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { spaceAt } from '../../../base/disk.ts';
import { OperatorError, messageOf, systemCodeOf, unavailable } from '../../../base/errors.ts';
import { storeFailure, type DataStore } from './data-store.ts';

/** What uploads leave free, since the databases may be on the same disk: this much, or a tenth of a small disk. */
const RESERVE_BYTES = 256 * 2 ** 20;
const BYTES_BETWEEN_LOOKS = 2 ** 20;

const full = (cause: unknown) => unavailable('Image storage is full.', cause);

async function* whileThereIsRoom(directory: string, data: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let sinceLook = Infinity;
  for await (const chunk of data) {
    if (sinceLook >= BYTES_BETWEEN_LOOKS) {
      const { free, total } = await spaceAt(directory);
      if (free < Math.min(RESERVE_BYTES, total / 10)) throw full(new Error(`${directory} has ${free} bytes left.`));
      sinceLook = 0;
    }
    sinceLook += chunk.length;
    yield chunk;
  }
}

function asRefusal(error: unknown): never {
  const code = systemCodeOf(error);
  if (!(error instanceof Error) || !('syscall' in error)) throw error;
  if (code === 'ENOSPC' || code === 'EDQUOT') throw full(error);
  throw storeFailure(error, code === 'ENOENT');
}

/** A new or removed name survives a power cut only once its directory is synced. */
async function syncDirectory(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Keeps each key as one file in `directory`. */
export async function openFileStore(directory: string): Promise<DataStore> {
  try {
    if (await mkdir(directory, { recursive: true, mode: 0o700 })) await syncDirectory(dirname(directory));
    await access(directory, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new OperatorError(`The image directory ${directory} cannot be used: ${messageOf(error)}.`);
  }

  async function write(key: string, data: AsyncIterable<Buffer>): Promise<void> {
    const file = await open(join(directory, key), 'wx', 0o600);
    try {
      await writeFile(file, whileThereIsRoom(directory, data));
      await file.sync();
    } finally {
      await file.close();
    }
    await syncDirectory(directory);
  }

  return {
    write: (key, data) => write(key, data).catch(asRefusal),
    read: (key, range) => open(join(directory, key), 'r').then((file) => file.createReadStream(range), asRefusal),

    async remove(key) {
      await rm(join(directory, key), { force: true });
      await syncDirectory(directory);
    },

    async sizes() {
      const sizes = new Map<string, number>();
      for (const name of await readdir(directory)) {
        const stats = await stat(join(directory, name)).catch((error: unknown) =>
          systemCodeOf(error) === 'ENOENT' ? undefined : asRefusal(error),
        );
        if (stats?.isFile()) sizes.set(name, stats.size);
      }
      return sizes;
    },
  };
}
