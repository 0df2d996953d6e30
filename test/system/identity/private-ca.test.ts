import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchDirectory } from '../../support/scope.ts';
import { standInCloud } from '../../support/stand-in-cloud.ts';

it('trusts a private authority only when told to, and shows a client certificate', async () => {
  const directory = scratchDirectory();
  const [cert, key] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  const tls = { cert: readFileSync(cert), key: readFileSync(key) };
  const { connect } = await standInCloud(
    ({ socket }, reply) => reply.end(String(socket.getPeerX509Certificate() !== undefined)),
    {
      ...tls,
      requestCert: true,
      rejectUnauthorized: false,
    },
  );
  const showsCertificate = async (values) => (await connect(values)).request('compute', 'GET', '/');

  await expect(connect()).rejects.toThrow(/certificate is not trusted.*OS_CACERT/);
  expect(await showsCertificate({ cacert: cert })).toBe(false);
  expect(await showsCertificate({ verify: 'no' })).toBe(false);
  expect(await showsCertificate({ verify: 'False', cacert: join(directory, 'absent.pem') })).toBe(false);
  expect(await showsCertificate({ verify: cert })).toBe(false);
  const hash = execFileSync('openssl', ['x509', '-hash', '-noout', '-in', cert], { encoding: 'utf8' }).trim();
  copyFileSync(cert, join(directory, `${hash}.0`));
  expect(await showsCertificate({ cacert: directory })).toBe(false);
  expect(await showsCertificate({ cacert: cert, cert, key })).toBe(true);
});
