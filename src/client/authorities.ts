import { X509Certificate } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { FileError } from '../base/errors.ts';
import { readTextFile } from '../base/text-file.ts';

export const MAX_PEM_BYTES = 4 * 2 ** 20;

/** In a directory, OpenSSL trusts only the files that `openssl rehash` has named. */
function filesAt(path: string): string[] {
  try {
    const hashed = readdirSync(path).filter((name) => /^[0-9a-f]{8}\.\d+$/.test(name));
    return hashed.map((name) => join(path, name));
  } catch {
    return [path];
  }
}

/** Node takes any text for a list of authorities, and then trusts nobody. */
export function readAuthorities(path: string): string {
  const pem = filesAt(path)
    .map((file) => readTextFile(file, MAX_PEM_BYTES))
    .join('\n');
  try {
    new X509Certificate(pem);
  } catch {
    throw new FileError(path, undefined, 'expected certificates in PEM');
  }
  return pem;
}
