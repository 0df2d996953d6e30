import { beforeAll, expect, it } from 'vitest';
import { HostRefused } from '../../../src/services/compute/sagas/faults.ts';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { faultInjector } from '../../support/saga-kit.ts';

const faults = faultInjector();
let cloud, admin;
beforeAll(async () => {
  cloud = await startTestCloud({ hosts: [hostGroup({ count: 2 })], sagas: faults.sagas });
  ({ admin } = cloud);
});

const reset = (id, state, user = admin) => user.act(id, { 'os-resetState': { state } });
const refusal = async (id, state) => (await reset(id, state)).body.conflictingRequest.message;

async function after(id, action) {
  await ok(admin.act(id, action));
  return admin.settled(id);
}

it('puts a server in ERROR, and back in the state that its power gives', async () => {
  const { id } = await admin.boot();
  const fault = { message: 'An administrator set the state to ERROR.' };
  expect(await after(id, { 'os-resetState': { state: 'error' } })).toMatchObject({ status: 'ERROR', fault });
  await cloud.expectClean();
  expect((await after(id, { 'os-resetState': { state: 'active' } })).status).toBe('ACTIVE');

  await after(id, { 'os-stop': null });
  await ok(reset(id, 'error'));
  expect((await after(id, { 'os-resetState': { state: 'active' } })).status).toBe('SHUTOFF');
  await cloud.expectClean();
});

it('is for admins, and for the two states alone', async () => {
  const member = await admin.addUser('member', 'ours');
  const { id } = await member.boot({ flavorRef: await admin.addFlavor() });
  expect([(await reset(id, 'error', member)).status, (await reset(id, 'stopped')).status]).toEqual([403, 400]);
});

it('does not call a server active that never had a guest, and keeps its fault', async () => {
  const { id, fault } = await admin.boot({ flavorRef: await admin.addFlavor({ vcpus: 1000 }) });
  expect(await refusal(id, 'active')).toContain('never reached a host');
  expect((await after(id, { 'os-resetState': { state: 'error' } })).fault).toEqual(fault);
});

it('does not hide a rebuild that failed', async () => {
  const { id, image } = await admin.boot({ imageRef: await admin.addImage() });
  faults.inject('server.change-guest', 'apply', () => Promise.reject(new HostRefused('No room for the disk.')));
  expect((await after(id, { rebuild: { imageRef: image.id } })).status).toBe('ERROR');
  expect(await refusal(id, 'active')).toContain('does not have the disks');
});

it('leaves an operation or an open move alone', async () => {
  const { id } = await admin.boot();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  faults.inject('server.change-guest', 'apply', (run, context) => released.then(() => run(context)));
  await ok(admin.act(id, { 'os-stop': null }));
  expect(await refusal(id, 'active')).toContain('task_state powering-off');
  release();
  await admin.settled(id);

  await after(id, { resize: { flavorRef: await admin.addFlavor({ ram: 1024 }) } });
  expect(await refusal(id, 'error')).toContain('vm_state resized');
});
