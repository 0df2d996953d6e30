import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Journal, type Records } from '../../agent/journal.ts';
import { OperatorError, messageOf } from '../../base/errors.ts';

const FILE = 'simulator.sqlite';
const EARLIER_FILE = 'simulator.jsonl';

const SCHEMA = `create table if not exists records (
  section text not null, key text not null, value text not null, primary key (section, key)
) without rowid`;

function open(path: string): Sqlite.Database {
  if (!existsSync(path)) writeFileSync(path, '', { mode: 0o600 });
  const db = new Sqlite(path);
  try {
    // It outlives the process, and what a power cut takes from it comes back from the desired state.
    db.exec(`pragma journal_mode = WAL; pragma synchronous = NORMAL; pragma cache_size = -4000; ${SCHEMA}`);
    return db;
  } catch (error) {
    db.close();
    throw new OperatorError(`The state of the simulated hosts in ${path} cannot be used: ${messageOf(error)}.`);
  }
}

const statementsOf = (db: Sqlite.Database) => ({
  get: db.prepare<[string, string], string>('select value from records where section = ? and key = ?').pluck(),
  entries: db.prepare<[string], [string, string]>('select key, value from records where section = ?').raw(),
  set: db.prepare('insert or replace into records values (?, ?, ?)'),
  unset: db.prepare('delete from records where section = ? and key = ?'),
  clear: db.prepare('delete from records where section = ?'),
  sections: db
    .prepare<[string, number], string>(
      'select distinct section from records where section > ? order by section limit ?',
    )
    .pluck(),
});

/** What stands for the disks of all simulated hosts. It stays on disk, so their guests cost no memory and no start-up. */
export class SimulatorState {
  readonly #db: Sqlite.Database;
  readonly #statements: ReturnType<typeof statementsOf>;

  constructor(directory: string) {
    this.#db = open(join(directory, FILE));
    this.#statements = statementsOf(this.#db);
    try {
      this.#takeOver(join(directory, EARLIER_FILE));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  sections(): string[] {
    return [...this.sectionsInParts(1_000)].flat();
  }

  /** It may be changed between one part and the next. */
  *sectionsInParts(size: number): Generator<string[]> {
    const { sections } = this.#statements;
    for (let part = sections.all('', size); part.length > 0; part = sections.all(part.at(-1) ?? '', size)) yield part;
  }

  section<T>(name: string): Records<T> {
    const { get, entries, set, unset } = this.#statements;
    return {
      get(key) {
        const text = get.get(name, key);
        return text === undefined ? undefined : (JSON.parse(text) as T);
      },
      entries: () => entries.all(name).map(([key, text]) => [key, JSON.parse(text) as T]),
      set(key, value) {
        if (value === undefined) unset.run(name, key);
        else set.run(name, key, JSON.stringify(value));
      },
      flush: () => Promise.resolve(),
    };
  }

  clear(name: string): void {
    this.#statements.clear.run(name);
  }

  /** Many changes cost far less together. */
  atOnce(changes: () => void): void {
    this.#db.transaction(changes)();
  }

  close(): void {
    this.#db.close();
  }

  /** Earlier releases kept the same in a journal. */
  #takeOver(path: string): void {
    if (!existsSync(path)) return;
    const journal = new Journal(path, { durable: false });
    journal.close();
    this.atOnce(() => {
      this.#db.exec('delete from records');
      for (const name of journal.sections()) {
        const section = this.section(name);
        for (const [key, value] of journal.section(name).entries()) section.set(key, value);
      }
    });
    this.#db.pragma('wal_checkpoint(truncate)');
    rmSync(path);
  }
}
