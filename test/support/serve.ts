import { unauthorized } from '../../src/base/errors.ts';
import { Caller, Policy, baseRules, serveHttp } from '../../src/http/index.ts';
import { httpClient } from './client.ts';
import { testLog } from './log.ts';
import { afterwards } from './scope.ts';

const IMPLIED = { admin: ['member', 'reader'], member: ['reader'] };

const credentialsOf = (role, project, user = `${role}-of-${project}`) => ({
  userId: user,
  userDomainId: 'default',
  roles: [role, ...(IMPLIED[role] ?? [])],
  project: { id: project, domainId: 'default' },
});

/** The values of an option table's defaults, with `changes` laid over them by section. */
export function settingsOf(table, changes = {}) {
  const defaults = (options) => Object.fromEntries(Object.entries(options).map(([name, o]) => [name, o.default]));
  return Object.fromEntries(
    Object.entries(table).map(([section, options]) => [
      section,
      section.endsWith(':NAME') ? new Map() : { ...defaults(options), ...changes[section] },
    ]),
  );
}

/** Serves APIs on loopback with the real policy engine but without the identity service: a token names its holder. */
export async function serveApis(apis, rules, { overrides = {}, log = testLog() } = {}) {
  const policy = new Policy([baseRules, ...rules], overrides);
  async function authenticate(token) {
    if (!token.includes('/')) throw unauthorized('The token is not valid.');
    return credentialsOf(...token.split('/'));
  }
  const server = await serveHttp({ apis, policy, authenticate, log, host: '127.0.0.1', port: 0 });
  afterwards(() => server.close());
  return {
    url: server.url,
    anonymous: httpClient(server.url),
    /** Such as `as('member', 'project-a')`. */
    as: (...holder) => httpClient(server.url, { 'x-auth-token': holder.join('/') }),
    caller: (...holder) => new Caller(credentialsOf(...holder), policy),
  };
}
