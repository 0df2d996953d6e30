import { beforeAll, expect, it, vi } from 'vitest';
import { clip } from '../../../src/base/text.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { testLog } from '../../support/log.ts';
import { api } from '../share/administration.ts';
import { ABOUT_ONESELF, ADMIN_FIELD, GUARDED_BY_HANDLER, OPEN, levelOf } from './access.ts';
import { belongings, references, referencesIn } from './references.ts';
import { cloudWithRoutes } from './routes.ts';

vi.setConfig({ testTimeout: 300_000 });

const REFUSED = [401, 403, 404];
const IF_MEANT = 'If that is meant, give the route its level in guards/access.ts.';
const IF_NOT_REAL =
  'Give the route its level in guards/access.ts, a real id for each parameter in furnishings.ts, and a body in valid-requests.ts.';

let cloud, guarded, reader, member, outsider, ours, theirs;
const tokenOf = (user) => user.http.headers['x-auth-token'];
const isRead = ({ method }) => ['GET', 'HEAD'].includes(method);
const textOf = ({ body }) => (Buffer.isBuffer(body) ? body.toString() : JSON.stringify(body));
const got = (route, who, reply) => `${route.name} gave ${who} ${reply.status} ${clip(textOf(reply), 200)}`;
const atRest = () => eventually('every operation', async () => (await cloud.admin.operations()).length === 0);

function withoutAdminFields(request) {
  const json = JSON.stringify(request.body, (key, value) => (ADMIN_FIELD.test(key) ? undefined : value));
  return { ...request, body: json && JSON.parse(json) };
}

// All the furniture belongs to the admin's project, in which the reader and the member have their roles.
beforeAll(async () => {
  cloud = await cloudWithRoutes(testLog());
  const { admin, ids, routes } = cloud;
  guarded = routes.filter(({ isOpen }) => !isOpen);
  reader = await admin.addUser('reader', 'admin');
  member = await admin.addUser('member', 'admin');
  outsider = await admin.addUser('member', 'outside');
  const project = admin.projectId;
  await ok(admin.compute.post(`/flavors/${ids.flavors}/action`, { addTenantAccess: { tenant: project } }));
  await ok(api(admin).post(`/types/${ids['/share/types']}/action`, { addProjectAccess: { project } }));
  const outside = (await ok(admin.network.get(`/floatingips/${ids.floatingips}`))).floatingip.floating_network_id;
  ours = await belongings(admin, member, outside);
  theirs = await belongings(admin, outsider, outside);
});

it('serves only the named routes without a token, and lets no stranger past those with a proof of their own', async () => {
  const open = cloud.routes.filter(({ isOpen }) => isOpen);
  const advice = 'Declare the route with route() and a policy rule, or name it in OPEN in guards/access.ts';
  expect(open.map(({ name }) => name).sort(), advice).toEqual(OPEN.toSorted());
  for (const route of open.filter(({ name }) => GUARDED_BY_HANDLER.includes(name))) {
    const request = await route.valid();
    const json = JSON.stringify(request.body, (key, value) =>
      /^(token|original_password)$/.test(key) ? 'wrong' : value,
    );
    const headers = { ...request.headers, authorization: `Bearer ${'B'.repeat(43)}` };
    const { status } = await cloud.send(tokenOf(outsider), { ...request, headers, body: json && JSON.parse(json) });
    expect.soft(REFUSED, route.name).toContain(status);
  }
});

/** The outsider's tokens for other scopes than a project, on which they are a member too. */
async function projectlessTokens() {
  const { admin, logIn } = cloud;
  const [role] = (await ok(admin.identity.get('/roles?name=member'))).roles;
  const user = await admin.addUser('member', 'outside');
  for (const scope of ['domains/default', 'system'])
    await ok(admin.identity.put(`/${scope}/users/${user.userId}/roles/${role.id}`));
  return {
    domain: await logIn(user, { domain: { id: 'default' } }),
    system: await logIn(user, { system: { all: true } }),
    unscoped: await logIn(user, 'unscoped'),
  };
}

/** Whom a route must refuse, by what to call them. */
function barredFrom(route, { domain, system, unscoped }) {
  const level = levelOf(route.name);
  const barred = { 'a caller with no token': undefined };
  if (level === 'anyone') return barred;
  barred['an unscoped token'] = unscoped;
  // As in Keystone, a role on the domain or the system shows users, projects and assignments.
  if (!(isRead(route) && route.prefix === '/identity')) {
    barred['a member of the domain'] = domain;
    // As in Ironic, a member of the system operates every node.
    if (route.prefix !== '/baremetal') barred['a member of the system'] = system;
  }
  if (level !== 'anyMember') barred["another project's member"] = tokenOf(outsider);
  if (level !== 'reader') barred['a reader'] = tokenOf(reader);
  if (level === 'admin' || level === 'nobody') barred['a member'] = tokenOf(member);
  return barred;
}

/** All that an admin can read, without what changes by itself. */
async function state(requests) {
  await atRest();
  const seen = {};
  for (const [route, request] of requests) {
    if (route.method !== 'GET' || route.prefix === '/berth') continue;
    const reply = await cloud.send(tokenOf(cloud.admin), request);
    if (reply.status < 300) seen[route.name] = textOf(reply).replace(/\d{4}-\d\d-\d\d[T ][\d:.]+/g, 'TIME');
  }
  return seen;
}

/** The routes whose 404 proves nothing, unless an admin finds the resource. */
const hiddenFromMembers = new Set();

it('refuses each route to all below its level, and changes nothing for them', async () => {
  const projectless = await projectlessTokens();
  const requests = [];
  for (const route of guarded) requests.push([route, withoutAdminFields(await route.valid())]);
  const before = await state(requests);
  const faults = [];
  for (const [route, request] of requests) {
    // A request that is spoilt by what it names is refused with 400.
    const refusals = route.name === 'POST /compute/v2.1/servers' ? [400, ...REFUSED] : REFUSED;
    const attempts = Object.entries(barredFrom(route, projectless)).map(async ([who, token]) => {
      const reply = await cloud.send(token, request);
      if (reply.status === 404 && token === tokenOf(member)) hiddenFromMembers.add(route);
      if (!(token ? refusals : [401]).includes(reply.status)) faults.push(`${got(route, who, reply)}. ${IF_MEANT}`);
    });
    await Promise.all(attempts);

    const own = { [cloud.ids.projects]: member.projectId, [cloud.ids.users]: member.userId };
    if (levelOf(route.name) !== 'admin' || !Object.values(request.params).some((id) => id in own)) continue;
    const params = Object.fromEntries(Object.entries(request.params).map(([key, id]) => [key, own[id] ?? id]));
    const reply = await cloud.send(tokenOf(member), { ...request, params });
    if (!ABOUT_ONESELF.test(route.name) && !REFUSED.includes(reply.status))
      faults.push(`${got(route, 'a member, on their own id,', reply)}. If that is meant, add it to ABOUT_ONESELF.`);
  }
  expect(faults).toEqual([]);
  expect(await state(requests)).toEqual(before);
});

it("shows a member nothing of another project's in any list, whatever they ask for", async () => {
  const { ids, admin } = cloud;
  const forAll = [ids['/network/flavors'], ids.service_profiles, ours.outside, admin.projectId];
  const isId = (id) => typeof id === 'string' && /^[\da-f-]{32,36}$/.test(id);
  const hidden = [...Object.values(ids), ...Object.values(ours)].filter(
    (id) => isId(id) && ![...forAll, ids.services, ids.endpoints].includes(id),
  );
  const queries = [
    {},
    ...['all_tenants', 'all_projects'].flatMap((all) => [{ [all]: 1 }, { [all]: 1, project_id: admin.projectId }]),
    ...['project_id', 'tenant_id', 'owner', 'project'].map((name) => ({ [name]: admin.projectId })),
    { user_id: admin.userId },
    { is_public: 'none' },
    { is_public: 'all' },
    { visibility: 'all', member_status: 'all' },
  ];
  const faults = [];
  for (const route of guarded.filter((each) => isRead(each) && levelOf(each.name) === 'anyone')) {
    const request = await route.valid();
    for (const query of Object.keys(request.params).length === 0 ? queries : []) {
      const text = textOf(await cloud.send(tokenOf(outsider), { ...request, query }));
      const shown = hidden.find((id) => text.includes(id));
      if (shown) faults.push(`${route.name}?${new URLSearchParams(query)} shows ${shown}: ${clip(text, 300)}`);
    }
  }
  expect(faults).toEqual([]);
});

it("lets a member name nothing of another project's in a body, or below a resource of their own", async () => {
  const table = references(theirs);
  const forMembers = guarded.filter(({ name }) => !['admin', 'nobody'].includes(levelOf(name)));
  const untried = forMembers.flatMap((route) =>
    referencesIn(route).flatMap((field) => (table[route.name]?.[field] ? [] : `${route.name}: ${field}`)),
  );
  expect.soft(untried, 'Add each field to references(), or to HARMLESS, in guards/references.ts').toEqual([]);

  const faults = [];
  for (const route of forMembers) {
    const [, segment, key] = /([^/]+)\/:(\w+)/.exec(route.name) ?? [];
    const request = route.bare();
    const inOwn = { ...request, params: { ...request.params, ...(key && { [key]: theirs[segment] }) } };
    for (const [field, bodyNaming] of Object.entries(table[route.name] ?? {})) {
      await atRest();
      const foreign = await cloud.send(tokenOf(outsider), { ...inOwn, body: await bodyNaming(ours) });
      if (![400, ...REFUSED].includes(foreign.status)) faults.push(got(route, `a foreign ${field}`, foreign));
      const own = await cloud.send(tokenOf(outsider), { ...inOwn, body: await bodyNaming(theirs) });
      if (own.status >= 300) faults.push(`${got(route, `an own ${field}`, own)}. Mend it in references().`);
    }
    const namesChild = Object.values(request.params)
      .slice(1)
      .some((id) => id.length >= 32);
    if (!namesChild || !theirs[segment]) continue;
    const reply = await cloud.send(tokenOf(outsider), inOwn);
    if (!REFUSED.includes(reply.status)) faults.push(got(route, 'a foreign child of an own resource', reply));
  }
  expect(faults).toEqual([]);
});

// This comes last, since it ends by deleting the furniture.
it('lets through all at or above the level, which shows that the refusals were of real resources', async () => {
  const { admin } = cloud;
  const tenantsAt = {
    anyone: { reader, member },
    reader: { reader, member },
    anyMember: { member },
    member: { member },
  };
  const faults = [];
  for (const route of guarded) {
    const level = levelOf(route.name);
    for (const [who, user] of Object.entries(tenantsAt[level] ?? {})) {
      const reply = await cloud.send(tokenOf(user), withoutAdminFields(await route.valid()));
      // A conflict comes only after the resource is found and the policy is passed.
      if (reply.status >= 300 && reply.status !== 409) faults.push(`${got(route, `a ${who}`, reply)}. ${IF_NOT_REAL}`);
      const secret = /\b(cell1|host-\d|nas@guarded)\b/.exec(textOf(reply));
      if (secret) faults.push(`${route.name} tells a ${who} of ${secret[0]}.`);
    }
    const reply = await cloud.send(tokenOf(admin), await route.valid());
    const mustExist = hiddenFromMembers.has(route);
    const isRefused = [401, 403, ...(mustExist ? [404] : [])].includes(reply.status);
    if (isRefused !== (level === 'nobody')) faults.push(`${got(route, 'an admin', reply)}. ${IF_NOT_REAL}`);
  }
  expect(faults).toEqual([]);
});
