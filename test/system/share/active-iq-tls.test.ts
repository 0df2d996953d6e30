import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { anAggregate, byUuid, serveActiveIq, startWeigher } from '../../support/active-iq.ts';
import { runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const AGGREGATES = [anAggregate('a', 1), anAggregate('b', 2)];

async function serverFor(address) {
  const directory = scratchDirectory();
  const [key, cert] = ['server.key', 'server.pem'].map((name) => join(directory, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in'.split(' ');
  await runProgram('openssl', [...request, '-addext', `subjectAltName=IP:${address}`, '-keyout', key, '-out', cert]);
  await runProgram('openssl', ['rehash', directory]);
  const server = await serveActiveIq(AGGREGATES, { tls: { key: readFileSync(key), cert: readFileSync(cert) } });
  const weigh = (options) => startWeigher(server.config(options)).weigh(AGGREGATES.map((each) => byUuid(each)));
  return { calls: server.calls, directory, cert, weigh };
}

it('WEAK: sends the password only to a server that it has verified, unless told otherwise', async () => {
  const { calls, directory, cert, weigh } = await serverFor('127.0.0.1');
  expect(await weigh({})).toMatch(/certificate is not trusted.*aiq_ssl_cert_path/);
  expect(calls).toEqual([]);
  expect(await weigh({ aiq_ssl_cert_path: cert })).toEqual([1, 2]);
  expect(await weigh({ aiq_ssl_cert_path: directory })).toEqual([1, 2]);
  expect(await weigh({ aiq_ssl_verify: false })).toEqual([1, 2]);
});

it('refuses a trusted certificate that is for another address', async () => {
  const { calls, cert, weigh } = await serverFor('127.0.0.2');
  expect([await weigh({ aiq_ssl_cert_path: cert }), calls]).toEqual([
    expect.stringMatching(/not in the cert's list/),
    [],
  ]);
});
