import { PassThrough } from 'node:stream';
import { expect, it, vi } from 'vitest';
import { jsonLog } from '../../../src/app/log/json.ts';
import { LogOutlet } from '../../../src/app/log/outlet.ts';
import { unavailable } from '../../../src/base/errors.ts';
import { openRoute, plainErrorBody } from '../../../src/http/index.ts';
import { testLog } from '../../support/log.ts';
import { serveApis } from '../../support/serve.ts';

it("leaves out a URL's password, and whatever else a library has put on an error", () => {
  const lines = [];
  const cause = new Error('no route to postgresql://berth:hunter@2@db/berth');
  const err = Object.assign(new Error('It failed', { cause }), { code: 'E1', headers: { token: 'hunter2' } });
  jsonLog({ write: (line) => lines.push(line) }).error({ err, pool: 'filer@a', url: 'http://db:5432' }, 'failed');
  expect(lines.join()).not.toContain('hunter');
  expect(JSON.parse(lines[0])).toMatchObject({
    err: { code: 'E1', message: 'It failed: no route to postgresql://berth:***@db/berth' },
    pool: 'filer@a',
    url: 'http://db:5432',
  });
});

it('takes a 503 for an error, unless it went to a program that will keep asking', async () => {
  const away = { method: 'GET', open: 'a test', handle: () => Promise.reject(unavailable('The database is away.')) };
  const routes = [openRoute({ ...away, path: '/poll', routine: 'long-poll' }), openRoute({ ...away, path: '/other' })];
  const log = testLog({ quiet: true });
  const { anonymous } = await serveApis([{ prefix: '', routes, errorBody: plainErrorBody }], [], { log });
  for (const { path } of routes) expect((await anonymous.get(path)).status).toBe(503);
  expect(log.lines.map(({ level }) => level)).toEqual(['debug', 'error']);
});

it('holds a bounded amount for a reader that has stalled, and then says how much was lost', async () => {
  const output = new PassThrough();
  const outlet = new LogOutlet(output);
  for (let count = 0; count < 1000; count++) {
    outlet.write(`${'x'.repeat(10_000)}\n`);
    outlet.flush();
  }
  expect(output.writableLength).toBeLessThan(5 * 2 ** 20);
  let text = '';
  output.on('data', (chunk) => (text += chunk));
  await vi.waitFor(() => expect(text.slice(-100)).toContain('were lost'), 20_000);
  const lines = text.trim().split('\n');
  expect(JSON.parse(lines.pop()).lines).toBe(1000 - lines.length);
});
