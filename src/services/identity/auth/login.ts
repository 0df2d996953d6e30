import type { Clock } from '../../../base/clock.ts';
import { notFound, unauthorized, type Refusal } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { projects, users } from '../db/named-tables.ts';
import type { TokenRow, UserRow } from '../db/schema.ts';
import { revokeUserTokens } from '../db/tokens.ts';
import { nameKey } from '../model/names.ts';
import { DOMAIN, DOMAIN_SCOPE, SYSTEM_SCOPE, projectScope, type Scope } from '../model/scope.ts';
import type { LoginLimit } from './login-limit.ts';
import type { Passwords } from './passwords.ts';
import { digestOf, issueToken, readToken, type IssuedToken } from './tokens.ts';

/** Names a user, project or domain. An id wins over a name. */
export interface Reference {
  readonly id?: string;
  readonly name?: string;
  readonly domain?: Reference;
}

/** `default` is the user's default project if they may use it, and otherwise no scope. */
export type WantedScope =
  { readonly project: Reference } | { readonly domain: Reference } | 'system' | 'unscoped' | 'default';

/** A password, with the user whom it is for and the address that it came from. */
export interface Proof {
  readonly user: Reference;
  readonly password: string;
  readonly address: string;
}

export interface LoginDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly passwords: Passwords;
  readonly limit: LoginLimit;
  readonly lifetimeMs: number;
}

/** One message for every cause, so that it does not tell which users exist. */
const wrongPassword = (): Refusal =>
  unauthorized('The request you have made requires authentication: the user or the password is wrong.');

const isTheDomain = ({ id, name = '' }: Reference): boolean =>
  id === undefined ? nameKey(name) === nameKey(DOMAIN.name) : id === DOMAIN.id;

interface Lookup<Row> {
  find(tx: ReadTx, id: string): Promise<Row | undefined>;
  named(tx: ReadTx, name: string): Promise<Row | undefined>;
}

async function lookUp<Row>(tx: ReadTx, table: Lookup<Row>, { id, name = '', domain }: Reference) {
  if (domain && !isTheDomain(domain)) return undefined;
  return id === undefined ? table.named(tx, name) : table.find(tx, id);
}

/** The scopes to try, in order. `undefined` among them is no scope. */
async function scopesFor(tx: ReadTx, user: UserRow, wanted: WantedScope): Promise<(Scope | undefined)[]> {
  if (wanted === 'system') return [SYSTEM_SCOPE];
  if (wanted === 'default' && user.default_project_id) return [projectScope(user.default_project_id), undefined];
  if (typeof wanted === 'string') return [undefined];
  if ('domain' in wanted) return isTheDomain(wanted.domain) ? [DOMAIN_SCOPE] : [];
  const project = await lookUp(tx, projects, wanted.project);
  return project ? [projectScope(project.id)] : [];
}

function noAccess({ name }: UserRow, wanted: WantedScope): Refusal {
  if (typeof wanted === 'string') return unauthorized(`User ${name} has no access to the system.`);
  const [noun, target] = 'project' in wanted ? ['project', wanted.project] : ['domain', wanted.domain];
  return unauthorized(
    `User ${name} has no access to ${noun} ${clip(target.id ?? target.name ?? '')}: ` +
      'it does not exist, it is disabled, or the user has no role on it.',
  );
}

/** The ways to prove who one is. */
export class Logins {
  readonly #deps: LoginDeps;

  constructor(deps: LoginDeps) {
    this.#deps = deps;
  }

  async withPassword(proof: Proof, wanted: WantedScope): Promise<IssuedToken> {
    const checked = await this.#check(proof);
    return this.#deps.db.write(async (tx) => this.issue(tx, await stillValid(tx, checked), wanted));
  }

  /** The new token expires no later than the old one, and is revoked with it. */
  withToken(secret: string, wanted: WantedScope): Promise<IssuedToken> {
    return this.#deps.db.write(async (tx) => {
      const parent = await readToken(tx, digestOf(secret), this.#deps.clock.now());
      if (!parent) throw notFound('Could not find the token: it is unknown, expired or revoked.');
      return this.issue(tx, await users.get(tx, parent.user.id), wanted, parent.row);
    });
  }

  async changePassword(original: Proof, password: string): Promise<void> {
    const checked = await this.#check(original);
    const hash = await this.#deps.passwords.hash(password, original);
    await this.#deps.db.write(async (tx) => {
      await users.update(tx, { ...(await stillValid(tx, checked)), password_hash: hash });
      await revokeUserTokens(tx, checked.id);
    });
  }

  /** Asks for no proof: the caller vouches for the user. */
  async issue(tx: WriteTx, user: UserRow, wanted: WantedScope, parent?: TokenRow): Promise<IssuedToken> {
    const issuedAt = this.#deps.clock.now();
    const expiresAt = issuedAt + this.#deps.lifetimeMs;
    for (const scope of await scopesFor(tx, user, wanted)) {
      const token = await issueToken(tx, { userId: user.id, scope, issuedAt, expiresAt, parent });
      if (token) return token;
    }
    throw noAccess(user, wanted);
  }

  async #check({ user: who, password, address }: Proof): Promise<UserRow> {
    const { db, passwords, limit } = this.#deps;
    const attempt = { address, user: who.id === undefined ? `name ${nameKey(who.name ?? '')}` : `id ${clip(who.id)}` };
    // Asked again before the hash, or guesses that arrive together would all pass.
    const admit = (): void => {
      limit.admit(attempt);
    };
    admit();
    const user = await db.read((tx) => lookUp(tx, users, who));
    const right = await passwords.matches(password, user?.password_hash, { address, admit });
    if (!user?.enabled || !right) {
      limit.failed(attempt);
      throw wrongPassword();
    }
    limit.succeeded(attempt);
    return user;
  }
}

/** A hash takes long, and meanwhile the user may have been disabled or given another password. */
async function stillValid(tx: WriteTx, checked: UserRow): Promise<UserRow> {
  const user = await users.find(tx, checked.id);
  if (!user?.enabled || user.password_hash !== checked.password_hash) throw wrongPassword();
  return user;
}
