import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, it, vi } from 'vitest';
import { startTestCloud } from '../../support/cloud.ts';
import { afterwards } from '../../support/scope.ts';

let admin, url;
beforeAll(async () => {
  ({ admin, url } = await startTestCloud());
});

const listOf = (length, itemAt) => Array.from({ length }, (_, at) => itemAt(at));
const createServer = (server) => admin.compute.post('/servers', { server });
const byPattern = (name) => admin.compute.get(`/servers?${new URLSearchParams({ name })}`);

it.each([
  ['a large body', () => createServer({ name: 'a'.repeat(2 ** 20) }), 413, 'limit of 1048576 bytes'],
  ['a deep body', () => createServer(listOf(32, Number).reduce((inner) => [inner], [])), 400, 'more than 32 deep'],
  ['a long list', () => createServer({ tags: listOf(10_001, String) }), 400, 'more than 10000 entries'],
  ['many keys', () => createServer({ ...listOf(90_000, () => 0) }), 400, 'more than 10000 entries'],
  ['a long URL', () => admin.compute.get(`/servers?name=${'a'.repeat(2 ** 14)}`), 431, 'Too Large'],
  ['a long header', () => admin.compute.get('/servers', { cookie: 'a'.repeat(2 ** 14) }), 431, 'Too Large'],
  ['a long pattern', () => byPattern('.'.repeat(256)), 400, 'at most 255 characters'],
  ['a costly pattern', () => byPattern('(.?){500}'), 400, 'so few repeats'],
  ['many servers', () => admin.create({ min_count: 501 }), 400, '500'],
  ['many networks', () => admin.network.post('/networks', { networks: listOf(251, () => ({})) }), 400, '250'],
  ['many searches', () => admin.berth.get(`/routers?${'search=a&'.repeat(1200)}`), 400, '100 times'],
])('refuses %s, and says why', async (_, send, status, cause) => {
  const reply = await send();
  expect([reply.status, JSON.stringify(reply.body)]).toEqual([status, expect.stringContaining(cause)]);
});

it('gives a body a minute to arrive, and then hangs up', async () => {
  const socket = connect(new URL(url).port, '127.0.0.1');
  const timers = vi.spyOn(globalThis, 'setTimeout');
  afterwards(() => timers.mockRestore());
  await once(socket, 'connect');
  socket.write('POST /identity/v3/auth/tokens HTTP/1.1\r\nhost: a\r\ncontent-length: 100\r\n\r\n{');
  const [expire] = await vi.waitUntil(
    () => timers.mock.calls.find(([work, ms]) => ms === 60_000 && /408/.test(work)),
    30_000,
  );
  expire();
  expect(await text(socket)).toMatch(/^HTTP\/1.1 408 .*more than 60 seconds to arrive/s);
});
