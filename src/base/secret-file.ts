import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FileError, messageOf } from './errors.ts';

function synced(descriptor: number, text?: string | Buffer): void {
  try {
    if (text !== undefined) writeFileSync(descriptor, text);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** A reader, or the next start after a power cut, finds the old text or the new. Only the owner can read either. */
export function writeSecretFile(path: string, text: string | Buffer): void {
  const draft = `${path}.new`;
  try {
    rmSync(draft, { force: true });
    synced(openSync(draft, 'wx', 0o600), text);
    renameSync(draft, path);
    synced(openSync(dirname(path), 'r'));
  } catch (error) {
    throw new FileError(path, undefined, `it cannot be written: ${messageOf(error)}`);
  }
}
