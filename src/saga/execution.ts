import type { Clock } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Database, WriteTx } from '../store/index.ts';
import { CANCELLED, type Failure, type SagaDefinition, type Step, type StepContext } from './definition.ts';
import { isFinished, moveSaga, promoteWaiting, type Position, type SagaRow } from './journal.ts';
import type { SagaMeter } from './metrics.ts';
import { afterFailure, afterSuccess, canTurnBack, pauseBefore, type Patience } from './transitions.ts';

/** Leaves room for a year of retries in each saga, and for eight billion sagas in a safe integer. */
const EPOCHS_PER_SAGA = 2 ** 20;

export const WAKE_CHANNEL = 'saga.wake';

class Superseded extends Error {
  override name = 'Superseded';
}

const named = (name: string, message: string): Error => Object.assign(new Error(message), { name });

export interface Surroundings {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly patience: Patience;
  readonly meter: SagaMeter;
}

/** Drives one saga in this process until it ends or is taken over. */
export class Execution {
  /** Where the journal stood at its last commit from here. */
  row: SagaRow;
  /** Settles when the first step has passed or failed, or when this process lets go of the saga. */
  readonly begun: Promise<{ error: unknown } | undefined>;
  readonly #world: Surroundings;
  readonly #definition: SagaDefinition<unknown>;
  readonly #input: unknown;
  #announce: (outcome?: { error: unknown }) => void = () => undefined;
  #interrupt: ((reason: Error) => void) | undefined;
  #cancelled: boolean;
  #abandoned = false;

  constructor(world: Surroundings, definition: SagaDefinition<unknown>, row: SagaRow) {
    this.row = row;
    this.#world = world;
    this.#definition = definition;
    this.#input = JSON.parse(row.input);
    this.#cancelled = row.cancelled === 1;
    this.begun = new Promise((resolve) => (this.#announce = resolve));
  }

  cancel(): void {
    this.#cancelled = true;
    if (canTurnBack(this.#definition, this.row)) this.#interrupt?.(cancellation());
  }

  /** Stops without a word to the journal, as a crash would. */
  abandon(): void {
    this.#abandoned = true;
    this.#interrupt?.(new Superseded('This process has let go of the saga.'));
  }

  /** Never rejects. When the journal is out of reach it gives up, and the lease's end hands the saga on. */
  async drive(): Promise<void> {
    try {
      while (!this.#abandoned && !isFinished(this.row)) await this.#advance();
    } catch (err) {
      if (!(err instanceof Superseded)) this.#world.log.warn({ ...whereIs(this.row), err }, 'a saga lost its journal');
    }
    this.#announce();
  }

  async #advance(): Promise<void> {
    const { db, log, meter, patience } = this.#world;
    const from = this.row;
    const step = this.#definition.steps.find(({ name }) => name === from.step);
    if (!step) throw new Error(`Version ${from.version} of ${from.name} has no step ${from.step}.`);
    try {
      if (this.#cancelled && canTurnBack(this.#definition, from)) throw cancellation();
      await this.#attempt(step, from);
    } catch (err) {
      if (err instanceof Superseded || this.#abandoned) throw err;
      const to = afterFailure(this.#definition, from, err, patience);
      try {
        await db.write((tx) => this.#move(tx, from, to));
      } catch (journalError) {
        // An interruption can cross with the step's own `finish`. The step has then passed after all.
        if (this.row === from) throw journalError;
        return;
      }
      const where = whereIs(from);
      if (!(err instanceof Error && err.name === CANCELLED)) meter.stepFailed(from);
      if (to.status === 'stuck' && from.status !== 'stuck') log.error({ ...where, err }, 'a saga is stuck');
      else if (to.attempts > 0) log.warn({ ...where, err }, 'a saga step failed and will be tried again');
      else log.info({ ...where, cause: messageOf(err) }, 'a saga is being undone');
      if (to.status !== 'running') this.#announce({ error: err });
      return;
    }
    if (this.row === from) await db.write((tx) => this.#move(tx, from, afterSuccess(this.#definition, from)));
    this.#announce();
  }

  /** Rejects as soon as it is interrupted, whether or not the step heeds its signal. */
  async #attempt(step: Step<unknown>, from: SagaRow): Promise<void> {
    const { clock, patience } = this.#world;
    let controller: AbortController | undefined;
    const signal = (): AbortSignal => (controller ??= new AbortController()).signal;
    const context = this.#contextAt(from, signal);
    const perform = async (): Promise<void> => {
      if (from.attempts > 0) await clock.sleep(pauseBefore(from, patience), signal());
      if (from.status === 'running') await step.run(context, this.#input);
      else await step.undo?.(context, this.#input, JSON.parse(from.failure ?? '{}') as Failure);
    };
    let deadline: NodeJS.Timeout | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        const interrupt = (reason: Error): void => {
          reject(reason);
          (controller ??= new AbortController()).abort(reason);
        };
        this.#interrupt = interrupt;
        const { timeoutMs } = step;
        if (timeoutMs !== undefined) {
          const expire = () =>
            interrupt(named('TimedOut', `The step ${step.name} took more than ${timeoutMs / 1000} s.`));
          deadline = setTimeout(expire, pauseBefore(from, patience) + timeoutMs);
        }
        perform().then(resolve, reject);
      });
    } finally {
      clearTimeout(deadline);
      this.#interrupt = undefined;
    }
  }

  #contextAt(from: SagaRow, signal: () => AbortSignal): StepContext {
    const journaled = <T>(to: Position, body: (tx: WriteTx) => Promise<T>): Promise<T> =>
      this.#world.db.write(async (tx) => {
        await this.#move(tx, from, to);
        tx.requestId = from.request_id ?? undefined;
        return body(tx);
      });
    const { status, step, epoch, attempts, failure, last_error } = from;
    return {
      fence: from.id * EPOCHS_PER_SAGA + epoch,
      // Made on demand, since most steps never look and a signal is not cheap.
      get signal() {
        return signal();
      },
      write: (body) => journaled({ status, step, epoch, attempts, failure, last_error }, body),
      finish: async (body) => {
        await journaled(afterSuccess(this.#definition, from), body);
      },
    };
  }

  async #move(tx: WriteTx, from: SagaRow, to: Position): Promise<void> {
    const moved = await moveSaga(tx, from, to);
    if (!moved) throw new Superseded('The saga has moved on without this run of its step.');
    if (moved.cancelled && isFinished(to)) {
      await promoteWaiting(tx, from.resource_id);
      tx.notify(WAKE_CHANNEL);
    }
    tx.afterCommit(() => {
      this.#cancelled ||= moved.cancelled === 1;
      if (to.step !== from.step || to.status !== from.status || to.epoch !== from.epoch) this.row = { ...from, ...to };
      if (isFinished(to)) this.#reportEnd(Math.max(0, tx.now - from.created_at));
    });
  }

  #reportEnd(ms: number): void {
    const { row } = this;
    this.#world.meter.finished(row, ms / 1000);
    this.#world.log.info({ ...whereIs(row), step: undefined, outcome: row.status, ms }, 'a saga ended');
  }
}

const whereIs = ({ request_id, name, id, resource_id, step }: SagaRow): object => ({
  request_id: request_id ?? undefined,
  saga: name,
  saga_id: id,
  resource: resource_id,
  step,
});

const cancellation = (): Error => named(CANCELLED, 'A later operation on the same resource cancelled this one.');
