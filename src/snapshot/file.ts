import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Compile } from 'typebox/schema';
import { FileError, systemCodeOf } from '../base/errors.ts';
import { writeSecretFile } from '../base/secret-file.ts';
import { encodingOf, readFileBytes } from '../base/text-file.ts';
import { clip } from '../base/text.ts';
import { checkConsistency } from './consistency.ts';
import { SNAPSHOT_FORMAT, SNAPSHOT_VERSION, snapshotSchema, type Snapshot } from './format.ts';

/** Unpacked. It is about a million servers, and near the longest string that Node can hold. */
export const MAX_SNAPSHOT_BYTES = 500 * 2 ** 20;

const FOREIGN = 'this is not a snapshot. Make one with berth snapshot';
const DAMAGED = 'this snapshot is cut short or damaged. Copy it again, or take another';

type Fail = (cause: string) => never;

const failingFor =
  (path: string): Fail =>
  (cause) => {
    throw new FileError(path, undefined, cause);
  };

function unpacked(bytes: Buffer, fail: Fail): Buffer {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_SNAPSHOT_BYTES, chunkSize: 2 ** 20 });
  } catch (error) {
    const isTooLarge = systemCodeOf(error) === 'ERR_BUFFER_TOO_LARGE';
    return fail(isTooLarge ? `the limit is ${MAX_SNAPSHOT_BYTES} bytes, unpacked` : DAMAGED);
  }
}

function parsed(bytes: Buffer, fail: Fail): unknown {
  try {
    return JSON.parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch {
    const start = new TextDecoder(encodingOf(bytes)).decode(bytes.subarray(0, 1000));
    if (start.trim() === '') fail('this file is empty. Make a snapshot with berth snapshot');
    return fail(start.includes(`"${SNAPSHOT_FORMAT}"`) ? DAMAGED : FOREIGN);
  }
}

/** Listing errors is slow, so only the first entry that is wrong is asked for them. */
function faultIn(document: Record<string, unknown>): string {
  for (const [key, schema] of Object.entries(snapshotSchema.properties)) {
    const value = document[key];
    if (value === undefined) {
      if ((snapshotSchema.required as string[]).includes(key)) return `it has no ${key}`;
      continue;
    }
    const isList = 'items' in schema && Array.isArray(value);
    const validator = Compile(isList ? schema.items : schema);
    const entries: unknown[] = isList ? value : [value];
    const at = entries.findIndex((entry) => !validator.Check(entry));
    const [error] = at < 0 ? [] : validator.Errors(entries[at])[1];
    if (!error) continue;
    const place = `${key}${isList ? `/${at}` : ''}${clip(error.instancePath).replace(/\p{Cc}/gu, ' ')}`;
    return `${place} ${error.message}`;
  }
  return 'it does not follow the format';
}

/** Gives the document itself, if it is a snapshot of this version whose parts agree. */
export function checkedSnapshot(document: unknown, fail: Fail): Snapshot {
  const fields = Object(document) as Record<string, unknown>;
  if (fields.format !== SNAPSHOT_FORMAT) fail(FOREIGN);
  if (typeof fields.version === 'number' && fields.version > SNAPSHOT_VERSION) {
    fail(`this snapshot has version ${fields.version}, and this Berth reads up to ${SNAPSHOT_VERSION}. Upgrade Berth`);
  }
  if (!Compile(snapshotSchema).Check(document)) fail(`this snapshot is not valid: ${faultIn(fields)}`);
  checkConsistency(document, (cause) => fail(`this snapshot is not consistent: ${cause}`));
  return document;
}

/** Packed or not, whatever its name. Throws a `FileError` that names the cause. */
export function readSnapshotFile(path: string): Snapshot {
  const fail = failingFor(path);
  return checkedSnapshot(parsed(unpacked(readFileBytes(path, MAX_SNAPSHOT_BYTES), fail), fail), fail);
}

/** For before a long read of a cloud, whose result would otherwise be lost. */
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
function textOf(snapshot: Snapshot): string {
  const valueOf = (value: unknown): string =>
    Array.isArray(value) && value.length > 0
      ? `[\n${value.map((entry) => JSON.stringify(entry)).join(',\n')}\n]`
      : JSON.stringify(value);
  const parts = Object.entries<unknown>(snapshot).filter(([, value]) => value !== undefined);
  return `{\n${parts.map(([key, value]) => `"${key}": ${valueOf(value)}`).join(',\n')}\n}\n`;
}

/** All at once, for its owner alone, and packed if the name ends in `.gz`. */
export function writeSnapshotFile(path: string, snapshot: Snapshot): void {
  checkWritable(path);
  const text = textOf(snapshot);
  writeSecretFile(path, /\.gz$/i.test(path) ? gzipSync(text) : text);
}
