// A running cloud's files as they all were at one instant, which is what a crash at that instant would have left.
import { readdirSync, statSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { OperatorError, systemCodeOf } from '../../base/errors.ts';
import { STORED_DATA, type StoredData } from '../../services/image/index.ts';
import { API_FILE, SqliteFile } from '../../store/index.ts';
import { canArchive, type Part } from './archive.ts';

const PATIENCE_MS = 60_000;
/** The directory's lock, SQLite's side files, and drafts that are about to be renamed. */
const PASSING = /^lock$|\.sqlite-(wal|shm|journal)$|\.new$/;

/** Keeps files open, so that one which is deleted or replaced can still be read. */
class OpenFiles {
  readonly #files = new Map<string, FileHandle>();

  /** Nothing if there is no such file, or if it is not that `inode`. */
  async hold(path: string, inode?: number): Promise<FileHandle | undefined> {
    const key = `${inode ?? ''}:${path}`;
    if (this.#files.has(key)) return this.#files.get(key);
    const file = await open(path, 'r').catch((error: unknown) => {
      if (systemCodeOf(error) !== 'ENOENT') throw error;
    });
    if (!file) return undefined;
    if (inode !== undefined && (await file.stat()).ino !== inode) {
      await file.close();
      return undefined;
    }
    this.#files.set(key, file);
    return file;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#files.values()].map((file) => file.close()));
  }
}

/**
 * Takes no lock, so the cloud never waits. It freezes every database and measures every file, twice. If nothing differs,
 * all of it was so at the instant between the two.
 */
export class Cut {
  readonly databases = new Map<string, SqliteFile>();
  readonly #directory: string;
  readonly #imageDirectory: string | undefined;
  readonly #open = new OpenFiles();
  #lastMissing: string | undefined;

  /** Without `imageDirectory`, image data is left out. */
  constructor(directory: string, imageDirectory: string | undefined) {
    this.#directory = directory;
    this.#imageDirectory = imageDirectory;
  }

  /** Leaves `databases` frozen at the instant, and gives all the other files. */
  async take(): Promise<Part[]> {
    const end = performance.now() + PATIENCE_MS;
    while (performance.now() < end) {
      // At random, so as not to fall into step with a writer.
      await delay(Math.random() * 4);
      const [first, second] = [this.#look(), this.#look()];
      if (JSON.stringify(first) !== JSON.stringify(second)) continue;
      const parts = [];
      for (const { name, bytes, inode } of second.files)
        parts.push({ name, bytes, file: await this.#open.hold(join(this.#directory, name), inode) });
      parts.push(...(await this.#images()));
      if (parts.every((part): part is Part => part.file !== undefined)) return parts;
    }
    throw new OperatorError(
      `The files in ${this.#directory} did not hold still for an instant in a minute. Try again.`,
    );
  }

  get api(): SqliteFile {
    return this.#database(API_FILE);
  }

  async close(): Promise<void> {
    for (const database of this.databases.values()) database.close();
    await this.#open.close();
  }

  #database(name: string): SqliteFile {
    const database = this.databases.get(name) ?? new SqliteFile(this.#directory, name);
    this.databases.set(name, database);
    return database;
  }

  /** Files other than databases only grow or are replaced whole, so a size and an inode say what one held. */
  #look() {
    const names = readdirSync(this.#directory).filter((name) => canArchive(name) && !PASSING.test(name));
    const versions = [];
    const files = [];
    for (const name of names) {
      const stats = statSync(join(this.#directory, name), { throwIfNoEntry: false });
      if (!stats?.isFile()) continue;
      // An empty one is about to be given its log, and a reader would stand in the way of that.
      if (name.endsWith('.sqlite') && stats.size > 0) versions.push([name, this.#database(name).freeze()]);
      else files.push({ name, bytes: stats.size, inode: stats.ino });
    }
    return { versions, files };
  }

  /** Data never changes once it is recorded. An upload under way is left out, as the next start would remove it. */
  async #images() {
    if (
      this.#imageDirectory === undefined ||
      this.api.rows("select 1 from sqlite_master where name = 'images'").length === 0
    )
      return [];
    const parts = [];
    for (const { id, data_key, size } of this.api.rows<StoredData>(STORED_DATA)) {
      const path = join(this.#imageDirectory, data_key);
      const file = await this.#open.hold(path);
      const isWhole = (await file?.stat())?.size === size;
      // An image that has been deleted since the cut is not in the next one.
      if (!isWhole && this.#lastMissing === data_key) {
        throw new OperatorError(
          `The data of image ${id} is ${file ? 'damaged' : 'missing'} at ${path}. Give the cloud's --config if images are ` +
            'kept elsewhere, or delete that image, or leave all image data out with --no-images.',
        );
      }
      parts.push({ name: `images/${data_key}`, bytes: size, file: isWhole ? file : undefined });
      if (isWhole) continue;
      this.#lastMissing = data_key;
      break;
    }
    return parts;
  }
}
