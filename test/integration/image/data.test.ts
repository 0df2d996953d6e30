import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, rmdirSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { sql } from 'kysely';
import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { serveImages } from '../../support/images.ts';
import { qcow2Header } from '../../support/qcow2.ts';

const DATA = Buffer.alloc(3_000_000, 'some bytes of a disk');
const soon = (read) => expect.poll(read, { timeout: 20_000, interval: 10 });

/** Starts an upload and leaves it open. */
async function beginUpload({ alice, files }) {
  const { id } = await alice.create();
  const body = new PassThrough();
  body.write('first half, ');
  const reply = alice.upload(id, body).catch(() => 'cut');
  await soon(files).toHaveLength(1);
  return { id, body, reply };
}

describe('image data', () => {
  let cloud, alice, id;
  beforeAll(async () => {
    cloud = await serveImages({ limits: { image_size_cap: DATA.length } });
    alice = cloud.alice;
    id = await alice.createWith(DATA);
  });

  it('comes back as it went in, with its hashes', async () => {
    const [checksum, os_hash_value] = ['md5', 'sha512'].map((name) => createHash(name).update(DATA).digest('hex'));
    const sizes = { size: DATA.length, virtual_size: DATA.length };
    expect(await alice.show(id)).toMatchObject({
      status: 'active',
      checksum,
      os_hash_algo: 'sha512',
      os_hash_value,
      ...sizes,
    });
    const { body, headers } = await alice.get(`/images/${id}/file`);
    expect([body.equals(DATA), headers.get('content-md5')]).toEqual([true, checksum]);
    expect((await alice.head(`/images/${id}/file`)).headers.get('content-length')).toBe('3000000');
    expect((await buffer(await cloud.service.openData(id))).equals(DATA)).toBe(true);
  });

  it('cannot be replaced', async () => {
    expect((await alice.upload(id, DATA)).status).toBe(409);
  });

  it.each([
    ['bytes=5-9', 'bytes', '5-9'],
    ['bytes=-4', 'disk', '2999996-2999999'],
    ['bytes=2999998-', 'sk', '2999998-2999999'],
    ['bytes=2999998-9999999', 'sk', '2999998-2999999'],
  ])('serves %s', async (range, text, served) => {
    const { status, body, headers } = await alice.get(`/images/${id}/file`, { range });
    expect([status, String(body), headers.get('content-range')]).toEqual([206, text, `bytes ${served}/3000000`]);
  });

  it.each(['bytes=3000000-', 'bytes=9-5', 'bytes=-0', 'lines=1-2'])('refuses the range %s', async (range) => {
    expect((await alice.get(`/images/${id}/file`, { range })).status).toBe(416);
  });

  const backed = qcow2Header((bytes) => bytes.writeUInt8(1, 14));
  it.each([
    { name: 'too much, announced', data: Buffer.concat([DATA, DATA]), status: 413 },
    { name: 'too much, in chunks', data: Readable.from([DATA, DATA]), status: 413 },
    {
      name: 'less than announced',
      data: DATA.subarray(1),
      headers: { 'x-openstack-image-size': '3000000' },
      status: 400,
    },
    { name: 'another media type', data: DATA, headers: { 'content-type': 'text/plain' }, status: 415 },
    { name: 'no declared format', data: DATA, fields: { disk_format: null }, status: 400 },
    { name: 'qcow2 as raw', data: Buffer.concat([qcow2Header(), DATA], DATA.length), status: 415 },
    { name: 'a backing file', data: backed, fields: { disk_format: 'qcow2' }, status: 415 },
  ])('refuses $name and keeps nothing', async ({ data, headers, fields, status }) => {
    const image = await alice.create(fields);
    expect((await alice.upload(image.id, data, headers)).status).toBe(status);
    expect(await alice.show(image.id)).toMatchObject({ status: 'queued', size: null });
    expect((await alice.get(`/images/${image.id}/file`)).status).toBe(204);
    await expect(cloud.service.openData(image.id)).rejects.toMatchObject({ status: 404 });
    expect(cloud.files()).toHaveLength(1);
  });
});

describe('an interrupted transfer', () => {
  it('leaves nothing when the client goes away, and can be sent again', async () => {
    const cloud = await serveImages();
    const { id, body } = await beginUpload(cloud);
    expect((await cloud.alice.upload(id, DATA)).status).toBe(409);
    expect(await cloud.service.audit()).toEqual([]);
    body.destroy(new Error('cut'));
    await soon(() => cloud.alice.show(id)).toMatchObject({ status: 'queued' });
    expect(cloud.files()).toEqual([]);
    expect((await cloud.alice.upload(id, DATA)).status).toBe(204);
  });

  it('leaves nothing when the image is deleted, here or on another replica', async () => {
    const cloud = await serveImages();
    const replica = await serveImages({ db: cloud.db, dataDirectory: cloud.dataDirectory });
    for (const deleter of [cloud, replica]) {
      const { id, body, reply } = await beginUpload(cloud);
      await ok(deleter.alice.delete(`/images/${id}`));
      if (deleter === replica) cloud.clock.advance(10_000);
      expect((await reply).status).toBe(410);
      expect(cloud.files()).toEqual([]);
      body.end();
    }
  });

  it('is not swept by another replica while its lease is renewed', async () => {
    const cloud = await serveImages();
    const { id, body, reply } = await beginUpload(cloud);
    const leases = (past) =>
      cloud.db.read((tx) => sql`select 1 from image_loose_data where lease_until > ${past}`.execute(tx.kysely));
    await cloud.db.write((tx) => sql`update image_loose_data set lease_until = ${tx.now + 20_000}`.execute(tx.kysely));
    cloud.clock.advance(10_000);
    await soon(async () => (await leases(Date.now() + 30_000)).rows).toHaveLength(1);
    await serveImages({ db: cloud.db, dataDirectory: cloud.dataDirectory });
    body.end('second half');
    expect((await reply).status).toBe(204);
    expect(String(await ok(cloud.alice.get(`/images/${id}/file`)))).toBe('first half, second half');
  });

  it.each(['its replica restarts', 'its lease ends'])('is swept when %s, and cannot finish late', async (event) => {
    const cloud = await serveImages();
    const { db, directory, dataDirectory } = cloud;
    const { id, body, reply } = await beginUpload(cloud);
    if (event === 'its lease ends')
      await db.write((tx) => sql`update image_loose_data set lease_until = 1`.execute(tx.kysely));
    const next = await serveImages(event === 'its lease ends' ? { db, dataDirectory } : { db, directory });
    expect([cloud.files(), (await next.alice.show(id)).status]).toEqual([[], 'queued']);
    await ok(next.alice.upload(id, Buffer.from('new')));
    body.end();
    expect((await reply).status).toBe(409);
    expect(String(await ok(next.alice.get(`/images/${id}/file`)))).toBe('new');
  });

  it('finishes a delete that could not remove the file', async () => {
    const cloud = await serveImages();
    const id = await cloud.alice.createWith(DATA);
    const path = join(cloud.dataDirectory, cloud.files()[0]);
    rmSync(path);
    mkdirSync(path);
    await ok(cloud.alice.delete(`/images/${id}`));
    rmdirSync(path);
    writeFileSync(path, 'left behind');
    await serveImages({ db: cloud.db, directory: cloud.directory });
    expect(cloud.files()).toEqual([]);
  });
});

it('audits files against records', async () => {
  const { alice, service, files, dataDirectory } = await serveImages();
  const pathOf = (id) =>
    join(
      dataDirectory,
      files().find((name) => name.startsWith(id)),
    );
  const [lost, short] = await Promise.all([1, 2, 3].map(() => alice.createWith(Buffer.from('data'))));
  rmSync(pathOf(lost));
  truncateSync(pathOf(short), 1);
  writeFileSync(join(dataDirectory, 'stray'), '');
  expect(Object.fromEntries((await service.audit()).map(({ kind, resource }) => [kind, resource]))).toEqual({
    'orphan-image-data': 'stray',
    'missing-image-data': lost,
    'damaged-image-data': short,
  });
  expect((await alice.get(`/images/${lost}/file`)).status).toBe(503);
});
