import { Agent, request, type IncomingMessage } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import type { Element } from '@xmldom/xmldom';
import aws4 from 'aws4';
import { isUntrusted, messageOf, systemCodeOf } from '../../../../base/errors.ts';
import { parseXml, textsAt } from '../../../../base/xml.ts';
import type { Bucket } from './bucket.ts';

const MAX_REPLY_BYTES = 8 * 2 ** 20;
const RETRY_PAUSES_MS = [100, 500];

export interface S3Call {
  readonly method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Absent for the bucket itself. */
  readonly key?: string;
  readonly query?: Readonly<Record<string, string | number>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer | string;
  /** The body's, if it is known already. */
  readonly sha256?: string;
}

/** Of the server's words it holds only the code, because the rest may quote the key and the signature. */
export class S3Error extends Error {
  override name = 'S3Error';
  /** Such as `NoSuchKey`. */
  readonly code: string | undefined;
  readonly mayPass: boolean;

  constructor(message: string, { code, mayPass = false }: { code?: string; mayPass?: boolean } = {}) {
    super(message);
    this.code = code;
    this.mayPass = mayPass;
  }
}

/** Calls reject with an `S3Error`, after two more tries if the fault may pass. No redirect is followed. */
export interface S3Client {
  /** The caller must read the reply, or destroy it. */
  open(call: S3Call): Promise<IncomingMessage>;
  /** Gives the reply's ETag. */
  send(call: S3Call): Promise<string | undefined>;
  /** Gives the reply's XML, whose root must be named `root`. */
  ask(call: S3Call, root: string): Promise<Element>;
  /** Also ends the calls that are under way. */
  close(): void;
}

async function xmlOf(reply: IncomingMessage): Promise<Element | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_REPLY_BYTES) throw new S3Error(`a reply has over ${MAX_REPLY_BYTES} bytes`);
    chunks.push(chunk);
  }
  try {
    // While it joins parts, a server may send spaces to keep the connection open.
    return parseXml(Buffer.concat(chunks).toString().trim());
  } catch {
    return undefined;
  }
}

function refusalOf(status: number, body: Element | undefined): S3Error {
  const code = (body ? textsAt(body, 'Code') : []).find((text) => /^[A-Za-z]{1,64}$/.test(text));
  const mayPass = status >= 500 || status === 429 || code === 'InternalError' || code === 'RequestTimeout';
  return new S3Error(`the server answered ${status} ${code ?? 'with no error code'}`, { code, mayPass });
}

function failureOf(error: unknown): S3Error {
  if (error instanceof S3Error) return error;
  const message = messageOf(error) || (systemCodeOf(error) ?? '');
  return isUntrusted(error)
    ? new S3Error(`its certificate is not trusted (${message}); name its authority with s3_store_cacert`)
    : new S3Error(message, { mayPass: true });
}

export function s3Client({ url, region, credentials, authorities }: Bucket, silenceMs: number): S3Client {
  // An idle connection is dropped before a server is likely to drop it under a request.
  const reuse = { keepAlive: true, timeout: 4000 };
  const agent = url.startsWith('https:') ? new TlsAgent({ ...reuse, ca: authorities }) : new Agent(reuse);
  const silent = () => new S3Error(`the server was silent for ${silenceMs / 1000} s`);
  let isClosed = false;

  function exchange({ method, key, query = {}, headers: extra, body, sha256 }: S3Call): Promise<IncomingMessage> {
    if (isClosed) throw new S3Error('Berth is stopping');
    const target = new URL(key === undefined ? url : `${url}/${encodeURIComponent(key)}`);
    target.search = Object.entries(query)
      .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
      .join('&');
    const type = typeof body === 'string' ? 'application/xml' : 'application/octet-stream';
    const given = {
      ...(body && { 'Content-Type': type }),
      ...(sha256 && { 'X-Amz-Content-Sha256': sha256 }),
      ...extra,
    };
    const path = target.pathname + target.search;
    const { headers } = aws4.sign(
      { service: 's3', region, method, host: target.host, path, headers: given, body },
      credentials,
    );
    return new Promise((resolve, reject) => {
      const sent = request(target, { agent, method, headers, timeout: silenceMs }, (reply) => {
        sent.off('timeout', giveUp);
        // With data waiting, it is the reader who is slow.
        reply.on('timeout', () =>
          reply.readableLength > 0 ? reply.socket.setTimeout(silenceMs) : reply.destroy(silent()),
        );
        resolve(reply);
      });
      const giveUp = (): unknown => sent.destroy(silent());
      sent.on('timeout', giveUp).on('error', reject).end(body);
    });
  }

  async function call<T>(what: S3Call, take: (reply: IncomingMessage) => T | Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        const reply = await exchange(what);
        const status = reply.statusCode ?? 0;
        if (status >= 300) throw refusalOf(status, await xmlOf(reply));
        return await take(reply);
      } catch (error) {
        const { message, code, mayPass } = failureOf(error);
        const pause = RETRY_PAUSES_MS[tries];
        if (!mayPass || isClosed || pause === undefined)
          throw new S3Error(`${what.method} ${url}/${what.key ?? ''} failed: ${message}.`, { code });
        await delay(pause);
      }
    }
  }

  return {
    open: (what) => call(what, (reply) => reply),
    send: (what) => call(what, (reply) => reply.resume().headers.etag),
    ask: (what, root) =>
      call(what, async (reply) => {
        const body = await xmlOf(reply);
        if (body?.localName === root) return body;
        // Joining parts can fail after the status has been sent.
        throw body?.localName === 'Error' ? refusalOf(200, body) : new S3Error(`the reply is not S3's ${root}`);
      }),
    close() {
      isClosed = true;
      agent.destroy();
    },
  };
}
