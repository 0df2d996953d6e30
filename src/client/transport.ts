import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { Agent, request } from 'undici';
import { OperatorError, isUntrusted, messageOf, systemCodeOf } from '../base/errors.ts';
import { readTextFile } from '../base/text-file.ts';
import { parseBoolean, parseNumber } from '../base/text.ts';
import { MAX_PEM_BYTES, readAuthorities } from './authorities.ts';
import { cloudErrorOf, parseJson, printable } from './cloud-error.ts';
import { spelling, type CloudSettings } from './settings.ts';

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_TIMEOUT_SECONDS = 86_400;
const MAX_REPLY_BYTES = 256 * 2 ** 20;

export interface Answer {
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Absent when the reply has none. */
  readonly body: unknown;
}

/** Exchanges JSON. Rejects with a `CloudError` for a failed reply, and with an `OperatorError` for none. */
export type Transport = (
  method: string,
  url: string,
  headers: Record<string, string>,
  body?: unknown,
) => Promise<Answer>;

function read<T>(cloud: CloudSettings, name: string, expected: string, parse: (text: string) => T | undefined) {
  const text = cloud.values.get(name);
  const value = text === undefined ? undefined : parse(text);
  if (text === undefined || value !== undefined) return value;
  throw new OperatorError(`The ${spelling(cloud, name)} of ${cloud.source} must be ${expected}.`);
}

function parseSeconds(text: string): number | undefined {
  const seconds = parseNumber(text) ?? 0;
  return seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS ? seconds : undefined;
}

const expandHome = (path: string): string => path.replace(/^~(?=\/)/, homedir);

/** As in Python's requests, `verify` may be the authority's path. */
const verifyIsPath = ({ values }: CloudSettings): boolean => /[/.]/.test(values.get('verify') ?? '');

/** The file or directory of the authorities that a cloud's settings name. */
export function cacertOf(cloud: CloudSettings): string | undefined {
  const given = cloud.values.get('cacert') ?? (verifyIsPath(cloud) ? cloud.values.get('verify') : undefined);
  return given && expandHome(given);
}

function readPem(given: string): string | undefined {
  const path = expandHome(given);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return readAuthorities(path);
  const text = readTextFile(path, MAX_PEM_BYTES);
  return text.includes('-----BEGIN ') ? text : undefined;
}

function tlsOf(cloud: CloudSettings) {
  const pem = (name: string) => read(cloud, name, 'the path of a PEM file', readPem);
  const flag = (name: string) => read(cloud, name, 'true or false', parseBoolean);
  const cert = pem('cert');
  const rejectUnauthorized = (verifyIsPath(cloud) || flag('verify') !== false) && flag('insecure') !== true;
  const ca = rejectUnauthorized ? (pem('cacert') ?? (verifyIsPath(cloud) ? pem('verify') : undefined)) : undefined;
  return { ca, cert, key: pem('key') ?? cert, rejectUnauthorized };
}

function causeOf(cloud: CloudSettings, url: string, error: unknown): string {
  const code = systemCodeOf(error) ?? '';
  if (code === 'ECONNREFUSED') return 'the connection was refused. Is the cloud running?';
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') return 'the host name was not found.';
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS. Should the address start with http://?';
  if (code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') return `the reply is over the limit of ${MAX_REPLY_BYTES} bytes.`;
  const message = printable(messageOf(error));
  if (code === 'UND_ERR_SOCKET' && url.startsWith('http:')) return `${message}. If it speaks TLS, use https://.`;
  if (!isUntrusted(error)) return `${message}.`;
  const setting = cloud.optionNames ? spelling(cloud, 'cacert') : 'cacert in clouds.yaml, or OS_CACERT';
  return `its certificate is not trusted (${message}). Name its authority with ${setting}.`;
}

/** With `socketPath`, every request goes to that Unix socket. */
export function transportFor(cloud: CloudSettings, socketPath?: string): Transport {
  const expected = `a number of seconds above 0, at most ${MAX_TIMEOUT_SECONDS}`;
  const seconds = read(cloud, 'api_timeout', expected, parseSeconds) ?? DEFAULT_TIMEOUT_SECONDS;
  const timeout = Math.ceil(seconds * 1000);
  // The signal does not reach a connection that is still being made, so that has a time-out of its own.
  const dispatcher = new Agent({
    connect: { ...tlsOf(cloud), timeout, socketPath },
    headersTimeout: 0,
    bodyTimeout: 0,
    maxResponseSize: MAX_REPLY_BYTES,
  });

  async function exchange(...[method, url, headers, body]: Parameters<Transport>) {
    const signal = AbortSignal.timeout(timeout);
    try {
      const reply = await request(url, {
        dispatcher,
        signal,
        method,
        headers: {
          accept: 'application/json',
          'user-agent': 'berth',
          ...(body !== undefined && { 'content-type': 'application/json' }),
          ...headers,
        },
        body: body === undefined ? undefined : JSON.stringify(body),
      });
      return { status: reply.statusCode, headers: reply.headers, text: await reply.body.text() };
    } catch (error) {
      const late = `there was no answer within ${seconds} s (${spelling(cloud, 'api_timeout')}).`;
      const cause = signal.aborted ? late : causeOf(cloud, url, error);
      throw new OperatorError(`Cannot reach ${new URL(url).origin}: ${cause}`, { cause: error });
    }
  }

  return async (method, url, headers, body) => {
    const reply = await exchange(method, url, headers, body);
    // Version lists come with 300. A redirect is not followed, since it would carry the token or password elsewhere.
    if (reply.status > 300) throw cloudErrorOf(url, reply.status, reply.text, reply.headers.location?.toString());
    const parsed = parseJson(reply.text);
    if (parsed === undefined && reply.text.trim() !== '') throw new OperatorError(`${url} did not answer with JSON.`);
    return { headers: reply.headers, body: parsed };
  };
}
