import { connect, type Socket } from 'node:net';
import { connect as connectSecurely, type SecureContext } from 'node:tls';
import { messageOf, systemCodeOf } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import type { OvsdbAddress } from './address.ts';
import type { Operation, Row } from './notation.ts';
import { Splitter } from './splitter.ts';

const MAX_MESSAGE_BYTES = 64 * 2 ** 20;

export interface Result {
  readonly rows?: readonly Row[];
  readonly count?: number;
}

interface Fault {
  readonly error?: string;
  readonly details?: string;
}

interface Message {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: Fault | string | null;
}

/** Changes by table and row id, as an `update2` notice has them. A row's first state is a change too. */
export type Updates = Readonly<Record<string, Readonly<Record<string, RowUpdate>>>>;
export type RowUpdate = Readonly<Partial<Record<'initial' | 'insert' | 'modify', Row> & { delete: null }>>;

export interface Limits {
  readonly maxMessageBytes?: number;
  /** After this much silence the server gets an echo request, and after as much again it is given up. */
  readonly probeMs?: number;
}

/** The server refused a transaction, and changed nothing. */
export class TransactionError extends Error {
  override name = 'TransactionError';
  /** A `wait` did not hold. Reading again and retrying may work. */
  readonly isStale: boolean;

  constructor({ error = 'unknown error', details }: Fault) {
    super(clip(details === undefined ? error : `${error}: ${details}`, 500));
    this.isStale = error === 'timed out';
  }
}

function resultOf({ result, error }: Message): unknown {
  if (error) throw new Error(clip(typeof error === 'string' ? error : (error.details ?? error.error ?? ''), 500));
  return result;
}

function dial(address: OvsdbAddress, secureContext: SecureContext | undefined): Socket {
  if (address.method === 'unix') return connect({ path: address.path });
  const { host, port } = address;
  if (address.method === 'tcp') return connect({ host, port, noDelay: true });
  if (!secureContext) throw new Error('An ssl: address needs a key and certificates.');
  // As in Open vSwitch, whose certificates name no host: a peer is trusted if the given authority signed for it.
  return connectSecurely({ host, port, secureContext, checkServerIdentity: () => undefined });
}

/** One connection to an OVSDB server. Once it is lost or `signal` aborts, every call fails. */
export class OvsdbConnection {
  readonly #socket: Socket;
  readonly #calls = new Map<unknown, { resolve(reply: Message): void; reject(error: Error): void }>();
  readonly #monitors = new Map<unknown, (updates: Updates) => void>();
  readonly #probe: NodeJS.Timeout | undefined;
  #isProbed = false;
  #lastId = 0;
  #loss: Error | undefined;
  /** Resolves with the cause. */
  readonly lost = new Promise<Error>((resolve) =>
    this.#calls.set('loss', { resolve: () => undefined, reject: resolve }),
  );

  constructor(address: OvsdbAddress, signal: AbortSignal, secureContext?: SecureContext, limits: Limits = {}) {
    signal.throwIfAborted();
    const { maxMessageBytes = MAX_MESSAGE_BYTES, probeMs } = limits;
    const splitter = new Splitter(maxMessageBytes);
    const abort = () => this.#lose(messageOf(signal.reason));
    signal.addEventListener('abort', abort);
    this.#socket = dial(address, secureContext)
      .on('data', (chunk: Buffer) => {
        this.#isProbed = false;
        this.#probe?.refresh();
        try {
          for (const message of splitter.push(chunk)) this.#receive(message as Message);
        } catch (error) {
          this.#lose(messageOf(error));
        }
      })
      .on('error', (error) => this.#lose(error.message.trim() || (systemCodeOf(error) ?? 'the connection failed')))
      .on('close', () => {
        signal.removeEventListener('abort', abort);
        this.#lose('the connection was closed');
      });
    if (probeMs) this.#probe = setInterval(() => this.#onSilence(probeMs), probeMs);
  }

  /** Gives one result for each operation. After any failure but a `TransactionError`, it may or may not have committed. */
  async transact(database: string, operations: readonly Operation[]): Promise<Result[]> {
    const { result, error } = await this.#call('transact', [database, ...operations]);
    if (error) throw new TransactionError(typeof error === 'string' ? { error } : error);
    if (!Array.isArray(result)) throw new Error('it does not speak OVSDB');
    const results = result as ((Result & Fault) | null)[];
    const fault = results.find((one) => one?.error !== undefined);
    if (fault) throw new TransactionError(fault);
    return results as Result[];
  }

  async schema(database: string): Promise<unknown> {
    return resultOf(await this.#call('get_schema', [database]));
  }

  /**
   * Gives `listener` these columns of every row before it resolves, and then each change. The server sends what a
   * transaction changed ahead of the reply to it.
   */
  async monitor(
    database: string,
    columns: Readonly<Record<string, readonly string[]>>,
    listener: (updates: Updates) => void,
  ): Promise<void> {
    const id = `monitor ${this.#monitors.size}`;
    const requests = Object.entries(columns).map(([table, names]) => [table, [{ columns: names }]] as const);
    this.#monitors.set(id, listener);
    // A change may follow in the same chunk, so the first rows cannot wait for a promise.
    const reply = await this.#call('monitor_cond', [database, id, Object.fromEntries(requests)], ({ result }) => {
      if (result) listener(result as Updates);
    });
    resultOf(reply);
  }

  close(cause = 'the connection was closed'): void {
    this.#lose(cause);
  }

  #call(method: string, params: readonly unknown[], atOnce?: (reply: Message) => void): Promise<Message> {
    if (this.#loss) return Promise.reject(this.#loss);
    const id = ++this.#lastId;
    this.#socket.write(JSON.stringify({ id, method, params }));
    return new Promise((settle, reject) => {
      function resolve(reply: Message): void {
        atOnce?.(reply);
        settle(reply);
      }
      this.#calls.set(id, { resolve, reject });
    });
  }

  #receive(message: Message): void {
    if (this.#loss) return;
    const { id, method, params } = message;
    // The server drops a client that does not answer its probes.
    if (method === 'echo') this.#socket.write(JSON.stringify({ id, result: params, error: null }));
    if (method === 'update2' && Array.isArray(params)) this.#monitors.get(params[0])?.(params[1] as Updates);
    if (method !== undefined || typeof id !== 'number') return;
    this.#calls.get(id)?.resolve(message);
    this.#calls.delete(id);
  }

  #onSilence(probeMs: number): void {
    if (this.#isProbed) this.#lose(`it did not answer a probe in ${probeMs / 1000} s`);
    else this.#socket.write(JSON.stringify({ id: 'probe', method: 'echo', params: [] }));
    this.#isProbed = true;
  }

  #lose(cause: string): void {
    this.#loss ??= new Error(cause);
    clearInterval(this.#probe);
    this.#socket.destroy();
    for (const call of this.#calls.values()) call.reject(this.#loss);
    this.#calls.clear();
  }
}
