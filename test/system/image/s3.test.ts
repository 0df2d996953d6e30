import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { inspect } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { s3Options } from '../../../src/services/image/data/s3/options.ts';
import { openS3Store } from '../../../src/services/image/data/s3/store.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { PART, chunksOf, dataStoreContract } from '../../support/data-store-contract.ts';
import { testLog } from '../../support/log.ts';
import { afterwards } from '../../support/scope.ts';
import { S3_KEYS, startSeaweedFs } from '../../support/seaweedfs.ts';
import { settingsOf } from '../../support/serve.ts';
import { THOROUGH } from '../../support/thorough.ts';

const DATA = randomBytes(2 * PART + 100);
const BINARY = { 'content-type': 'application/octet-stream' };
let s3;
beforeAll(async () => {
  s3 = await startSeaweedFs();
});

const optionsWith = (changes) => ({
  ...S3_KEYS,
  s3_store_host: s3.url,
  s3_store_bucket: 'images',
  s3_store_create_bucket_on_put: true,
  s3_store_large_object_chunk_size: 5,
  ...changes,
});

function open(changes, { log = testLog(), silenceMs } = {}) {
  const store = openS3Store(settingsOf({ s3: s3Options }, { s3: optionsWith(changes) }).s3, log, silenceMs);
  afterwards(() => store.close());
  return store;
}

/** Stands before the server. A request for which `fault` gives true goes no further. */
async function startRelay() {
  const relay = { fault: () => false };
  const server = createServer((asked, answer) => {
    if (relay.fault(asked, answer)) return;
    const onward = request(s3.url + asked.url, { method: asked.method, headers: asked.headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
    );
    asked.pipe(onward.on('error', () => answer.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterwards(() => server.close().closeAllConnections());
  return Object.assign(relay, { s3_store_host: `http://127.0.0.1:${server.address().port}` });
}

const failure = (cause) => ({ status: 503, cause: { message: expect.stringContaining(cause) } });

describe('a bucket', () => {
  dataStoreContract(() => open());

  it('is reached over TLS only with a trusted certificate', async () => {
    await expect(open({ s3_store_host: s3.tlsUrl }).sizes()).rejects.toMatchObject(failure('s3_store_cacert'));
    expect(await open({ s3_store_host: s3.tlsUrl, s3_store_cacert: s3.cacert }).sizes()).toBeInstanceOf(Map);
  });

  it.each([
    [{ s3_store_secret_key: 'not-the-secret' }, 'SignatureDoesNotMatch'],
    [{ s3_store_bucket: 'absent', s3_store_create_bucket_on_put: false }, 'NoSuchBucket'],
  ])('with %j is reported at the start, and at each use', async (changes, code) => {
    const log = testLog();
    await expect(open(changes, { log }).sizes()).rejects.toMatchObject(failure(code));
    await expect.poll(() => log.lines[0]?.message, { timeout: 20_000 }).toContain(code);
  });

  it('is made by the first upload, and takes a part again after a passing fault', async () => {
    const relay = await startRelay();
    const faults = [
      ['uploads', (answer) => answer.writeHead(404).end('<Error><Code>NoSuchBucket</Code></Error>')],
      ['partNumber=2', (answer) => answer.destroy()],
      ['partNumber=2', (answer) => answer.writeHead(503).end()],
      ['?uploadId', (answer) => answer.end('\n <Error><Code>InternalError</Code></Error>')],
    ];
    relay.fault = ({ url }, answer) => url.includes(faults[0]?.[0]) && faults.shift()[1](answer);
    const store = open({ ...relay, s3_store_bucket: 'new' });
    await store.write('retried', Readable.from(chunksOf(DATA)));
    expect([faults, (await buffer(await store.read('retried'))).equals(DATA)]).toEqual([[], true]);
  });

  it('gives up on a silent server, but waits for a slow reader', async () => {
    const relay = await startRelay();
    const store = open(relay, { silenceMs: 500 });
    relay.fault = () => true;
    await expect(store.read('key')).rejects.toMatchObject(failure('silent'));

    relay.fault = (_, answer) => answer.writeHead(200, { 'content-length': 2 ** 20 }).write('half') || true;
    const reply = await eventually('a reply in time', () => store.read('key').catch(() => undefined));
    await delay(1200);
    expect(reply.destroyed).toBe(false);
    await expect(buffer(reply)).rejects.toThrow('silent');
  });

  it.runIf(THOROUGH)('is listed past the first page', async () => {
    const store = open({ s3_store_bucket: 'many' });
    for (let key = 0; key < 1100; key++) await store.write(`key-${key}`, Readable.from([Buffer.from('x')]));
    expect((await store.sizes()).size).toBe(1100);
  });
});

it('serves two replicas, clears a broken upload, and answers 503 while it is away', async () => {
  const relay = await startRelay();
  const options = optionsWith({ s3_store_host: relay.s3_store_host, s3_store_bucket: 'cloud', default_store: 's3' });
  const config = ['[glance_store]', ...Object.entries(options).map((pair) => pair.join(' = '))].join('\n');
  const log = testLog({ quiet: true });
  const one = await startTestCloud({ config, log });
  const other = await startTestCloud({ config, log, connection: one.connection, hosts: [] });
  const store = open({ s3_store_bucket: 'cloud' });
  const { id } = await ok(one.admin.image.post('/images', { disk_format: 'raw', container_format: 'bare' }));
  const file = `/images/${id}/file`;
  const findings = async () => (await ok(other.admin.berth.get('/audit'))).findings.map(({ kind }) => kind);

  const body = new PassThrough();
  body.write(DATA.subarray(0, PART + 1));
  const cut = one.admin.image.put(file, body, BINARY).catch(() => 'cut');
  await eventually('the upload to begin', async () => (await store.sizes()).size === 1);
  expect(await findings()).toEqual([]);
  body.destroy(new Error('cut'));
  expect(await cut).toBe('cut');
  await eventually(
    'the upload to go',
    async () => (await ok(one.admin.image.get(`/images/${id}`))).status === 'queued',
  );
  expect((await store.sizes()).size).toBe(0);

  await ok(one.admin.image.put(file, DATA, BINARY));
  expect((await ok(other.admin.image.get(file))).equals(DATA)).toBe(true);

  // Amazon's refusals quote the request.
  relay.fault = ({ headers }, answer) =>
    answer.writeHead(403).end(`<Error><Code>AccessDenied</Code><Message>${headers.authorization}</Message></Error>`);
  const replies = [await other.admin.image.get(file)];
  relay.fault = (_, answer) => answer.destroy();
  const second = await ok(one.admin.image.post('/images', { disk_format: 'raw', container_format: 'bare' }));
  replies.push(await one.admin.image.put(`/images/${second.id}/file`, DATA, BINARY));
  expect(replies.map(({ status }) => status)).toEqual([503, 503]);
  expect(await findings()).toEqual(['image-store-unreachable']);
  const said = inspect([log.lines, replies.map((reply) => reply.body)], { depth: 8 });
  expect(said).toContain('AccessDenied');
  for (const secret of Object.values(S3_KEYS)) expect(said).not.toContain(secret);

  relay.fault = () => false;
  await ok(other.admin.image.delete(`/images/${id}`));
  await store.write('stray', Readable.from([Buffer.from('x')]));
  expect([[...(await store.sizes()).keys()], await findings()]).toEqual([['stray'], ['orphan-image-data']]);
});
