import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bootDisk } from '../../support/boot-sector.ts';
import { ok } from '../../support/client.ts';
import { attachedConfigDrive, startLibvirt } from '../../support/libvirt.ts';
import { CROSS_CELL, HOST, perform, temporaryImages } from '../../support/moves.ts';
import { serveBerth } from '../../support/programs.ts';
import { addBootImage, agentArguments, consoleOf, startAgent } from '../../support/real-hosts.ts';
import { scratchDirectory } from '../../support/scope.ts';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';

async function addHost({ clientEnv }, name, cell) {
  const [libvirt, state] = [await startLibvirt(), scratchDirectory()];
  const place = ['--os-cloud', 'berth', '--name', name, '--cell', cell, '--zone', `${name}-zone`];
  const agent = await startAgent(agentArguments(libvirt, state, ...place), clientEnv);
  const holds = async () => [...(await libvirt.domains()), ...readdirSync(join(state, 'guests'))];
  return { libvirt, agent, holds };
}

it('moves a real guest between libvirt hosts in two cells, and back on a revert', async () => {
  const files = scratchDirectory();
  const [policy, config] = [join(files, 'policy.yaml'), join(files, 'berth.conf')];
  writeFileSync(policy, JSON.stringify(CROSS_CELL));
  writeFileSync(config, `[oslo_policy]\npolicy_file = ${policy}\n`);
  const server = await serveBerth(['--config', config]);
  const admin = await server.login();
  const [source, target] = await Promise.all([addHost(server, 'old', 'cell1'), addHost(server, 'new', 'cell2')]);

  await ok(admin.compute.post('/os-keypairs', { keypair: { name: 'key', public_key: KEY } }));
  const imageRef = await addBootImage(admin, 'counter', bootDisk());
  const flavor = (disk) => admin.addFlavor({ ram: 64, disk, 'OS-FLV-EXT-DATA:ephemeral': 1 });
  const [flavorRef, larger] = [await flavor(1), await flavor(2)];
  const secret = '#cloud-config\npassword: hunter2\n';
  const created = await ok(
    admin.computeAt('2.56').post('/servers', {
      server: {
        name: 'vm',
        imageRef,
        flavorRef,
        availability_zone: ':old',
        networks: [{ uuid: await admin.addNetwork() }],
        config_drive: true,
        key_name: 'key',
        user_data: btoa(secret),
        personality: [{ path: '/etc/motd', contents: btoa('hello') }],
      },
    }),
  );
  const { id } = created.server;
  const prints = (text) => expect.poll(() => consoleOf(admin, id), { timeout: 60_000 }).toBe(text);
  const does = async (body, status, host) =>
    expect(await perform(admin, id, body)).toMatchObject({ status, [HOST]: host });
  await admin.settled(id);
  await prints('B1\n');
  await ok(admin.image.delete(`/images/${imageRef}`));

  await does({ resize: { flavorRef: larger } }, 'VERIFY_RESIZE', 'new');
  await prints('B2\n');
  expect([await source.holds(), await temporaryImages(admin)]).toEqual([[id], []]);
  await does({ revertResize: null }, 'ACTIVE', 'old');
  // The target's disk would have given B3.
  await prints('B1\nB2\n');
  expect(await target.holds()).toEqual([]);

  await server.openstack('server', 'resize', '--flavor', larger, 'vm');
  await admin.settled(id);
  await prints('B3\n');
  await does({ confirmResize: null }, 'ACTIVE', 'new');
  expect(await source.holds()).toEqual([]);
  expect(await target.libvirt.virsh('domblkinfo', id, 'vda')).toMatch(/Capacity:\s+2147483648/);

  const { read } = await attachedConfigDrive(target.libvirt, id);
  const metaData = JSON.parse(read('openstack/latest/meta_data.json'));
  expect(metaData).toMatchObject({
    uuid: id,
    hostname: 'vm',
    availability_zone: 'new-zone',
    public_keys: { key: KEY },
  });
  expect(read('openstack/latest/user_data')).toBe(secret);
  expect(read(`openstack${metaData.files[0].content_path}`)).toBe('hello');
  expect(JSON.parse(read('openstack/latest/network_data.json')).links).toEqual([]);

  await does({ reboot: { type: 'HARD' } }, 'ACTIVE', 'new');
  await prints('B3\nB4\n');
  expect(await server.berth('audit')).toMatchObject({ code: 0, stdout: 'The audit is clean.\n' });
  const logs = [server, source.agent, target.agent].map(({ stdout, stderr }) => stdout + stderr).join('');
  for (const text of ['hunter2', btoa(secret)]) expect(logs).not.toContain(text);
});
