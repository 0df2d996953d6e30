// The file of a backup: a tar archive of a manifest, a data directory's files, and last their checksums.
import { createHash } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { Readable, pipeline } from 'node:stream';
import { pipeline as piped } from 'node:stream/promises';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { extract, pack } from 'tar-stream';
import { Type, type Static } from 'typebox';
import { Check } from 'typebox/schema';
import { FileError, messageOf } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';

const FORMAT = 1;
const MANIFEST = 'berth-backup.json';
const SUMS = 'SHA256SUMS';
/** Of the manifest, and of the checksums. Enough for a quarter of a million images. */
const MOST_LIST_BYTES = 64 * 1024 * 1024;
const PIECE_BYTES = 1024 * 1024;
const GZIP = Buffer.from([0x1f, 0x8b]);
/** A name in the directory or in its `images`, which can lead nowhere else. */
const NAME = /^(images\/)?(?!\.\.?$)[^/\\\p{Cc}]+$/u;

const manifestSchema = Type.Object({
  format: Type.Integer(),
  berth_version: Type.String(),
  cloud_id: Type.String(),
  taken_at: Type.String(),
  has_images: Type.Boolean(),
  files: Type.Array(Type.Object({ name: Type.String(), bytes: Type.Integer({ minimum: 0 }) })),
});

export type Manifest = Static<typeof manifestSchema>;

/** The first `bytes` of an open file. */
export interface Part {
  readonly name: string;
  readonly bytes: number;
  readonly file: FileHandle;
}

export const canArchive = (name: string): boolean => NAME.test(name) && name !== MANIFEST && name !== SUMS;

/** Adds a line to `sums` once all of `pieces` has passed. `sha256sum --check` reads these. */
async function* summed(name: string, pieces: AsyncIterable<Buffer> | Buffer[], sums: string[]): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const piece of pieces) {
    hash.update(piece);
    yield piece;
  }
  sums.push(`${hash.digest('hex')}  ${name}\n`);
}

async function* piecesOf({ name, bytes, file }: Part): AsyncGenerator<Buffer> {
  for (let at = 0; at < bytes;) {
    const { buffer, bytesRead } = await file.read({
      buffer: Buffer.allocUnsafe(Math.min(PIECE_BYTES, bytes - at)),
      position: at,
    });
    if (bytesRead === 0) throw new FileError(name, undefined, 'it shrank while it was being read. Try again');
    at += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

export async function writeArchive(
  output: FileHandle,
  about: Omit<Manifest, 'format' | 'files'>,
  parts: readonly Part[],
): Promise<Manifest> {
  const manifest = { format: FORMAT, ...about, files: parts.map(({ name, bytes }) => ({ name, bytes })) };
  const archive = pack();
  const sums: string[] = [];
  const add = (name: string, size: number, pieces: AsyncIterable<Buffer> | Buffer[]) =>
    piped(Readable.from(pieces), archive.entry({ name, size, mode: 0o600 }));

  async function fill(): Promise<void> {
    const head = Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
    await add(MANIFEST, head.length, summed(MANIFEST, [head], sums));
    for (const part of parts) await add(part.name, part.bytes, summed(part.name, piecesOf(part), sums));
    const tail = Buffer.from(sums.join(''));
    await add(SUMS, tail.length, [tail]);
    archive.finalize();
  }

  async function drain(): Promise<void> {
    for await (const piece of archive as AsyncIterable<Buffer>) await output.writeFile(piece);
  }

  await Promise.all([fill(), drain()]);
  return manifest;
}

function manifestOf(json: string, refuse: (cause: string) => never): Manifest {
  let found: unknown;
  try {
    found = JSON.parse(json);
  } catch {
    refuse('it is damaged: its manifest is not JSON');
  }
  if (Check(Type.Object({ format: Type.Integer({ exclusiveMinimum: FORMAT }) }), found))
    refuse(
      `it has format ${found.format}, and this Berth knows only ${FORMAT}. A newer Berth made it; restore it with that one`,
    );
  if (!Check(manifestSchema, found)) refuse('it is damaged: its manifest is not complete');
  const stray = found.files.find(({ name }) => !canArchive(name));
  if (stray) refuse(`it is damaged: ${JSON.stringify(clip(stray.name))} is no name for a file of a data directory`);
  return found;
}

/**
 * Gives each file to `take`, which must read all of it. None can be trusted until this resolves. The archive may have
 * been through gzip.
 */
export async function readArchive(
  input: { readonly path: string; readonly file: FileHandle },
  take: (name: string, pieces: AsyncIterable<Buffer>) => Promise<void>,
): Promise<Manifest> {
  function refuse(cause: string): never {
    throw new FileError(input.path, undefined, cause);
  }
  const { buffer: magic } = await input.file.read({ buffer: Buffer.alloc(GZIP.length), position: 0 });
  const source = input.file.createReadStream({ start: 0, autoClose: false });
  const unpacker = extract();
  // A fault in any of these also ends the last, which is where it is reported.
  pipeline([source, ...(magic.equals(GZIP) ? [createGunzip()] : []), unpacker], () => undefined);
  const entries = unpacker[Symbol.asyncIterator]();

  function broken(name: string, cause: string): never {
    if (name === MANIFEST) refuse('it is not a backup that `berth backup` made, or its beginning is damaged');
    refuse(/unexpected end/i.test(cause) ? `it is cut short, at ${name}` : `it is damaged at ${name}: ${cause}`);
  }

  async function* next(name: string, fits: (bytes: number) => boolean): AsyncGenerator<Buffer> {
    try {
      const entry = await entries.next();
      if (entry.done) throw new Error('Unexpected end');
      const { header } = entry.value;
      if (header.name !== name || !fits(header.size ?? 0)) throw new Error('it is not as the manifest says');
      yield* entry.value as AsyncIterable<Buffer>;
    } catch (error) {
      broken(name, messageOf(error));
    }
  }

  try {
    const sums: string[] = [];
    const isList = (bytes: number): boolean => bytes <= MOST_LIST_BYTES;
    const manifest = manifestOf(await text(summed(MANIFEST, next(MANIFEST, isList), sums)), refuse);
    for (const { name, bytes } of manifest.files)
      await take(
        name,
        summed(
          name,
          next(name, (size) => size === bytes),
          sums,
        ),
      );
    const recorded = (await text(next(SUMS, isList))).split(/(?<=\n)/);
    const at = sums.findIndex((line, index) => line !== recorded[index]);
    if (at >= 0) refuse(`it is damaged: ${manifest.files[at - 1]?.name ?? MANIFEST} does not match its checksum`);
    return manifest;
  } finally {
    unpacker.destroy();
  }
}
