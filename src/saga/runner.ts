import { Registry } from 'prom-client';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { periodically, type Periodic } from '../base/periodic.ts';
import { migrate, type Database, type Purge, type ReadTx, type WriteTx } from '../store/index.ts';
import type { SagaDefinition } from './definition.ts';
import { Execution, WAKE_CHANNEL, type Surroundings } from './execution.ts';
import * as journal from './journal.ts';
import { sagaMeter } from './metrics.ts';
import * as reports from './reports.ts';
import { timelineOf, type Timeline } from './timeline.ts';
import { USUAL_PATIENCE, type Patience } from './transitions.ts';

const CANCEL_CHANNEL = 'saga.cancel';
const UPKEEP_MS = 2_000;
const TAKEN_AT_ONCE = 500;

export interface SagaSettings {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics?: Registry;
  readonly patience?: Partial<Patience>;
  /** Wraps each definition as it is registered. The test kit injects its faults here. */
  readonly decorate?: <Input>(definition: SagaDefinition<Input>) => SagaDefinition<Input>;
}

export interface Started {
  /** Call after the commit. Resolves once the first step has passed, and rejects with its error if it has not. */
  firstStep(): Promise<void>;
  /** Resolves once the saga is done or undone, or this process has let go of it. */
  ended(): Promise<void>;
}

/** Starts the sagas of one definition, in the transaction that accepts the request. */
export interface Saga<Input> {
  /** Gives nothing, and changes nothing, while another saga is active on the resource. */
  start(tx: WriteTx, resourceId: string, input: Input): Promise<Started | undefined>;
  /** Cancels whatever is active on the resource, and follows it. */
  preempt(tx: WriteTx, resourceId: string, input: Input): Promise<void>;
}

/** Runs this replica's share of the sagas, and takes over those whose runner has gone. */
export class Sagas {
  readonly purges: readonly Purge[];
  readonly #world: Surroundings;
  readonly #decorate: NonNullable<SagaSettings['decorate']>;
  readonly #definitions: SagaDefinition<unknown>[] = [];
  readonly #executions = new Map<Execution, Promise<void>>();
  readonly #unsubscribes: (() => void)[] = [];
  #upkeep: Periodic | undefined;
  #stopped = false;

  private constructor({ db, clock, log, metrics = new Registry(), patience, decorate = (same) => same }: SagaSettings) {
    const meter = sagaMeter(metrics, db, () => this.#executions.size);
    this.#world = { db, clock, log, meter, patience: { ...USUAL_PATIENCE, ...patience } };
    this.#decorate = decorate;
    this.purges = [journal.sagaPurge(db)];
  }

  static async open(settings: SagaSettings): Promise<Sagas> {
    await migrate(settings.db, journal.journalSchema);
    // The directory lock proves that whoever held a lease on SQLite is gone.
    if (settings.db.engine === 'sqlite') await settings.db.write(journal.voidLeases);
    return new Sagas(settings);
  }

  register<Input>(plain: SagaDefinition<Input>): Saga<Input> {
    const definition = this.#decorate(plain);
    const { name, version, steps, pointOfNoReturn } = definition;
    const names = new Set(steps.map((step) => step.name));
    if (names.size < steps.length || !names.has(pointOfNoReturn)) {
      throw new Error(`The steps of ${name} must have distinct names, and its point of no return must be one.`);
    }
    this.#definitions.push(definition);

    const insert = (tx: WriteTx, resourceId: string, input: Input, status: 'running' | 'waiting') =>
      journal.insertSaga(tx, {
        name,
        version,
        resource_id: resourceId,
        input: JSON.stringify(input),
        status,
        step: steps[0].name,
      });

    const start: Saga<Input>['start'] = async (tx, resourceId, input) => {
      const row = await insert(tx, resourceId, input, 'running');
      if (!row) return undefined;
      const execution = new Execution(this.#world, definition, row);
      tx.afterCommit(() => this.#drive(execution));
      return {
        async firstStep() {
          const failed = await execution.begun;
          if (failed) throw failed.error;
        },
        ended: () => this.#executions.get(execution) ?? Promise.resolve(),
      };
    };

    return {
      start,
      async preempt(tx, resourceId, input) {
        if (await start(tx, resourceId, input)) return;
        for (const id of await journal.cancelSagas(tx, resourceId)) {
          tx.notify(CANCEL_CHANNEL, String(id));
          if (await journal.unstick(tx, id)) tx.notify(WAKE_CHANNEL);
        }
        await insert(tx, resourceId, input, 'waiting');
      },
    };
  }

  /** Call once every definition is registered. Picks up the sagas that a crash left unfinished. */
  resume(): void {
    const { db } = this.#world;
    const upkeep = periodically(this.#world, 'saga upkeep', UPKEEP_MS, () => db.write((tx) => this.#keepUp(tx)));
    this.#upkeep = upkeep;
    this.#unsubscribes.push(
      db.listen(WAKE_CHANNEL, () => upkeep.wake()),
      db.listen(CANCEL_CHANNEL, (id) => this.#cancel([Number(id)])),
    );
  }

  /** Without a page, all of them, oldest first. */
  unfinished(tx: ReadTx, page?: reports.UnfinishedPage): Promise<journal.SagaRow[]> {
    return page ? reports.unfinishedPage(tx, page) : journal.unfinishedSagas(tx);
  }

  tally(tx: ReadTx): Promise<reports.Tally> {
    return reports.tally(tx);
  }

  async timeline(tx: ReadTx, id: number): Promise<Timeline | undefined> {
    const row = await reports.findSaga(tx, id);
    return row && timelineOf(row, this.#definitionOf(row));
  }

  /** Newest first, with those that have finished and are not yet purged. */
  async timelinesOf(tx: ReadTx, resourceId: string, page: reports.HistoryPage): Promise<Timeline[]> {
    return (await reports.sagasOf(tx, resourceId, page)).map((row) => timelineOf(row, this.#definitionOf(row)));
  }

  /** Runs `work`, and gives every saga that was unfinished at some moment of it, as it stands at the end. */
  async during(work: () => Promise<void>): Promise<journal.SagaRow[]> {
    const { db } = this.#world;
    const [before, lastId] = await db.read(
      async (tx) => [await journal.unfinishedSagas(tx), await journal.lastSagaId(tx)] as const,
    );
    await work();
    const ids = before.map(({ id }) => id);
    return db.read((tx) => journal.sagasSince(tx, ids, lastId));
  }

  /** Tries a step or an undo that has failed again now. Gives false if there is no such saga. */
  retry(id: number): Promise<boolean> {
    return this.#world.db.write((tx) => {
      tx.notify(WAKE_CHANNEL);
      return journal.hasten(tx, id);
    });
  }

  /** Leaves each saga where it stands, for the next replica or the next start. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const unsubscribe of this.#unsubscribes) unsubscribe();
    await this.#upkeep?.stop();
    const executions = [...this.#executions.keys()];
    for (const execution of executions) execution.abandon();
    await Promise.all(this.#executions.values());
    if (executions.length === 0) return;
    const held = executions.map(({ row }) => row);
    await this.#world.db
      .write((tx) => {
        tx.notify(WAKE_CHANNEL);
        return journal.setLeases(tx, held, 0);
      })
      .catch((err: unknown) => this.#world.log.warn({ err }, 'saga leases were left to run out'));
  }

  #definitionOf(row: journal.SagaRow): SagaDefinition<unknown> | undefined {
    return this.#definitions.find(({ name, version }) => name === row.name && version === row.version);
  }

  #drive(execution: Execution): void {
    if (this.#stopped) execution.abandon();
    const driven = execution.drive().then(() => void this.#executions.delete(execution));
    this.#executions.set(execution, driven);
  }

  #cancel(ids: readonly number[]): void {
    for (const execution of this.#executions.keys()) if (ids.includes(execution.row.id)) execution.cancel();
  }

  async #keepUp(tx: WriteTx): Promise<void> {
    const held = [...this.#executions.keys()].map(({ row }) => row);
    const cancelled = await journal.setLeases(tx, held, tx.now + journal.LEASE_MS);
    const taken = await journal.takeOrphans(tx, this.#definitions, TAKEN_AT_ONCE);
    tx.afterCommit(() => {
      this.#cancel(cancelled);
      this.#world.meter.takenOver(taken.length);
      const takenIds = new Set(taken.map(({ id }) => id));
      // A run of ours that lost its lease can commit nothing more, so nobody should wait for it.
      for (const stale of this.#executions.keys()) if (takenIds.has(stale.row.id)) stale.abandon();
      for (const row of taken) {
        const definition = this.#definitionOf(row);
        if (definition) this.#drive(new Execution(this.#world, definition, row));
      }
      if (taken.length === TAKEN_AT_ONCE) this.#upkeep?.wake();
    });
  }
}
