import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from './scope.ts';

/** A private authority that signs through an intermediate. Each certificate is `{ cert, key, pem }`: two paths and a text. */
export function privateAuthority() {
  const directory = scratchDirectory();
  let serial = 0;
  function make(issuer, ...extensions) {
    const [cert, key] = ['crt', 'key'].map((ending) => join(directory, `${serial}.${ending}`));
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=number-${serial++}`;
    const signing = issuer ? ['-CA', issuer.cert, '-CAkey', issuer.key] : [];
    const added = extensions.flatMap((extension) => ['-addext', extension]);
    execFileSync('openssl', [...request.split(' '), ...signing, ...added, '-out', cert, '-keyout', key], {
      stdio: 'pipe',
    });
    return { cert, key, pem: readFileSync(cert, 'utf8') };
  }
  const root = make(undefined, 'keyUsage=keyCertSign');
  const intermediate = make(root, 'keyUsage=keyCertSign');
  return {
    root,
    intermediate,
    /** `chain` is the text that a server shows. */
    issue(names = 'IP:127.0.0.1') {
      const leaf = make(intermediate, 'basicConstraints=CA:FALSE', `subjectAltName=${names}`);
      return { ...leaf, chain: leaf.pem + intermediate.pem };
    },
  };
}
