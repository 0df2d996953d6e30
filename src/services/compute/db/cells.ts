import type { Clock } from '../../../base/clock.ts';
import { isRefusal, unavailable, type Refusal } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { periodically, type Periodic } from '../../../base/periodic.ts';
import {
  hasTables,
  migrate,
  refuseNewer,
  storedVersions,
  tablesOf,
  type Database,
  type ReadTx,
  type Schema,
  type Store,
  type WriteTx,
} from '../../../store/index.ts';
import { mappingSchema } from './mapping-table.ts';
import { anyMappingIn } from './mappings.ts';
import { moveSchema } from './moves.ts';
import { serverSchema } from './server-tables.ts';

const PROBE_MS = 5_000;
const KNOCK_MS = 1_000;

const tables = tablesOf<{ cells: { name: string } }>();
export const cellSchema: Schema = {
  owner: 'compute.cells',
  migrations: ['create table cells (name ctext primary key);'],
};

/** A cell's name, or null for the API database, which keeps the servers that have no cell. */
export type Home = string | null;

export interface Gathered<T> {
  readonly answers: { readonly home: Home; readonly value: T }[];
  /** The cells that were out of reach. They are not empty, only unknown. */
  readonly down: string[];
}

/** Tenants see the message, and must not learn a cell's name. The cause has it, for the log and the journal. */
const outOfReach = (cause: unknown): Refusal =>
  unavailable("A cell's database cannot be reached or written to.", cause);

/** The databases that hold servers. */
export class Cells {
  readonly #store: Store;
  readonly #log: Log;
  readonly #opened = new Map<string, Promise<Database>>();
  readonly #down = new Set<string>();
  readonly #knocks = new Map<string, Promise<void>>();
  #probe: Periodic | undefined;

  private constructor(store: Store, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  /** A cell that is out of reach does not stop the start. One that a newer Berth has written does. */
  static async open({ store, clock, log }: { store: Store; clock: Clock; log: Log }): Promise<Cells> {
    await Promise.all([cellSchema, mappingSchema, moveSchema, serverSchema].map((each) => migrate(store.api, each)));
    const cells = new Cells(store, log);
    await cells.probe();
    cells.#probe = periodically({ clock, log }, 'probing the cells', PROBE_MS, async () => {
      await cells.probe();
    });
    return cells;
  }

  async add(tx: WriteTx, names: Iterable<string>): Promise<void> {
    for (const name of new Set(names)) {
      await tables(tx)
        .insertInto('cells')
        .values({ name })
        .onConflict((existing) => existing.doNothing())
        .execute();
    }
  }

  async names(tx: ReadTx): Promise<string[]> {
    return (await tables(tx).selectFrom('cells').select('name').orderBy('name').execute()).map(({ name }) => name);
  }

  /** Asks every cell, and gives those that are out of reach. */
  async probe(): Promise<string[]> {
    return (await this.gather(() => Promise.resolve())).down;
  }

  /** False from a knock that it does not answer until one that it does. */
  isUp(cell: string): boolean {
    return !this.#down.has(cell);
  }

  /** Finds out now whether the cells that are down are back, which the next probe would take seconds to. */
  async recheck(): Promise<void> {
    await Promise.all([...this.#down].map((cell) => this.#knock(cell)));
  }

  async read<T>(home: Home, body: (tx: ReadTx) => Promise<T>): Promise<T> {
    const attempt = () => this.#use(home, (db) => db.read(body));
    try {
      return await attempt();
    } catch (error) {
      // The cell is up and one connection was lost, for which a list must not leave the cell out.
      if (home !== null && isRefusal(error, 503) && this.isUp(home)) return attempt();
      throw error;
    }
  }

  write<T>(home: Home, body: (tx: WriteTx) => Promise<T>): Promise<T> {
    return this.#use(home, (db) => db.write(body));
  }

  /** Asks the API database before the cells, so a server on its way from the one to the other is never missed. */
  async across<T>(ask: (home: Home) => Promise<T>): Promise<Gathered<T>> {
    const gathered: Gathered<T> = { answers: [{ home: null, value: await ask(null) }], down: [] };
    const cells = await this.#store.api.read((tx) => this.names(tx));
    await Promise.all(
      cells.map(async (name) => {
        try {
          gathered.answers.push({ home: name, value: await ask(name) });
        } catch (error) {
          if (!isRefusal(error, 503)) throw error;
          gathered.down.push(name);
        }
      }),
    );
    return gathered;
  }

  gather<T>(body: (tx: ReadTx) => Promise<T>): Promise<Gathered<T>> {
    return this.across((home) => this.read(home, body));
  }

  async stop(): Promise<void> {
    await this.#probe?.stop();
  }

  async #use<T>(home: Home, work: (db: Database) => Promise<T>): Promise<T> {
    if (home === null) return work(this.#store.api);
    if (!this.isUp(home)) await this.#knock(home);
    if (!this.isUp(home)) throw outOfReach(new Error(`The cell ${home} is down.`));
    try {
      return await work(await this.#database(home));
    } catch (error) {
      if (!isRefusal(error, 503)) throw error;
      // One dropped connection is not an outage, and the scheduler refuses servers for a cell that is down.
      await this.#knock(home);
      throw outOfReach(error);
    }
  }

  /** Finds out whether a cell is up. One that drops packets is slow to fail, so callers share one brief wait. */
  #knock(cell: string): Promise<void> {
    let knock = this.#knocks.get(cell);
    if (!knock) {
      knock = new Promise((resolve) => {
        const fail = (err: unknown): void => {
          if (this.isUp(cell)) this.#log.warn({ cell, err }, 'a cell is out of reach');
          this.#down.add(cell);
        };
        const deadline = setTimeout(() => {
          fail(new Error(`It has not answered for ${KNOCK_MS} ms.`));
          resolve();
        }, KNOCK_MS);
        void this.#database(cell)
          .then((db) => db.read(() => Promise.resolve()))
          .then(() => {
            if (this.#down.delete(cell)) this.#log.info({ cell }, 'a cell is back');
          }, fail)
          .finally(() => {
            clearTimeout(deadline);
            this.#knocks.delete(cell);
            resolve();
          });
      });
      this.#knocks.set(cell, knock);
    }
    return knock;
  }

  #database(cell: string): Promise<Database> {
    let opened = this.#opened.get(cell);
    if (!opened) {
      opened = this.#open(cell);
      this.#opened.set(cell, opened);
      opened.catch(() => this.#opened.delete(cell));
    }
    return opened;
  }

  async #open(cell: string): Promise<Database> {
    const db = await this.#store.cell(cell);
    refuseNewer(await db.read(storedVersions), [serverSchema]);
    // A lost file or a mistyped connection must not pass for a cell whose servers are all gone.
    if (!(await hasTables(db, serverSchema)) && (await this.#store.api.read((tx) => anyMappingIn(tx, cell)))) {
      const advice = new Error('Restore it, or mend its connection option, and restart.');
      throw unavailable(`The cell ${cell} database is empty, though the cell has servers.`, advice);
    }
    await migrate(db, serverSchema);
    return db;
  }
}
