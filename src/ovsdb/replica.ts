import { setTimeout as delay } from 'node:timers/promises';
import type { SecureContext } from 'node:tls';
import { messageOf } from '../base/errors.ts';
import { describeAddress, type OvsdbAddress } from './address.ts';
import { OvsdbConnection, type Result } from './connection.ts';
import { Copy, type CopiedRow, type RowChange } from './copy.ts';
import type { Operation } from './notation.ts';

/** All the rows come in one message, and this is about the longest string that Node can hold. */
const MAX_MESSAGE_BYTES = 500 * 2 ** 20;
/** A member of a cluster that is cut off must not keep us from the others for long. */
const GREETING_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2_000;

const SERVER_COLUMNS = { Database: ['name', 'connected', 'leader'] };

export interface ReplicaSettings {
  readonly database: string;
  readonly columns: Readonly<Record<string, readonly string[]>>;
  /** One server, or the members of a cluster. */
  readonly addresses: readonly OvsdbAddress[];
  readonly credentials?: SecureContext | undefined;
  /** Of several members, use only the leader, whose rows are never behind. */
  readonly followsLeader: boolean;
  /** For the first rows, and for each transaction. */
  readonly timeoutMs: number;
  /** With 0, a silent server is not probed. */
  readonly probeMs: number;
}

export interface ReplicaListener {
  /** A new connection has brought all the rows afresh. They follow at once, as added. */
  reset(): void;
  changed(changes: readonly RowChange[]): void;
  /** `trouble` has changed. */
  troubled(): void;
}

async function within<T>(connection: OvsdbConnection, ms: number, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => connection.close(`it gave no answer in ${ms / 1000} s`), ms);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}

/** A local copy of part of a database, and the way to change it. It dials again for as long as it takes. */
export class Replica {
  readonly #settings: ReplicaSettings;
  readonly #listener: ReplicaListener;
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  #dialling: Promise<unknown> = Promise.resolve();
  #connection: OvsdbConnection | undefined;
  #copy: Copy | undefined;
  #trouble: string | undefined;

  constructor(settings: ReplicaSettings, listener: ReplicaListener) {
    this.#settings = settings;
    this.#listener = listener;
    this.#ended = this.#keepConnected();
  }

  /** Whether the rows are being kept up. Otherwise they are the last that were seen. */
  get isLive(): boolean {
    return this.#connection !== undefined;
  }

  /** Why no address served, when all were last tried. */
  get trouble(): string | undefined {
    return this.#trouble;
  }

  rows(table: string): ReadonlyMap<string, CopiedRow> {
    return this.#copy?.rows(table) ?? new Map();
  }

  /** Waits for any dialling that is under way, unless the last has failed already. */
  async settled(): Promise<void> {
    if (this.#trouble === undefined) await this.#dialling;
  }

  /** When it resolves, the rows show the change. */
  async transact(operations: readonly Operation[]): Promise<Result[]> {
    const { database, timeoutMs } = this.#settings;
    if (!this.#connection) throw new Error(this.#trouble ?? 'the connection was closed');
    return within(this.#connection, timeoutMs, this.#connection.transact(database, operations));
  }

  stop(): Promise<void> {
    this.#stopping.abort(new Error('the connection was closed'));
    return this.#ended;
  }

  async #keepConnected(): Promise<void> {
    const { signal } = this.#stopping;
    for (let pause = 0; !signal.aborted; pause = Math.min(Math.max(2 * pause, FIRST_PAUSE_MS), LONGEST_PAUSE_MS)) {
      await (this.#dialling = delay(pause, undefined, { signal }).then(
        () => this.#dialAny(),
        () => undefined,
      ));
      if (!this.#connection) continue;
      await this.#connection.lost;
      this.#connection = undefined;
      pause = 0;
    }
  }

  async #dialAny(): Promise<void> {
    const causes: string[] = [];
    for (const address of this.#settings.addresses) {
      try {
        this.#connection = await this.#dial(address);
        break;
      } catch (error) {
        causes.push(`${describeAddress(address)}: ${messageOf(error)}`);
      }
    }
    this.#trouble = this.#connection ? undefined : causes.join('; ');
    if (!this.#stopping.signal.aborted) this.#listener.troubled();
  }

  async #dial(address: OvsdbAddress): Promise<OvsdbConnection> {
    const { credentials, probeMs, timeoutMs } = this.#settings;
    const limits = { probeMs, maxMessageBytes: MAX_MESSAGE_BYTES };
    const connection = new OvsdbConnection(address, this.#stopping.signal, credentials, limits);
    try {
      await within(connection, Math.min(GREETING_MS, timeoutMs), this.#watchStanding(connection));
      await within(connection, timeoutMs, this.#watchRows(connection));
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** Hangs up as soon as the server is no longer one to use. A lone server counts as connected, and as the leader. */
  async #watchStanding(connection: OvsdbConnection): Promise<void> {
    const { database, followsLeader, addresses } = this.#settings;
    const server = new Copy(await connection.schema('_Server'), SERVER_COLUMNS);
    await connection.monitor('_Server', SERVER_COLUMNS, (updates) => {
      server.apply(updates);
      const standing = [...server.rows('Database').values()].find((row) => row.text('name') === database)?.cells;
      if (!standing) connection.close(`it does not serve ${database}`);
      else if (!standing.connected) connection.close('it is cut off from its cluster');
      else if (followsLeader && addresses.length > 1 && !standing.leader) connection.close('it is not the leader');
    });
  }

  async #watchRows(connection: OvsdbConnection): Promise<void> {
    const { database, columns } = this.#settings;
    const copy = new Copy(await connection.schema(database), columns);
    await connection.monitor(database, columns, (updates) => {
      if (this.#copy !== copy) {
        this.#copy = copy;
        this.#listener.reset();
      }
      this.#listener.changed(copy.apply(updates));
    });
  }
}
