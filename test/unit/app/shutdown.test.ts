import { spawn } from 'node:child_process';
import dns from 'node:dns/promises';
import { once } from 'node:events';
import { connect } from 'node:net';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, it, vi } from 'vitest';
import { serveHttp } from '../../../src/http/index.ts';
import { HOST_CREDENTIAL, joinRequest } from '../../integration/guards/furnishings.ts';
import { httpClient, isLostConnection, ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { BERTH, serveBerth } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

/** An upload that has reached the server, and ends when the test says so. */
async function slowUpload(admin) {
  const { id } = await ok(admin.image.post('/images', { disk_format: 'raw', container_format: 'bare' }));
  const data = new PassThrough();
  data.write(Buffer.alloc(2 ** 20));
  const reply = admin.image.put(`/images/${id}/file`, data, { 'content-type': 'application/octet-stream' });
  await eventually('the upload', async () => (await ok(admin.image.get(`/images/${id}`))).status === 'saving');
  return { id, data, outcome: reply.then(({ status }) => status, isLostConnection) };
}

const stopping = (url) =>
  eventually('/healthz to turn', async () => {
    const reply = await httpClient(url).get('/healthz');
    return reply.status === 503 && reply;
  });

it('turns /healthz, serves on while a request finishes, and then releases the polls and closes', async () => {
  const cloud = await startTestCloud({ config: '[DEFAULT]\nservice_down_time = 3600' });
  const { admin } = cloud;
  await ok(admin.berth.post('/agent/join', await joinRequest(admin, 'real', HOST_CREDENTIAL)));
  const upload = await slowUpload(admin);
  const draining = cloud.drain();
  const health = await stopping(cloud.url);
  expect([health.body, health.headers.get('connection')]).toEqual([{ status: 'stopping' }, 'close']);

  const message = { protocol: 1, everything: false, holding: [] };
  const poll = admin.berth.post('/agent/poll', message, { authorization: `Bearer ${HOST_CREDENTIAL}` });
  await ok(admin.berth.get('/hosts'));
  upload.data.end();
  expect(await upload.outcome).toBe(204);
  const released = performance.now();
  expect(await ok(poll)).toEqual({ orders: [], questions: [] });
  // Left alone, it would be held for ten seconds.
  expect(performance.now() - released).toBeLessThan(8_000);
  await draining;
  await expect(admin.berth.get('/hosts')).rejects.toSatisfy(isLostConnection);
});

it("answers a client that had only just connected, at localhost's second address too", async () => {
  vi.spyOn(dns, 'lookup').mockResolvedValueOnce([{ address: '127.0.0.1' }, { address: '127.0.0.2' }]);
  const server = await serveHttp({ apis: [], log: testLog(), host: 'localhost', port: 0 });
  const socket = connect(new URL(server.url).port, '127.0.0.2');
  await once(socket, 'connect');
  // This one is accepted after the other.
  await httpClient(server.url.replace('localhost', '127.0.0.2')).get('/');
  const closing = server.close();
  socket.write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n');
  expect(await text(socket)).toMatch(/^HTTP\/1.1 404.*connection: close/s);
  await closing;
});

it('cuts a request short at the time-out, and says so', async () => {
  const log = testLog({ quiet: true });
  const cloud = await startTestCloud({ log, config: '[DEFAULT]\ngraceful_shutdown_timeout = 1' });
  const upload = await slowUpload(cloud.admin);
  await cloud.drain();
  expect(await upload.outcome).toBe(true);
  expect(log.lines).toContainEqual(expect.objectContaining({ level: 'warn', requests: 1 }));
  const { admin } = await cloud.restart();
  expect((await ok(admin.image.get(`/images/${upload.id}`))).status).toBe('queued');
});

it('waits out the delay after one signal, and ends at once at a second of another kind', async () => {
  const server = await serveBerth([], { env: { OS_DEFAULT__SHUTDOWN_DELAY: '3600' } });
  const ended = server.kill('SIGTERM');
  await stopping(server.url);
  await server.kill('SIGINT');
  expect(await ended).toBeNull();
});

it('serves on, and stops, when nobody reads its log and when the reader has gone', async () => {
  async function scene() {
    const args = ['serve', '--data', scratchDirectory(), '--listen', '127.0.0.1:0', '--placement-only'];
    const child = spawn(BERTH, args, { env: { PATH: process.env.PATH, OS_IDENTITY__PASSWORD_HASH_ROUNDS: '4' } });
    afterwards(() => child.kill('SIGKILL'));
    const [url] = /http:\S+\d/.exec(await once(child.stdout, 'data'));
    return { child, client: httpClient(url) };
  }
  const { child, client } = await scene();
  // Many times what the socket and the paused stream can hold.
  for (let round = 0; round < 60; round++) await Promise.all(Array.from({ length: 50 }, () => ok(client.get('/'))));
  child.kill();
  expect(await once(child, 'exit')).toEqual([0, null]);

  const deserted = await scene();
  deserted.child.stderr.destroy();
  await eventually('a line to be dropped', async () => {
    await ok(deserted.client.get('/'));
    return /^berth_log_lines_dropped_total [1-9]/m.test(await ok(deserted.client.get('/metrics')));
  });
});
