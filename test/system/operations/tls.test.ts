import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect as connectPlainly } from 'node:net';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { Agent, request } from 'undici';
import { expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { startCloud } from '../../../src/app/cloud.ts';
import { loadConfiguration } from '../../../src/app/config/index.ts';
import { allOptions } from '../../../src/app/tables.ts';
import { privateAuthority } from '../../support/certificates.ts';
import { manualClock } from '../../support/clock.ts';
import { startLibvirt } from '../../support/libvirt.ts';
import { testLog } from '../../support/log.ts';
import { serveBerth, spawnBerth } from '../../support/programs.ts';
import { agentArguments, startAgent } from '../../support/real-hosts.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

/** Writes the files, and a configuration that names them by relative paths. */
function configured({ cert, key }, more = '') {
  const directory = scratchDirectory();
  const [config, certFile, keyFile] = ['berth.conf', 'cert.pem', 'key.pem'].map((name) => join(directory, name));
  if (cert !== undefined) writeFileSync(certFile, cert);
  if (key !== undefined) writeFileSync(keyFile, key);
  const lines = `cert_file = cert.pem\n${key === undefined ? '' : 'key_file = key.pem\n'}`;
  writeFileSync(config, `[identity]\npassword_hash_rounds = 4\n[ssl]\n${lines}${more}`);
  return { directory, config, certFile, keyFile };
}

async function start({ directory, config }, plan) {
  const configuration = loadConfiguration(allOptions, { files: [config] });
  const listen = { host: '127.0.0.1', port: 0 };
  const cloud = await startCloud({ directory, listen, configuration, log: testLog(), ...plan });
  afterwards(() => cloud.stop());
  return cloud;
}

const keyOf = ({ key }) => readFileSync(key, 'utf8');

it('serves the demo, the stock client, the commands, a what-if and an agent under a private authority', async () => {
  const authority = privateAuthority();
  const leaf = authority.issue();
  const { config } = configured({ cert: leaf.chain, key: keyOf(leaf) }, `cacert = ${authority.root.cert}`);
  const server = await serveBerth(['--demo', '--config', config]);
  expect(server.url).toMatch(/^https:/);
  expect(await server.openstack('server', 'show', 'web', '-f', 'value', '-c', 'status')).toBe('ACTIVE');

  const token = await server.openstack('token', 'issue', '-f', 'value', '-c', 'id');
  const dispatcher = new Agent({ connect: { ca: authority.root.pem } });
  const headers = { 'x-auth-token': token, 'content-type': 'application/json' };
  const body = JSON.stringify({ flavor: 'small', count: 3 });
  const whatIf = await request(`${server.url}/berth/v1/what-if`, { method: 'POST', headers, body, dispatcher });
  expect(await whatIf.body.json()).toMatchObject({ fits: true });

  const [libvirt, state] = [await startLibvirt(), scratchDirectory()];
  const doubter = spawnBerth(agentArguments(libvirt, state, '--name', 'real', '--url', server.url));
  await doubter.printed(/issuer certificate.*--cacert/);
  await doubter.kill();
  const joining = await startAgent(agentArguments(libvirt, state, '--name', 'real'), server.clientEnv);
  expect(await joining.kill()).toBe(0);
  // With no options at all, it remembers both the address and the authority.
  await startAgent(agentArguments(libvirt, state));
  expect((await server.berth('host', 'list')).stdout).toMatch(/^real +real +up/m);

  // Neither the agent's poll nor a handshake that never ends holds the exit up.
  const silent = connectPlainly(new URL(server.url).port, '127.0.0.1').on('error', () => undefined);
  await once(silent, 'connect');
  expect(await server.kill()).toBe(0);
  expect(server.stderr.match(/.*("level":50|cut short|agent\/poll).*/g)).toBeNull();
  expect(server.stderr).not.toContain(token);
});

it('names the file and the cause of each mistake', async () => {
  const authority = privateAuthority();
  const [leaf, other] = [authority.issue(), authority.issue()];
  const [cert, key] = [leaf.chain, keyOf(leaf)];
  const locked = execFileSync('openssl', ['pkey', '-in', leaf.key, '-aes128', '-passout', 'pass:word']);
  for (const [files, want, more] of [
    [{ key }, /cert\.pem: there is no such file/],
    [{ cert: key, key: cert }, /cert\.pem: expected a certificate in PEM/],
    [{ cert: cert.slice(0, -200), key }, /cert\.pem: certificate 2 is damaged/],
    [{ cert: authority.intermediate.pem + leaf.pem, key }, /cert\.pem: the server's own certificate must come first/],
    [{ cert }, /cert\.pem: expected a private key.*key_file/],
    [{ cert, key: keyOf(other) }, /key\.pem: this is not the key of the certificate in .*cert\.pem/],
    [{ cert, key: locked }, /key\.pem: the key has a passphrase/],
    [{ cert, key }, /with \[ssl\] ciphers: .*no cipher match/, 'ciphers = NONSENSE'],
    [{ cert, key }, /key\.pem: expected certificates/, 'cacert = key.pem'],
    [{ cert, key }, /berth\.conf:6: .*ca_file.*does not ask clients/, 'ca_file = cert.pem'],
    [{ cert, key }, /berth\.conf:5: .*key_file.*needs cert_file/, 'cert_file ='],
  ]) {
    await expect.soft(start(configured(files, more))).rejects.toThrow(want);
  }
});

it('takes one file as Windows saves it, and gives clouds.yaml a name and an authority that fit', async () => {
  const authority = privateAuthority();
  const leaf = authority.issue('DNS:*.example.org,DNS:cloud.example.org');
  const cert = `\uFEFF${keyOf(leaf)}${leaf.chain}${authority.root.pem}`.replaceAll('\n', '\r\n  ');
  const files = configured({ cert });
  const cloud = await start(files);
  expect(parse(readFileSync(cloud.cloudsFile, 'utf8')).clouds.berth).toMatchObject({
    auth: { auth_url: `https://cloud.example.org:${new URL(cloud.url).port}/identity/v3` },
    cacert: files.certFile,
  });
});

it('shows a new certificate without a restart, and keeps the old one until both files are in place', async () => {
  const authority = privateAuthority();
  const [old, renewed] = [authority.issue(), authority.issue()];
  const files = configured({ cert: old.chain, key: keyOf(old) });
  const [clock, log] = [manualClock(Date.now()), testLog()];
  const { url } = await start(files, { clock, log });
  async function shown() {
    const socket = connect({ host: '127.0.0.1', port: new URL(url).port, ca: authority.root.pem });
    await once(socket, 'secureConnect');
    const { subject } = socket.getPeerX509Certificate();
    socket.destroy();
    return subject;
  }
  const logged = (message) =>
    vi.waitFor(() => {
      clock.advance(5_000);
      expect(log.lines).toContainEqual(expect.objectContaining({ message }));
    }, 20_000);

  writeFileSync(files.certFile, renewed.chain);
  await logged('the old certificate stays in use');
  expect(await shown()).toBe(new X509Certificate(old.pem).subject);
  copyFileSync(renewed.key, files.keyFile);
  await logged('a new certificate is in use');
  expect(await shown()).toBe(new X509Certificate(renewed.pem).subject);
});
