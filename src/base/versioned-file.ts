// JSON files that one command writes and another reads, perhaps in a later release.
import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Static, TObject } from 'typebox';
import { Compile } from 'typebox/schema';
import { FileError, systemCodeOf } from './errors.ts';
import { writeSecretFile } from './secret-file.ts';
import { encodingOf, readFileBytes } from './text-file.ts';
import { clip } from './text.ts';

export type Fail = (cause: string) => never;

export interface FileKind<Schema extends TObject = TObject> {
  readonly noun: string;
  /** The command that makes one. */
  readonly maker: string;
  /** How to get a new one: `take another`. */
  readonly renewal: string;
  readonly format: string;
  readonly version: number;
  readonly schema: Schema;
  /** Unpacked. */
  readonly maxBytes: number;
  checkConsistency(document: Static<Schema>, fail: Fail): void;
}

type Label = Omit<FileKind, 'schema' | 'checkConsistency'>;

const foreign = ({ noun, maker }: Label): string => `this is not a ${noun}. Make one with ${maker}`;
const damaged = ({ noun, renewal }: Label): string =>
  `this ${noun} is cut short or damaged. Copy it again, or ${renewal}`;

const failingFor =
  (path: string): Fail =>
  (cause) => {
    throw new FileError(path, undefined, cause);
  };

function unpacked(kind: Label, bytes: Buffer, fail: Fail): Buffer {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: kind.maxBytes, chunkSize: 2 ** 20 });
  } catch (error) {
    const isTooLarge = systemCodeOf(error) === 'ERR_BUFFER_TOO_LARGE';
    return fail(isTooLarge ? `the limit is ${kind.maxBytes} bytes, unpacked` : damaged(kind));
  }
}

function parsed(kind: Label, bytes: Buffer, fail: Fail): unknown {
  try {
    return JSON.parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch {
    const start = new TextDecoder(encodingOf(bytes)).decode(bytes.subarray(0, 1000));
    if (start.trim() === '') fail(`this file is empty. Make a ${kind.noun} with ${kind.maker}`);
    return fail(start.includes(`"${kind.format}"`) ? damaged(kind) : foreign(kind));
  }
}

/** Listing errors is slow, so only the first entry that is wrong is asked for them. */
function faultIn({ properties, required }: TObject, document: Record<string, unknown>): string {
  for (const [key, schema] of Object.entries(properties)) {
    const value = document[key];
    if (value === undefined) {
      if (required.includes(key)) return `it has no ${key}`;
      continue;
    }
    const isList = 'items' in schema && Array.isArray(value);
    const validator = Compile(isList ? (schema.items as TObject) : schema);
    const entries: unknown[] = isList ? value : [value];
    const at = entries.findIndex((entry) => !validator.Check(entry));
    const [error] = at < 0 ? [] : validator.Errors(entries[at])[1];
    if (!error) continue;
    const place = `${key}${isList ? `/${at}` : ''}${clip(error.instancePath).replace(/\p{Cc}/gu, ' ')}`;
    return `${place} ${error.message}`;
  }
  return 'it does not follow the format';
}

/** Gives the document itself, if it is of this kind and version, and its parts agree. */
export function checkedDocument<Schema extends TObject>(
  kind: FileKind<Schema>,
  document: unknown,
  fail: Fail,
): Static<Schema> {
  const { noun, format, version } = kind;
  const schema: TObject = kind.schema;
  const fields = Object(document) as Record<string, unknown>;
  if (fields.format !== format) fail(foreign(kind));
  if (typeof fields.version === 'number' && fields.version > version) {
    fail(`this ${noun} has version ${fields.version}, and this Berth reads up to ${version}. Upgrade Berth`);
  }
  if (!Compile(schema).Check(document)) fail(`this ${noun} is not valid: ${faultIn(schema, fields)}`);
  const valid = document as Static<Schema>;
  kind.checkConsistency(valid, (cause) => fail(`this ${noun} is not consistent: ${cause}`));
  return valid;
}

/** Packed or not, whatever its name. Throws a `FileError` that names the cause. */
export function readVersionedFile<Schema extends TObject>(kind: FileKind<Schema>, path: string): Static<Schema> {
  const fail = failingFor(path);
  return checkedDocument(kind, parsed(kind, unpacked(kind, readFileBytes(path, kind.maxBytes), fail), fail), fail);
}

/** For before long work, whose result would otherwise be lost. */
export function checkWritable(path: string): void {
  const fail = failingFor(path);
  try {
    accessSync(`${dirname(path)}/`, constants.W_OK);
  } catch (error) {
    fail(systemCodeOf(error) === 'EACCES' ? 'permission to write it is denied' : 'its directory does not exist');
  }
  // The file is replaced, which must not happen to a device.
  if (path.endsWith('/') || statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
    fail('this is not a regular file');
  }
}

/** One entry to a line, so that grep and diff are of use. */
function textOf(document: object): string {
  const valueOf = (value: unknown): string =>
    Array.isArray(value) && value.length > 0
      ? `[\n${value.map((entry) => JSON.stringify(entry)).join(',\n')}\n]`
      : JSON.stringify(value);
  const parts = Object.entries(document).filter(([, value]) => value !== undefined);
  return `{\n${parts.map(([key, value]) => `"${key}": ${valueOf(value)}`).join(',\n')}\n}\n`;
}

/** All at once, for its owner alone, and packed if the name ends in `.gz`. */
export function writeVersionedFile(path: string, document: object): void {
  checkWritable(path);
  const text = textOf(document);
  writeSecretFile(path, /\.gz$/i.test(path) ? gzipSync(text) : text);
}
