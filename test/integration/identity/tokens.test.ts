import { describe, expect, it, vi } from 'vitest';
import { tokenRevision } from '../../../src/services/identity/db/tokens.ts';
import { ok } from '../../support/client.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { engine, testStore } from '../../support/store.ts';
import { PASSWORD, inProject, startRig } from './rig.ts';

const revoke = (client, token) => client.delete('/auth/tokens', { 'x-subject-token': token });

/** The database, with some of its methods replaced. */
const altered = (changes) => (db) => ({
  engine: db.engine,
  read: (body) => db.read(body),
  write: (body) => db.write(body),
  listen: (channel, listener) => db.listen(channel, listener),
  ...changes(db),
});

/** Holds back the answer to the next read after `arm`, until `release`. */
function slowRead() {
  let hold;
  const wrap = altered((db) => ({
    async read(body) {
      const held = hold;
      hold = undefined;
      const answer = await db.read(body);
      await held?.();
      return answer;
    },
  }));
  const arm = () => new Promise((reached) => (hold = () => new Promise((release) => reached(release))));
  return { wrap, arm };
}

describe('a token', () => {
  it.each([
    ['it is revoked', (_, { client, token }) => revoke(client, token)],
    ['the user is disabled', (admin, { user }) => admin.patch(`/users/${user.id}`, { user: { enabled: false } })],
    ['the user is deleted', (admin, { user }) => admin.delete(`/users/${user.id}`)],
    ['the password is reset', (admin, { user }) => admin.patch(`/users/${user.id}`, { user: { password: 'new' } })],
    ['the password is removed', (admin, { user }) => admin.patch(`/users/${user.id}`, { user: { password: null } })],
    [
      'the user changes the password',
      (_, { client, user }) =>
        client.post(`/users/${user.id}/password`, { user: { original_password: PASSWORD, password: 'new' } }),
    ],
    [
      'the project is disabled',
      (admin, { project }) => admin.patch(`/projects/${project.id}`, { project: { enabled: false } }),
    ],
    ['the project is deleted', (admin, { project }) => admin.delete(`/projects/${project.id}`)],
    ['its last role is taken away', (admin, { grant }) => admin.delete(grant)],
    ['its last role is deleted', (admin, _, role) => admin.delete(`/roles/${role.id}`)],
  ])('dies for good when %s', async (_, change) => {
    const rig = await startRig();
    const role = await rig.create('role', { name: 'custom' });
    const [alice, bob] = [await rig.tenant('alice', 'custom'), await rig.tenant('bob')];
    expect(await rig.isValid(alice.token)).toBe(true);

    await ok(change(rig.admin, alice, role));
    expect(await rig.isValid(alice.token)).toBe(false);
    expect(await rig.isValid(bob.token)).toBe(true);

    await rig.admin.patch(`/users/${alice.user.id}`, { user: { enabled: true } });
    await rig.admin.patch(`/projects/${alice.project.id}`, { project: { enabled: true } });
    await rig.admin.put(alice.grant.replace(role.id, await rig.idOf('role', 'member')));
    expect(await rig.isValid(alice.token)).toBe(false);
  });

  it('follows the roles and names of now', async () => {
    const rig = await startRig();
    const { token, grant, user, project } = await rig.tenant('alice');
    const roles = async () => (await rig.identity.authenticate(token)).roles;
    const shown = async () => (await ok(rig.admin.get('/auth/tokens', { 'x-subject-token': token }))).token;
    const role = await rig.create('role', { name: 'auditor' });
    expect(await roles()).toEqual(['member', 'reader']);
    await ok(rig.admin.put(grant.replace(/\w+$/, role.id)));
    expect(await roles()).toEqual(['auditor', 'member', 'reader']);
    await ok(rig.admin.delete(grant));
    expect(await roles()).toEqual(['auditor']);
    await ok(rig.admin.patch(`/roles/${role.id}`, { role: { name: 'inspector' } }));
    expect(await roles()).toEqual(['inspector']);
    await ok(rig.admin.patch(`/users/${user.id}`, { user: { name: 'alicia' } }));
    expect((await shown()).user.name).toBe('alicia');
    await ok(rig.admin.patch(`/projects/${project.id}`, { project: { name: 'web' } }));
    expect((await shown()).project.name).toBe('web');
  });

  it('expires on time, and so does one made from it', async () => {
    const rig = await startRig({ settings: { token: { expiration: 60 } } });
    const first = await rig.logIn('admin');
    rig.clock.advance(59_999);
    const second = await rig.exchange(first.token, inProject('admin'));
    expect(second.body.token).toMatchObject({
      methods: ['token', 'password'],
      expires_at: first.body.token.expires_at,
      audit_ids: [expect.any(String), first.body.token.audit_ids[0]],
    });
    const validity = () => Promise.all([first.token, second.token].map(rig.isValid));
    expect(await validity()).toEqual([true, true]);
    rig.clock.advance(1);
    expect(await validity()).toEqual([false, false]);
    expect((await rig.exchange(first.token)).status).toBe(404);

    await rig.logIn('admin');
    expect(
      await rig.store.api.read((tx) => tx.kysely.selectFrom('identity_tokens').selectAll().execute()),
    ).toHaveLength(1);
  });

  it('takes its descendants with it when revoked, but not its parent or siblings', async () => {
    const rig = await startRig();
    const from = async (token) => (await rig.exchange(token, inProject('admin'))).token;
    const root = (await rig.logIn('admin')).token;
    const [child, sibling] = [await from(root), await from(root)];
    const grandchild = await from(child);
    const validity = () => Promise.all([root, sibling, child, grandchild].map(rig.isValid));
    expect(await validity()).toEqual([true, true, true, true]);
    await ok(revoke(rig.admin, child));
    expect(await validity()).toEqual([true, true, false, false]);
    await ok(revoke(rig.admin, root));
    expect(await validity()).toEqual([false, false, false, false]);
  });

  it('can be exchanged 100 times in a row', async () => {
    const rig = await startRig();
    let { token } = await rig.logIn('admin');
    for (let exchanges = 0; exchanges < 100; exchanges++) ({ token } = await rig.exchange(token));
    expect((await rig.exchange(token)).body.error.message).toContain('Log in with the password again');
  });

  it('is for its holder, a service or an admin to validate, and not for a service to revoke', async () => {
    const rig = await startRig();
    const [alice, bob, nova] = [
      await rig.tenant('alice'),
      await rig.tenant('bob'),
      await rig.tenant('nova', 'service'),
    ];
    const statusFor = async (method, { client }) =>
      (await client.request(method, '/auth/tokens', undefined, { 'x-subject-token': alice.token })).status;
    expect(await Promise.all([alice, bob, nova].map((who) => statusFor('GET', who)))).toEqual([200, 403, 200]);
    expect(await Promise.all([alice, bob].map((who) => statusFor('HEAD', who)))).toEqual([200, 403]);
    expect(await Promise.all([bob, nova].map((who) => statusFor('DELETE', who)))).toEqual([403, 403]);
  });

  it('is stored nowhere as it is, and neither is a password', async () => {
    const rig = await startRig();
    const { token } = await rig.tenant('alice');
    const dump = (table) => rig.store.api.read((tx) => tx.kysely.selectFrom(table).selectAll().execute());
    const [tokens, users] = [await dump('identity_tokens'), await dump('identity_users')];
    for (const secret of [token, PASSWORD])
      expect(JSON.stringify([tokens, users, rig.log.lines])).not.toContain(secret);
    expect(users[0].password_hash).not.toBe(users[1].password_hash);
    expect(await rig.isValid(tokens[0].digest)).toBe(false);
  });
});

describe('the token cache', () => {
  it('spares the database', async () => {
    const read = vi.fn();
    const rig = await startRig({ wrap: altered((db) => ({ read: read.mockImplementation((body) => db.read(body)) })) });
    const { token } = await rig.logIn('admin');
    read.mockClear();
    for (let requests = 0; requests < 10; requests++) await rig.identity.authenticate(token);
    // A replica has to ask whether another has changed anything.
    const others = read.mock.calls.filter(([body]) => engine === 'sqlite' || body !== tokenRevision);
    expect(others).toHaveLength(1);
  });

  it('does not keep an answer that a revocation overtook', async () => {
    const { wrap, arm } = slowRead();
    const rig = await startRig({ wrap });
    const { token } = await rig.logIn('admin');
    const reached = arm();
    const overtaken = rig.identity.authenticate(token);
    const release = await reached;
    await ok(revoke(rig.admin, token));
    release();
    await overtaken;
    expect(await rig.isValid(token)).toBe(false);
  });
});

it('gives no token for a password that was changed while it was being checked', async () => {
  const { wrap, arm } = slowRead();
  const rig = await startRig({ wrap });
  const { user } = await rig.tenant('alice');
  const reached = arm();
  const login = rig.logIn('alice');
  const release = await reached;
  await ok(rig.admin.patch(`/users/${user.id}`, { user: { password: 'new' } }));
  release();
  expect((await login).status).toBe(401);
});

it('keeps tokens, revocations and the first password across a restart', async () => {
  const before = await startRig();
  const [kept, revoked] = [await before.logIn('admin'), await before.logIn('admin')];
  await ok(revoke(before.admin, revoked.token));
  await before.store.close();

  const adminPassword = vi.fn(() => 'another');
  const settings = { identity: { password_hash_rounds: 5 } };
  const after = await startRig({ store: await testStore(before.store.settings), adminPassword, settings });
  expect([before.identity.firstStart, after.identity.firstStart]).toEqual([true, false]);
  expect(adminPassword).not.toHaveBeenCalled();
  expect(await Promise.all([kept.token, revoked.token].map(after.isValid))).toEqual([true, false]);
  expect((await after.logIn('admin')).status).toBe(201);
});

if (engine === 'postgresql') {
  describe('two replicas', () => {
    async function replicas(wrap) {
      const store = await testStore();
      const other = await testStore({ connection: store.settings.connection, directory: scratchDirectory() });
      return Promise.all([startRig({ store }), startRig({ store: other, wrap })]);
    }

    it('create one administrator, and honour the tokens and revocations of each other', async () => {
      const [one, two] = await replicas();
      expect([one.identity.firstStart, two.identity.firstStart].toSorted()).toEqual([false, true]);
      const { token } = await one.logIn('admin');
      expect(await two.isValid(token)).toBe(true);
      await ok(revoke(one.admin, token));
      expect(await two.isValid(token)).toBe(false);
    });

    it('honour a revocation at once, though its notice is lost', async () => {
      const [one, deaf] = await replicas(altered(() => ({ listen: () => undefined })));
      const { token } = await one.logIn('admin');
      expect(await deaf.isValid(token)).toBe(true);
      await ok(revoke(one.admin, token));
      expect(await deaf.isValid(token)).toBe(false);
    });
  });
}
