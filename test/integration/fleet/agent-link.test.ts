// The agent's side of HTTP, with the simulated driver in place of libvirt.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, it, vi } from 'vitest';
import { ControlPlane } from '../../../src/agent/control-plane.ts';
import { SimulatedShares } from '../../../src/agent/drivers/simulated-shares.ts';
import { SimulatedHypervisor } from '../../../src/agent/drivers/simulated.ts';
import { runHost } from '../../../src/agent/host.ts';
import { Journal } from '../../../src/agent/journal.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { simulatedPools } from '../../../src/app/simulator/pools.ts';
import { systemClock as clock } from '../../../src/base/clock.ts';
import { agentBackends } from '../../../src/services/share/backends/agent.ts';
import { WouldLoseData } from '../../../src/services/share/backends/backend.ts';
import { ok } from '../../support/client.ts';
import { aGuest, aHostGroup, fenced, testFleet } from '../../support/fleet.ts';
import { testLog } from '../../support/log.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

const [{ report }] = simulatedHosts([aHostGroup('any')]);
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });
const boots = async (fleet, { id }) =>
  (await fleet.consoleLog('h', id, fenced(0).signal)).match(/Simulated boot/g).length;

/** One address in front of whichever server is current. */
async function startRelay() {
  const sockets = new Set();
  const relay = { target: undefined, cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = createServer((near) => {
    const far = connect(new URL(relay.target).port, '127.0.0.1');
    for (const socket of [near, far]) {
      sockets.add(socket.on('error', () => undefined).on('close', () => [near, far].forEach((end) => end.destroy())));
    }
    near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  afterwards(() => (relay.cut(), server.close()));
  return Object.assign(relay, { url: `http://127.0.0.1:${server.address().port}/berth` });
}

async function rig(fleetSettings) {
  const relay = await startRelay();
  const directory = scratchDirectory();
  const machine = new Journal(join(scratchDirectory(), 'machine'), { durable: false });
  afterwards(() => machine.close());
  const hypervisor = new SimulatedHypervisor({ report, delayMs: 0, guests: machine.section('guests'), clock });
  const state = { relay, directory, machine, hypervisor, tokens: 0 };

  state.startCloud = async (settings) => {
    state.cloud = await testFleet({ ...settings, log: testLog({ quiet: true }) });
    const server = await state.cloud.serve();
    state.admin = server.as('admin', 'p').at('/berth/v1');
    relay.target = server.url;
    relay.cut();
    return state.cloud.fleet;
  };

  state.startAgent = async (changes) => {
    const stop = new AbortController();
    let ended;
    await new Promise((onMember, reject) => {
      async function joinToken() {
        state.tokens++;
        return (await ok(state.admin.post('/join-tokens', { join_token: {} }))).join_token.token;
      }
      async function openDrivers(images) {
        Object.assign(state, images);
        return { drivers: { guest: hypervisor }, report };
      }
      const settings = { directory, url: relay.url, name: 'h', joinToken, openDrivers, onMember, checkMs: 50 };
      ended = runHost({ ...settings, clock, log: testLog(), ...changes }, stop.signal);
      ended.catch(reject);
    });
    const agent = { ended, stop: () => (stop.abort(), ended.catch(() => undefined)) };
    afterwards(agent.stop);
    return agent;
  };

  state.fleet = await state.startCloud(fleetSettings);
  state.agent = await state.startAgent();
  return state;
}

it('joins, carries out orders and answers questions', async () => {
  const { fleet, directory } = await rig();
  const guest = aGuest();
  expect(await fleet.ensureGuest('h', guest, fenced(1))).toEqual({ power: 'running' });
  expect(await boots(fleet, guest)).toBe(1);
  await expect(fleet.ensureGuest('h', aGuest({ devices: { hw_vif_model: 'igb' } }), fenced(1))).rejects.toMatchObject({
    kind: 'unsupported-hardware',
  });
  await fleet.ensureGuestGone('h', guest.id, fenced(2));
  expect(await fleet.audit()).toEqual([]);
  expect(statSync(join(directory, 'identity.json')).mode & 0o777).toBe(0o600);
});

it('serves shares from a host with no hypervisor, and brings them back after a reboot', async () => {
  const { cloud, admin, machine, startAgent } = await rig();
  const source = agentBackends({ db: cloud.store.api, fleet: cloud.fleet });
  const changed = vi.fn();
  source.onChange(changed);
  const pools = simulatedPools([{ name: 'filer@nfs#one', total_gb: 10 }]);
  const driver = new SimulatedShares({ pools, volumes: machine.section('volumes'), clock });
  let skippedMs = 0;
  const filer = {
    name: 'filer',
    directory: scratchDirectory(),
    clock: { sleep: clock.sleep, now: () => clock.now() + skippedMs },
    openDrivers: async () => ({ drivers: { share: driver }, report: { shareBackends: [{ name: 'nfs' }] } }),
  };
  const agent = await startAgent(filer);
  await eventually(() => expect(changed).toHaveBeenCalled());
  expect(cloud.heard.reported).toEqual(['h']);
  expect((await ok(admin.get('/hosts/filer'))).host).toMatchObject({ vcpus: null, share_backends: ['nfs'] });

  const [backend] = await source.backends();
  const share = { id: 's', backend: 'nfs', pool: 'one', sizeGb: 3, thin: false, clients: [] };
  expect(await backend.create(share, fenced(1))).toEqual({ exportLocations: ['simulated.invalid:/s'] });
  driver.fill('s', 2);
  await expect(backend.resize({ ...share, sizeGb: 1 }, fenced(2))).rejects.toBeInstanceOf(WouldLoseData);
  const clients = [{ address: '2001:db8::/32', level: 'ro' }];
  await backend.setClients({ ...share, sizeGb: 1, clients }, fenced(3));
  expect(driver.volume('s')).toMatchObject({ sizeGb: 3, clients });
  expect(await backend.pools(fenced(0).signal)).toMatchObject([{ name: 'one', totalGb: 10, freeGb: 7 }]);
  expect(await cloud.fleet.audit()).toEqual([]);

  await agent.stop();
  const withoutIt = { ...filer, openDrivers: async () => ({ drivers: {}, report }) };
  await expect(startAgent(withoutIt)).rejects.toThrow('Host filer must keep backend nfs, which has 1 share.');

  // The disk is mounted only after the agent has started.
  const volume = driver.volume('s');
  driver.lose('s');
  await startAgent(filer);
  await eventually(() => expect(JSON.stringify(cloud.log.lines)).toContain('is not on this host'));
  expect(await backend.volumes(fenced(0).signal)).toEqual([]);
  machine.section('volumes').set('s', { ...volume, clients: [] });
  skippedMs = 31_000;
  await eventually(() => expect(driver.volume('s')).toEqual(volume));
});

it('fails an order that it does not understand, and no other', async () => {
  const { fleet } = await rig();
  await expect(fleet.ensureGuest('h', aGuest({ hologram: true }), fenced(1))).rejects.toThrow(/does not understand/);
  expect(await fleet.ensureGuest('h', aGuest(), fenced(1))).toEqual({ power: 'running' });
});

it('reports a guest that powers itself off, even while the agent is away', async () => {
  const { fleet, cloud, hypervisor, agent, startAgent } = await rig();
  const guests = [aGuest(), aGuest()];
  for (const guest of guests) await fleet.ensureGuest('h', guest, fenced(1));
  hypervisor.powerOff(guests[0].id);
  await eventually(() => expect(cloud.heard.power).toHaveLength(1));
  await agent.stop();
  hypervisor.powerOff(guests[1].id);
  await startAgent();
  const changes = guests.map(({ id }) => ({ host: 'h', guestId: id, power: 'stopped', fence: 1 }));
  await eventually(() => expect(cloud.heard.power).toEqual(changes));
  expect(await boots(fleet, guests[1])).toBe(1);
});

it('reports such a guest although the control plane answers more slowly than it checks', async () => {
  const { fleet, cloud, hypervisor } = await rig();
  const guest = aGuest();
  await fleet.ensureGuest('h', guest, fenced(1));
  const { send } = ControlPlane.prototype;
  const slow = vi.spyOn(ControlPlane.prototype, 'send').mockImplementation(async function (path, message, signal) {
    if (message.everything) await clock.sleep(200, signal);
    return send.call(this, path, message, signal);
  });
  afterwards(() => slow.mockRestore());
  hypervisor.powerOff(guest.id);
  await eventually(() => expect(cloud.heard.power).toHaveLength(1));
});

it('comes back as the same host, restores lost guests and catches up', async () => {
  const state = await rig();
  const { fleet, agent, machine } = state;
  const [lost, asked] = [aGuest(), aGuest()];
  await fleet.ensureGuest('h', lost, fenced(1));
  await agent.stop();
  machine.clear('guests');
  const boot = fleet.ensureGuest('h', asked, fenced(1));
  await state.startAgent();
  await boot;
  await eventually(async () => expect(await boots(fleet, lost)).toBe(1));
  expect(state.tokens).toBe(1);
});

it('outlives a restart of the control plane, and restarts no guest', async () => {
  const { fleet, cloud, startCloud } = await rig();
  const guest = aGuest();
  await fleet.ensureGuest('h', guest, fenced(1));
  await cloud.stop();
  const again = await startCloud(cloud.settings);
  await again.ensureGuest('h', aGuest(), fenced(1));
  expect(await boots(again, guest)).toBe(1);
});

it('completes a download that is cut', async () => {
  const stalled = new PassThrough();
  stalled.write('abc');
  const streams = [stalled, Readable.from(['ab', 'cdef'])];
  const { fleet, relay, fetchImage } = await rig({ images: { 'image-1': () => streams.shift() } });
  await fleet.ensureGuest('h', aGuest(), fenced(1));
  const download = fetchImage('image-1', fenced(0).signal);
  const start = (await download.next()).value;
  relay.cut();
  expect(`${start}${await buffer(download)}`).toBe('abcdef');
  await expect(buffer(fetchImage('image-2', fenced(0).signal))).rejects.toThrow(/only the images of its own guests/);
});

it('stores a disk only where a parked guest of its own says, and begins again when the upload is cut', async () => {
  const stored = [];
  let tries = 0;
  async function fillTemporary(id, { format, size, body }) {
    if (++tries === 1) relay.cut();
    const text = String(await buffer(body));
    if (tries > 1) stored.push({ id, format, size, text });
  }
  const groups = [aHostGroup('other', { delay_ms: 600_000 })];
  const { fleet, cloud, relay, storeImage, hypervisor } = await rig({ fillTemporary, groups });
  vi.spyOn(hypervisor, 'ensure').mockResolvedValue({ power: 'stopped' });
  const store = (id, format = 'qcow2') =>
    storeImage(id, { format, bytes: 4, open: () => Readable.from([Buffer.from('disk')]) }, fenced(0).signal);
  const [mine, theirs] = [aGuest({ power: 'stopped' }), aGuest()];
  await fleet.ensureGuest('h', { ...mine, parked: { root: 'mine' } }, fenced(1));
  await store('mine');
  expect(stored).toEqual([{ id: 'mine', format: 'qcow2', size: 4, text: 'disk' }]);

  fleet.ensureGuest('other', { ...theirs, parked: { root: 'theirs' } }, fenced(1)).catch(() => undefined);
  await eventually(async () => expect(await cloud.desired()).toHaveLength(2));
  for (const id of [mine.image.id, 'theirs'])
    await expect(store(id)).rejects.toThrow(/only the disks that it was asked/);
  await expect(store('mine', 'vmdk')).rejects.toThrow(/qcow2 or raw/);
  const anonymous = await fetch(`${relay.url}/v1/agent/images/mine?format=raw`, { method: 'PUT', body: 'disk' });
  expect(anonymous.status).toBe(401);
  await fleet.ensureGuest('h', mine, fenced(2));
  await expect(store('mine')).rejects.toThrow(/only the disks that it was asked/);
  expect(stored).toHaveLength(1);
});

it('ends when its host is removed, and can join again', async () => {
  const state = await rig({ downSeconds: 2 });
  await ok(state.admin.delete('/hosts/h'));
  await expect(state.agent.ended).rejects.toThrow(/has been removed/);
  await state.startAgent();
  expect([state.tokens, state.fleet.isUp('h')]).toEqual([2, true]);
});

it('says why it cannot join', async () => {
  const { agent, startAgent } = await rig();
  const elsewhere = () => ({ directory: scratchDirectory() });
  await expect(startAgent(elsewhere())).rejects.toThrow(/refused this host. There is already a host named h/);
  await expect(startAgent({ ...elsewhere(), joinToken: async () => 'wrong' })).rejects.toThrow(
    /wrong, used or expired/,
  );
  await agent.stop();
  await expect(startAgent({ name: 'other' })).rejects.toThrow(/belongs to host h/);
});
