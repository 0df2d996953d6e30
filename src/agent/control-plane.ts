import type { TSchema } from 'typebox';
import { Check } from 'typebox/schema';
import { Agent as Connections, request, type Dispatcher } from 'undici';
import type { Clock } from '../base/clock.ts';
import { Refusal, isRefusal, isUntrusted, messageOf, systemCodeOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { clip } from '../base/text.ts';
import { PROTOCOL_VERSION } from '../protocol/messages.ts';
import { AGENT_PATHS } from '../protocol/wire.ts';
import type { DiskData } from './driver.ts';

/** A poll is answered within ten seconds. */
const SILENCE_MS = 30_000;
/** The reply to an upload waits until all of it is on disk. */
const FLUSH_MS = 600_000;
/** Room for all the orders of a host with a thousand guests, each with a full config drive. */
const MAX_REPLY_BYTES = 256 * 2 ** 20;
const FIRST_PAUSE_MS = 250;
/** Well below `service_down_time`, so that a control plane that comes back hears from us in time. */
const LONGEST_PAUSE_MS = 10_000;
/** About two minutes' worth. */
const IMAGE_ATTEMPTS = 20;

export interface ControlPlaneSettings {
  /** Of Berth's own API, such as `https://cloud:8770/berth`. */
  readonly url: string;
  readonly credential: string;
  /** PEM certificates to trust in place of the usual ones. */
  readonly ca?: string | undefined;
  readonly clock: Clock;
  readonly log: Log;
}

type Sent = Pick<Dispatcher.RequestOptions, 'method' | 'body' | 'headersTimeout'> & {
  readonly headers: Readonly<Record<string, string>>;
};

/** Whether the same request may work later. A proxy may send 408 or 429. */
const isPassing = (error: unknown): boolean =>
  !isRefusal(error) || error.status >= 500 || [408, 429].includes(error.status);

async function readJsonReply({ body }: Dispatcher.ResponseData): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Error(`The reply is over the limit of ${MAX_REPLY_BYTES} bytes.`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

/** An agent's connection to any replica. A reply that is not a success rejects with a `Refusal`. */
export class ControlPlane {
  readonly #settings: ControlPlaneSettings;
  readonly #connections: Connections;
  #away = false;

  constructor(settings: ControlPlaneSettings) {
    this.#settings = settings;
    const { ca } = settings;
    this.#connections = new Connections({ connect: { ca }, headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
  }

  async send(path: string, message: object, signal: AbortSignal): Promise<unknown> {
    const body = JSON.stringify({ protocol: PROTOCOL_VERSION, ...message });
    const headers = { 'content-type': 'application/json' };
    return readJsonReply(await this.#request(path, signal, { method: 'POST', headers, body }));
  }

  async call<Reply extends TSchema>(path: string, message: object, reply: Reply, signal: AbortSignal) {
    const body = await this.send(path, message, signal);
    if (!Check(reply, body)) throw new Refusal(406, 'The reply is not one that this agent understands.');
    return body;
  }

  /** Tries until it works, with ever longer pauses. Gives up on an abort, and on an error that `retries` declines. */
  async persist<T>(attempt: () => Promise<T>, signal: AbortSignal, retries = isPassing): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        const value = await attempt();
        if (this.#away) this.#settings.log.info({}, 'the control plane answers again');
        this.#away = false;
        return value;
      } catch (error) {
        signal.throwIfAborted();
        if (!retries(error)) throw error;
        const advice = isUntrusted(error) ? 'Name the authority that signed its certificate with --cacert.' : undefined;
        const fields = { url: this.#settings.url, cause: messageOf(error) || systemCodeOf(error), advice };
        if (!this.#away) this.#settings.log.warn(fields, 'cannot work with the control plane, and will keep trying');
        this.#away = true;
        await this.#pause(failures, signal);
      }
    }
  }

  /** An image's data. A download that is cut begins again, and passes over what it has already given. */
  async *image(id: string, signal: AbortSignal): AsyncGenerator<Buffer> {
    let given = 0;
    for (let failures = 0; ; failures++) {
      try {
        const { body } = await this.#request(`${AGENT_PATHS.images}/${id}`, signal);
        let read = 0;
        for await (const chunk of body as AsyncIterable<Buffer>) {
          read += chunk.length;
          if (read <= given) continue;
          const fresh = chunk.subarray(chunk.length - (read - given));
          given = read;
          yield fresh;
        }
        return;
      } catch (error) {
        await this.#pauseOrGiveUp(`Image ${id} could not be fetched`, error, failures, signal);
      }
    }
  }

  /** An upload that is cut begins again. */
  async storeImage(id: string, { format, bytes, open }: DiskData, signal: AbortSignal): Promise<void> {
    const headers = { 'content-type': 'application/octet-stream', 'content-length': String(bytes) };
    for (let failures = 0; ; failures++) {
      const body = open();
      try {
        const upload = { method: 'PUT', headers, body, headersTimeout: FLUSH_MS } as const;
        await readJsonReply(await this.#request(`${AGENT_PATHS.images}/${id}?format=${format}`, signal, upload));
        return;
      } catch (error) {
        body.destroy();
        await this.#pauseOrGiveUp(`Image ${id} could not be stored`, error, failures, signal);
      }
    }
  }

  close(): Promise<void> {
    return this.#connections.destroy();
  }

  async #pauseOrGiveUp(what: string, error: unknown, failures: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted || !isPassing(error) || failures >= IMAGE_ATTEMPTS) {
      throw new Error(`${what}: ${messageOf(error)}`, { cause: error });
    }
    await this.#pause(failures, signal);
  }

  /** Of uneven length, so that a fleet of agents does not come back all at once. */
  #pause(failures: number, signal: AbortSignal): Promise<void> {
    const longest = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** failures);
    return this.#settings.clock.sleep((longest * (1 + Math.random())) / 2, signal);
  }

  async #request(path: string, signal: AbortSignal, sent?: Sent): Promise<Dispatcher.ResponseData> {
    const { url, credential } = this.#settings;
    const response = await request(url + path, {
      ...sent,
      headers: { ...sent?.headers, authorization: `Bearer ${credential}` },
      dispatcher: this.#connections,
      signal,
    });
    if (response.statusCode < 300) return response;
    const said = ((await readJsonReply(response)) as { error?: { message?: unknown } } | undefined)?.error?.message;
    throw new Refusal(response.statusCode, typeof said === 'string' ? clip(said, 500) : `HTTP ${response.statusCode}.`);
  }
}
