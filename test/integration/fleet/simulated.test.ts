import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { SimulatorState } from '../../../src/app/simulator/state.ts';
import { newUuid } from '../../../src/base/ids.ts';
import { QueuedDatabase } from '../../../src/store/queued-database.ts';
import { manualClock } from '../../support/clock.ts';
import { aGuest, aHostGroup, fenced, testFleet } from '../../support/fleet.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { engine, testStore } from '../../support/store.ts';
import { simulatedRecords } from '../../support/simulated-records.ts';

const oneHost = (changes) => ({ groups: [aHostGroup('a', changes)] });
const consoleOf = ({ fleet }, guest) => fleet.consoleLog('a', guest.id, fenced(0).signal);
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

async function restart(cloud, changes = {}) {
  await cloud.stop();
  return testFleet({ ...cloud.settings, ...changes });
}

describe('orders', () => {
  it('boots, stops and removes a guest', async () => {
    const cloud = await testFleet(oneHost());
    const guest = aGuest();
    expect(await cloud.fleet.ensureGuest('a', guest, fenced(1))).toEqual({ power: 'running' });
    expect(await consoleOf(cloud, guest)).toMatch(/simulated host/);
    await cloud.fleet.ensureGuest('a', { ...guest, power: 'stopped' }, fenced(1));
    expect(await cloud.desired()).toEqual([{ host: 'a', guestId: guest.id, power: 'stopped' }]);
    expect(await cloud.fleet.audit()).toEqual([]);

    await cloud.fleet.ensureGuestGone('a', guest.id, fenced(2));
    expect(await cloud.desired()).toEqual([]);
    await expect(consoleOf(cloud, guest)).rejects.toMatchObject({
      kind: 'failed',
      message: expect.stringMatching(/no guest/),
    });
  });

  it('answers every caller of the same order, and boots once', async () => {
    const cloud = await testFleet(oneHost());
    const guest = aGuest();
    await Promise.all([1, 2, 3].map(() => cloud.fleet.ensureGuest('a', guest, fenced(1))));
    await cloud.fleet.ensureGuest('a', guest, fenced(1));
    expect((await consoleOf(cloud, guest)).match(/Simulated boot/g)).toHaveLength(1);
  });

  it('refuses a create that comes after its own undo', async () => {
    const { fleet, desired } = await testFleet(oneHost());
    const guest = aGuest();
    await fleet.ensureGuestGone('a', guest.id, fenced(2));
    await expect(fleet.ensureGuest('a', guest, fenced(1))).rejects.toThrow(/has fence 1, and 2 came before/);
    expect(await desired()).toEqual([]);
  });

  it('wants nothing of a guest that failed the late check', async () => {
    const { fleet, desired } = await testFleet(oneHost({ vif_models: ['virtio'] }));
    await expect(
      fleet.ensureGuest('a', aGuest({ devices: { hw_vif_model: 'e1000' } }), fenced(1)),
    ).rejects.toMatchObject({
      kind: 'unsupported-hardware',
      message: 'The host does not support image property hw_vif_model=e1000.',
    });
    expect(await desired()).toEqual([]);
    expect(await fleet.audit()).toEqual([]);
  });

  it('keeps the guest as it was when a rebuild fails', async () => {
    const cloud = await testFleet(oneHost({ disk_buses: ['virtio'] }));
    const guest = aGuest();
    await cloud.fleet.ensureGuest('a', guest, fenced(1));
    const rebuilt = { ...guest, diskId: 'disk-2', power: 'stopped', devices: { hw_disk_bus: 'ide' } };
    await expect(cloud.fleet.ensureGuest('a', rebuilt, fenced(2))).rejects.toThrow(/hw_disk_bus=ide/);
    expect(await cloud.desired()).toMatchObject([{ power: 'running' }]);
    expect((await consoleOf(cloud, guest)).match(/Simulated boot/g)).toHaveLength(1);
  });

  it('takes delay_ms, and lets a removal cut a slow boot short', async () => {
    const clock = manualClock();
    const { fleet, desired } = await testFleet({ ...oneHost({ delay_ms: 5_000 }), clock });
    const guest = aGuest();
    const boot = fleet.ensureGuest('a', guest, fenced(1)).catch((error) => error);
    await eventually(async () => expect(await desired()).toHaveLength(1));
    let gone = false;
    void fleet.ensureGuestGone('a', guest.id, fenced(2)).then(() => (gone = true));
    expect((await boot).message).toMatch(/later order/);
    expect(await desired()).toEqual([]);
    clock.advance(4_999);
    expect(await fleet.audit()).toEqual([]);
    expect(gone).toBe(false);
    clock.advance(1);
    await eventually(() => expect(gone).toBe(true));
  });

  it('ends the wait on an abort', async () => {
    const { fleet, desired } = await testFleet(oneHost({ delay_ms: 60_000 }));
    const caller = new AbortController();
    const boot = fleet.ensureGuest('a', aGuest(), fenced(1, caller.signal));
    await eventually(async () => expect(await desired()).toHaveLength(1));
    caller.abort(new Error('cancelled'));
    await expect(boot).rejects.toThrow('cancelled');
  });

  it('treats an unknown host as down', async () => {
    const { fleet } = await testFleet(oneHost());
    await expect(fleet.ensureGuest('b', aGuest(), fenced(1))).rejects.toMatchObject({ kind: 'host-down' });
    await expect(fleet.ensureGuestGone('b', 'any', fenced(1))).resolves.toBeUndefined();
  });

  it('follows a guest that shuts itself down, and starts it again when asked', async () => {
    const cloud = await testFleet(oneHost());
    const guest = aGuest();
    await cloud.fleet.ensureGuest('a', guest, fenced(3));
    await cloud.simulator.powerOffGuest('a', guest.id);
    expect(cloud.heard.power).toEqual([{ host: 'a', guestId: guest.id, power: 'stopped', fence: 3 }]);
    expect(await cloud.desired()).toMatchObject([{ power: 'stopped' }]);
    expect(await cloud.fleet.ensureGuest('a', guest, fenced(4))).toEqual({ power: 'running' });
  });
});

describe('a restart', () => {
  it('keeps hosts and guests without a fleet file, and boots nothing again', async () => {
    const first = await testFleet(oneHost());
    const guest = aGuest();
    await first.fleet.ensureGuest('a', guest, fenced(1));
    await first.fleet.ensureGuest('a', { ...guest, bootId: 'boot-2' }, fenced(2));
    const before = [await first.hosts(), await consoleOf(first, guest)];

    const second = await restart(first);
    expect(second.fleet.isUp('a')).toBe(true);
    expect([await second.hosts(), await consoleOf(second, guest)]).toEqual(before);
    expect(second.heard.reported).toEqual([]);
  });

  it('finishes an order that was under way', async () => {
    const first = await testFleet(oneHost({ delay_ms: 60_000 }));
    const guest = aGuest();
    const boot = first.fleet.ensureGuest('a', guest, fenced(1)).catch((error) => error);
    await eventually(async () => expect(await first.desired()).toHaveLength(1));
    const second = await restart(first, oneHost());
    expect(await boot).toMatchObject({ status: 503 });
    await eventually(async () => expect(await consoleOf(second, guest)).toMatch(/Simulated boot 1/));
  });

  it('gives hosts their guests back when the simulator has lost its state', async () => {
    const first = await testFleet(oneHost());
    const guest = aGuest();
    await first.fleet.ensureGuest('a', guest, fenced(1));
    await first.stop();
    rmSync(join(first.settings.directory, 'simulator.sqlite'));
    const second = await testFleet({ ...first.settings, ...oneHost() });
    await eventually(async () => expect(await consoleOf(second, guest)).toMatch(/Simulated boot 1/));
    expect(await second.fleet.audit()).toEqual([]);
  });

  it('gives a host its guests back before it answers, however many hosts come first', async () => {
    const many = { groups: [aHostGroup('a', { count: 300 }), aHostGroup('z')] };
    const first = await testFleet(many);
    const guest = aGuest();
    await first.fleet.ensureGuest('z', guest, fenced(1));
    await first.stop();
    rmSync(join(first.settings.directory, 'simulator.sqlite'));
    const { fleet } = await testFleet({ ...first.settings, ...many });
    expect(await fleet.consoleLog('z', guest.id, fenced(0).signal)).toMatch(/Simulated boot 1/);
  });

  it('takes over the journal that an earlier release kept', async () => {
    const first = await testFleet(oneHost());
    const guest = aGuest();
    await first.fleet.ensureGuest('a', guest, fenced(1));
    await first.fleet.ensureGuest('a', { ...guest, bootId: 'again' }, fenced(2));
    await first.stop();
    const { directory } = first.settings;
    const state = new SimulatorState(directory);
    const linesOf = (name) =>
      state
        .section(name)
        .entries()
        .map((entry) => `${JSON.stringify([name, ...entry])}\n`);
    writeFileSync(join(directory, 'simulator.jsonl'), state.sections().flatMap(linesOf).join(''));
    state.close();
    rmSync(join(directory, 'simulator.sqlite'));
    expect(await consoleOf(await testFleet({ ...first.settings, ...oneHost() }), guest)).toMatch(/Simulated boot 2/);
    expect(existsSync(join(directory, 'simulator.jsonl'))).toBe(false);
  });
});

describe('loading hosts again', () => {
  it('changes only what differs', async () => {
    const first = await testFleet({ groups: [aHostGroup('a', { count: 3 }), aHostGroup('b'), aHostGroup('c')] });
    const uuids = (await first.hosts()).map(({ uuid }) => uuid);
    const groups = [aHostGroup('a', { count: 2 }), aHostGroup('b', { vcpus: 2 }), aHostGroup('c'), aHostGroup('d')];
    const second = await restart(first, { groups });
    expect(second.heard).toMatchObject({ reported: ['b', 'd'], removed: ['a-3'] });
    expect((await second.hosts()).slice(0, 4).map(({ uuid }) => uuid)).toEqual(uuids.toSpliced(2, 1));
    expect(['a-2', 'a-3', 'd'].map((name) => second.fleet.isUp(name))).toEqual([true, false, true]);
  });

  it('forgets what a removed host held', async () => {
    const first = await testFleet({ groups: [aHostGroup('a', { count: 2 })] });
    const [kept, lost] = [aGuest(), aGuest()];
    await first.fleet.ensureGuest('a-1', kept, fenced(1));
    await first.fleet.ensureGuest('a-2', lost, fenced(1));
    const { settings } = await restart(first, { groups: [aHostGroup('a', { count: 1 })] });
    expect(simulatedRecords(settings.directory, 'guests').map(([id]) => id)).toEqual([kept.id]);
  });

  it('keeps a host that still has servers, with a warning, and removes the others', async () => {
    const first = await testFleet({ groups: [aHostGroup('a', { count: 5 })] });
    const guest = aGuest();
    await first.fleet.ensureGuest('a-4', guest, fenced(1));
    const { fleet, hosts, log } = await restart(first, { groups: [], busy: ['a-4'] });
    expect((await hosts()).map(({ name }) => name)).toEqual(['a-4']);
    expect(log.lines.at(-1).message).toMatch(/a-4 has left the fleet file.*still has servers/);
    expect(await fleet.consoleLog('a-4', guest.id, fenced(0).signal)).toMatch(/Simulated boot 1/);
  });
});

if (engine === 'postgresql') {
  describe('a second replica', () => {
    it('uses the simulated hosts of the first', async () => {
      const first = await testFleet(oneHost({ vif_models: ['virtio'] }));
      const second = await testFleet({ ...first.settings, directory: scratchDirectory() });
      const guest = aGuest();
      expect(await second.fleet.ensureGuest('a', guest, fenced(1))).toEqual({ power: 'running' });
      expect(await consoleOf(second, guest)).toMatch(/Simulated boot 1/);
      await expect(
        second.fleet.ensureGuest('a', aGuest({ devices: { hw_vif_model: 'e1000' } }), fenced(1)),
      ).rejects.toMatchObject({ kind: 'unsupported-hardware' });
      expect(await second.fleet.audit()).toEqual([]);
    });

    it('takes the hosts over when given the same fleet file', async () => {
      const first = await testFleet(oneHost());
      const guest = aGuest();
      await first.fleet.ensureGuest('a', guest, fenced(1));
      const second = await testFleet({ ...first.settings, directory: scratchDirectory(), ...oneHost() });
      await first.fleet.ensureGuest('a', { ...guest, power: 'stopped' }, fenced(2));
      await first.stop();
      expect(await second.desired()).toMatchObject([{ power: 'stopped' }]);
      expect(await second.fleet.audit()).toEqual([]);
    });

    const POOLS = [{ name: 'filer@a#p', total_gb: 10 }];
    const aShare = (sizeGb) => ({ id: newUuid(), backend: 'a', pool: 'p', sizeGb, thin: false, clients: [] });

    it('rebuilds what they hold, also when they come back to a replica that has had them', async () => {
      const declared = { ...oneHost(), pools: POOLS };
      const first = await testFleet(declared);
      const [kept, deleted, share] = [aGuest(), aGuest(), aShare(4)];
      for (const guest of [kept, deleted]) await first.fleet.ensureGuest('a', guest, fenced(1));
      await first.fleet.shares.ensure('filer', share, fenced(1));

      const second = await testFleet({ ...first.settings, directory: scratchDirectory(), ...declared });
      await second.fleet.ensureGuestGone('a', deleted.id, fenced(2));
      await second.fleet.shares.ensure('filer', { ...share, sizeGb: 7, mustExist: true }, fenced(2));

      const again = await restart(first, declared);
      expect(await again.fleet.shares.pools('filer', 'a', fenced(0).signal)).toMatchObject([{ freeGb: 3 }]);
      expect(await again.desired()).toMatchObject([{ guestId: kept.id }]);
      expect(await again.fleet.audit()).toEqual([]);
    });

    it('takes them over from one that falls silent, and finishes its orders', async () => {
      const declared = { ...oneHost(), downSeconds: 4 };
      const standby = await testFleet(declared);
      const runner = await testFleet({ ...standby.settings, directory: scratchDirectory(), ...declared });
      const guest = aGuest();
      await standby.fleet.ensureGuest('a', guest, fenced(1));
      await runner.stop();
      // On a busy machine the host may be marked down first, and the order then fails.
      await eventually(() => standby.fleet.ensureGuest('a', { ...guest, power: 'stopped' }, fenced(2)));
      expect(await standby.desired()).toMatchObject([{ power: 'stopped' }]);
      expect(await standby.fleet.audit()).toEqual([]);
    });

    it('does not let the one that has lost them, unawares, report their pools', async () => {
      const listen = vi.spyOn(QueuedDatabase.prototype, 'listen').mockReturnValue(() => undefined);
      const unaware = await testFleet({ pools: POOLS }).finally(() => listen.mockRestore());
      const second = await testFleet({ ...unaware.settings, directory: scratchDirectory(), pools: POOLS });
      await second.fleet.shares.ensure('filer', aShare(4), fenced(1));
      expect(await unaware.fleet.shares.pools('filer', 'a', fenced(0).signal)).toMatchObject([{ freeGb: 6 }]);
    });

    it('does not believe the one that has lost them', async () => {
      const [late, own] = [manualClock(), manualClock()];
      const slow = oneHost({ delay_ms: 1 });
      const first = await testFleet({ ...slow, clock: late });
      const guest = aGuest();
      const booted = first.fleet.ensureGuest('a', guest, fenced(1));
      await eventually(async () => expect(await first.desired()).toHaveLength(1));
      const second = await testFleet({ ...first.settings, directory: scratchDirectory(), ...slow, clock: own });
      late.advance(1);
      await eventually(async () => {
        const state = new SimulatorState(first.settings.directory);
        const sections = state.sections();
        state.close();
        expect(sections).toContainEqual(expect.stringMatching(/guests$/));
      });
      const { api } = await testStore({ connection: first.settings.connection });
      // A write of the first replica's, which follows its result.
      await first.fleet.ensureGuestGone('nowhere', guest.id, fenced(1));
      const statuses = await api.read((tx) => tx.query('select status from fleet_objects', []));
      expect(statuses.rows).toEqual([{ status: 'pending' }]);
      own.advance(1);
      await booted;
      expect(await second.fleet.audit()).toEqual([]);
    });
  });
}
