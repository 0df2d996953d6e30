import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { httpClient, ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { NFS_ADDRESS, startNfsHost } from '../../support/nfs-host.ts';
import { BERTH, runProgram, serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

it('serves a real NFS client within its rules and its size, through resizes and a restart of the agent', async () => {
  const server = await serveBerth();
  const admin = await server.login();
  const api = httpClient(`${server.url}/share/v2`, {
    'x-auth-token': admin.berth.headers['x-auth-token'],
    'x-openstack-manila-api-version': '2.72',
  });
  const { join_token } = await ok(admin.berth.post('/join-tokens', { join_token: {} }));
  const host = await startNfsHost(server.url, join_token.token);
  await host.startAgent();
  await eventually('the pool', async () => (await ok(api.get('/scheduler-stats/pools'))).pools.length > 0);

  const extra_specs = { driver_handles_share_servers: 'False' };
  await ok(api.post('/types', { share_type: { name: 'nfs', extra_specs } }));
  const { id } = (await ok(api.post('/shares', { share: { share_proto: 'NFS', size: 1, share_type: 'nfs' } }))).share;
  async function settled() {
    await eventually('the operation to end', async () => (await admin.operations()).length === 0);
    return (await ok(api.get(`/shares/${id}`))).share;
  }
  async function act(action) {
    const reply = await ok(api.post(`/shares/${id}/action`, action));
    return { ...(await settled()), rule: reply.access?.id };
  }
  const allow = (access_level) => act({ allow_access: { access_type: 'ip', access_to: NFS_ADDRESS, access_level } });
  const deny = ({ rule }) => act({ deny_access: { access_id: rule } });

  expect(await settled()).toMatchObject({ status: 'available', host: 'nas@ganesha#tank' });
  const [{ path }] = (await ok(api.get(`/shares/${id}/export_locations`))).export_locations;
  expect(path).toBe(`${NFS_ADDRESS}:/${id}`);
  const text = randomBytes(1500).toString('hex');
  const write = (file) => host.write(path, file, text);
  const failure = (pattern) => ({ code: expect.toSatisfy((code) => code > 0), stderr: expect.stringMatching(pattern) });
  const expectIntact = async () => expect(await host.read(path, 'first')).toMatchObject({ code: 0, stdout: text });
  // NFS 4 hides an export from a client that may not use it.
  const denied = failure(/Failed to mount.*NFS4ERR_NOENT/);

  expect(await write('first')).toMatchObject(denied);
  const writing = await allow('rw');
  expect(await write('first')).toMatchObject({ code: 0 });
  await expectIntact();
  await deny(writing);
  const reading = await allow('ro');
  await expectIntact();
  expect(await write('second')).toMatchObject(failure(/NFS4ERR_ROFS/));
  await deny(reading);
  expect(await host.read(path, 'first')).toMatchObject(denied);
  await allow('rw');

  // nfs-cp gives no reason. The same bytes go in before and after, so only the full share can be the cause.
  await host.fill(id, 0.98);
  expect(await write('near-the-end')).toMatchObject({ code: 0 });
  expect((await host.fill(id, 0.03, 'rest')).stderr).toContain('No space left');
  expect(await write('past-the-end')).toMatchObject(failure(/Failed to write/));
  expect(host.space(id).free).toBe(0);

  expect(await act({ extend: { new_size: 2 } })).toMatchObject({ status: 'available', size: 2 });
  await expectIntact();
  expect(await write('after-the-extend')).toMatchObject({ code: 0 });

  await host.fill(id, 0.5, 'more');
  expect(await act({ shrink: { new_size: 1 } })).toMatchObject({ status: 'available', size: 2 });
  expect((await ok(api.get(`/messages?resource_id=${id}`))).messages).toHaveLength(1);
  await expectIntact();
  for (const file of ['filler', 'more']) rmSync(host.inShare(id, file));
  expect(await act({ shrink: { new_size: 1 } })).toMatchObject({ status: 'available', size: 1 });
  expect(host.space(id).total).toBeCloseTo(1, 1);
  await expectIntact();

  const daemon = host.daemonPid();
  await host.stopAgent('SIGKILL');
  await expectIntact();
  await host.startAgent();
  await expectIntact();
  expect(await write('after-the-restart')).toMatchObject({ code: 0 });
  expect(host.daemonPid()).toBe(daemon);
  expect(await server.berth('audit')).toMatchObject({ code: 0, stdout: 'The audit is clean.\n' });

  await ok(api.delete(`/shares/${id}`));
  await eventually('the share to go', async () => (await api.get(`/shares/${id}`)).status === 404);
  expect(await host.read(path, 'first')).toMatchObject(denied);
  expect(existsSync(host.folderOf(id))).toBe(false);
});

it.each([
  ['--share-pool tank=/nowhere', /--share-pool needs --share-address/],
  ['--no-guests', /need a --share-pool/],
  ['--share-pool /nowhere', /Expected NAME=DIRECTORY/],
  ['--share-address 0.0.0.0', /Expected the IP address that clients will mount/],
  ['--no-guests --libvirt-uri test:///default', /cannot be used with/],
])('refuses berth agent %s', async (flags, reason) => {
  const result = await runProgram(BERTH, ['agent', '--state-dir', scratchDirectory(), ...flags.split(' ')]);
  expect(result).toMatchObject({ code: expect.toSatisfy((code) => code > 0), stderr: expect.stringMatching(reason) });
});
