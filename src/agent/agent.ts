import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import {
  MAX_FAILURE_LENGTH,
  compareTickets,
  ticketOf,
  type Answer,
  type Failure,
  type ObjectKind,
  type ObjectSpec,
  type ObjectState,
  type Order,
  type Question,
  type Result,
  type Ticket,
} from '../protocol/messages.ts';
import { BelowUsedSpace, UnsupportedHardware, type Driver, type Drivers } from './driver.ts';
import type { Records } from './journal.ts';

/** Far longer than any message can be on its way. */
const TOMBSTONE_MS = 7 * 24 * 3_600_000;
const RESTORE_AGAIN_MS = 30_000;

/** The latest order that a host has taken for an object. */
export interface LedgerEntry {
  readonly fence: number;
  readonly revision: number;
  /** The last restore of the database before that order. */
  readonly restoreId?: string | undefined;
  /** As last reported. Absent until the order succeeds, and for an object that is gone. */
  readonly state?: ObjectState;
  readonly goneAt?: number;
  /** For a share that should be back in service and is not yet, as when its disk is mounted late. */
  readonly retryAt?: number;
}

interface Work {
  readonly order: Order;
  readonly cancel: AbortController;
  readonly result: Promise<Result>;
}

const keyOf = ({ kind, id }: Pick<Ticket, 'kind' | 'id'>): string => `${kind}/${id}`;

/** Programs and guests print anything, and the control plane stores only well-formed text without NUL. */
const storable = (text: string): string => text.replaceAll('\0', '').toWellFormed();

class ChangedSinceBackup extends Error {}

/** Why an order may not follow the one that `entry` stands for. */
function objectionTo(order: Order, entry: LedgerEntry): Error | undefined {
  const { id, spec, restore } = order;
  if (!restore || restore.id === entry.restoreId) {
    if (compareTickets(order, entry) >= 0) return undefined;
    return new Error(`The host has taken a later order, with fence ${entry.fence}.`);
  }
  // Fences from either side of a restore say nothing of each other, but each order raises an object's revision.
  if (entry.revision <= restore.revision) return undefined;
  // What is gone has nothing to lose, but must not come back empty if the backup knew it.
  if (entry.goneAt !== undefined && (spec === null || restore.revision === 0)) return undefined;
  return new ChangedSinceBackup(
    `It has changed on this host since the backup that was restored, and is held as it is. See \`berth host release ${id}\`.`,
  );
}

const entryFor = ({ fence, revision, restore }: Order): LedgerEntry => ({
  fence,
  revision,
  ...(restore && { restoreId: restore.id }),
});

function kindOf(error: unknown): Failure['kind'] {
  if (error instanceof ChangedSinceBackup) return 'changed-since-backup';
  if (error instanceof UnsupportedHardware) return 'unsupported-hardware';
  return error instanceof BelowUsedSpace ? 'below-used-space' : 'failed';
}

export function failureOf(ticket: Ticket, error: unknown): Result {
  const kind = kindOf(error);
  return { ...ticketOf(ticket), failure: { kind, message: storable(clip(messageOf(error), MAX_FAILURE_LENGTH)) } };
}

/** The core of an agent, real or simulated: it keeps one host's orders in sequence and hands them to its drivers. */
export class Agent {
  readonly #drivers: Drivers;
  readonly #ledger: Records<LedgerEntry>;
  readonly #clock: Clock;
  readonly #work = new Map<string, Work>();
  readonly #stopping = new AbortController();

  constructor(drivers: Drivers, ledger: Records<LedgerEntry>, clock: Clock) {
    this.#drivers = drivers;
    this.#ledger = ledger;
    this.#clock = clock;
  }

  get isIdle(): boolean {
    return this.#work.size === 0;
  }

  /** Notes an order as carried out, for an object that the driver has already. */
  adopt(ticket: Ticket, state: ObjectState): void {
    this.#ledger.set(keyOf(ticket), { fence: ticket.fence, revision: ticket.revision, state });
  }

  /** Never rejects. A later order for the same object cuts this one short. */
  apply(order: Order): Promise<Result> {
    const key = keyOf(order);
    const current = this.#work.get(key);
    const latest = current ? entryFor(current.order) : this.#ledger.get(key);
    const objection = latest && objectionTo(order, latest);
    if (objection) return Promise.resolve(failureOf(order, objection));
    if (current && compareTickets(order, current.order) === 0) return current.result;
    current?.cancel.abort();
    const cancel = new AbortController();
    if (this.#stopping.signal.aborted) cancel.abort();
    const result: Promise<Result> = this.#carryOut(order, current?.result, cancel.signal)
      .then(
        (state) => ({ ...ticketOf(order), state }),
        (error: unknown) => failureOf(order, error),
      )
      .finally(() => {
        if (this.#work.get(key)?.result === result) this.#work.delete(key);
      });
    this.#work.set(key, { order, cancel, result });
    return result;
  }

  /** Never rejects. */
  async answer(question: Question): Promise<Answer> {
    try {
      return await this.#lookUp(question);
    } catch (error) {
      return { error: storable(clip(messageOf(error), MAX_FAILURE_LENGTH)) };
    }
  }

  /** Whether any object differs from what was last reported. Applying its order again reports or mends that. */
  async hasDrifted(): Promise<boolean> {
    const isDue = ([key, { retryAt = Infinity }]: [string, LedgerEntry]): boolean =>
      retryAt <= this.#clock.now() && !this.#work.has(key);
    if (this.#ledger.entries().some(isDue)) return true;
    for (const kind of Object.keys(this.#drivers) as ObjectKind[]) {
      const prefix = keyOf({ kind, id: '' });
      const settled = this.#ledger.entries().filter(([key, { state }]) => state && key.startsWith(prefix));
      if (settled.length === 0 || !this.#drivers[kind]) continue;
      const observed = await this.#driver(kind).observe();
      const differs = ([key, entry]: [string, LedgerEntry]): boolean =>
        this.#ledger.get(key) === entry &&
        !isDeepStrictEqual(observed.get(key.slice(prefix.length))?.state, entry.state);
      if (settled.some(differs)) return true;
    }
    return false;
  }

  forgetOldTombstones(keptMs = TOMBSTONE_MS): void {
    const cutoff = this.#clock.now() - keptMs;
    for (const [key, { goneAt = Infinity }] of this.#ledger.entries()) {
      if (goneAt < cutoff) this.#ledger.set(key, undefined);
    }
  }

  /** Cuts short the work under way. Its results are not to be reported: the orders stand for the next start. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    const work = [...this.#work.values()];
    for (const { cancel } of work) cancel.abort();
    await Promise.all(work.map(({ result }) => result));
  }

  #driver<Kind extends ObjectKind>(kind: Kind): NonNullable<Drivers[Kind]> {
    const driver = this.#drivers[kind];
    if (!driver) throw new Error(`This host was not started to hold ${kind}s.`);
    return driver;
  }

  async #lookUp(question: Question): Promise<Answer> {
    const { signal } = this.#stopping;
    switch (question.type) {
      case 'console-log':
        return { text: storable(await this.#driver('guest').consoleLog(question.guestId)) };
      case 'guests': {
        const observed = (await this.#drivers.guest?.observe()) ?? [];
        return { guests: [...observed].map(([id, { state }]) => ({ id, power: state.power })) };
      }
      case 'pools':
        return { pools: await this.#driver('share').pools(question.backend, signal) };
      case 'volumes':
        return { volumes: await this.#driver('share').volumes(question.backend, signal) };
    }
  }

  async #carryOut(
    order: Order,
    earlier: Promise<Result> | undefined,
    signal: AbortSignal,
  ): Promise<ObjectState | null> {
    await earlier;
    signal.throwIfAborted();
    const { kind, id, spec } = order;
    const key = keyOf(order);
    const driver: Driver<ObjectSpec, ObjectState> = this.#driver(kind);
    const entry = this.#ledger.get(key);

    if (entry?.state && compareTickets(order, entry) === 0) {
      // The order was carried out before, so a guest that has since shut itself down must stay down.
      const observed = (await driver.observe(id)).get(id);
      if (observed && !observed.interrupted) {
        if (!isDeepStrictEqual(observed.state, entry.state)) this.#ledger.set(key, { ...entry, state: observed.state });
        return observed.state;
      }
    }

    // The fence is stored before any effect, so that no crash lets an earlier order in afterwards.
    const now = this.#clock.now();
    const retry = spec && 'mustExist' in spec && { retryAt: now + RESTORE_AGAIN_MS };
    this.#ledger.set(key, { ...entryFor(order), ...(spec ? retry : { goneAt: now }) });
    await this.#ledger.flush();
    if (!spec) {
      await driver.ensureGone(id, signal);
      return null;
    }
    const state = await driver.ensure(spec, signal);
    this.#ledger.set(key, { ...entryFor(order), state });
    return state;
  }
}
