import { Policy, baseRules, forwardingOptions, serveHttp } from '../../../src/http/index.ts';
import { identityOptions, identityRules, startIdentity } from '../../../src/services/identity/index.ts';
import { httpClient, ok } from '../../support/client.ts';
import { manualClock } from '../../support/clock.ts';
import { testLog } from '../../support/log.ts';
import { afterwards } from '../../support/scope.ts';
import { settingsOf } from '../../support/serve.ts';
import { testStore } from '../../support/store.ts';

export const PASSWORD = 'correct horse';

export const named = (name) => ({ name, domain: { name: 'Default' } });
export const inProject = (name) => ({ project: named(name) });

/** The identity service on loopback, with its own `authenticate` and a cheap hash. */
export async function startRig({ store, settings, overrides, adminPassword = () => PASSWORD, wrap = (db) => db } = {}) {
  store ??= await testStore();
  const [clock, log] = [manualClock(), testLog()];
  const identity = await startIdentity({
    db: wrap(store.api),
    clock,
    log,
    settings: settingsOf(identityOptions, { identity: { password_hash_rounds: 4 }, ...settings }),
    catalog: [{ type: 'compute', name: 'nova', path: '/compute/v2.1' }],
    adminPassword,
  });
  const policy = new Policy([baseRules, identityRules], overrides);
  const { api, authenticate } = identity;
  const forwarding = settingsOf(forwardingOptions, settings);
  const server = await serveHttp({ apis: [api], authenticate, policy, log, forwarding, host: '127.0.0.1', port: 0 });
  afterwards(() => server.close());

  const as = (token) => httpClient(`${server.url}/identity/v3`, token ? { 'x-auth-token': token } : {});
  async function logInBy(method, proof, scope) {
    const reply = await as().post('/auth/tokens', {
      auth: { identity: { methods: [method], [method]: proof }, scope },
    });
    return { ...reply, token: reply.headers.get('x-subject-token') };
  }
  const logIn = (name, scope, password = PASSWORD) =>
    logInBy('password', { user: { ...named(name), password } }, scope);
  const admin = as(await identity.issueAdminToken());
  const create = async (noun, fields) => (await ok(admin.post(`/${noun}s`, { [noun]: fields })))[noun];
  const idOf = async (noun, name) => (await ok(admin.get(`/${noun}s?name=${name}`)))[`${noun}s`][0].id;

  return {
    url: server.url,
    store,
    clock,
    log,
    identity,
    admin,
    as,
    logIn,
    logInBy,
    create,
    idOf,
    exchange: (token, scope) => logInBy('token', { id: token }, scope),
    isValid: async (token) => (await as(token).get('/auth/projects')).status === 200,
    /** A user with a role in a project of the same name, logged in there. */
    async tenant(name, role = 'member') {
      const project = await create('project', { name });
      const user = await create('user', { name, password: PASSWORD });
      const grant = `/projects/${project.id}/users/${user.id}/roles/${await idOf('role', role)}`;
      await ok(admin.put(grant));
      const { token } = await logIn(name, inProject(name));
      return { project, user, grant, token, client: as(token) };
    },
  };
}
