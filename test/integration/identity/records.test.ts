import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { PASSWORD, inProject, startRig } from './rig.ts';

let rig;
beforeAll(async () => {
  rig = await startRig();
});

const names = async (path, client = rig.admin) => Object.values(await ok(client.get(path)))[0].map(({ name }) => name);
const refused = (code, cause) => ({ body: { error: { code, message: expect.stringContaining(cause) } } });

describe.each(['user', 'project', 'role'])('a %s', (noun) => {
  const all = `/${noun}s`;
  const post = (fields) => rig.admin.post(all, { [noun]: fields });

  it('is created, found, changed and deleted', async () => {
    const name = `Zoë 名前 '; --%`;
    const created = await post({ name: ` ${name} `, description: 'first', team: { floor: 3 } });
    expect(created).toMatchObject({
      status: 201,
      body: { [noun]: { name, description: 'first', team: { floor: 3 } } },
    });
    const path = `${all}/${created.body[noun].id}`;
    expect(await ok(rig.admin.get(path))).toEqual(created.body);
    expect(await names(`${all}?name=${encodeURIComponent(name.toUpperCase())}`)).toEqual([name]);

    const changed = await ok(rig.admin.patch(path, { [noun]: { name: 'renamed', description: null } }));
    expect(changed[noun]).toEqual({ ...created.body[noun], name: 'renamed', description: null });
    expect(await ok(rig.admin.get(path))).toEqual(changed);

    expect((await rig.admin.delete(path)).status).toBe(204);
    for (const method of ['GET', 'DELETE']) {
      expect(await rig.admin.request(method, path)).toMatchObject(refused(404, `Could not find ${noun}`));
    }
  });

  it('has a name of its own, whatever the case and under a race', async () => {
    const replies = await Promise.all(['Café', 'CAFÉ', 'cafe\u0301', 'café '].map((name) => post({ name })));
    expect(replies.map(({ status }) => status).toSorted()).toEqual([201, 409, 409, 409]);
    const { id } = replies.find(({ status }) => status === 201).body[noun];
    expect(await rig.admin.patch(`${all}/${id}`, { [noun]: { name: 'Admin' } })).toMatchObject(refused(409, 'admin'));
  });

  it.each([
    [{ name: undefined }, "'name' is a required property"],
    [{ name: '  ' }, 'not blank'],
    [{ name: 'two\nlines' }, 'control characters'],
    [{ name: 'x'.repeat(256) }, 'name'],
    [{ id: 'mine' }, 'chosen by Berth'],
    [{ options: { immutable: true } }, 'option immutable'],
    [{ links: {} }, 'cannot be set'],
    [{ pasword: 'secret' }, 'Did you mean password?'],
    [{ notes: 'x'.repeat(20_000) }, '16384 bytes'],
  ])('is refused for bad input %#', async (fields, cause) => {
    const before = await names(all);
    expect(await post({ name: 'bad', ...fields })).toMatchObject(refused(400, cause));
    expect(await names(all)).toEqual(before);
  });

  it('cannot be made in another domain', async () => {
    expect(await post({ name: 'bad', domain_id: 'other' })).toMatchObject(refused(404, 'one domain'));
  });
});

describe('users', () => {
  it('log in to their default project only while they may use it', async () => {
    const { user, project, grant } = await rig.tenant('dora');
    await ok(rig.admin.patch(`/users/${user.id}`, { user: { default_project_id: project.id } }));
    const scoped = async (scope) => (await ok(rig.logIn('dora', scope))).token.project?.name;
    expect([await scoped(), await scoped('unscoped')]).toEqual(['dora', undefined]);
    await ok(rig.admin.delete(grant));
    expect(await scoped()).toBeUndefined();
    await ok(rig.admin.delete(`/projects/${project.id}`));
    expect((await ok(rig.admin.get(`/users/${user.id}`))).user).not.toHaveProperty('default_project_id');
    const again = await rig.admin.patch(`/users/${user.id}`, { user: { default_project_id: project.id } });
    expect(again).toMatchObject(refused(400, 'Could not find project'));
  });

  it('change their password by showing the old one', async () => {
    const { user } = await rig.tenant('erin');
    expect(JSON.stringify(user)).not.toMatch(/scrypt|horse/);
    const change = (original_password, password) =>
      rig.as().post(`/users/${user.id}/password`, { user: { original_password, password } });
    expect((await change('wrong', 'new')).status).toBe(401);
    expect((await change(PASSWORD, '')).status).toBe(400);
    expect((await change(PASSWORD, 'new')).status).toBe(204);
    expect([(await rig.logIn('erin')).status, (await rig.logIn('erin', undefined, 'new')).status]).toEqual([401, 201]);
  });

  it('cannot log in while disabled or without a password', async () => {
    await rig.create('user', { name: 'off', password: PASSWORD, enabled: false });
    await rig.create('user', { name: 'keyless' });
    expect((await rig.logIn('off')).status).toBe(401);
    expect((await rig.logIn('keyless', undefined, '')).status).toBe(401);
    expect(await names('/users?enabled=false')).toEqual(['off']);
    expect(await names('/users?domain_id=other')).toEqual([]);
  });
});

describe('projects', () => {
  beforeAll(async () => {
    await rig.create('project', { name: 'both', tags: ['a', 'b'], enabled: false });
    await rig.create('project', { name: 'one', tags: ['a'], enabled: false });
    await rig.create('project', { name: 'none', enabled: false, parent_id: 'default', is_domain: false });
  });

  it.each([
    ['tags=a,b', ['both']],
    ['tags=b&tags=a', ['both']],
    ['tags=a,', ['both', 'one']],
    ['tags-any=a,b', ['both', 'one']],
    ['not-tags=a,b', ['none', 'one']],
    ['not-tags-any=a,b', ['none']],
    ['parent_id=default', ['both', 'none', 'one']],
    ['parent_id=other', []],
    ['is_domain=true', []],
  ])('are filtered by %s', async (filter, wanted) => {
    expect(await names(`/projects?enabled=false&${filter}`)).toEqual(wanted);
  });

  it('have tags that can be edited one by one, by admins alone', async () => {
    const { project, client } = await rig.tenant('tagged');
    const path = `/projects/${project.id}/tags`;
    const odd = `${path}/${encodeURIComponent('名 ?')}`;
    const status = async (method, to, user = rig.admin) => (await user.request(method, to)).status;

    expect((await ok(rig.admin.put(path, { tags: ['a', 'b'] }))).tags).toEqual(['a', 'b']);
    expect([await status('PUT', odd), await status('PUT', odd), await status('GET', odd)]).toEqual([201, 201, 204]);
    expect([await status('DELETE', `${path}/a`), await status('DELETE', `${path}/a`)]).toEqual([204, 404]);
    expect([await status('PUT', `${path}/c`, client), await status('PUT', `${path}/c,d`)]).toEqual([403, 400]);
    expect((await ok(client.get(path))).tags).toEqual(['b', '名 ?']);
    expect(await names('/projects?tags=b&enabled=true')).toEqual(['tagged']);

    await ok(rig.admin.put(path, { tags: Array.from({ length: 80 }, (_, at) => `t${at}`) }));
    expect(await rig.admin.put(`${path}/more`)).toMatchObject(refused(400, 'at most 80'));
    await ok(rig.admin.delete(path));
    expect((await ok(client.get(`/projects/${project.id}`))).project.tags).toEqual([]);
  });

  it('are neither nested nor domains', async () => {
    const post = (fields) => rig.admin.post('/projects', { project: { name: 'inner', ...fields } });
    expect(await post({ parent_id: await rig.idOf('project', 'one') })).toMatchObject(refused(400, 'nested'));
    expect(await post({ is_domain: true })).toMatchObject(refused(400, 'one domain'));
  });

  it('are known to other services', async () => {
    const exists = (id) => rig.store.api.read((tx) => rig.identity.projectExists(tx, id));
    expect([await exists(await rig.idOf('project', 'one')), await exists('one')]).toEqual([true, false]);
  });
});

describe('roles', () => {
  it('that are built in cannot change', async () => {
    const path = `/roles/${await rig.idOf('role', 'member')}`;
    expect(await rig.admin.delete(path)).toMatchObject(refused(403, 'built in'));
    expect(await rig.admin.patch(path, { role: { name: 'other' } })).toMatchObject(refused(403, 'built in'));
    expect((await ok(rig.admin.get('/role_inferences'))).role_inferences).toMatchObject([
      { prior_role: { name: 'admin' }, implies: [{ name: 'member' }] },
      { prior_role: { name: 'member' }, implies: [{ name: 'reader' }] },
    ]);
  });

  it.each([
    ['project', (id) => `/projects/${id}`, (id) => `scope.project.id=${id}`, inProject('admin')],
    ['domain', () => '/domains/default', () => 'scope.domain.id=default', { domain: { id: 'default' } }],
    ['system', () => '/system', () => 'scope.system=all', { system: { all: true } }],
  ])('are granted on the %s, listed and taken away', async (kind, pathOf, filterOf, scope) => {
    const [project, role] = [await rig.idOf('project', 'admin'), await rig.idOf('role', 'member')];
    const user = await rig.create('user', { name: `on-${kind}`, password: PASSWORD });
    const held = `${pathOf(project)}/users/${user.id}/roles`;
    const status = async (method, id = role) => (await rig.admin.request(method, `${held}/${id}`)).status;
    const listed = async (more) =>
      (await ok(rig.admin.get(`/role_assignments?user.id=${user.id}&${filterOf(project)}&${more}`))).role_assignments;

    expect([await status('HEAD'), await status('PUT', 'absent'), (await rig.logIn(user.name, scope)).status]).toEqual([
      404, 404, 401,
    ]);
    expect([await status('PUT'), await status('PUT'), await status('HEAD')]).toEqual([204, 204, 204]);
    expect((await rig.logIn(user.name, scope)).status).toBe(201);
    expect(await names(held)).toEqual(['member']);
    expect(await listed('')).toEqual([
      {
        role: { id: role },
        user: { id: user.id },
        scope: { [kind]: expect.any(Object) },
        links: { assignment: `${rig.admin.baseUrl}${held}/${role}` },
      },
    ]);
    expect(await listed('effective&include_names=True')).toMatchObject([
      { role: { name: 'member' }, user: { name: user.name } },
      { role: { name: 'reader' } },
    ]);
    expect(await listed(`effective&role.id=${await rig.idOf('role', 'reader')}`)).toHaveLength(1);
    expect([await status('DELETE'), await status('DELETE'), await listed('')]).toEqual([204, 404, []]);
  });

  it('go with their user or project', async () => {
    const assignments = async () => (await ok(rig.admin.get('/role_assignments'))).role_assignments;
    const before = await assignments();
    const [one, two] = [await rig.tenant('gone-1'), await rig.tenant('gone-2')];
    await ok(rig.admin.delete(`/users/${one.user.id}`));
    await ok(rig.admin.delete(`/projects/${two.project.id}`));
    expect(await assignments()).toEqual(before);
  });

  it('cannot be granted to groups', async () => {
    expect(await rig.admin.put('/projects/p/groups/g/roles/r')).toMatchObject(refused(404, 'does not support groups'));
  });
});

describe('policy', () => {
  it("keeps a member out of every route but those for the member's own records", async () => {
    const [alice, bob] = [await rig.tenant('alice'), await rig.tenant('bob')];
    const values = { user: bob.user.id, project: bob.project.id, role: await rig.idOf('role', 'admin') };
    const allowed = [];
    for (const { method, path } of rig.identity.api.routes.filter((route) => 'policy' in route)) {
      const filled = path.slice('/v3'.length).replace(/:(\w+)/g, (_, name) => values[name] ?? 'default');
      const { status } = await alice.client.request(method, filled, undefined, { 'x-subject-token': bob.token });
      if (status !== 403) allowed.push(`${method} ${path}`);
    }
    const open = [
      'auth/catalog',
      'auth/projects',
      'auth/domains',
      'auth/system',
      'domains/:id',
      'regions',
      'regions/:id',
    ];
    expect(allowed).toEqual(open.map((path) => `GET /v3/${path}`));

    expect((await ok(alice.client.get(`/users/${alice.user.id}`))).user).toEqual(alice.user);
    expect((await ok(alice.client.get(`/projects/${alice.project.id}`))).project).toEqual(alice.project);
    expect(await names(`/users/${alice.user.id}/projects`, alice.client)).toEqual(['alice']);
    expect((await alice.client.patch(`/users/${alice.user.id}`, { user: { password: 'new' } })).status).toBe(403);
    expect((await alice.client.put(alice.grant.replace(/\w+$/, values.role))).status).toBe(403);
  });

  it.each([
    ['/system', { system: { all: true } }, ['domain', 'project', 'system']],
    ['/domains/default', { domain: { id: 'default' } }, ['domain', 'project']],
  ])('lets a reader on %s look but not change', async (path, scope, seen) => {
    const user = await rig.create('user', { name: `reader${path}`, password: PASSWORD });
    await ok(rig.admin.put(`${path}/users/${user.id}/roles/${await rig.idOf('role', 'reader')}`));
    const reader = rig.as((await rig.logIn(user.name, scope)).token);
    expect(await names('/users?name=admin', reader)).toEqual(['admin']);
    const { role_assignments } = await ok(reader.get(`/role_assignments?user.id=${await rig.idOf('user', 'admin')}`));
    expect(role_assignments.flatMap(({ scope }) => Object.keys(scope))).toEqual(seen);
    expect((await reader.delete(`/users/${user.id}`)).status).toBe(403);
  });

  it('can let members grant one role in their own project', async () => {
    const rule = "rule:admin_required or (project_id:%(target.project.id)s and 'reader':%(target.role.name)s)";
    const own = await startRig({ overrides: { 'identity:create_grant': rule } });
    const [alice, bob] = [await own.tenant('alice'), await own.tenant('bob')];
    const grant = async ({ project }, role) =>
      (await alice.client.put(`/projects/${project.id}/users/${bob.user.id}/roles/${await own.idOf('role', role)}`))
        .status;
    expect([await grant(alice, 'reader'), await grant(alice, 'admin'), await grant(bob, 'reader')]).toEqual([
      204, 403, 403,
    ]);
  });
});
