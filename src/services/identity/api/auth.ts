import { Type, type Static } from 'typebox';
import { badRequest, forbidden, notFound, unauthorized } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import {
  Reply,
  closed,
  openRoute,
  route,
  senderOf,
  type CallerRequest,
  type OpenRequest,
  type Route,
} from '../../../http/index.ts';
import type { Database } from '../../../store/index.ts';
import type { Logins, Reference, WantedScope } from '../auth/login.ts';
import { MAX_PASSWORD_LENGTH } from '../auth/passwords.ts';
import type { TokenCache } from '../auth/token-cache.ts';
import type { IssuedToken, Token } from '../auth/tokens.ts';
import { grantedRoles, projectsOf } from '../db/assignments.ts';
import { revokeLineage } from '../db/tokens.ts';
import type { CatalogService } from '../model/catalog.ts';
import { DOMAIN_SCOPE, SYSTEM_SCOPE, type Scope } from '../model/scope.ts';
import { catalogView, collection, domainView, projectView, selfLink, tokenView } from './views.ts';

const label = Type.Optional(Type.String({ maxLength: 255 }));
const domain = closed({ id: label, name: label });
const inDomain = { id: label, name: label, domain: Type.Optional(domain) };

const loginBody = closed({
  auth: closed({
    // Left open, so that another method is refused by its name and not for its fields.
    identity: Type.Object({
      methods: Type.Array(Type.String(), { minItems: 1 }),
      password: Type.Optional(
        closed({ user: closed({ ...inDomain, password: Type.String({ maxLength: MAX_PASSWORD_LENGTH }) }) }),
      ),
      token: Type.Optional(closed({ id: Type.String() })),
    }),
    scope: Type.Optional(
      Type.Union([
        closed({
          project: Type.Optional(closed(inDomain)),
          domain: Type.Optional(domain),
          system: Type.Optional(closed({ all: Type.Literal(true) })),
          unscoped: Type.Optional(closed({})),
        }),
        Type.Enum(['unscoped']),
      ]),
    ),
  }),
});

type Auth = Static<typeof loginBody>['auth'];

function complete(noun: 'user' | 'project' | 'domain', reference: Reference): Reference {
  if (reference.domain) complete('domain', reference.domain);
  if (reference.id !== undefined) return reference;
  if (reference.name === undefined) throw badRequest(`Expecting to find id or name in ${noun}.`);
  if (noun === 'domain' || reference.domain) return reference;
  throw badRequest(`Expecting to find domain in ${noun}: a name needs its domain, which here is Default.`);
}

function wantedScope(scope: Auth['scope']): WantedScope {
  if (typeof scope !== 'object') return scope ?? 'default';
  if (Object.keys(scope).length !== 1) {
    throw badRequest('Expecting to find exactly one of project, domain, system and unscoped in scope.');
  }
  if (scope.project) return { project: complete('project', scope.project) };
  if (scope.domain) return { domain: complete('domain', scope.domain) };
  return scope.system ? 'system' : 'unscoped';
}

function logIn(logins: Logins, { identity, scope }: Auth, address: string): Promise<IssuedToken> {
  const wanted = wantedScope(scope);
  const method = [...new Set(identity.methods)].join(' with ');
  if (method === 'password' && identity.password) {
    const { user } = identity.password;
    return logins.withPassword({ user: complete('user', user), password: user.password, address }, wanted);
  }
  if (method === 'token' && identity.token) return logins.withToken(identity.token.id, wanted);
  if (method === 'password' || method === 'token') throw badRequest(`Expecting to find ${method} in identity.`);
  throw unauthorized(`Logging in by ${clip(method)} is not supported. Use either password or token.`);
}

export interface AuthDeps {
  readonly db: Database;
  readonly logins: Logins;
  readonly tokens: TokenCache;
  readonly catalog: readonly CatalogService[];
}

export function authRoutes({ db, logins, tokens, catalog }: AuthDeps): Route[] {
  const tokenReply = (request: OpenRequest, token: IssuedToken): Reply =>
    new Reply({
      // The last tells Berth's commands that its own API is beside this service.
      headers: { 'x-subject-token': token.secret, 'cache-control': 'no-store', 'x-berth-identity': 'built-in' },
      body: { token: tokenView(request, token, request.query.has('nocatalog') ? undefined : catalog) },
    });

  const onSubjectToken = {
    path: '/v3/auth/tokens',
    async load({ headers }: CallerRequest): Promise<IssuedToken> {
      const secret = headers['x-subject-token'];
      if (typeof secret !== 'string') throw notFound('There is no token to look at: send it in X-Subject-Token.');
      const token = await tokens.validate(secret);
      if (!token) throw notFound('Could not find the token: it is unknown, expired or revoked.');
      return { ...token, secret };
    },
    target: ({ user }: Token) => ({ 'target.token.user_id': user.id }),
  };

  const holdsRole = async ({ caller }: CallerRequest, scope: Scope): Promise<boolean> =>
    (await db.read((tx) => grantedRoles(tx, caller.userId, scope))).length > 0;

  return [
    openRoute({
      method: 'POST',
      path: '/v3/auth/tokens',
      open: 'This is where a token comes from.',
      query: ['nocatalog'],
      body: loginBody,
      status: 201,
      handle: async (request) => tokenReply(request, await logIn(logins, request.body.auth, senderOf(request.client))),
    }),
    ...(['GET', 'HEAD'] as const).map((method) =>
      route({
        ...onSubjectToken,
        method,
        policy: method === 'GET' ? 'identity:validate_token' : 'identity:check_token',
        query: ['nocatalog'],
        handle: (request) => tokenReply(request, request.resource),
      }),
    ),
    route({
      ...onSubjectToken,
      method: 'DELETE',
      policy: 'identity:revoke_token',
      handle: ({ resource }) => db.write((tx) => revokeLineage(tx, resource.row)),
    }),
    route({
      method: 'GET',
      path: '/v3/auth/catalog',
      policy: 'identity:get_auth_catalog',
      query: [],
      handle(request) {
        if (request.caller.credentials.roles.length === 0) throw forbidden('An unscoped token has no catalog.');
        return { catalog: catalogView(request, catalog), ...selfLink(request, 'auth/catalog') };
      },
    }),
    route({
      method: 'GET',
      path: '/v3/auth/projects',
      policy: 'identity:get_auth_projects',
      query: [],
      async handle(request) {
        const held = await db.read((tx) => projectsOf(tx, request.caller.userId));
        const usable = held.filter(({ enabled }) => enabled).map((project) => projectView(request, project));
        return collection(request, 'projects', usable, 'auth/projects');
      },
    }),
    route({
      method: 'GET',
      path: '/v3/auth/domains',
      policy: 'identity:get_auth_domains',
      query: [],
      async handle(request) {
        const domains = (await holdsRole(request, DOMAIN_SCOPE)) ? [domainView(request)] : [];
        return collection(request, 'domains', domains, 'auth/domains');
      },
    }),
    route({
      method: 'GET',
      path: '/v3/auth/system',
      policy: 'identity:get_auth_system',
      query: [],
      handle: async (request) => ({
        system: (await holdsRole(request, SYSTEM_SCOPE)) ? [{ all: true }] : [],
        ...selfLink(request, 'auth/system'),
      }),
    }),
  ];
}
