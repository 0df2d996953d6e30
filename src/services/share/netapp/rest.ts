import { Agent, STATUS_CODES, request, type IncomingMessage } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { isIPv6 } from 'node:net';
import { OperatorError, isUntrusted, messageOf, systemCodeOf } from '../../../base/errors.ts';
import type { Option } from '../../../base/options.ts';
import { clip } from '../../../base/text.ts';
import { readAuthorities } from '../../../client/authorities.ts';
import { parseJson, printable } from '../../../client/cloud-error.ts';

const MAX_REPLY_BYTES = 8 * 2 ** 20;
const MAX_PAGES = 1000;
const MAX_RECORDS = 100_000;
/** An idle connection is dropped before a server is likely to drop it under a request. */
const REUSE = { keepAlive: true, timeout: 4000 };

/** One of NetApp's REST servers. ONTAP and Active IQ log in, page and report errors alike. */
export interface RestServer {
  /** What messages call it, such as `Active IQ`. */
  readonly product: string;
  readonly transport: 'http' | 'https';
  readonly hostname: string;
  /** The transport's own, if absent. */
  readonly port?: number | undefined;
  readonly username: string;
  readonly password: string;
  readonly verify: boolean;
  readonly caFile?: string | undefined;
  /** The option that sets `caFile`, for advice. */
  readonly caOption: string;
}

export interface RestCall {
  readonly method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** From the root, such as `/api/cluster`. It may be a link that the server gave. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: unknown;
}

export interface RestReply {
  readonly status: number;
  /** Absent when the reply has none. */
  readonly body: unknown;
}

export type RestFault = 'unreachable' | 'status' | 'bad-reply';

/** Its message never holds the password. */
export class RestError extends Error {
  override name = 'RestError';
  readonly fault: RestFault;
  readonly status: number | undefined;
  /** The server's own `error.code`. */
  readonly code: string | undefined;

  constructor(fault: RestFault, message: string, status?: number, code?: string) {
    super(message);
    this.fault = fault;
    this.status = status;
    this.code = code;
  }
}

/** Calls reject with a `RestError`, or with the signal's reason. The signal is their only time limit. */
export interface RestClient {
  /** Anything but a 2xx is an error. No redirect is followed, since it would carry the password elsewhere. */
  call(call: RestCall, signal: AbortSignal): Promise<RestReply>;
  /** The `records` of every page. */
  list(call: RestCall, signal: AbortSignal): Promise<unknown[]>;
  /** Makes the server's words fit to show: one short line, without the password. */
  quote(text: string): string;
  /** Also ends the calls that are under way. */
  close(): Promise<void>;
}

/** What lies at a path of keys in a reply, if anything does. */
export function fieldOf(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce<unknown>(
    (at, key) => (typeof at === 'object' && at !== null && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined),
    value,
  );
}

const inUrl = (hostname: string): string => (isIPv6(hostname) ? `[${hostname}]` : hostname);

export const hostnameOption = (help: string): Option<string | undefined> => ({
  type: 'host name or address',
  default: undefined,
  help,
  parse(text) {
    if (text === '') return undefined;
    const name = text.replace(/^\[(.*)\]$/, '$1');
    if ((isIPv6(name) || /^[\p{L}\p{N}_.-]+$/u.test(name)) && URL.canParse(`http://${inUrl(name)}`)) return name;
    throw new OperatorError('expected a host name or an address, with no scheme, port or path');
  },
});

/** Throws a `FileError` if the CA file cannot be used. */
export function restClient(server: RestServer): RestClient {
  const { product, password, caFile } = server;
  const { origin } = new URL(`${server.transport}://${inUrl(server.hostname)}:${server.port ?? ''}`);
  const credentials = Buffer.from(`${server.username}:${password}`).toString('base64');
  const tls = { ca: caFile && readAuthorities(caFile), rejectUnauthorized: server.verify };
  // Node's own client, since undici's first request costs the process 13 MB for good.
  const agent = server.transport === 'https' ? new TlsAgent({ ...REUSE, ...tls }) : new Agent(REUSE);
  let isClosed = false;

  // A server may echo the request in its error, as it came or inside JSON.
  const secrets = [credentials, JSON.stringify(password).slice(1, -1), password].filter((secret) => secret !== '');
  const quote = (text: string): string =>
    clip(printable(secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text)), 500);
  const badReply = (what: string): RestError => new RestError('bad-reply', `${product} ${what}.`);

  function urlOf({ path, query = {} }: RestCall): URL {
    const url = URL.canParse(path, origin) ? new URL(path, origin) : undefined;
    if (url?.origin !== origin) throw badReply('gave a link to another origin, which is not followed');
    // URLSearchParams would write a space as a plus, which not every server reads back.
    const pairs = Object.entries(query).map(
      ([key, value]) => `${key}=${encodeURIComponent(`${value}`.toWellFormed())}`,
    );
    url.search = [url.search.slice(1), ...pairs].filter((part) => part !== '').join('&');
    return url;
  }

  function failureOf(error: unknown): RestError {
    const code = systemCodeOf(error) ?? '';
    const message = messageOf(error).includes('wrong version number')
      ? 'it does not speak TLS'
      : quote(messageOf(error)) || code;
    const cause = isUntrusted(error)
      ? `its certificate is not trusted (${message}); name its authority with ${server.caOption}`
      : message;
    return new RestError('unreachable', `Cannot reach ${product} at ${origin}: ${cause}.`);
  }

  function refusalOf(status: number, body: unknown): RestError {
    const [message, code] = [fieldOf(body, 'error', 'message'), fieldOf(body, 'error', 'code')];
    const summary = `${product} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
    const detail = typeof message === 'string' ? `: ${quote(message)}` : '.';
    const text = summary + (status < 400 ? ', and redirects are not followed.' : detail);
    return new RestError('status', text, status, typeof code === 'string' ? quote(code) : undefined);
  }

  async function textOf(reply: IncomingMessage): Promise<string> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of reply as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw badReply(`sent more than ${MAX_REPLY_BYTES} bytes in a reply`);
      chunks.push(chunk);
    }
    return new TextDecoder().decode(Buffer.concat(chunks));
  }

  async function exchange(url: URL, { method = 'GET', headers: extra, body }: RestCall, signal: AbortSignal) {
    const json = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers = {
      accept: 'application/json',
      authorization: `Basic ${credentials}`,
      'user-agent': 'berth',
      ...(json && { 'content-type': 'application/json', 'content-length': json.length }),
      ...extra,
    };
    try {
      signal.throwIfAborted();
      if (isClosed) throw new Error('Berth is stopping');
      const reply = await new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { agent, signal, method, headers }, resolve).on('error', reject).end(json);
      });
      return { status: reply.statusCode ?? 0, text: await textOf(reply) };
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof RestError ? error : failureOf(error);
    }
  }

  async function call(wanted: RestCall, signal: AbortSignal): Promise<RestReply> {
    const { status, text } = await exchange(urlOf(wanted), wanted, signal);
    const body = parseJson(text);
    if (status >= 300) throw refusalOf(status, body);
    if (body === undefined && text.trim() !== '') throw badReply('did not answer with JSON');
    return { status, body };
  }

  async function list(first: RestCall, signal: AbortSignal): Promise<unknown[]> {
    let records: unknown[] = [];
    const followed = new Set<string>();
    for (let wanted = first; ;) {
      const { body } = await call(wanted, signal);
      const count = fieldOf(body, 'num_records') ?? fieldOf(body, 'total_records');
      const page = fieldOf(body, 'records') ?? (count === 0 ? [] : undefined);
      if (!Array.isArray(page)) throw badReply('gave a list without records');
      records = records.concat(page);
      const next = fieldOf(body, '_links', 'next', 'href') ?? '';
      if (next === '') return records;
      if (typeof next !== 'string') throw badReply('gave a link that is not text');
      if (followed.has(next) || followed.size >= MAX_PAGES || records.length > MAX_RECORDS) {
        throw badReply(`gave a list that does not end within ${MAX_PAGES} pages and ${MAX_RECORDS} records`);
      }
      followed.add(next);
      wanted = { path: next, headers: first.headers };
    }
  }

  function close(): Promise<void> {
    isClosed = true;
    agent.destroy();
    return Promise.resolve();
  }

  return { call, list, quote, close };
}
