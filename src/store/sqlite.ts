import { existsSync, writeFileSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, type QueryResult } from 'kysely';
import type { Clock } from '../base/clock.ts';
import { messageOf, systemCodeOf, unavailable } from '../base/errors.ts';
import type { Engine, Session } from './engine.ts';

const CACHED_STATEMENTS = 500;
const OUT_OF_REACH = /^SQLITE_(FULL|IOERR|CANTOPEN|BUSY|READONLY|CORRUPT|NOTADB)|^E[A-Z]+$/;

function translate(error: unknown, label: string): unknown {
  if (!OUT_OF_REACH.test(systemCodeOf(error) ?? '')) return error;
  return unavailable(`The ${label} database cannot be used: ${messageOf(error)}.`, error);
}

class Connection implements Session {
  readonly #db: Sqlite.Database;
  readonly #label: string;
  readonly #statements = new Map<string, Sqlite.Statement>();

  constructor(db: Sqlite.Database, label: string) {
    this.#db = db;
    this.#label = label;
  }

  query(sql: string, parameters: readonly unknown[] = []): QueryResult<unknown> {
    // After a full disk SQLite drops the whole transaction, and a later statement would commit on its own.
    if (!this.#db.inTransaction) throw unavailable(`The ${this.#label} database could not store the change.`);
    return this.execute(sql, parameters);
  }

  execute(sql: string, parameters: readonly unknown[] = []): QueryResult<unknown> {
    try {
      const statement = this.#prepare(sql);
      if (statement.reader) return { rows: statement.all(parameters) };
      return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
    } catch (error) {
      throw translate(error, this.#label);
    }
  }

  script(statements: readonly string[]): void {
    for (const statement of statements) this.query(statement);
  }

  commit(): void {
    this.query('commit');
  }

  rollback(): void {
    if (this.#db.inTransaction) this.execute('rollback');
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
      statement = this.#db.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

function connect(file: string, label: string, pragmas: readonly string[]): Connection {
  let db;
  try {
    // The file holds password hashes and user data. SQLite gives its side files the same mode.
    if (!existsSync(file)) writeFileSync(file, '', { mode: 0o600 });
    db = new Sqlite(file);
    for (const pragma of pragmas) db.pragma(pragma);
    return new Connection(db, label);
  } catch (error) {
    db?.close();
    throw translate(error, label);
  }
}

export function openSqlite(file: string, label: string, clock: Clock): Engine {
  // FULL must be asked for on every opening: a reopened WAL file falls back to NORMAL.
  const writer = connect(file, label, [
    'journal_mode = WAL',
    'synchronous = FULL',
    'foreign_keys = ON',
    'temp_store = MEMORY',
    'wal_autocheckpoint = 4000',
    // The log grows while a backup reads, and would otherwise keep that size.
    `journal_size_limit = ${64 * 1024 * 1024}`,
  ]);
  // A connection of its own, so that a read never sees a turn that has not committed.
  const reader = connect(file, label, ['query_only = ON']);
  return {
    name: 'sqlite',
    grammar: {
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
    },
    readers: 1,
    beginRead() {
      reader.execute('begin');
      return reader;
    },
    beginWrite() {
      writer.execute('begin immediate');
      return Object.assign(writer, { now: clock.now() });
    },
    onNotice() {
      // The directory lock leaves no other replica to hear from.
    },
    close() {
      reader.close();
      writer.close();
      return Promise.resolve();
    },
  };
}
