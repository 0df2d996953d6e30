import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadConfiguration } from '../../../src/app/config/index.ts';
import { openFileStore } from '../../../src/services/image/data/file-store.ts';
import { bucketOf } from '../../../src/services/image/data/s3/bucket.ts';
import { partBytesAfter, partsOf } from '../../../src/services/image/data/s3/parts.ts';
import { imageOptions } from '../../../src/services/image/options.ts';
import { PART, dataStoreContract } from '../../support/data-store-contract.ts';
import { scratchDirectory } from '../../support/scope.ts';

describe('a directory', () => dataStoreContract(() => openFileStore(scratchDirectory())));

describe("an upload's parts", () => {
  it('hold the data in order, each with its hash, and all but the last are full', async () => {
    const chunks = fc.array(fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes)));
    const property = fc.asyncProperty(chunks, fc.integer({ min: 1, max: 9 }), async (data, size) => {
      const parts = await Readable.from(partsOf(Readable.from(data), size)).toArray();
      expect(Buffer.concat(parts.map(({ body }) => body))).toEqual(Buffer.concat(data));
      expect(parts).toHaveLength(Math.max(1, Math.ceil(Buffer.concat(data).length / size)));
      for (const { body, sha256, isFull } of parts)
        expect([sha256, isFull]).toEqual([createHash('sha256').update(body).digest('hex'), body.length === size]);
    });
    await fc.assert(property, { seed: 1 });
  });

  it('carry 2 TiB in the 10,000 that S3 allows', () => {
    let sent = 0;
    for (let part = 0; part < 10_000; part++) sent += partBytesAfter(sent, PART);
    expect(sent).toBeGreaterThan(2 * 2 ** 40);
  });
});

describe('the S3 options', () => {
  function bucket(given) {
    const options = Object.entries({ host: 's3.test', bucket: 'disks', access_key: 'id', secret_key: 'key', ...given });
    const env = Object.fromEntries(options.map(([name, text]) => [`OS_GLANCE_STORE__S3_STORE_${name}`, text]));
    return bucketOf(loadConfiguration(imageOptions, { env }).settings.glance_store);
  }

  it.each([
    [{}, 'https://s3.test/disks', 'us-east-1'],
    [{ host: 'http://[::1]:7480/', region_name: 'lab' }, 'http://[::1]:7480/disks', 'lab'],
    [{ host: 's3.test:7480', bucket_url_format: 'virtual' }, 'https://disks.s3.test:7480', 'us-east-1'],
    [{ host: 's3.amazonaws.com' }, 'https://disks.s3.amazonaws.com', 'us-east-1'],
    [{ host: 's3.eu-west-3.amazonaws.com' }, 'https://disks.s3.eu-west-3.amazonaws.com', 'eu-west-3'],
    [
      { host: 's3-us-gov-west-1.amazonaws.com', bucket: 'a.b' },
      'https://s3-us-gov-west-1.amazonaws.com/a.b',
      'us-gov-west-1',
    ],
  ])('read %j', (given, url, region) => expect(bucket(given)).toMatchObject({ url, region }));

  it.each([
    [{ secret_key: '' }, 's3_store_secret_key: it must be set'],
    [{ host: 'https://user:password@s3.test' }, 's3_store_host: expected a host'],
    [{ host: 's3.test/disks' }, 's3_store_host: expected a host'],
    [{ bucket: '../disks' }, 's3_store_bucket: expected 3 to 255'],
    [{ host: '127.0.0.1', bucket_url_format: 'virtual' }, 'virtual needs a host name'],
  ])('refuse %j', (given, message) => expect(() => bucket(given)).toThrow(message));
});
