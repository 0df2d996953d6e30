import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Type, type Static } from 'typebox';
import { Check } from 'typebox/schema';
import { FileError } from '../base/errors.ts';
import { readJson, replaceFile } from './files.ts';

const identitySchema = Type.Object({
  /** Of Berth's own API. */
  url: Type.String(),
  /** The path of the private authority that `url` is trusted by. */
  cacert: Type.Optional(Type.String()),
  name: Type.String(),
  credential: Type.String(),
  /** False from when the credential is made until a control plane has accepted it. */
  joined: Type.Boolean(),
});

/** What lets an agent come back as the same host. */
export type Identity = Static<typeof identitySchema>;

const pathIn = (directory: string): string => join(directory, 'identity.json');

export const newCredential = (): string => randomBytes(32).toString('base64url');

export function readIdentity(directory: string): Identity | undefined {
  const path = pathIn(directory);
  try {
    const stored = readJson(path);
    if (stored === undefined || Check(identitySchema, stored)) return stored;
  } catch (error) {
    // The parser's message quotes the file, which holds the credential.
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new FileError(
    path,
    undefined,
    'it is damaged. Remove it, and join with a token from `berth host token --host`.',
  );
}

export function writeIdentity(directory: string, identity: Identity): void {
  replaceFile(pathIn(directory), `${JSON.stringify(identity, null, 2)}\n`);
}
