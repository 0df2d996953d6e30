import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { movingCloud, perform } from '../../support/moves.ts';
import { faultInjector } from '../../support/saga-kit.ts';

const faults = faultInjector();
const hosts = [hostGroup({ name: 'host-a', cell: 'cell1' }), hostGroup({ name: 'host-b', cell: 'cell2' })];
let cloud, admin, tenant, small;

beforeAll(async () => {
  // Only a retry by hand can end a pause this long.
  const patience = { firstPauseMs: 600_000, stuckPauseMs: 600_000, undoAttempts: 1 };
  cloud = await movingCloud({ hosts, sagas: { ...faults.sagas, patience } });
  ({ admin } = cloud);
  tenant = await admin.addUser('member', 'tenant');
  small = { flavorRef: await admin.addFlavor() };
});

const jam = () => Promise.reject(new Error('host-a in cell1 is jammed'));
const states = (legs) => legs.map(({ name, state }) => `${name} ${state}`).join(', ');
const history = async (user, id, query = '') =>
  (await ok(user.berth.get(`/servers/${id}/operations${query}`))).operations;
const newestOnce = (id, test) =>
  eventually('the operation', async () => (await history(admin, id)).slice(0, 1).find(test));

/** Keeps a step from running until the function that this gives is called. */
function hold(saga, label) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  faults.inject(saga, label, (run, context) => released.then(() => run(context)));
  return release;
}

/** Each leg starts as the one before it ends, and together they fill the operation. */
function expectUnbroken({ steps, undos, created_at, finished_at }) {
  const legs = [...steps, ...undos].filter(({ state }) => state !== 'skipped');
  expect([...legs.map((leg) => leg.started_at), finished_at]).toEqual([
    created_at,
    ...legs.map((leg) => leg.finished_at),
  ]);
}

describe("a server's operations", () => {
  it('show what is done, running and still to come, and stay when it has finished', async () => {
    const release = hold('server.boot', 'spawn');
    const { server } = await ok(tenant.create(small));
    const running = await newestOnce(server.id, ({ steps }) => steps[2].state === 'running');
    expect(states(running.steps)).toBe('place done, enter-cell done, spawn running, activate pending');
    expect(running).toMatchObject({ action: 'create', status: 'running', finished_at: null, undos: [], reason: null });
    expect(running.steps.slice(2)).toMatchObject([
      { started_at: running.steps[1].finished_at, finished_at: null },
      { started_at: null, finished_at: null },
    ]);

    release();
    const done = await newestOnce(server.id, ({ status }) => status === 'done');
    expect(states(done.steps)).toBe('place done, enter-cell done, spawn done, activate done');
    expectUnbroken(done);
    expect(await history(tenant, server.id)).toEqual([done]);
  });

  it('show the undos of a move, and its errors only to an admin', async () => {
    const { id } = await tenant.boot(small);
    faults.inject('server.move', 'enter-target', jam);
    faults.inject('server.move', 'undo leave-source', jam);
    await ok(admin.act(id, { migrate: null }));
    const stuck = await newestOnce(id, ({ status }) => status === 'stuck');
    expect(states(stuck.steps)).toBe(
      'begin done, claim done, leave-source done, enter-target failed, copy-records skipped, switch skipped, settle skipped',
    );
    expect(states(stuck.undos)).toBe('enter-target done, leave-source stuck, claim pending, begin pending');
    const errors = { error: 'host-a in cell1 is jammed', last_error: 'host-a in cell1 is jammed' };
    expect(stuck).toMatchObject({ action: 'migrate', attempts: 1, point_of_no_return: 'switch', ...errors });
    const seen = await history(tenant, id);
    expect(seen[0]).toEqual({ ...stuck, error: null, last_error: null });
    expect(JSON.stringify(seen)).not.toMatch(/host-[ab]|cell[12]/);

    await ok(admin.berth.post(`/operations/${stuck.id}/retry`));
    const undone = await newestOnce(id, ({ status }) => status === 'undone');
    expect(states(undone.undos)).toBe('enter-target done, leave-source done, claim done, begin done');
    expectUnbroken(undone);
    expect(undone).toMatchObject((await ok(admin.berth.get(`/operations/${stuck.id}`))).operation);
  });

  it('tell the owner why no host would do', async () => {
    const { id } = await tenant.boot(small);
    const flavorRef = await admin.addFlavor({ vcpus: 2, specs: { 'trait:CUSTOM_RARE': 'required' } });
    await perform(tenant, id, { resize: { flavorRef } });
    await newestOnce(id, ({ status }) => status === 'undone');
    const [resize] = await history(tenant, id);
    expect(resize).toMatchObject({ action: 'resize', reason: expect.stringMatching(/^No valid host.*CUSTOM_RARE/) });
    expect(JSON.stringify(resize)).not.toMatch(/host-[ab]|cell[12]/);
  });

  it('show a delete that waits for the boot that it cancels, and outlive the server', async () => {
    hold('server.boot', 'spawn');
    const release = hold('server.boot', 'undo spawn');
    const { id } = (await ok(tenant.create(small))).server;
    await newestOnce(id, ({ steps }) => steps[2].state === 'running');
    await ok(tenant.compute.delete(`/servers/${id}`));
    const [waiting] = await history(tenant, id);
    expect(waiting).toMatchObject({ action: 'delete', status: 'waiting' });
    expect(waiting.steps.filter(({ state, started_at }) => state !== 'pending' || started_at)).toEqual([]);

    release();
    await newestOnce(id, ({ status }) => status === 'done');
    const [deletion, boot] = await history(tenant, id);
    expect(states(boot.steps)).toBe('place done, enter-cell done, spawn cancelled, activate skipped');
    expectUnbroken({ ...deletion, created_at: boot.finished_at });
    expect(await history(tenant, id, '?limit=1')).toEqual([deletion]);
    expect(await history(tenant, id, `?marker=${deletion.id}`)).toEqual([boot]);
    const stranger = await admin.addUser('member', 'strangers');
    expect((await stranger.berth.get(`/servers/${id}/operations`)).status).toBe(404);
  });
});

it('pages unfinished operations with the stuck first, and counts them', async () => {
  await cloud.expectClean();
  const doomed = await admin.boot();
  const release = hold('server.boot', 'place');
  const { server: slow } = await ok(admin.create());
  faults.inject('server.delete', 'remove-guest', jam);
  await ok(admin.compute.delete(`/servers/${doomed.id}`));
  for (const label of ['spawn', 'undo spawn']) faults.inject('server.boot', label, jam);
  const { server: stuck } = await ok(admin.create());
  await expect
    .poll(() => ok(admin.berth.get('/operations/summary')), { timeout: 30_000 })
    .toEqual({ summary: { unfinished: 3, stuck: 1, failing: 1 } });

  const listed = async (query) =>
    (await ok(admin.berth.get(`/operations?${query}`))).operations.map(({ resource_id }) => resource_id);
  expect(await listed('sort_key=urgency&limit=2')).toEqual([stuck.id, doomed.id]);
  expect(await listed('sort_key=urgency&offset=2')).toEqual([slow.id]);
  expect(await listed('limit=5')).toEqual([slow.id, doomed.id, stuck.id]);
  const refusals = await Promise.all([
    admin.berth.get('/operations?limit=0'),
    admin.berth.get('/operations/999999999999'),
    admin.berth.get('/operations/first'),
    tenant.berth.get('/operations/summary'),
    tenant.berth.get('/operations/1'),
  ]);
  expect(refusals.map(({ status }) => status)).toEqual([400, 404, 404, 403, 403]);

  release();
  for (const { id, attempts } of await admin.operations())
    if (attempts > 0) await ok(admin.berth.post(`/operations/${id}/retry`));
  await cloud.expectClean();
});
