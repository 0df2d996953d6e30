import type { Element } from '@xmldom/xmldom';
import { messageOf } from '../../../../base/errors.ts';
import type { Log } from '../../../../base/log.ts';
import { element, elementsAt, textsAt, writeXml } from '../../../../base/xml.ts';
import { storeFailure, type ByteRange, type DataStore } from '../data-store.ts';
import { DEFAULT_REGION, bucketOf } from './bucket.ts';
import { S3Error, s3Client, type S3Call } from './client.ts';
import type { S3Settings } from './options.ts';
import { partsOf, type Part } from './parts.ts';

const SILENCE_MS = 30_000;
const NAMESPACE = { xmlns: 'http://s3.amazonaws.com/doc/2006-03-01/' };

const LISTINGS = {
  objects: {
    query: { 'list-type': 2 },
    root: 'ListBucketResult',
    entry: 'Contents',
    markers: { 'continuation-token': 'NextContinuationToken' },
  },
  uploads: {
    query: { uploads: '' },
    root: 'ListMultipartUploadsResult',
    entry: 'Upload',
    markers: { 'key-marker': 'NextKeyMarker', 'upload-id-marker': 'NextUploadIdMarker' },
  },
};

const textAt = (from: Element, name: string): string => textsAt(from, name)[0] ?? '';

const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof S3Error && codes.includes(error.code ?? '');

const ignoring =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!hasCode(error, ...codes)) throw error;
  };

function asRefusal(error: unknown): never {
  throw error instanceof S3Error ? storeFailure(error, error.code === 'NoSuchKey') : error;
}

/** Keeps each key as one object in a bucket. It does not wait for the server: a cloud can start without it. */
export function openS3Store(settings: S3Settings, log: Log, silenceMs = SILENCE_MS): DataStore {
  const bucket = bucketOf(settings);
  const s3 = s3Client(bucket, silenceMs);
  const mayCreate = settings.s3_store_create_bucket_on_put;
  /** A bucket that the first upload will make is as good as an empty one. */
  const notYet = mayCreate ? ['NoSuchBucket'] : [];
  let isClosed = false;

  async function* list(kind: keyof typeof LISTINGS, prefix = ''): AsyncGenerator<Element> {
    const { query, root, entry, markers } = LISTINGS[kind];
    for (let from = {}; ;) {
      const call = { method: 'GET', query: { ...query, prefix, ...from } } as const;
      const page = await s3.ask(call, root).catch(ignoring(...notYet));
      if (!page) return;
      yield* elementsAt(page, entry);
      if (textAt(page, 'IsTruncated') !== 'true') return;
      const next = Object.fromEntries(Object.entries(markers).map(([name, tag]) => [name, textAt(page, tag)]));
      if (JSON.stringify(next) === JSON.stringify(from)) throw new S3Error(`The list of ${bucket.url} never ends.`);
      from = next;
    }
  }

  async function withBucket<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, ...notYet)) throw error;
    }
    const place = element('CreateBucketConfiguration', NAMESPACE, element('LocationConstraint', {}, bucket.region));
    const body = bucket.region === DEFAULT_REGION ? undefined : writeXml(place);
    await s3.send({ method: 'PUT', body }).catch(ignoring('BucketAlreadyOwnedByYou', 'BucketAlreadyExists'));
    return work();
  }

  const put = (key: string, { body, sha256 }: Part, query?: S3Call['query']) =>
    s3.send({ method: 'PUT', key, query, body, sha256 });

  async function beginUpload(key: string): Promise<string> {
    const call = { method: 'POST', key, query: { uploads: '' } } as const;
    return textAt(await withBucket(() => s3.ask(call, 'InitiateMultipartUploadResult')), 'UploadId');
  }

  async function endUpload(key: string, uploadId: string, tags: readonly (string | undefined)[]): Promise<void> {
    const parts = tags.map((tag, at) =>
      element('Part', {}, element('PartNumber', {}, String(at + 1)), element('ETag', {}, tag)),
    );
    const body = writeXml(element('CompleteMultipartUpload', NAMESPACE, ...parts));
    await s3.ask({ method: 'POST', key, query: { uploadId }, body }, 'CompleteMultipartUploadResult');
  }

  /** Fills one part while it sends the one before. */
  async function write(key: string, data: AsyncIterable<Buffer>): Promise<void> {
    const tags: (string | undefined)[] = [];
    let uploadId: string | undefined;
    let sending: Promise<unknown> | undefined;
    try {
      for await (const part of partsOf(data, settings.s3_store_large_object_chunk_size * 2 ** 20)) {
        if (uploadId === undefined && !part.isFull) {
          await withBucket(() => put(key, part));
          return;
        }
        uploadId ??= await beginUpload(key);
        await sending;
        sending = put(key, part, { partNumber: tags.length + 1, uploadId }).then((tag) => tags.push(tag));
        sending.catch(() => undefined);
      }
      await sending;
    } finally {
      // A part that arrived after its upload was aborted might stay for good.
      await sending?.catch(() => undefined);
    }
    if (uploadId !== undefined) await endUpload(key, uploadId, tags);
  }

  async function read(key: string, range?: ByteRange) {
    const reply = await s3.open({
      method: 'GET',
      key,
      headers: range && { range: `bytes=${range.start}-${range.end}` },
    });
    if (!range || reply.statusCode === 206) return reply;
    reply.destroy();
    throw new S3Error(`${bucket.url} ignored a range.`);
  }

  /** The uploads go first, or one could be completed in between. */
  async function remove(key: string): Promise<void> {
    for await (const upload of list('uploads', key)) {
      const query = { uploadId: textAt(upload, 'UploadId') };
      if (textAt(upload, 'Key') === key)
        await s3.send({ method: 'DELETE', key, query }).catch(ignoring('NoSuchUpload'));
    }
    await s3.send({ method: 'DELETE', key }).catch(ignoring('NoSuchKey', ...notYet));
  }

  /** An unfinished upload takes room too, and counts as an empty object. */
  async function sizes(): Promise<Map<string, number>> {
    const found = new Map<string, number>();
    for await (const upload of list('uploads')) found.set(textAt(upload, 'Key'), 0);
    for await (const object of list('objects')) found.set(textAt(object, 'Key'), Number(textAt(object, 'Size')));
    return found;
  }

  // So that a wrong key shows at start-up, and not at the first upload.
  s3.ask({ method: 'GET', query: { ...LISTINGS.objects.query, 'max-keys': 1 } }, LISTINGS.objects.root)
    .catch(ignoring(...notYet))
    .catch((error: unknown) => {
      if (!isClosed) log.warn({}, `The image store cannot be used at present. ${messageOf(error)}`);
    });

  return {
    write: (key, data) => write(key, data).catch(asRefusal),
    read: (key, range) => read(key, range).catch(asRefusal),
    remove: (key) => remove(key).catch(asRefusal),
    sizes: () => sizes().catch(asRefusal),
    close() {
      isClosed = true;
      s3.close();
    },
  };
}
