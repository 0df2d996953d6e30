import { newUuid } from '../base/ids.ts';
import { periodically } from '../base/periodic.ts';
import { PURGED_AT_ONCE, migrate, type WriteTx } from '../store/index.ts';
import { Courier, RETRY_MS, type Destination, type OutboxWorld } from './courier.ts';
import * as table from './outbox-table.ts';

const PAGE = 100;

/** Stores an event with the change that caused it. `subject` is the resource that it is about. */
export type Publish<Event> = (tx: WriteTx, subject: string, event: Event) => Promise<void>;

/** A topic whose events leave Berth, each by one of several lanes. */
export interface Stream<Event> {
  /** An event for a lane that does not exist takes the unnamed one. */
  publish(tx: WriteTx, subject: string, event: Event, lane: string): Promise<void>;
  /** Why this process's last try at a lane failed, if it did. */
  troubleOf(lane: string): string | undefined;
}

/** Delivers events after their commit, at least once, and in order for each subject. */
export class Outbox {
  readonly #world: OutboxWorld;
  readonly #stops: (() => Promise<void>)[] = [];

  private constructor(world: OutboxWorld) {
    this.#world = world;
  }

  static async open({ db, clock, log }: Omit<OutboxWorld, 'owner'>): Promise<Outbox> {
    await migrate(db, table.outboxSchema);
    // SQLite has one process at a time, which need not wait for its forerunner's lease.
    return new Outbox({ db, clock, log, owner: db.engine === 'sqlite' ? 'sole' : newUuid() });
  }

  /** An event whose handler throws is tried again later. It holds up only the later events of its own subject. */
  topic<Event>(topic: string, handle: (event: Event) => Promise<void>): Publish<Event> {
    const lane = { topic, lane: '' };
    const deliver = () => this.#deliver(lane, (payload) => handle(JSON.parse(payload) as Event));
    const rounds = periodically(this.#world, `delivering ${topic}`, RETRY_MS, deliver);
    const unsubscribe = this.#world.db.listen(table.channelOf(lane), () => rounds.wake());
    this.#stops.push(() => {
      unsubscribe();
      return rounds.stop();
    });
    return (tx, subject, event) => table.appendEvent(tx, { ...lane, subject, payload: JSON.stringify(event) });
  }

  /** A destination that fails holds up its own lane, and in other lanes only the later events of the same subjects. */
  async stream<Event>(
    topic: string,
    unnamed: Destination<Event>,
    named: ReadonlyMap<string, Destination<Event>> = new Map(),
  ): Promise<Stream<Event>> {
    const lanes = [['', unnamed] as const, ...named];
    await this.#world.db.write((tx) => table.adoptStrays(tx, topic, ['', ...named.keys()]));
    const couriers = new Map(lanes.map(([lane, to]) => [lane, new Courier(this.#world, { topic, lane }, to)]));
    for (const courier of couriers.values()) this.#stops.push(() => courier.stop());
    return {
      publish: (tx, subject, event, lane) =>
        table.appendEvent(tx, { topic, lane: named.has(lane) ? lane : '', subject, payload: JSON.stringify(event) }),
      troubleOf: (lane) => couriers.get(lane)?.trouble,
    };
  }

  /** Takes or renews the lease on some other work that one replica at a time must do. Gives whether this one has it. */
  lease(tx: WriteTx, name: string): Promise<boolean> {
    return table.takeLease(tx, { topic: name, lane: '' }, this.#world.owner);
  }

  release(tx: WriteTx, name: string): Promise<void> {
    return table.dropLease(tx, { topic: name, lane: '' }, this.#world.owner);
  }

  /** One entry for each lane in which events wait. */
  backlog(topics: readonly string[]): Promise<table.Backlog[]> {
    return this.#world.db.read((tx) => table.backlogOf(tx, topics));
  }

  /** Gives up on a batch of events that have waited since before `time`, and gives how many. */
  drop(topics: readonly string[], time: number): Promise<number> {
    return this.#world.db.write((tx) => table.dropEvents(tx, topics, time, PURGED_AT_ONCE));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#stops.splice(0).map((stop) => stop()));
  }

  async #deliver(lane: table.Lane, handle: (payload: string) => Promise<void>): Promise<void> {
    const { db, log, owner } = this.#world;
    const { topic } = lane;
    const heldUp = new Set<string>();
    for (let last = 0; ;) {
      const events = await db.read((tx) => table.readyEvents(tx, lane, PAGE, last));
      if (events.length === 0 || !(await db.write((tx) => table.takeLease(tx, lane, owner)))) return;
      const delivered: table.StoredEvent[] = [];
      for (const event of events) {
        const { id, subject, payload } = event;
        last = id;
        if (heldUp.has(subject)) continue;
        try {
          await handle(payload);
          delivered.push(event);
        } catch (err) {
          heldUp.add(subject);
          log.warn({ err, topic, subject }, 'an event was not delivered and will be tried again');
        }
      }
      if (delivered.length > 0) await db.write((tx) => table.removeEvents(tx, topic, delivered));
    }
  }
}
