import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { withUnscoredLast } from '../../../src/services/share/active-iq/scores.ts';
import {
  LEVELS,
  PASSWORD,
  anAggregate,
  byName,
  byUuid,
  hang,
  keyOf,
  replyWith,
  sectionOf,
  serveActiveIq,
  startWeigher,
} from '../../support/active-iq.ts';

const [A, B, C] = [anAggregate('a', 20), anAggregate('b', 30), anAggregate('c', 10)];
const STRANGER = anAggregate('stranger', 0);
const POOLS = [byUuid(A), byUuid(B), byUuid(C)];
const NAMED = [byName(A), byName(B), byName(C)];
const SCORES = [20, 30, 10];
const LEVEL_NAME = 'netapp:performance_service_level_name';
const LEVEL_UUID = 'netapp:aiq_performance_level';

async function rig(options = {}, aggregates = [A, B, C]) {
  const server = await serveActiveIq(aggregates);
  const called = (count) =>
    vi.waitFor(() => expect(server.calls).toHaveLength(count), { interval: 2, timeout: 20_000 });
  const paths = () => server.calls.map(({ url }) => url.pathname.split('/').at(-1));
  return { server, called, paths, ...startWeigher(server.config(options)) };
}

const entry = (aggregate, scores = { total_weighted_score: aggregate.score }) => ({ key: keyOf(aggregate), scores });

describe('the request', () => {
  it('is the only call for pools that report their UUIDs', async () => {
    const { server, weigh } = await rig();
    expect(await weigh(POOLS, { [LEVEL_UUID]: LEVELS.Value, [LEVEL_NAME]: 'outranked' })).toEqual(SCORES);
    expect(server.calls.map(({ body }) => body)).toEqual([
      {
        capacity: '10GB',
        eval_method: 0,
        opt_method: 0,
        priority_order: ['ops', 'latency', 'volume_count', 'size'],
        ssl_key: LEVELS.Value,
        separate_flag: false,
        resource_keys: [A, B, C].map(keyOf),
      },
    ]);
  });

  it('carries the options', async () => {
    const order = 'size , ops : latency,volume_count';
    const options = { aiq_eval_method: 2, aiq_opt_method: 1, aiq_separate_flag: true, aiq_priority_order: order };
    const { server, weigh } = await rig(options);
    expect(await weigh(POOLS)).toMatch(/400 Bad Request: The field opt_method/);
    const priority_order = ['size', 'ops:latency', 'volume_count'];
    expect(server.calls[0].body).toMatchObject({ eval_method: 2, opt_method: 1, separate_flag: true, priority_order });
    expect(server.calls[0].body).not.toHaveProperty('ssl_key');
  });

  it('is not made with a pool of another vendor among the candidates', async () => {
    const { server, weigh, skips } = await rig();
    expect(await weigh([...NAMED, {}], { [LEVEL_NAME]: 'Value' })).toBe('filer@ontap#pool3 is not a NetApp pool.');
    expect([server.calls, await skips()]).toEqual([[], { not_netapp: 1 }]);
  });
});

describe('the scores', () => {
  const entries = [entry(C), entry(STRANGER), entry(A, { total_weighed_score: 20 }), entry(B)];
  it.each([
    ['a bare array', entries],
    ['data', { request_ok: true, status_code: 200, data: entries }],
  ])('are matched by key, in either spelling, from %s', async (_, body) => {
    const { server, weigh } = await rig();
    server.fault = replyWith(body);
    expect(await weigh(POOLS)).toEqual(SCORES);
  });

  it.each([byUuid, byName])('WEAK: of a FlexGroup come from its members (%#)', async (report) => {
    const { weigh } = await rig();
    expect(await weigh([report(A, B), report(B, STRANGER), report(A), report(C)])).toEqual([25, 20, 20, 10]);
  });

  it('put a pool that Active IQ does not know last, and say so once', async () => {
    const { weigh, log } = await rig({}, [
      { ...A, score: -4 },
      { ...B, score: -2 },
    ]);
    expect([await weigh(POOLS), await weigh(NAMED)]).toEqual([
      [-4, -2, -5],
      [-4, -2, -5],
    ]);
    expect(log.lines).toMatchObject([{ level: 'warn', pools: ['filer@ontap#pool2'] }]);
  });

  it('never let a pool without one reach a pool with one', () => {
    const score = fc.integer({ min: -1e6, max: 1e6 }).map((value) => value / 100);
    const property = fc.property(fc.array(score, { minLength: 1 }), (known) => {
      const [unknown, ...rest] = withUnscoredLast([undefined, ...known]);
      expect(rest).toEqual(known);
      expect(unknown).toBeLessThan(Math.min(...known));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('look-ups by name', () => {
  it('WEAK: are cached and shared, so a share costs one call', async () => {
    const { weigh, paths, clock } = await rig();
    const ask = () => weigh(NAMED, { [LEVEL_NAME]: 'Value' });
    expect([...(await Promise.all([ask(), ask(), ask()])), await ask()]).toEqual(Array(4).fill(SCORES));
    expect(paths().sort()).toEqual(['aggregates', ...Array(4).fill('balance'), 'performance-service-levels']);
    clock.advance(600_000);
    await ask();
    expect(paths()).toHaveLength(9);
  });

  it('WEAK: read past the first 1,000 aggregates, and tell clusters apart', async () => {
    const many = Array.from({ length: 2000 }, (_, at) => anAggregate(`other${at}`, 1));
    const { weigh, paths } = await rig({}, [anAggregate('a', 99, 'west'), ...many, A, B, C]);
    expect(await weigh(NAMED)).toEqual(SCORES);
    expect(paths()).toEqual(['aggregates', 'aggregates', 'aggregates', 'balance']);
  });

  it('WEAK: find a level whose name has marks that a query would misread', async () => {
    const { server, weigh } = await rig();
    expect(await weigh(POOLS, { [LEVEL_NAME]: 'Gold & fast|*?' })).toEqual(SCORES);
    expect(server.calls.at(-1).body.ssl_key).toBe(LEVELS['Gold & fast|*?']);
  });

  it('WEAK: lead to no request without keys when every pool is unknown', async () => {
    const { weigh, paths, skips } = await rig({}, [STRANGER]);
    expect(await weigh(NAMED)).toBe('Active IQ knows none of the pools.');
    expect([paths(), await skips()]).toEqual([['aggregates'], { unknown_pools: 1 }]);
  });

  it('find a pool that cannot name its cluster, unless two aggregates have its name', async () => {
    const { weigh } = await rig({}, [A, B, C, anAggregate('b', 99, 'west')]);
    const reports = NAMED.map((report) => ({ ...report, netapp_cluster_name: '' }));
    expect(await weigh(reports)).toEqual([20, 5, 10]);
    expect(await weigh(reports.with(1, { ...reports[1], netapp_aggregate_uuid: B.uuid }))).toEqual(SCORES);
  });

  it('notice a new aggregate within a minute', async () => {
    const aggregates = [A, B];
    const { weigh, clock } = await rig({}, aggregates);
    await weigh(NAMED);
    aggregates.push(C);
    expect(await weigh(NAMED)).toEqual([20, 30, 15]);
    clock.advance(60_000);
    expect(await weigh(NAMED)).toEqual(SCORES);
  });
});

describe('a failure skips the weigher', () => {
  const echo = { error: { message: `No login with ${PASSWORD} or ${JSON.stringify(PASSWORD)}` } };
  const endless = { records: [], _links: { next: { href: '/api/again' } } };
  it.each([
    ['a 500', POOLS, replyWith('<html>', 500), 'http_error', /500 Internal Server Error\.$/],
    ['an error that echoes the password', POOLS, replyWith(echo, 403), 'unauthorized', /with \*\*\* or "\*\*\*"$/],
    ['a dropped connection', POOLS, (response) => response.destroy(), 'unreachable', /^Cannot reach Active IQ/],
    ['WEAK: bad JSON', POOLS, replyWith('[{"key":'), 'bad_reply', /did not answer with JSON/],
    ['WEAK: another shape', POOLS, replyWith({ records: [] }), 'bad_reply', /not a list of scores/],
    ['WEAK: a missing score', POOLS, replyWith([entry(A), entry(B, {})]), 'bad_reply', /no number at scores/],
    ['WEAK: a missing key', POOLS, replyWith([{ scores: entry(A).scores }]), 'bad_reply', /has no key/],
    [
      'WEAK: a record with no cluster',
      NAMED,
      replyWith({ records: [{ key: 'k', name: 'a' }] }),
      'bad_reply',
      /cluster/,
    ],
    ['a score that is text', POOLS, replyWith([entry(A, { total_weighted_score: '9' })]), 'bad_reply', /no number/],
    ['an empty reply', POOLS, replyWith(''), 'bad_reply', /not a list of scores/],
    ['a failure inside a 200', POOLS, replyWith({ request_ok: false, data: [entry(A)] }), 'bad_reply', /failed/],
    ['no score at all', POOLS, replyWith([]), 'unknown_pools', /scored none/],
    ['a huge reply', POOLS, replyWith(' '.repeat(9 * 2 ** 20)), 'bad_reply', /more than 8388608 bytes/],
    ['a list without an end', NAMED, replyWith(endless), 'bad_reply', /does not end/],
  ])('%s', async (_, pools, fault, reason, message) => {
    const { server, weigh, skips, log } = await rig();
    server.fault = fault;
    expect(await weigh(pools)).toMatch(message);
    expect(await skips()).toEqual({ [reason]: 1 });
    expect(JSON.stringify(log.lines)).not.toContain('w0rd');
    server.fault = undefined;
    expect(await weigh(pools)).toEqual(SCORES);
  });

  it('a wrong password', async () => {
    const { weigh, skips } = await rig({ aiq_password: 'mistaken' });
    expect([await weigh(POOLS), await skips()]).toEqual([expect.stringContaining('401'), { unauthorized: 1 }]);
  });

  it.each([
    ['to balance', POOLS, hang],
    ['in a look-up', NAMED, hang],
    ['in mid-reply', POOLS, (response) => response.write('[')],
  ])('WEAK: silence %s, at the deadline', async (_, pools, fault) => {
    const { server, weigh, skips, clock, called } = await rig();
    server.fault = fault;
    const outcome = weigh(pools);
    await called(1);
    clock.advance(5000);
    expect(await outcome).toMatch(/no answer within 5000 ms/);
    await vi.waitFor(async () => expect(await skips()).toEqual({ timeout: 1 }), { interval: 2 });
    server.fault = undefined;
    clock.advance(30_000);
    expect(await weigh(pools)).toEqual(SCORES);
  });

  it('a redirect or a link to another origin, which hears nothing', async () => {
    const other = await serveActiveIq([A, B, C]);
    const href = `http://127.0.0.1:${other.port}/api/datacenter/storage/aggregates`;
    const { server, weigh } = await rig({ aiq_breaker_failures: 9 });
    server.fault = replyWith('', 307, { location: href });
    expect(await weigh(POOLS)).toMatch(/redirects are not followed/);
    for (const link of [href, href.slice('http:'.length)]) {
      server.fault = replyWith({ records: [], _links: { next: { href: link } } });
      expect(await weigh(NAMED)).toMatch(/another origin/);
    }
    expect(other.calls).toEqual([]);
  });
});

describe('the circuit breaker', () => {
  it('opens after three failures, and lets one probe through after each pause', async () => {
    const { server, weigh, clock, breaker } = await rig();
    const threeAtOnce = () => Promise.all([weigh(POOLS), weigh(POOLS), weigh(POOLS)]);
    const open = expect.stringMatching(/^The circuit breaker is open\. Active IQ answered 500/);
    server.fault = replyWith('', 500);
    for (let failure = 0; failure < 3; failure++) expect(await weigh(POOLS)).toMatch(/^Active IQ answered 500/);
    expect(await threeAtOnce()).toEqual([open, open, open]);
    clock.advance(30_000);
    expect(await threeAtOnce()).toEqual([expect.stringMatching(/^Active IQ answered 500/), open, open]);
    expect([server.calls.length, breaker.state.state]).toEqual([4, 'open']);
    server.fault = undefined;
    clock.advance(30_000);
    expect(await threeAtOnce()).toEqual([SCORES, open, open]);
    expect(await threeAtOnce()).toEqual([SCORES, SCORES, SCORES]);
  });

  it('lets every waiting share go at the first deadline', async () => {
    const { server, weigh, clock, called, skips } = await rig();
    server.fault = hang;
    const first = weigh(POOLS);
    clock.advance(4999);
    const later = [weigh(POOLS), weigh(NAMED)];
    await called(3);
    clock.advance(1);
    await Promise.all([first, ...later]);
    await weigh(POOLS);
    expect([server.calls.length, await skips()]).toEqual([3, { timeout: 1, breaker_open: 3 }]);
  });

  it('stays closed when one call hangs while others are answered', async () => {
    const { server, weigh, clock, called } = await rig();
    server.fault = hang;
    const unlucky = weigh(POOLS);
    await called(1);
    server.fault = undefined;
    await weigh(POOLS);
    clock.advance(5000);
    await unlucky;
    expect([await weigh(POOLS), await weigh(POOLS)]).toEqual([SCORES, SCORES]);
  });

  it.each([
    [{ [LEVEL_NAME]: 'Valeu' }, /no performance service level named Valeu\. Did you mean Value\?/],
    [{ [LEVEL_UUID]: 'Value' }, /must be a UUID/],
    [{ [LEVEL_UUID]: STRANGER.uuid }, /400 Bad Request: The field ssl_key/],
  ])("ignores a share's own fault: %o", async (specs, message) => {
    const { weigh } = await rig({ aiq_breaker_failures: 1 });
    expect(await weigh(POOLS, specs)).toMatch(message);
    expect(await weigh(POOLS)).toEqual(SCORES);
  });
});

it.each([
  [{ aiq_hostname: '127.0.0.1' }, /lacks aiq_username, aiq_password\./],
  [{ aiq_username: 'u', aiq_password: 'p' }, /lacks aiq_hostname\./],
  [{ aiq_hostname: 'https://127.0.0.1' }, /no scheme, port or path/],
  [{ aiq_priority_order: 'ops,latancy' }, /Did you mean latency\?/],
  [{ aiq_priority_order: 'ops,size:ops' }, /ops is named twice/],
  [{ aiq_eval_method: 3 }, /at most 2/],
  [{ aiq_hostname: '127.0.0.1', aiq_username: 'u', aiq_password: 'p', aiq_ssl_cert_path: 'lost.pem' }, /no such file/],
])('WEAK: options that are missing or wrong stop start-up: %o', (options, message) => {
  expect(() => startWeigher(sectionOf(options))).toThrow(message);
});

it.each([
  [{}, 200],
  [{ colour: 'red' }, 400],
  [{ capacity: undefined }, 400],
  [{ capacity: 10 }, 400],
  [{ priority_order: ['ops', 'speed'] }, 400],
  [{ resource_keys: [] }, 400],
  [{ resource_keys: [A.uuid] }, 400],
])('the stand-in answers a request changed by %o with %i', async (change, status) => {
  const { server, weigh } = await rig();
  await weigh(POOLS);
  const [{ url, body }] = server.calls;
  const authorization = `Basic ${Buffer.from(`berth:${PASSWORD}`).toString('base64')}`;
  const reply = await fetch(`http://127.0.0.1:${server.port}${url.pathname}`, {
    method: 'POST',
    headers: { authorization, 'content-type': 'application/json' },
    body: JSON.stringify({ ...body, ...change }),
  });
  expect(reply.status).toBe(status);
});
