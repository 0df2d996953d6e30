import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { faultInjector } from '../../support/saga-kit.ts';

const faults = faultInjector();
let cloud, admin, member, flavorRef;
beforeAll(async () => {
  const hosts = [hostGroup({ vif_models: ['virtio'] })];
  cloud = await startTestCloud({ hosts, sagas: faults.sagas, config: '[quota]\nmetadata_items = 3' });
  ({ admin } = cloud);
  member = await admin.addUser('member', 'ours');
  flavorRef = await admin.addFlavor();
});

const boot = async (fields) => (await member.boot({ flavorRef, ...fields })).id;
const show = async (id) => (await ok(member.compute.get(`/servers/${id}`))).server;
const history = async (user, id, query = '') =>
  (await ok(user.compute.get(`/servers/${id}/os-instance-actions${query}`))).instanceActions;

async function after(id, action) {
  await ok(member.act(id, action));
  return (await member.settled(id)).status;
}

/** Holds the next operation before it reaches the host, until the returned function is called. */
function hold() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  faults.inject('server.change-guest', 'apply', (run, context) => released.then(() => run(context)));
  return release;
}

describe('power', () => {
  it('follows stop, start and reboot, one straight after another', async () => {
    const id = await boot();
    expect(await after(id, { 'os-stop': null })).toBe('SHUTOFF');
    expect((await member.act(id, { reboot: { type: 'SOFT' } })).body.conflictingRequest.message).toBe(
      `Cannot 'reboot' instance ${id} while it is in vm_state stopped`,
    );
    expect(await after(id, { 'os-start': null })).toBe('ACTIVE');
    expect((await member.act(id, { 'os-start': null })).status).toBe(409);
    expect(await after(id, { reboot: { type: 'SOFT' } })).toBe('ACTIVE');
    expect(await after(id, { 'os-stop': null })).toBe('SHUTOFF');
    expect(await after(id, { reboot: { type: 'HARD' } })).toBe('ACTIVE');
    expect((await history(member, id)).map(({ action }) => action).join()).toBe('reboot,stop,reboot,start,stop,create');
  });

  it('shows its task before the 202, and lets only one of several racing requests in', async () => {
    const id = await boot();
    const release = hold();
    const replies = await Promise.all([1, 2, 3, 4].map(() => member.act(id, { reboot: { type: 'HARD' } })));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409, 409, 409]);
    expect(await show(id)).toMatchObject({ status: 'HARD_REBOOT', 'OS-EXT-STS:task_state': 'rebooting_hard' });
    expect((await ok(member.compute.get('/servers?status=HARD_REBOOT'))).servers).toMatchObject([{ id }]);
    release();
    await cloud.expectClean();
  });

  it('gives way to a delete', async () => {
    const id = await boot();
    hold();
    await ok(member.act(id, { 'os-stop': null }));
    await member.destroy(id);
    await cloud.expectClean();
  });

  it('follows a guest that shuts itself down', async () => {
    const id = await boot();
    await cloud.simulator.powerOffGuest('host', id);
    await eventually('SHUTOFF', async () => (await show(id)).status === 'SHUTOFF');
    expect(await after(id, { 'os-start': null })).toBe('ACTIVE');
    await cloud.expectClean();
  });

  it('is refused while the host is forced down', async () => {
    const id = await boot();
    const [service] = (await ok(admin.compute.get('/os-services?binary=nova-compute'))).services;
    await ok(admin.compute.put(`/os-services/${service.id}`, { forced_down: true }));
    expect((await member.act(id, { 'os-stop': null })).body.conflictingRequest.message).toContain('host is down');
    expect((await admin.settled(id)).host_status).toBe('DOWN');
    await ok(admin.compute.put(`/os-services/${service.id}`, { forced_down: false }));
  });
});

describe('a rebuild', () => {
  it('changes the image and what else it names, and keeps the power', async () => {
    const id = await boot({ metadata: { old: 'yes' }, user_data: 'aGk=' });
    await after(id, { 'os-stop': null });
    const imageRef = await member.addImage();
    const reply = await member.act(id, {
      rebuild: { imageRef, name: 'again', metadata: { new: 'yes' }, user_data: null },
    });
    expect(reply).toMatchObject({
      status: 202,
      body: { server: { status: 'REBUILD', name: 'again', user_data: null } },
    });
    const server = await member.settled(id);
    expect([server.status, server.image.id, server.metadata]).toEqual(['SHUTOFF', imageRef, { new: 'yes' }]);
  });

  it('shows an admin the user data under one name only', async () => {
    const rebuild = { imageRef: await admin.addImage(), user_data: 'aGk=' };
    const { server } = await ok(admin.act(await boot(), { rebuild }));
    expect(Object.keys(server).filter((key) => key.endsWith('user_data'))).toEqual(['user_data']);
  });

  it('that the host cannot do leaves the reason, and another rebuild mends it', async () => {
    const id = await boot();
    const reply = await member.act(id, { rebuild: { imageRef: await member.addImage({ hw_vif_model: 'e1000' }) } });
    expect(JSON.stringify(reply.status === 202 ? (await member.settled(id)).fault : reply.body)).toContain('e1000');
    expect(await after(id, { rebuild: { imageRef: await member.addImage() } })).toBe('ACTIVE');
    await cloud.expectClean();
  });
});

describe('a lock', () => {
  it("stops a member's changes, and an admin's lock is not theirs to lift", async () => {
    const id = await boot();
    await ok(member.act(id, { lock: { locked_reason: 'in use' } }));
    expect(await show(id)).toMatchObject({ locked: true, locked_reason: 'in use' });
    const changes = [
      member.act(id, { 'os-stop': null }),
      member.compute.delete(`/servers/${id}`),
      member.compute.put(`/servers/${id}/metadata`, { metadata: {} }),
    ];
    expect((await Promise.all(changes)).map(({ status }) => status)).toEqual([409, 409, 409]);
    await ok(member.act(id, { unlock: null }));

    await ok(admin.act(id, { lock: null }));
    await ok(member.act(id, { lock: null }));
    expect((await member.act(id, { unlock: null })).status).toBe(403);
    await admin.destroy(id);
  });
});

describe('edits', () => {
  it('made straight after the create are not lost on the way to the cell', async () => {
    const { id } = (await ok(member.create({ flavorRef }))).server;
    const { server } = await ok(
      member.compute.put(`/servers/${id}`, { server: { name: 'renamed', description: 'd' } }),
    );
    expect(server.name).toBe('renamed');
    expect(await member.settled(id)).toMatchObject({ name: 'renamed', description: 'd', status: 'ACTIVE' });
  });

  it('merge, replace and remove metadata, within the quota', async () => {
    const metadata = member.compute.at(`/servers/${await boot({ metadata: { a: '1' } })}/metadata`);
    await Promise.all([
      ok(metadata.post('', { metadata: { b: '2' } })),
      ok(metadata.put('/constructor', { meta: { constructor: '3' } })),
    ]);
    expect(await ok(metadata.get(''))).toEqual({ metadata: { a: '1', b: '2', constructor: '3' } });
    expect((await metadata.post('', { metadata: { d: '4' } })).status).toBe(403);
    expect((await metadata.put('/a', { meta: { b: '1' } })).status).toBe(400);
    expect([(await metadata.delete('/constructor')).status, (await metadata.get('/constructor')).status]).toEqual([
      204, 404,
    ]);
    expect(await ok(metadata.put('', { metadata: { z: '' } }))).toEqual({ metadata: { z: '' } });
    expect(await ok(metadata.get('/z'))).toEqual({ meta: { z: '' } });
  });

  it('add, replace and remove tags', async () => {
    const id = await boot();
    const tags = member.compute.at(`/servers/${id}/tags`);
    const statuses = [];
    for (const [method, path] of [
      ['put', '/船'],
      ['put', '/船'],
      ['get', '/船'],
      ['put', '/a,b'],
      ['delete', '/船'],
      ['delete', '/船'],
    ]) {
      statuses.push((await tags[method](path)).status);
    }
    expect(statuses).toEqual([201, 204, 204, 400, 204, 404]);
    await ok(tags.put('', { tags: Array.from({ length: 50 }, (_, at) => `t${at}`) }));
    expect((await tags.put('/more')).status).toBe(400);
    await ok(tags.delete(''));
    expect(await ok(tags.get(''))).toEqual({ tags: [] });
    expect((await member.computeAt('2.25').get(`/servers/${id}/tags`)).status).toBe(404);
  });
});

it('serves the console log, whole or its last lines', async () => {
  const id = await boot();
  const output = async (length) => (await ok(member.act(id, { 'os-getConsoleOutput': { length } }))).output;
  const whole = await output(null);
  expect(whole).toMatch(/simulated/i);
  expect([await output('2'), await output(0)]).toEqual([whole.split(/(?<=\n)/).at(-1), '']);
});

it('deletes by forceDelete too, unless the server is locked', async () => {
  const id = await boot();
  await ok(member.act(id, { lock: null }));
  expect((await member.act(id, { forceDelete: null })).status).toBe(409);
  await ok(member.act(id, { unlock: null }));
  expect((await member.act(id, { forceDelete: null })).status).toBe(202);
  await member.gone(id);
  await cloud.expectClean();
});

it("keeps a server's actions and events, also after it is deleted", async () => {
  const id = await boot();
  await member.destroy(id);
  expect((await member.computeAt('2.20').get(`/servers/${id}/os-instance-actions`)).status).toBe(404);
  const [deletion, creation] = await history(member, id);
  expect(deletion).toMatchObject({ action: 'delete', user_id: member.userId, message: null });
  expect(await history(member, id, `?marker=${deletion.request_id}`)).toEqual([creation]);

  const eventsAt = async (user, version) =>
    (await ok(user.computeAt(version).get(`/servers/${id}/os-instance-actions/${creation.request_id}`))).instanceAction
      .events;
  expect(await eventsAt(member, '2.50')).toBeUndefined();
  expect(Object.keys((await eventsAt(member, '2.87'))[0])).toEqual([
    'event',
    'start_time',
    'finish_time',
    'result',
    'hostId',
  ]);
  expect(await eventsAt(admin, '2.87')).toMatchObject([
    { event: 'compute__do_build_and_run_instance', result: 'Success', host: 'host' },
    { event: 'conductor_schedule_and_build_instances', result: 'Success' },
  ]);
});

it('counts the end of an action as a change to it', async () => {
  const id = await boot();
  const release = hold();
  await ok(member.act(id, { 'os-stop': null }));
  const since = Date.now() + 1;
  await eventually('the clock to move', () => Date.now() > since);
  release();
  await member.settled(id);
  const [stop, ...others] = await history(member, id, `?changes-since=${new Date(since).toISOString()}`);
  expect([stop?.action, others]).toEqual(['stop', []]);
  expect(stop.updated_at > stop.start_time).toBe(true);
  expect(await history(member, id, '?limit=0')).toEqual([]);
});

it('hides a server from other projects on every route, and lets a reader only look', async () => {
  const id = await boot({ metadata: { k: 'v' }, tags: ['t'] });
  const [stranger, reader] = [await admin.addUser('member', 'theirs'), await admin.addUser('reader', 'ours')];
  const actions = [
    { 'os-stop': null },
    { 'os-start': null },
    { reboot: {} },
    { rebuild: {} },
    { lock: null },
    { unlock: null },
    { forceDelete: null },
    { 'os-getConsoleOutput': {} },
  ];
  const looks = ['', '/ips', '/metadata', '/metadata/k', '/tags', '/tags/t', '/os-instance-actions'];
  const changes = [
    ...['', '/metadata', '/metadata/k', '/tags', '/tags/t'].map((path) => ['PUT', path, {}]),
    ...['', '/metadata/k', '/tags', '/tags/t'].map((path) => ['DELETE', path]),
    ['POST', '/metadata', {}],
    ...actions.map((action) => ['POST', '/action', action]),
  ];
  const statuses = async (user, calls) =>
    new Set(
      await Promise.all(
        calls.map(
          async ([method, path, body]) => (await user.compute.request(method, `/servers/${id}${path}`, body)).status,
        ),
      ),
    );
  const gets = looks.map((path) => ['GET', path]);
  expect(await statuses(stranger, [...gets, ...changes])).toEqual(new Set([404]));
  expect(await statuses(reader, gets)).toEqual(new Set([200, 204]));
  expect(await statuses(reader, changes)).toEqual(new Set([403]));
  expect((await reader.create({ flavorRef, imageRef: 'x' })).status).toBe(403);
});

it('refuses what it does not offer, and says why', async () => {
  const id = await boot();
  expect((await member.act(id, { 'os-migrateLive': {} })).body.badRequest.message).toBe('Berth has no live migration.');
  expect((await member.compute.get(`/servers/${id}/os-volume_attachments`)).body.itemNotFound.message).toContain(
    'no block storage',
  );
  expect((await member.computeAt('2.200').get('/servers')).body.computeFault.code).toBe(406);
});
