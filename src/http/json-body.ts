import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { Refusal, badRequest, messageOf, tooLarge, unsupportedMediaType } from '../base/errors.ts';
import { clip } from '../base/text.ts';

export const DEFAULT_MAX_BODY_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
/** Bounds each list and map whose schema does not, and with them the work of wording a refusal. */
const MAX_ENTRIES = 10_000;
const MAX_ARRIVAL_SECONDS = 60;

const utf8 = new TextDecoder('utf-8', { fatal: true });

const unstorable = (): Refusal => badRequest('The request holds a NUL character or broken Unicode.');

/** PostgreSQL cannot store NUL or half a surrogate pair, so neither gets past the door. */
function refuseUnstorable(text: string): void {
  if (text.includes('\0') || !text.isWellFormed()) throw unstorable();
}

/** The same for a URL, where escapes that are not UTF-8 would be read as other text without a word. */
export function refuseUnstorableEscapes(url: string): void {
  for (const escapes of url.match(/(%[\da-f]{2})+/gi) ?? []) {
    const bytes = Buffer.from(escapes.replaceAll('%', ''), 'hex');
    if (bytes.includes(0) || !isUtf8(bytes)) throw unstorable();
  }
}

function inspect(value: unknown, depth: number): void {
  if (typeof value === 'string') refuseUnstorable(value);
  // JSON has no infinity, so 1e999 would be stored as null.
  if (value === Infinity || value === -Infinity) throw badRequest('The request holds a number that is too large.');
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_DEPTH) throw badRequest(`The request body nests more than ${MAX_DEPTH} deep.`);
  const size = Array.isArray(value) ? value.length : Object.keys(value).length;
  if (size > MAX_ENTRIES)
    throw badRequest(`A list or object in the request body has more than ${MAX_ENTRIES} entries.`);
  for (const [key, inner] of Object.entries(value)) {
    if (key === '__proto__') throw badRequest('The key __proto__ is not allowed.');
    refuseUnstorable(key);
    inspect(inner, depth + 1);
  }
}

function readBytes(message: IncomingMessage, maxBytes: number): Promise<Buffer> {
  let deadline: NodeJS.Timeout;
  return new Promise<Buffer>((resolve, reject) => {
    deadline = setTimeout(() => {
      reject(new Refusal(408, `The request body took more than ${MAX_ARRIVAL_SECONDS} seconds to arrive.`));
    }, MAX_ARRIVAL_SECONDS * 1000);
    const refuse = (): void => {
      reject(tooLarge(`The request body is over the limit of ${maxBytes} bytes.`));
    };
    const cutShort = (): void => {
      if (!message.readableEnded) reject(badRequest('The request body was cut short.'));
    };
    if (Number(message.headers['content-length']) > maxBytes) refuse();
    if (message.destroyed) cutShort();
    const parts: Buffer[] = [];
    let size = 0;
    message.on('data', (part: Buffer) => {
      size += part.length;
      if (size > maxBytes) refuse();
      else parts.push(part);
    });
    message.on('end', () => {
      resolve(Buffer.concat(parts));
    });
    message.on('error', cutShort).on('close', cutShort);
  }).finally(() => {
    clearTimeout(deadline);
  });
}

/** Gives `undefined` for an empty body. */
export async function readJsonBody(
  message: IncomingMessage,
  maxBytes: number,
  mediaTypes: readonly string[] = ['application/json'],
): Promise<unknown> {
  const bytes = await readBytes(message, maxBytes);
  if (bytes.length === 0) return undefined;
  const mediaType = message.headers['content-type']?.split(';')[0]?.trim().toLowerCase();
  if (mediaType === undefined) throw badRequest('A content-type header is required when there is a body.');
  if (!mediaTypes.includes(mediaType)) {
    throw unsupportedMediaType(`The media type ${clip(mediaType)} is not supported, use ${mediaTypes.join(' or ')}`);
  }
  let body: unknown;
  try {
    body = JSON.parse(utf8.decode(bytes));
  } catch (error) {
    // The parser quotes the text around the fault, which may hold a password.
    const place = / at position \d+/.exec(messageOf(error))?.[0] ?? '';
    throw badRequest(`Malformed JSON: the request body cannot be parsed${place}.`);
  }
  inspect(body, 0);
  return body;
}
