import { Readable } from 'node:stream';
import { sql } from 'kysely';
import { describe, expect, it, vi } from 'vitest';
import { newCredential } from '../../../src/agent/identity.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { ticketKey, ticketOf } from '../../../src/protocol/messages.ts';
import { httpClient, ok } from '../../support/client.ts';
import { manualClock } from '../../support/clock.ts';
import { aGuest, aHostGroup, fenced, testFleet } from '../../support/fleet.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { engine } from '../../support/store.ts';

const [{ report }] = simulatedHosts([aHostGroup('any')]);
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });
const settled = (promise) => promise.catch((error) => error);

/** Speaks the agent's side of the protocol by hand. */
function agentOn(server, credential = newCredential()) {
  const http = httpClient(`${server.url}/berth/v1/agent`, { authorization: `Bearer ${credential}` });
  const post = (path, message) => http.post(path, { protocol: 1, ...message });
  const poll = (message) => ok(post('/poll', { everything: false, holding: [], ...message }));
  return {
    credential,
    post,
    poll,
    image: (id) => http.get(`/images/${id}`),
    join: (token, name) => post('/join', { token, name, credential, report }),
    nextOrder: async () => (await poll()).orders[0],
    finish: (order, end = { state: order.spec && { power: order.spec.power } }) =>
      ok(post('/results', { results: [{ ...ticketOf(order), ...end }] })),
  };
}

async function served(settings) {
  const cloud = await testFleet(settings);
  const server = await cloud.serve();
  const admin = server.as('admin', 'p').at('/berth/v1');
  const token = async (terms = {}) => (await ok(admin.post('/join-tokens', { join_token: terms }))).join_token.token;
  async function joined(name, terms) {
    const agent = agentOn(server);
    await ok(agent.join(await token(terms), name));
    return agent;
  }
  async function running(agent, guest) {
    const boot = cloud.fleet.ensureGuest('h', guest, fenced(1));
    await agent.finish(await agent.nextOrder());
    await boot;
    return guest;
  }
  return { ...cloud, server, admin, token, joined, running };
}

describe('joining', () => {
  it("puts a host in its token's cell and zone, and keeps only hashes of the secrets", async () => {
    const { server, admin, token, heard, store, log } = await served({ groups: [aHostGroup('sim')] });
    const [agent, used, unused] = [agentOn(server), await token({ cell: 'edge', zone: 'Zürich' }), await token()];
    expect(await ok(agent.join(used, 'h'))).toMatchObject({ name: 'h', cell: 'edge', zone: 'Zürich' });
    expect(heard.reported).toEqual(['sim', 'h']);
    expect((await ok(admin.get('/hosts'))).hosts).toMatchObject([
      { name: 'h', simulated: false, state: 'up', cell: 'edge' },
      { name: 'sim', simulated: true, state: 'up', cell: 'cell1' },
    ]);
    expect((await ok(admin.get('/hosts/h'))).host.vif_models).toContain('e1000');

    const dump = (table) => store.api.read((tx) => sql`select * from ${sql.table(table)}`.execute(tx.kysely));
    const kept = JSON.stringify([(await dump('fleet_agents')).rows, (await dump('fleet_join_tokens')).rows, log.lines]);
    for (const secret of [agent.credential, used, unused]) expect(kept).not.toContain(secret);
  });

  it('takes a token once, but lets its holder repeat a join whose reply was lost', async () => {
    const { server, token } = await served();
    const [first, second, once] = [agentOn(server), agentOn(server), await token()];
    const host = await ok(first.join(once, 'a'));
    expect(await ok(first.join(once, 'a'))).toEqual(host);
    expect((await second.join(once, 'b')).status).toBe(401);
  });

  if (engine === 'sqlite') {
    it('refuses an expired token', async () => {
      const clock = manualClock();
      const { server, token } = await served({ clock });
      const brief = await token({ expires_in: 5 });
      clock.advance(5_000);
      expect((await agentOn(server).join(brief, 'h')).body.error.message).toMatch(/wrong, used or expired/);
    });
  }

  it('gives a name that is taken only to a token made for it, which revokes the old credential', async () => {
    const { server, admin, token, joined, hosts } = await served({ groups: [aHostGroup('sim')] });
    const old = await joined('h', { cell: 'edge' });
    const before = await hosts();
    const [agent, general, named] = [agentOn(server), await token(), await token({ host: 'h' })];
    expect((await agent.join(general, 'h')).status).toBe(409);
    expect((await agent.join(general, 'sim')).status).toBe(409);
    expect((await agent.join(named, 'other')).status).toBe(403);
    expect((await admin.post('/join-tokens', { join_token: { host: 'sim' } })).status).toBe(409);

    await ok(agent.join(named, 'h'));
    expect(await hosts()).toEqual(before);
    expect((await old.post('/report', { report })).status).toBe(401);
    await ok(agentOn(server).join(general, 'another'));
  });

  it('tells the listener of a report only when it has changed', async () => {
    const { joined, heard } = await served();
    const agent = await joined('h');
    await ok(agent.post('/report', { report }));
    expect(heard.reported).toEqual(['h']);
    await ok(agent.post('/report', { report: { ...report, vcpus: 2 } }));
    expect(heard.reported).toEqual(['h', 'h']);
  });

  it('refuses a malformed report and a newer protocol', async () => {
    const agent = await (await served()).joined('h');
    expect((await agent.post('/report', { report: { ...report, vcpus: 0 } })).body.error.message).toMatch(/vcpus/);
    expect((await agent.post('/report', { report, protocol: 99 })).body.error.message).toMatch(/speaks protocol 99/);
  });

  it('refuses a simulated host with the name of a real one', async () => {
    const first = await served();
    await first.joined('h');
    await first.stop();
    await expect(testFleet({ ...first.settings, groups: [aHostGroup('h')] })).rejects.toThrow(/A real host is named h/);
  });
});

describe('the admin routes', () => {
  it('are closed to a member', async () => {
    const member = (await served({ groups: [aHostGroup('a')] })).server.as('member', 'p').at('/berth/v1');
    const token = member.post('/join-tokens', { join_token: {} });
    const replies = await Promise.all([member.get('/hosts'), member.get('/hosts/a'), member.delete('/hosts/a'), token]);
    expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 403]);
  });

  it.each([{ cell: 'Not A Cell' }, { zone: 'a:b' }, { expires_in: 0 }])('refuse a token for %o', async (terms) => {
    expect((await (await served()).admin.post('/join-tokens', { join_token: terms })).status).toBe(400);
  });

  it('remove a host and its credential, unless it has servers', async () => {
    const { admin, joined, heard, fleet } = await served({ busy: ['h'] });
    const agent = await joined('h');
    expect((await admin.delete('/hosts/h')).status).toBe(409);
    heard.busy.clear();
    expect((await admin.delete('/hosts/h')).status).toBe(204);
    expect((await admin.delete('/hosts/h')).status).toBe(404);
    expect(fleet.isUp('h')).toBe(false);
    expect((await agent.post('/poll', { everything: true, holding: [] })).status).toBe(401);
  });
});

describe('a host', () => {
  it('reaches only its own orders and images', async () => {
    const { fleet, joined, server } = await served({ images: { 'image-1': () => Readable.from(['data']) } });
    const [agent, other] = [await joined('h'), await joined('other')];
    const boot = fleet.ensureGuest('h', aGuest(), fenced(1));
    const order = await agent.nextOrder();
    expect((await other.poll({ everything: true })).orders).toEqual([]);
    await other.finish(order, { failure: { kind: 'failed', message: 'not mine' } });
    expect(String(await ok(agent.image('image-1')))).toBe('data');
    const refused = await Promise.all([
      other.image('image-1'),
      agent.image('image-2'),
      agentOn(server).image('image-1'),
    ]);
    expect(refused.map(({ status }) => status)).toEqual([403, 403, 401]);
    await agent.finish(order);
    expect(await boot).toEqual({ power: 'running' });
  });

  it('is not sent an order that it holds', async () => {
    const { fleet, joined } = await served();
    const agent = await joined('h');
    void settled(fleet.ensureGuest('h', aGuest(), fenced(1)));
    const order = await agent.nextOrder();
    expect((await agent.poll({ everything: true, holding: [ticketKey(order)] })).orders).toEqual([]);
  });

  if (engine === 'sqlite') {
    it('never sees the revisions of a guest fall, though it leaves, is purged and comes back', async () => {
      const clock = manualClock();
      const { fleet, joined } = await served({ clock });
      const [agent, guest] = [await joined('h'), aGuest()];
      async function revisionOf(work) {
        const order = await agent.nextOrder();
        await agent.finish(order);
        await work;
        return order.revision;
      }
      await revisionOf(fleet.ensureGuest('h', guest, fenced(1)));
      const left = await revisionOf(fleet.ensureGuestGone('h', guest.id, fenced(2)));
      clock.advance(1_000);
      const before = { now: clock.now(), tombstone_days: clock.now() };
      expect(await Promise.all(fleet.purges.map((purge) => purge.batch(before)))).toContain(1);
      expect(await revisionOf(fleet.ensureGuest('h', guest, fenced(3)))).toBeGreaterThan(left);
    });
  }

  it('is sent back to its last good state after a failure, and then left alone', async () => {
    const { fleet, joined, running } = await served({ downSeconds: 2 });
    const agent = await joined('h');
    const guest = await running(agent, aGuest());
    const failure = { kind: 'failed', message: 'no room' };
    const rebuild = settled(fleet.ensureGuest('h', { ...guest, diskId: 'disk-2' }, fenced(2)));
    await agent.finish(await agent.nextOrder(), { failure });
    expect(await rebuild).toMatchObject(failure);

    const back = await agent.nextOrder();
    expect(back.spec).toEqual(guest);
    await agent.finish(back, { failure });
    expect((await agent.poll()).orders).toEqual([]);
    expect((await agent.poll({ everything: true })).orders).toEqual([back]);
  });

  it('keeps a guest wanted when it cannot bring it back after a reboot', async () => {
    const { joined, running, desired } = await served();
    const agent = await joined('h');
    await running(agent, aGuest());
    const [order] = (await agent.poll({ everything: true })).orders;
    await agent.finish(order, { failure: { kind: 'failed', message: 'no memory' } });
    expect(await desired()).toMatchObject([{ power: 'running' }]);
  });

  it('is audited against what it should run', async () => {
    const { fleet, joined, running } = await served();
    const agent = await joined('h');
    const [right, stopped, missing] = [aGuest(), aGuest(), aGuest()];
    for (const guest of [right, stopped, missing]) await running(agent, guest);
    const audit = fleet.audit();
    const [{ id }] = (await agent.poll()).questions;
    const guests = [right, { ...stopped, power: 'stopped' }, aGuest({ id: 'stray' })];
    await ok(agent.post('/answers', { id, answer: { guests: guests.map(({ id, power }) => ({ id, power })) } }));
    expect((await audit).map(({ kind, resource }) => [kind, resource]).sort()).toEqual([
      ['missing-guest', missing.id],
      ['orphan-guest', 'stray'],
      ['wrong-guest-power', stopped.id],
    ]);
  });
});

describe('silence', () => {
  it('marks a host down, withdraws what it had not done, and moves nothing', async () => {
    const { fleet, joined, running, desired } = await served({ downSeconds: 2, groups: [aHostGroup('sim')] });
    const agent = await joined('h');
    const changes = [];
    fleet.onLivenessChange((...change) => changes.push(change));
    const [kept, doomed, late] = [await running(agent, aGuest()), await running(agent, aGuest()), aGuest()];

    const stop = settled(fleet.ensureGuest('h', { ...kept, power: 'stopped' }, fenced(2)));
    const removal = fleet.ensureGuestGone('h', doomed.id, fenced(2));
    expect(await stop).toMatchObject({ kind: 'host-down' });
    await removal;
    await expect(fleet.ensureGuest('h', late, fenced(1))).rejects.toMatchObject({ kind: 'host-down' });
    await expect(fleet.consoleLog('h', kept.id, fenced(0).signal)).rejects.toMatchObject({ kind: 'host-down' });
    expect(await fleet.audit()).toEqual([]);
    expect(await desired()).toEqual([{ host: 'h', guestId: kept.id, power: 'running' }]);

    const { orders } = await agent.poll();
    expect(Object.fromEntries(orders.map(({ id, spec }) => [id, spec]))).toEqual({
      [kept.id]: kept,
      [doomed.id]: null,
      [late.id]: null,
    });
    expect(changes).toEqual([
      ['h', false],
      ['h', true],
    ]);
  });

  if (engine === 'sqlite') {
    it('does not count while the control plane is away', async () => {
      const clock = manualClock();
      const first = await served({ clock });
      await first.joined('dead');
      clock.advance(60_000);
      await eventually(() => expect(first.fleet.isUp('dead')).toBe(false));
      await first.joined('alive');
      await first.stop();

      clock.advance(3_600_000);
      const { fleet, hosts } = await testFleet(first.settings);
      clock.advance(59_000);
      await hosts().then(hosts);
      expect([fleet.isUp('dead'), fleet.isUp('alive')]).toEqual([false, true]);
      await eventually(() => {
        clock.advance(10_000);
        expect(fleet.isUp('alive')).toBe(false);
      });
    });
  }
});

if (engine === 'postgresql') {
  it('serves a caller on one replica from an agent that polls another', async () => {
    const first = await served();
    const second = await served({ ...first.settings, directory: scratchDirectory() });
    const agent = await first.joined('h');
    await eventually(() => expect(second.fleet.isUp('h')).toBe(true));
    const guest = await second.running(agent, aGuest());
    const log = second.fleet.consoleLog('h', guest.id, fenced(0).signal);
    await ok(agent.post('/answers', { id: (await agent.poll()).questions[0].id, answer: { text: 'B1' } }));
    expect(await log).toBe('B1');
  });
}
