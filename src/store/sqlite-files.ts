// The SQLite files of a data directory, as a process other than their server sees them.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { FileError, messageOf } from '../base/errors.ts';

export const API_FILE = 'api.sqlite';

const CELL_FILE = /^cell_([\w-]+)\.sqlite$/;
const WAIT_MS = 5_000;

/** Nothing for any other file. */
export const cellOfFile = (name: string): string | undefined => CELL_FILE.exec(name)?.[1];

const isDatabaseFile = (name: string): boolean => name === API_FILE || CELL_FILE.test(name);

/** The cells' first, and the API database last. */
export const databaseFilesIn = (directory: string): string[] =>
  readdirSync(directory).filter(isDatabaseFile).sort().reverse();

/** Reads a database beside its server, or without one, and never holds up a writer. */
export class SqliteFile {
  readonly path: string;
  readonly #db: Sqlite.Database;

  constructor(directory: string, name: string) {
    this.path = join(directory, name);
    this.#db = this.#guarded(() => new Sqlite(this.path, { fileMustExist: true, timeout: WAIT_MS }));
  }

  /** From here on, every read sees the database as it is now. Gives a number that differs after any commit. */
  freeze(): number {
    return this.#guarded(() => {
      this.#db.exec(this.#db.inTransaction ? 'rollback; begin' : 'begin');
      return this.#db.pragma('data_version', { simple: true }) as number;
    });
  }

  rows<Row>(sql: string): Row[] {
    return this.#guarded(() => this.#db.prepare<[], Row>(sql).all());
  }

  /** Nothing else can be asked of the file until the last has been taken. */
  *eachRow<Row>(sql: string): Generator<Row> {
    try {
      yield* this.#db.prepare<[], Row>(sql).iterate();
    } catch (error) {
      throw this.#unreadable(error);
    }
  }

  async copyTo(path: string): Promise<void> {
    await this.#db.backup(path);
  }

  /** Throws if SQLite finds its structure damaged. `shownAs` names the file that this one is a copy of. */
  check(shownAs = this.path): void {
    let verdict;
    try {
      verdict = this.#db.pragma('quick_check(1)', { simple: true });
    } catch (error) {
      verdict = messageOf(error);
    }
    if (verdict !== 'ok') throw new FileError(shownAs, undefined, `it is damaged: ${String(verdict)}`);
  }

  /** The last process to close a database folds its log into it. */
  close(): void {
    this.#db.close();
  }

  #unreadable(error: unknown): FileError {
    return new FileError(this.path, undefined, `it cannot be read: ${messageOf(error)}`);
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw this.#unreadable(error);
    }
  }
}

/** A start that was refused may have left an API database with no tables. */
export function hasEmbeddedCloud(directory: string): boolean {
  if (!existsSync(join(directory, API_FILE))) return false;
  const api = new SqliteFile(directory, API_FILE);
  try {
    return api.rows("select 1 from sqlite_master where name = 'cloud_id'").length > 0;
  } finally {
    api.close();
  }
}
