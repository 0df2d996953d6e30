import type { Clock } from '../../base/clock.ts';
import { OperatorError, unauthorized } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { Settings } from '../../base/options.ts';
import { type Api, type Authenticate } from '../../http/index.ts';
import { migrate, type Database, type ReadTx, type WriteTx } from '../../store/index.ts';
import { identityApi } from './api/api.ts';
import { bootstrap } from './auth/bootstrap.ts';
import { LoginLimit } from './auth/login-limit.ts';
import { Logins } from './auth/login.ts';
import { DEFAULT_ROUNDS, Passwords } from './auth/passwords.ts';
import { TokenCache } from './auth/token-cache.ts';
import { adoptProjects } from './db/adoption.ts';
import { projects, users } from './db/named-tables.ts';
import { identitySchema } from './db/schema.ts';
import type { ExternalIdentity, KeystoneDeps } from './keystone/authenticate.ts';
import { catalogOf, type CatalogEntry } from './model/catalog.ts';
import { ADMIN } from './model/names.ts';
import type { identityOptions } from './options.ts';

export { identitySchema };
export { identityRules } from './api/rules.ts';
export type { ExternalIdentity, KeystoneDeps } from './keystone/authenticate.ts';
export { keystoneOptions } from './keystone/options.ts';
export { REGION, type CatalogEntry } from './model/catalog.ts';
export { ADMIN } from './model/names.ts';
export { DOMAIN } from './model/scope.ts';
export { identityOptions } from './options.ts';

export const identityCatalogEntry: CatalogEntry = { type: 'identity', name: 'keystone', path: '/identity/v3' };

export interface IdentityDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof identityOptions>;
  /** The services to advertise. Identity adds its own entry if the list has none. */
  readonly catalog: readonly CatalogEntry[];
  /** Called only on the first start, before the password takes effect, so that it can be saved first. */
  readonly adminPassword: () => string;
  /** Called after that if another replica has created the administrator meanwhile. */
  readonly onPasswordUnused?: () => void;
}

export interface Identity {
  readonly api: Api;
  readonly authenticate: Authenticate;
  /** Whether this start created the administrator. */
  readonly firstStart: boolean;
  readonly projectExists: (tx: ReadTx, id: string) => Promise<boolean>;
  /** Makes a project with each of another cloud's ids, and user `admin` its administrator. */
  readonly adoptProjects: (tx: WriteTx, ids: readonly string[]) => Promise<void>;
  /** A token for user `admin` in project `admin`, for callers in this process, which need no password. */
  readonly issueAdminToken: () => Promise<string>;
}

/** Validates tokens at another cloud's Keystone, in place of `startIdentity`. Only this loads an HTTP client. */
export const connectToKeystone = async (deps: KeystoneDeps): Promise<ExternalIdentity> =>
  (await import('./keystone/authenticate.ts')).keystoneIdentity(deps);

export async function startIdentity({
  db,
  clock,
  log,
  settings,
  catalog,
  adminPassword,
  onPasswordUnused,
}: IdentityDeps): Promise<Identity> {
  await migrate(db, identitySchema);
  const rounds = settings.identity.password_hash_rounds;
  if (rounds < DEFAULT_ROUNDS) log.warn({ rounds }, '[identity] password_hash_rounds is too low for a real cloud');
  const passwords = new Passwords(rounds);
  const firstStart = await bootstrap({ db, log, passwords }, adminPassword, onPasswordUnused);
  const tokens = new TokenCache(db, clock);
  const limit = new LoginLimit(settings.login_limit, clock, log);
  const logins = new Logins({ db, clock, passwords, limit, lifetimeMs: settings.token.expiration * 1000 });
  const listed = catalog.some(({ type }) => type === identityCatalogEntry.type);

  return {
    api: identityApi({
      db,
      passwords,
      tokens,
      logins,
      catalog: catalogOf(listed ? catalog : [identityCatalogEntry, ...catalog]),
    }),
    firstStart,
    async authenticate(secret) {
      const token = await tokens.validate(secret);
      if (token) return token.credentials;
      throw unauthorized(
        'The request you have made requires authentication: the token is unknown, expired or revoked.',
      );
    },
    projectExists: async (tx, id) => (await projects.find(tx, id)) !== undefined,
    adoptProjects,
    issueAdminToken: () =>
      db.write(async (tx) => {
        const admin = await users.named(tx, ADMIN);
        if (!admin?.enabled) throw new OperatorError(`User ${ADMIN} has been disabled, renamed or deleted.`);
        return (await logins.issue(tx, admin, { project: { name: ADMIN } })).secret;
      }),
  };
}
