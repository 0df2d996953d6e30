import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { afterAll, beforeEach, expect, it, vi } from 'vitest';
import { Passwords } from '../../../src/services/identity/auth/passwords.ts';

// Files share their modules, so a mock would miss one that another file has loaded.
const scrypt = vi.spyOn(crypto, 'scrypt');
syncBuiltinESMExports();
afterAll(() => {
  scrypt.mockRestore();
  syncBuiltinESMExports();
});

const passwords = new Passwords(4);
beforeEach(() => void scrypt.mockClear());

it('accepts the password in either Unicode form, and no other', async () => {
  const stored = await passwords.hash('café');
  const tried = ['café', 'cafe\u0301', 'cafe', 'Café', 'café ', ''].map((text) => passwords.matches(text, stored));
  expect(await Promise.all(tried)).toEqual([true, true, false, false, false, false]);
});

it('reads a hash that Python made with another cost', async () => {
  const stored = '$scrypt$ln=6,r=4,p=2$c2l4dGVlbiBieXRlIHNhbA$IPPn8hLtB1zp35nK4an4MWnHb1rl/Ife2kYq8CkGlTQ';
  expect(await passwords.matches('correct horse', stored)).toBe(true);
});

it('does the same work when there is no hash', async () => {
  await passwords.matches('x', await passwords.hash('y'));
  expect(await passwords.matches('x', undefined)).toBe(false);
  const [, known, unknown] = scrypt.mock.calls.map(([, salt, bytes, cost]) => [salt.length, bytes, cost]);
  expect(unknown).toEqual(known);
});

it('runs at most two hashes of a flood at once, refuses the overflow and recovers', async () => {
  const flood = Promise.allSettled(Array.from({ length: 150 }, () => passwords.hash('x')));
  const running = scrypt.mock.calls.length;
  expect([1, 2]).toContain(running);
  const refused = (await flood).flatMap(({ reason }) => reason?.status ?? []);
  expect(refused).toEqual(Array(50 - running).fill(429));
  expect(await passwords.matches('x', await passwords.hash('x'))).toBe(true);
});

it('lets senders take turns, and saves the hash of one that is no longer admitted', async () => {
  const order = [];
  const from = (address) => passwords.hash('x', { address, admit: () => order.push(address) });
  const admit = () => expect.unreachable('late');
  const hashes = [...Array(20).fill('flood'), 'other'].map(from);
  await expect(passwords.hash('x', { address: 'flood', admit })).rejects.toThrow('late');
  await Promise.all(hashes);
  expect(order.indexOf('other')).toBeLessThanOrEqual(3);
  expect(scrypt).toHaveBeenCalledTimes(21);
});
