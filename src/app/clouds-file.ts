import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Document, Scalar, parseDocument } from 'yaml';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { writeSecretFile } from '../base/secret-file.ts';
import { readTextFile } from '../base/text-file.ts';
import { ADMIN, DOMAIN, REGION, identityCatalogEntry } from '../services/identity/index.ts';
import { readYamlFile } from './yaml-file.ts';

const CLOUD = ['clouds', 'berth'];
const MAX_BYTES = 1024 * 1024;
const HEADING =
  ' Each start of Berth sets the auth_url of the cloud "berth", and its cacert if it knows one. The rest stays as you leave it.';

/**
 * The `clouds.yaml` of a data directory. Pass `adminPassword` to `startIdentity`, and call `publish` once the port is
 * listening. Between the two the password waits in a file of its own, so a crash cannot lose it and `clouds.yaml` is
 * never seen without an address.
 */
export interface CloudsFile {
  readonly path: string;
  /** Chooses the password for a first start, and has saved it durably when it returns. */
  readonly adminPassword: () => string;
  /** Drops that password, which lost to another replica's. */
  readonly onPasswordUnused: () => void;
  /** Points the cloud `berth` at `url`, such as `http://127.0.0.1:8770`. Without `cacert`, one that is there stays. */
  readonly publish: (url: string, cacert?: string) => void;
}

export interface CloudsFileSettings {
  readonly directory: string;
  /** `BERTH_ADMIN_PASSWORD`. Empty counts as not given. */
  readonly password: string | undefined;
  readonly log: Log;
}

/** Always quoted, since Python's YAML 1.1 takes many bare words for numbers, dates or booleans. */
const quoted = (text: string): Scalar => Object.assign(new Scalar(text), { type: Scalar.QUOTE_DOUBLE });

const newCloud = (authUrl: string) => ({
  auth: {
    auth_url: authUrl,
    username: ADMIN,
    user_domain_name: DOMAIN.name,
    project_name: ADMIN,
    project_domain_name: DOMAIN.name,
  },
  region_name: REGION,
  identity_api_version: '3',
});

interface Address {
  readonly authUrl: string;
  readonly cacert: string | undefined;
}

/** Gives the new text of the file, or nothing if it is right as it is. */
function revised(
  text: string,
  { authUrl, cacert }: Address,
  passwords: { first?: string; given?: string },
): string | undefined {
  // With every value read as text, the operator's own are written back as they were spelled.
  const document: Document = parseDocument(text, { schema: 'failsafe' });
  const [fault] = document.errors;
  if (fault) throw new Error(`line ${fault.linePos?.[0].line ?? 1} is not valid YAML`);
  if (text === '') document.commentBefore = HEADING;

  for (const at of [['clouds'], CLOUD]) if (document.getIn(at) === '') document.deleteIn(at);
  const isNew = !document.hasIn(CLOUD);
  const password = passwords.first ?? (isNew ? passwords.given : undefined);
  const isTrusting = cacert === undefined || document.getIn([...CLOUD, 'cacert']) === cacert;
  if (password === undefined && isTrusting && document.getIn([...CLOUD, 'auth', 'auth_url']) === authUrl)
    return undefined;
  if (isNew) document.setIn(CLOUD, new Document(newCloud(authUrl)).contents);
  document.setIn([...CLOUD, 'auth', 'auth_url'], authUrl);
  if (!isTrusting) document.setIn([...CLOUD, 'cacert'], quoted(cacert));
  if (password !== undefined) document.setIn([...CLOUD, 'auth', 'password'], quoted(password));
  return document.toString({ lineWidth: 0 });
}

export const cloudsFilePath = (directory: string): string => join(directory, 'clouds.yaml');

export function passwordIn(path: string): string | undefined {
  return (existsSync(path) && readYamlFile(path, MAX_BYTES).textAt([...CLOUD, 'auth', 'password'])) || undefined;
}

export function cloudsFileIn({ directory, password, log }: CloudsFileSettings): CloudsFile {
  const path = cloudsFilePath(directory);
  const waitingPath = join(directory, 'admin-password');
  const given = password === '' ? undefined : password;

  return {
    path,
    adminPassword() {
      // A new database in an old directory takes the same password, since the old database may yet be used again.
      const chosen = given ?? passwordIn(path) ?? randomBytes(18).toString('hex');
      writeSecretFile(waitingPath, chosen);
      return chosen;
    },
    onPasswordUnused: () => rmSync(waitingPath, { force: true }),
    publish(url, cacert) {
      const first = existsSync(waitingPath) ? readFileSync(waitingPath, 'utf8') : undefined;
      const authUrl = url + identityCatalogEntry.path;
      try {
        const text = revised(
          existsSync(path) ? readTextFile(path, MAX_BYTES) : '',
          { authUrl, cacert },
          { first, given },
        );
        if (text !== undefined) writeSecretFile(path, text);
        rmSync(waitingPath, { force: true });
      } catch (error) {
        // Only clients read this file, so a fault in it must not keep the cloud down.
        const fields = { path, auth_url: authUrl, ...(first !== undefined && { password_file: waitingPath }) };
        log.warn(fields, `clouds.yaml was left as it is: ${messageOf(error)}`);
      }
    },
  };
}
