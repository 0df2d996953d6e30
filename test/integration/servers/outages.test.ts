import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, it, vi } from 'vitest';
import { SimulatedHypervisor } from '../../../src/agent/drivers/simulated.ts';
import { unavailable } from '../../../src/base/errors.ts';
import { Cells } from '../../../src/services/compute/db/cells.ts';
import { ok } from '../../support/client.ts';
import { manualClock } from '../../support/clock.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { freePort } from '../../support/ports.ts';
import { faultInjector } from '../../support/saga-kit.ts';
import { afterwards } from '../../support/scope.ts';
import { testStore } from '../../support/store.ts';

const log = testLog({ quiet: true });

describe('a cell that is out of reach', () => {
  const cutOff = (cloud, port) =>
    cloud.restart({ log, config: `[cell:cell1]\nconnection = postgresql://berth@127.0.0.1:${port}/far\n` });

  it('does not give away its name or address, or pass for one that never had a deleted server', async () => {
    const whole = await startTestCloud();
    const [living, deleted] = [await whole.admin.boot(), await whole.admin.boot()];
    await whole.admin.destroy(deleted.id);
    const { admin } = await cutOff(whole, await freePort());
    expect((await admin.compute.delete(`/servers/${living.id}`)).body).toEqual({
      serviceUnavailable: { code: 503, message: "A cell's database cannot be reached or written to." },
    });
    expect((await admin.compute.get(`/servers/${deleted.id}/os-instance-actions`)).status).toBe(503);
  });

  it('holds up no request until its connection times out', async () => {
    const sockets = [];
    const mute = createServer((socket) => sockets.push(socket.resume())).listen(0, '127.0.0.1');
    await once(mute, 'listening');
    const whole = await startTestCloud();
    const { id } = await whole.admin.boot();
    const { admin } = await cutOff(whole, mute.address().port);
    afterwards(() => {
      mute.close();
      for (const socket of sockets) socket.destroy();
    });
    expect((await ok(admin.compute.get('/servers'))).servers).toMatchObject([{ id, status: 'UNKNOWN' }]);
    expect(sockets.at(-1).readableEnded).toBe(false);
  });
});

it('does not take one dropped connection for a cell that is down, which would fail new servers', async () => {
  const cells = await Cells.open({ store: await testStore(), clock: manualClock(), log });
  afterwards(() => cells.stop());
  await expect(cells.read('one', () => Promise.reject(unavailable('dropped')))).rejects.toMatchObject({
    status: 503,
    cause: { message: 'dropped' },
  });
  expect(cells.isUp('one')).toBe(true);
});

describe('a failed change of power', () => {
  it('does not restart the guest after all', async () => {
    const { admin, expectClean } = await startTestCloud({ log });
    const { id } = await admin.boot();
    const ensure = vi.spyOn(SimulatedHypervisor.prototype, 'ensure');
    afterwards(() => ensure.mockRestore());
    for (const action of [{ reboot: { type: 'SOFT' } }, { 'os-stop': null }]) {
      ensure.mockRejectedValueOnce(new Error('jammed'));
      await ok(admin.act(id, action));
      await expectClean();
      expect((await admin.settled(id)).status).toBe('ACTIVE');
      expect((await ok(admin.act(id, { 'os-getConsoleOutput': {} }))).output).not.toContain('boot 2');
    }
  });

  it('shows the power that the guest was left with, when the host cannot take the change back', async () => {
    const faults = faultInjector();
    const { admin, expectClean } = await startTestCloud({ log, sagas: faults.sagas });
    const { id } = await admin.boot();
    const ensure = vi.spyOn(SimulatedHypervisor.prototype, 'ensure');
    afterwards(() => ensure.mockRestore());
    faults.inject('server.change-guest', 'apply', async (run, context) => {
      await run(context);
      ensure.mockRejectedValueOnce(new Error('jammed'));
      throw new Error('The reply was lost.');
    });
    await ok(admin.act(id, { 'os-stop': null }));
    await expectClean();
    expect(await admin.settled(id)).toMatchObject({ status: 'SHUTOFF', 'OS-EXT-STS:power_state': 4 });
  });
});
