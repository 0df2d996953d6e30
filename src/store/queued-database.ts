import { EventEmitter } from 'node:events';
import { unavailable } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Database, EngineName, ReadTx, WriteTx } from './database.ts';
import type { Answer, Engine, Notice } from './engine.ts';
import type { WriteMeter } from './metrics.ts';
import { Transaction } from './transaction.ts';
import { refuseNesting, takeTurn, type Turn } from './turn.ts';

/** Awaiting SQLite never yields to sockets or timers, so a turn takes no further work after this long. */
const TURN_MS = 20;

interface Job {
  readonly body: (tx: WriteTx) => Promise<unknown>;
  readonly resolve: (value: never) => void;
  readonly reject: (error: unknown) => void;
}

type Outcome = { job: Job; value: unknown; tx: Transaction } | { job: Job; error: unknown };

function* withinTurn(queue: Job[]): Generator<Job> {
  const end = performance.now() + TURN_MS;
  for (let job = queue.shift(); job; job = performance.now() < end ? queue.shift() : undefined) yield job;
}

/** Queues work for an engine. Writes are group-committed: a savepoint for each unit and one COMMIT for the turn. */
export class QueuedDatabase implements Database {
  readonly engine: EngineName;
  readonly #engine: Engine;
  readonly #log: Log;
  readonly #meter: WriteMeter;
  readonly #listeners = new EventEmitter().setMaxListeners(0);
  readonly #reads: Job[] = [];
  readonly #writes: Job[] = [];
  readonly #readers = new Set<Promise<void>>();
  readonly #writers = new Set<Promise<void>>();
  #closed = false;

  constructor(engine: Engine, log: Log, meter: (queued: () => number) => WriteMeter) {
    this.engine = engine.name;
    this.#engine = engine;
    this.#log = log;
    this.#meter = meter(() => this.#reads.length + this.#writes.length);
    engine.onNotice((notice) => {
      this.#announce(notice);
    });
  }

  read<T>(body: (tx: ReadTx) => Promise<T>): Promise<T> {
    const result = this.#enqueue(this.#reads, body);
    this.#drain(this.#reads, this.#readers, this.#engine.readers, (turn) => this.#readTurn(turn));
    return result;
  }

  write<T>(body: (tx: WriteTx) => Promise<T>): Promise<T> {
    const result = this.#enqueue(this.#writes, body);
    this.#drain(this.#writes, this.#writers, 1, (turn) => this.#writeTurn(turn));
    return result;
  }

  listen(channel: string, listener: (payload: string) => void): () => void {
    this.#listeners.on(channel, listener);
    return () => this.#listeners.off(channel, listener);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    while (this.#readers.size + this.#writers.size > 0) await Promise.all([...this.#readers, ...this.#writers]);
    await this.#engine.close();
  }

  #enqueue<T>(queue: Job[], body: (tx: WriteTx) => Promise<T>): Promise<T> {
    refuseNesting();
    if (this.#closed) return Promise.reject(unavailable('Berth is shutting down.'));
    return new Promise((resolve, reject) => queue.push({ body, resolve, reject }));
  }

  #drain(queue: Job[], turns: Set<Promise<void>>, most: number, work: (turn: Turn) => Promise<Outcome[]>): void {
    if (queue.length === 0 || turns.size >= most) return;
    const turn = takeTurn(work).then((outcomes) => {
      turns.delete(turn);
      this.#settle(outcomes);
      this.#drain(queue, turns, most, work);
    });
    turns.add(turn);
  }

  /** The reads that were queued before a snapshot began may share it, since it holds all that they can have heard of. */
  async #readTurn(turn: Turn): Promise<Outcome[]> {
    const queued = this.#reads.splice(0);
    if (queued.length === 0) return [];
    let session;
    try {
      session = await turn.wait(this.#engine.beginRead());
    } catch (error) {
      return queued.map((job) => ({ job, error }));
    }
    const outcomes: Outcome[] = [];
    for (const job of withinTurn(queued)) {
      const tx = new Transaction(this.#engine, session, turn, NaN);
      try {
        outcomes.push({ job, value: await tx.run(job.body), tx });
      } catch (error) {
        // On PostgreSQL a failed statement spoils the session.
        outcomes.push({ job, error });
        break;
      }
    }
    this.#reads.unshift(...queued);
    await turn.wait(session.rollback());
    return outcomes;
  }

  async #writeTurn(turn: Turn): Promise<Outcome[]> {
    const started = performance.now();
    const taken: Job[] = [];
    const outcomes: Outcome[] = [];
    // Nobody waits for a savepoint, which saves a round trip for each unit. All must have held before the commit.
    const savepoints: Promise<void>[] = [];
    function sendAhead(answer: Answer<void>): void {
      if (!(answer instanceof Promise)) return;
      answer.catch(() => undefined);
      savepoints.push(answer);
    }
    let session;
    try {
      session = await turn.wait(this.#engine.beginWrite());
      sendAhead(session.script(['savepoint unit']));
      for (const job of withinTurn(this.#writes)) {
        taken.push(job);
        const tx = new Transaction(this.#engine, session, turn, session.now);
        try {
          const value = await tx.run(job.body);
          const released = session.script(['release savepoint unit', 'savepoint unit']);
          if (tx.isSound) sendAhead(released);
          else await turn.wait(released);
          outcomes.push({ job, value, tx });
        } catch (error) {
          outcomes.push({ job, error });
          await turn.wait(session.script(['rollback to savepoint unit']));
        }
      }
      if (savepoints.length > 0) await turn.wait(Promise.all(savepoints));
      await turn.wait(session.commit(outcomes.flatMap((outcome) => ('tx' in outcome ? outcome.tx.notices : []))));
      this.#meter.committed(taken.length, (performance.now() - started) / 1000);
      return outcomes;
    } catch (error) {
      this.#meter.failed();
      await turn.wait(session?.rollback());
      // When no unit could start, everything queued would wait out the same failure in turn.
      return (taken.length > 0 ? taken : this.#writes.splice(0)).map((job) => ({ job, error }));
    }
  }

  #settle(outcomes: readonly Outcome[]): void {
    for (const outcome of outcomes) {
      if ('error' in outcome) {
        outcome.job.reject(outcome.error);
        continue;
      }
      for (const effect of outcome.tx.effects) this.#guarded(effect);
      for (const notice of outcome.tx.notices) this.#announce(notice);
      outcome.job.resolve(outcome.value as never);
    }
  }

  #announce({ channel, payload }: Notice): void {
    this.#guarded(() => this.#listeners.emit(channel, payload));
  }

  /** The data is committed whatever an effect does, so its fault must not reach the caller. */
  #guarded(effect: () => void): void {
    try {
      effect();
    } catch (err) {
      this.#log.error({ err }, 'an effect of a committed write failed');
    }
  }
}
