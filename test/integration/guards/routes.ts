import { httpClient } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { HOST_CREDENTIAL, furnish } from './furnishings.ts';
import { SPARE_POOL } from './share-administration.ts';
import { SHARE_POOL, spareShareFor } from './shares.ts';
import { queriesFor, validBodies } from './valid-requests.ts';

/** An action that would spoil the furniture gets a resource of its own. */
const spareFor = async (admin, action) =>
  ['forceDelete', 'os-resetState'].includes(action) ? { id: (await admin.boot()).id } : spareShareFor(admin, action);

/** A route at the newest microversion that has it. */
function describeRoute({ prefix, microversions }, route, ids, bodies, admin) {
  const versions = Object.values(microversions?.features ?? {}).filter((version) => version.within(route));
  const resolved = (part) => (typeof part === 'function' ? part(versions.at(-1)) : part);
  const path = prefix + route.path;
  const name = [route.method, path, route.action ?? []].flat().join(' ');
  const makeBody = route.method === 'PUT' && !route.body ? undefined : bodies[name];
  const params = [...path.matchAll(/([^/]+)\/:(\w+)/g)].map(([, before, key]) => [
    key,
    ids[`${prefix}/${before}`] ?? ids[before] ?? 'word',
  ]);
  const versionHeaders = versions.map(({ text }) => ({ 'openstack-api-version': `${microversions.service} ${text}` }));
  const mediaType = path.endsWith('/file') ? 'application/octet-stream' : route.consumes?.[0];
  const bare = () => ({
    method: route.method,
    path,
    params: Object.fromEntries(params),
    query: queriesFor(ids)[name] ?? {},
    headers: { ...versionHeaders.at(-1), ...(mediaType && { 'content-type': mediaType }) },
  });
  return {
    name,
    prefix,
    method: route.method,
    isOpen: 'open' in route,
    schema: resolved(route.body),
    queryNames: resolved(route.query),
    versionHeaders,
    hasExample: makeBody !== undefined,
    /** Without a body, whose making may change the cloud. */
    bare,
    async valid() {
      const request = bare();
      const params = { ...request.params, ...(await spareFor(admin, route.action)) };
      return { ...request, params, body: await makeBody?.() };
    },
  };
}

/**
 * A furnished cloud, and every route that it serves with a valid request for each. Deletions come last, and undo the
 * furnishing from the top.
 */
export async function cloudWithRoutes(log) {
  const cloud = await startTestCloud({
    hosts: [hostGroup({ count: 2, vcpus: 4096, memory_mb: 2 ** 22, gateway: true })],
    pools: [SPARE_POOL, SHARE_POOL],
    config: '[DEFAULT]\ndefault_share_type = guarded\n',
    log,
  });
  const ids = await furnish(cloud.admin);
  const bodies = validBodies(cloud.admin, ids);
  const all = cloud.apis.flatMap((api) =>
    api.routes.map((route) => describeRoute(api, route, ids, bodies, cloud.admin)),
  );
  const isDeletion = ({ method }) => method === 'DELETE';
  // A host that joins has no agent, so it must not be there to be chosen for a server.
  const isLate = ({ prefix }) => prefix === '/berth';
  const kept = all.filter((route) => !isDeletion(route));
  const anonymous = httpClient(cloud.url);

  async function logIn(user, scope) {
    const identity = { methods: ['password'], password: { user: { id: user.userId, password: 'secret' } } };
    return (await anonymous.post('/identity/v3/auth/tokens', { auth: { identity, scope } })).headers.get(
      'x-subject-token',
    );
  }
  const subject = await logIn(cloud.admin, 'unscoped');

  return {
    ...cloud,
    ids,
    routes: [...kept.filter((route) => !isLate(route)), ...kept.filter(isLate), ...all.filter(isDeletion).reverse()],
    logIn,
    send(token, { method, path, params, query, headers, body }) {
      const url = path.replace(/:(\w+)/g, (_, key) => encodeURIComponent(params[key]));
      const proofs = { 'x-auth-token': token, 'x-subject-token': subject, authorization: `Bearer ${HOST_CREDENTIAL}` };
      return anonymous.request(method, `${url}?${new URLSearchParams(query)}`, body, { ...proofs, ...headers });
    },
  };
}
