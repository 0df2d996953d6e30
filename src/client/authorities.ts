import { X509Certificate } from 'node:crypto';
import { FileError, systemCodeOf } from '../base/errors.ts';
import { readTextFile } from '../base/text-file.ts';

export const MAX_PEM_BYTES = 4 * 2 ** 20;

/** Node takes any text for a list of authorities, and then trusts nobody. */
export function readAuthorities(path: string): string {
  const pem = readTextFile(path, MAX_PEM_BYTES);
  try {
    new X509Certificate(pem);
  } catch {
    throw new FileError(path, undefined, 'expected certificates in PEM');
  }
  return pem;
}

/** Whether a connection failed because no known authority signed the server's certificate. */
export const isUntrusted = (error: unknown): boolean =>
  /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(systemCodeOf(error) ?? '');
