import { expect, it, vi } from 'vitest';
import { Passwords } from '../../../src/services/identity/auth/passwords.ts';
import { afterwards } from '../../support/scope.ts';
import { PASSWORD, named, startRig } from '../identity/rig.ts';

async function scene(settings) {
  const rig = await startRig({ settings });
  /** The tests' client is on loopback, which is a trusted proxy by default. */
  function logIn(from, name, password = PASSWORD) {
    const identity = { methods: ['password'], password: { user: { ...named(name), password } } };
    return rig.as().post('/auth/tokens', { auth: { identity } }, { 'x-forwarded-for': from });
  }
  const statusOf = async (...login) => (await logIn(...login)).status;
  /** How many guesses, all sent at once, were looked at. */
  async function guess(count, loginAt) {
    const statuses = await Promise.all(Array.from({ length: count }, (_, at) => statusOf(...loginAt(at), 'wrong')));
    expect(statuses.filter((status) => ![401, 429].includes(status))).toEqual([]);
    return statuses.filter((status) => status === 401).length;
  }
  return { ...rig, logIn, statusOf, guess };
}

/** A hash or two are under way when the last failure that is allowed comes in. */
const about = (limit) => expect.toSatisfy((count) => count >= limit && count <= limit + 2);

it.each(['admin', 'nobody'])(
  'refuses an address that keeps guessing at %s, unhashed, until it has waited',
  async (name) => {
    const { logIn, statusOf, clock } = await scene();
    for (let count = 0; count < 10; count++) expect(await statusOf('192.0.2.1', name, 'wrong')).toBe(401);
    const matches = vi.spyOn(Passwords.prototype, 'matches');
    afterwards(() => matches.mockRestore());
    const { status, headers, body } = await logIn('192.0.2.1', name.toUpperCase());
    expect([status, headers.get('retry-after'), body.error.message]).toEqual([
      429,
      '6',
      'Too many wrong passwords came from this address. Try again in 6 s.',
    ]);
    expect(matches).not.toHaveBeenCalled();
    clock.advance(6000);
    expect([await statusOf('192.0.2.1', name, 'wrong'), await statusOf('192.0.2.1', name)]).toEqual([401, 429]);
  },
);

it('lets no burst past, and no stranger lock the admin out', async () => {
  const { guess, statusOf, admin } = await scene();
  expect(await guess(60, () => ['192.0.2.1', 'admin'])).toEqual(about(10));
  expect(await statusOf('192.0.2.2', 'admin')).toBe(201);
  expect((await admin.get('/users')).status).toBe(200);
});

it('limits guesses at many users, and spares a user who has logged in from that address', async () => {
  const { guess, statusOf, create } = await scene();
  await create('user', { name: 'newcomer', password: PASSWORD });
  expect(await statusOf('192.0.2.1', 'admin')).toBe(201);
  expect(await guess(80, (at) => ['192.0.2.1', `user-${at}`])).toEqual(about(60));
  expect([await statusOf('192.0.2.1', 'newcomer'), await statusOf('192.0.2.1', 'admin')]).toEqual([429, 201]);
});

it('does not count right passwords', async () => {
  const { statusOf } = await scene();
  const statuses = await Promise.all(Array.from({ length: 90 }, () => statusOf('192.0.2.1', 'admin')));
  expect(new Set(statuses)).toEqual(new Set([201]));
});

it('counts guesses at the route that changes a password', async () => {
  const { as, idOf } = await scene({ login_limit: { failures_per_user: 1 } });
  const path = `/users/${await idOf('user', 'admin')}/password`;
  const change = async () => (await as().post(path, { user: { original_password: 'wrong', password: 'new' } })).status;
  expect([await change(), await change()]).toEqual([401, 429]);
});

it.each([
  { name: 'a header from an untrusted peer', trusted: [], from: (at) => `192.0.2.${at}` },
  { name: 'hops that the client made up', from: (at) => `192.0.2.${at}, 198.51.100.1` },
  { name: 'a chain of proxies', trusted: ['127.0.0.0/8', '10.0.0.0/8'], from: (at) => `192.0.2.1, 10.0.0.${at}` },
  { name: 'ports', from: (at) => (at % 2 ? `192.0.2.1:${at}` : `[::ffff:192.0.2.1]:${at}`) },
  { name: 'one IPv6 network', from: (at) => `2001:db8::${at}` },
  { name: 'hops that are no addresses', from: (at) => `unknown-${at}` },
])('sees one sender behind $name', async ({ trusted, from }) => {
  const { guess } = await scene({
    login_limit: { failures_per_user: 2 },
    oslo_middleware: trusted && { trusted_proxies: trusted },
  });
  expect(await guess(10, (at) => [from(at), 'admin'])).toEqual(about(2));
});

it('can be turned off', async () => {
  const { guess } = await scene({ login_limit: { failures_per_user: 0, failures_per_address: 0 } });
  expect(await guess(70, () => ['192.0.2.1', 'admin'])).toBe(70);
});
