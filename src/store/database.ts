import type { Kysely, QueryResult } from 'kysely';

export type EngineName = 'sqlite' | 'postgresql';

/** A consistent view of committed data. Query it through `tablesOf` or `prepared`. */
export interface ReadTx {
  readonly engine: EngineName;
  readonly kysely: Kysely<unknown>;
  /** Runs SQL that Kysely has compiled for this engine. */
  query<Row>(sql: string, parameters: readonly unknown[]): Promise<QueryResult<Row>>;
}

/**
 * A unit of work that commits whole or not at all. A database has one writer at a time, on both engines and across
 * replicas, so what a body has read stays true until it commits.
 */
export interface WriteTx extends ReadTx {
  /** The database's own clock, which all replicas share. For leases. */
  readonly now: number;
  /** A body that serves a request may say so here. Each saga that it then starts logs under that id. */
  requestId?: string | undefined;
  /** Runs once this unit is durable, in commit order and before any caller resumes. Never runs after a rollback. */
  afterCommit(effect: () => void): void;
  /** Wakes the listeners of `channel` in every replica after the commit. Only a hint: it can be lost. */
  notify(channel: string, payload?: string): void;
}

/**
 * A body may await nothing but its own transaction, may not open another, and must be safe to run again. The first
 * two are checked. A failed statement ends the unit on PostgreSQL, so look before inserting instead of catching.
 */
export interface Database {
  readonly engine: EngineName;
  read<T>(body: (tx: ReadTx) => Promise<T>): Promise<T>;
  /** Resolves, or rejects with the body's error, only after the commit. */
  write<T>(body: (tx: WriteTx) => Promise<T>): Promise<T>;
  /** Returns the function that stops listening. */
  listen(channel: string, listener: (payload: string) => void): () => void;
  close(): Promise<void>;
}

/** Gives a module typed access to its own tables, and no others: `const tables = tablesOf<ImageTables>()`. */
export const tablesOf =
  <Tables>() =>
  (tx: ReadTx): Kysely<Tables> =>
    tx.kysely as Kysely<Tables>;

/** SQLite has no boolean, so both engines store a flag as a number. */
export type Flag = 0 | 1;

export const flag = (value: boolean): Flag => (value ? 1 : 0);
