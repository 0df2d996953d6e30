import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import type { Clock } from '../base/clock.ts';
import { OperatorError, fullMessageOf, isRefusal, messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { CELL_NAME } from './cell-name.ts';
import type { Database } from './database.ts';
import { lockDirectory } from './directory-lock.ts';
import type { Engine } from './engine.ts';
import { writeMeters } from './metrics.ts';
import { QueuedDatabase } from './queued-database.ts';
import { openSqlite } from './sqlite.ts';

export interface StoreSettings {
  readonly directory: string;
  /** A PostgreSQL URL. Without one, every database is a SQLite file in `directory`. */
  readonly connection?: string | undefined;
  /** URLs for the cells that have a PostgreSQL database of their own. */
  readonly cellConnections?: ReadonlyMap<string, string>;
  /** A PostgreSQL database with this table of another program's is refused before anything is written to it. */
  readonly foreign?: { readonly table: string; readonly refusal: string } | undefined;
  /** The caller holds the directory's lock already. */
  readonly isLocked?: boolean;
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics?: Registry;
}

/** A cloud's databases. No transaction spans two. */
export interface Store {
  /** Holds all that must commit together. */
  readonly api: Database;
  /** Opens a cell's database, making it if need be. Rejects with a 503 refusal while it is out of reach. */
  cell(name: string): Promise<Database>;
  close(): Promise<void>;
}

function makeDirectory(directory: string): void {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new OperatorError(`The data directory ${directory} cannot be made: ${messageOf(error)}.`);
  }
}

export async function openStore(settings: StoreSettings): Promise<Store> {
  const { directory, connection, cellConnections, foreign, clock, log } = settings;
  makeDirectory(directory);
  const unlock = settings.isLocked ? undefined : lockDirectory(directory);
  const meterOf = writeMeters(settings.metrics ?? new Registry());
  const databases = new Map<string, Promise<Database>>();

  async function openEngine(name: string, label: string, url: string | undefined): Promise<Engine> {
    if (url === undefined) return openSqlite(join(directory, `${name}.sqlite`), label, clock);
    // Loaded on demand: an embedded cloud should not pay for the driver at start-up.
    const { openPostgres } = await import('./postgres.ts');
    return openPostgres({ url, schema: `berth_${name}`, label, foreign }, log);
  }

  function open(name: string, label: string, url: string | undefined): Promise<Database> {
    let database = databases.get(name);
    if (!database) {
      database = openEngine(name, label, url).then(
        (engine) => new QueuedDatabase(engine, log, (queued) => meterOf(name, queued)),
      );
      databases.set(name, database);
      database.catch(() => databases.delete(name));
    }
    return database;
  }

  async function close(): Promise<void> {
    await Promise.allSettled([...databases.values()].map(async (database) => (await database).close()));
    unlock?.();
  }

  try {
    return {
      api: await open('api', 'API', connection),
      cell(name) {
        if (!CELL_NAME.test(name)) throw new Error(`${name} is not a valid cell name.`);
        return open(`cell_${name}`, `cell ${name}`, cellConnections?.get(name) ?? connection);
      },
      close,
    };
  } catch (error) {
    await close();
    throw isRefusal(error) ? new OperatorError(fullMessageOf(error)) : error;
  }
}
