import { PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, type QueryResult } from 'kysely';
import pg from 'pg';
import { newUuid } from '../base/ids.ts';
import { OperatorError, unavailable } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Engine, Notice, Session } from './engine.ts';
import { listenForNotices, noticeStatement } from './postgres-notices.ts';

const READERS = 4;
const NAMED_STATEMENTS = 500;
const CONNECT_TIMEOUT_MS = 5_000;
const STATEMENT_TIMEOUT_MS = 60_000;
/** A paused replica holds the writer's lock, so the server ends its session after this long. */
const IDLE_IN_TRANSACTION_MS = 10_000;
/** Errors of a statement that are not its fault: connection, resources, operator, I/O, read-only standby. */
const OUT_OF_REACH = /^(08|53|57|58|25006)/;

// Every bigint that Berth stores is a safe integer, and sums come back as numeric.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

export interface PostgresTarget {
  readonly url: string;
  readonly schema: string;
  /** Names the database in errors, which must not show the URL. */
  readonly label: string;
  readonly foreign?: { readonly table: string; readonly refusal: string } | undefined;
}

export async function openPostgres({ url, schema, label, foreign }: PostgresTarget, log: Log): Promise<Engine> {
  const config: pg.ClientConfig = {
    connectionString: url,
    application_name: 'berth',
    types,
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_IN_TRANSACTION_MS,
  };
  // In a pipeline, statements that are sent together share one round trip.
  const pool = new pg.Pool({ ...config, max: READERS + 1, pipeline: true });
  // A lost connection also fails its next query, which is where it is reported.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));

  const replica = newUuid();
  const statementNames = new Map<string, string>();
  // A stale estimate can set off the JIT compiler, which then takes far longer than the statement would.
  // And a plan made while a table was tiny would go on scanning it, however it grew, until the next ANALYZE.
  const planning = 'set local jit to off; set local enable_seqscan to off';
  const inSchema = `set local search_path to ${pg.escapeIdentifier(schema)}; ${planning}`;
  const writerLock = `select pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(schema)}, 0))`;

  // A paused replica that is being sent more rows than its socket holds does not count as idle.
  const unreadLimit = `set local tcp_user_timeout to ${IDLE_IN_TRANSACTION_MS}`;

  function translate(error: unknown): unknown {
    const ofStatement = error instanceof pg.DatabaseError && error.severity === 'ERROR';
    if (ofStatement && !OUT_OF_REACH.test(error.code ?? '')) return error;
    // Tenants see the message. The cause names addresses and accounts, so it is for the log.
    return unavailable(`The ${label} database cannot be reached.`, error);
  }

  function nameOf(sql: string): string | undefined {
    if (!statementNames.has(sql) && statementNames.size < NAMED_STATEMENTS) {
      statementNames.set(sql, `s${statementNames.size}`);
    }
    return statementNames.get(sql);
  }

  async function begin(opening: string): Promise<{ session: Session; results: pg.QueryResult<{ now: number }>[] }> {
    const client = await pool.connect().catch((error: unknown) => {
      throw translate(error);
    });
    let open = true;
    let silence: unknown;
    async function send(query: pg.QueryConfig): Promise<pg.QueryResult> {
      // Once a connection has stopped answering, each rollback would wait out the time-out again.
      if (silence) throw translate(silence);
      try {
        return await client.query(query);
      } catch (error) {
        if (!(error instanceof pg.DatabaseError)) silence = error;
        throw translate(error);
      }
    }
    async function end(text: string): Promise<void> {
      if (!open) return;
      open = false;
      try {
        await send({ text });
        client.release();
      } catch (error) {
        client.release(true);
        throw error;
      }
    }
    const session: Session = {
      async query(text, parameters = []): Promise<QueryResult<unknown>> {
        const named = parameters.length > 0 ? { name: nameOf(text), values: [...parameters] } : {};
        const { rows, rowCount } = await send({ text, ...named });
        return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
      },
      async script(statements) {
        await send({ text: statements.join('; ') });
      },
      commit: (notices: readonly Notice[]) => end(`${noticeStatement(schema, replica, notices)}commit`),
      rollback: () => end('rollback').catch(() => undefined),
    };
    try {
      // Several statements in one round trip give one result each.
      return { session, results: (await send({ text: opening })) as unknown as pg.QueryResult<{ now: number }>[] };
    } catch (error) {
      open = false;
      client.release(true);
      throw error;
    }
  }

  let stopListening: (() => Promise<void>) | undefined;
  const engine: Engine = {
    name: 'postgresql',
    grammar: {
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
    readers: READERS,
    beginRead: async () => (await begin(`begin isolation level repeatable read read only; ${inSchema}`)).session,
    async beginWrite() {
      const clock = 'select (extract(epoch from clock_timestamp()) * 1000)::bigint as now';
      // Read committed, so that each statement sees all that was committed before the lock was granted.
      const opening = `begin isolation level read committed; ${inSchema}; ${unreadLimit}; ${writerLock}; ${clock}`;
      const { session, results } = await begin(opening);
      return { ...session, now: results.at(-1)?.rows[0]?.now ?? NaN };
    },
    onNotice(listener) {
      stopListening = listenForNotices({ config, channel: schema, replica, log }, listener);
    },
    async close() {
      await stopListening?.();
      await pool.end();
    },
  };

  try {
    await createSchema(await engine.beginWrite(), schema, foreign);
  } catch (error) {
    await engine.close();
    throw error;
  }
  return engine;
}

async function createSchema(session: Session, schema: string, foreign: PostgresTarget['foreign']): Promise<void> {
  try {
    const name = pg.escapeIdentifier(schema);
    const { rows } = await session.query('select 1 where to_regtype($1) is not null', [`${name}.ctext`]);
    if (rows.length === 0) {
      const outsideBerth = "select 1 from pg_tables where tablename = $1 and not starts_with(schemaname, 'berth_')";
      if (foreign && (await session.query(outsideBerth, [foreign.table])).rows.length > 0)
        throw new OperatorError(foreign.refusal);
      await session.query(`create schema if not exists ${name}`);
      await session.query(`create domain ${name}.ctext as text collate "C"`);
    }
    await session.commit([]);
  } finally {
    await session.rollback();
  }
}
