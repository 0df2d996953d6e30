import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { attachedConfigDrive, startLibvirt } from '../../support/libvirt.ts';
import { CROSS_CELL, HOST, perform, temporaryImages } from '../../support/moves.ts';
import { PROVIDER, startOvnFabric } from '../../support/ovn-fabric.ts';
import { serveBerth } from '../../support/programs.ts';
import { addBootImage, agentArguments, consoleOf, startAgent } from '../../support/real-hosts.ts';
import { scratchDirectory } from '../../support/scope.ts';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';
/** It says who it is on this port. See test/support/linux-guest-init.sh. */
const GREETING_PORT = 8000;
const LINUX = fileURLToPath(new URL('../../../build/linux-guest.qcow2', import.meta.url));

const poll = (probe) => expect.poll(probe, { timeout: 90_000, interval: 250 });

/** Prints what each probe gives, or why it cannot. */
async function printAll(probes) {
  for (const [title, probe] of Object.entries(probes)) {
    console.error(`--- ${title}\n${await Promise.resolve().then(probe).catch(String)}`);
  }
}

async function addHost({ clientEnv }, chassis, cell) {
  const { name, pid, connection } = chassis;
  const [libvirt, state] = [await startLibvirt({ networkOf: pid }), scratchDirectory()];
  const place = ['--os-cloud', 'berth', '--name', name, '--cell', cell, '--zone', `${name}-zone`];
  const start = () => startAgent(agentArguments({ ...libvirt, ovsdb: connection }, state, ...place), clientEnv);
  const taps = async () => (await chassis.vsctl('list-ports br-int')).match(/^tap.*/gm) ?? [];
  const host = {
    libvirt,
    agent: await start(),
    holds: async () => [...(await libvirt.domains()), ...(await taps()), ...readdirSync(join(state, 'guests'))],
    probes: {
      [`${name}: domains`]: () => libvirt.virsh('domstats', '--state', '--cpu-total'),
      [`${name}: links`]: () => chassis.run('ip -statistics link'),
      [`${name}: interfaces`]: () => chassis.vsctl('--columns=name,ofport,error,external_ids list interface'),
      [`${name}: agent`]: () => host.agent.stdout + host.agent.stderr,
      [`${name}: ovn-controller`]: () => chassis.controller.stderr,
      [`${name}: ovs-vswitchd`]: chassis.daemonLog,
    },
    async losePower() {
      await host.agent.kill('SIGKILL');
      await libvirt.reboot();
      host.agent = await start();
    },
  };
  return host;
}

/** A network behind a router, whose servers may be greeted from the provider network. */
async function addRoutedNetwork(admin) {
  const add = async (kind, fields) =>
    (await ok(admin.network.post(`/${kind.replaceAll('_', '-')}s`, { [kind]: fields })))[kind];
  const { id: external } = await add('network', {
    'router:external': true,
    'provider:network_type': 'flat',
    'provider:physical_network': PROVIDER.physnet,
  });
  await add('subnet', { network_id: external, cidr: PROVIDER.cidr, ip_version: 4, enable_dhcp: false });
  const { id: inner } = await add('network', {});
  const subnet = await add('subnet', { network_id: inner, cidr: '198.18.1.0/24', ip_version: 4 });
  const router = await add('router', { external_gateway_info: { network_id: external } });
  await ok(admin.network.put(`/routers/${router.id}/add_router_interface`, { subnet_id: subnet.id }));
  const [group] = (await ok(admin.network.get('/security-groups?name=default'))).security_groups;
  await add('security_group_rule', {
    security_group_id: group.id,
    direction: 'ingress',
    protocol: 'tcp',
    port_range_min: GREETING_PORT,
    port_range_max: GREETING_PORT,
  });
  const float = async (port) =>
    (await add('floatingip', { floating_network_id: external, port_id: port.id })).floating_ip_address;
  return { inner, float };
}

it('keeps a Linux guest on its floating IP through moves between cells, a revert and a power cut', async () => {
  expect(existsSync(LINUX), 'Run scripts/build-linux-guest.sh first.').toBe(true);
  const fabric = await startOvnFabric();
  const files = scratchDirectory();
  const [policy, config] = [join(files, 'policy.yaml'), join(files, 'berth.conf')];
  const ovn = Object.entries(fabric.central.settings).map((pair) => pair.join(' = '));
  writeFileSync(policy, JSON.stringify(CROSS_CELL));
  writeFileSync(config, ['[oslo_policy]', `policy_file = ${policy}`, '[ovn]', ...ovn].join('\n'));
  const server = await serveBerth(['--config', config]);
  const admin = await server.login();
  // Once the guest has moved, its packets cross a tunnel to the gateway.
  const [source, target] = await Promise.all([
    fabric.addChassis('old', { gateway: true }).then((chassis) => addHost(server, chassis, 'cell1')),
    fabric.addChassis('new').then((chassis) => addHost(server, chassis, 'cell2')),
  ]);
  const { inner, float } = await addRoutedNetwork(admin);

  await ok(admin.compute.post('/os-keypairs', { keypair: { name: 'key', public_key: KEY } }));
  const imageRef = await addBootImage(admin, 'linux', { data: readFileSync(LINUX) });
  const flavor = (disk) => admin.addFlavor({ ram: 192, disk, 'OS-FLV-EXT-DATA:ephemeral': 1 });
  const [flavorRef, larger] = [await flavor(1), await flavor(2)];
  const secret = '#cloud-config\npassword: hunter2\n';
  const created = await ok(
    admin.computeAt('2.56').post('/servers', {
      server: {
        name: 'vm',
        imageRef,
        flavorRef,
        availability_zone: ':old',
        networks: [{ uuid: inner }],
        config_drive: true,
        key_name: 'key',
        user_data: btoa(secret),
        personality: [{ path: '/etc/motd', contents: btoa('hello') }],
      },
    }),
  );
  const { id } = created.server;
  const portNow = async () => (await ok(admin.network.get(`/ports?device_id=${id}`))).ports[0];
  const port = await portNow();
  const floating = await float(port);
  const greetingOf = (boot) =>
    `Boot ${boot}, MAC ${port.mac_address}, address ${port.fixed_ips[0].ip_address}, MTU 1442`;
  /** `boots` are those that the console shows. */
  async function answersAfter(...boots) {
    const lines = async () => (await consoleOf(admin, id)).match(/^Boot .*\d/gm);
    try {
      await poll(lines).toEqual(boots.map(greetingOf));
      await poll(() => fabric.outside.seenBy(floating, GREETING_PORT)).toBe(greetingOf(boots.at(-1)));
      await poll(portNow).toMatchObject({ status: 'ACTIVE' });
    } catch (error) {
      // The rig is gone by the time that `onTestFailed` runs.
      await printAll({
        console: () => consoleOf(admin, id),
        northbound: () => fabric.central.nbctl(`list logical_switch_port ${port.id}`),
        southbound: () => fabric.central.sbctl(`find port_binding logical_port=${port.id}`),
        chassis: () => fabric.central.sbctl('--columns=_uuid,hostname list chassis'),
        ...source.probes,
        ...target.probes,
      });
      throw error;
    }
  }
  const does = async (body, status, host) =>
    expect(await perform(admin, id, body)).toMatchObject({ status, [HOST]: host });
  expect(await admin.settled(id)).toMatchObject({ status: 'ACTIVE' });
  await answersAfter(1);
  await ok(admin.image.delete(`/images/${imageRef}`));

  await does({ resize: { flavorRef: larger } }, 'VERIFY_RESIZE', 'new');
  await answersAfter(2);
  expect([await source.holds(), await temporaryImages(admin)]).toEqual([[id], []]);
  await does({ revertResize: null }, 'ACTIVE', 'old');
  // The target's disk would have given boot 3.
  await answersAfter(1, 2);
  expect(await target.holds()).toEqual([]);

  await server.openstack('server', 'resize', '--flavor', larger, 'vm');
  await admin.settled(id);
  await answersAfter(3);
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
  expect(JSON.parse(read('openstack/latest/network_data.json')).links).toMatchObject([
    { ethernet_mac_address: port.mac_address },
  ]);

  await does({ reboot: { type: 'HARD' } }, 'ACTIVE', 'new');
  await answersAfter(3, 4);
  const agents = [source.agent, target.agent];
  await target.losePower();
  await answersAfter(3, 4, 5);
  expect(await target.holds()).toEqual([expect.stringContaining(id), `tap${port.id.slice(0, 11)}`, id]);

  expect(await server.berth('audit')).toMatchObject({ code: 0, stdout: 'The audit is clean.\n' });

  await admin.destroy(id);
  expect(await target.holds()).toEqual([]);
  const logs = [server, ...agents, target.agent].map(({ stdout, stderr }) => stdout + stderr).join('');
  for (const text of ['hunter2', btoa(secret)]) expect(logs).not.toContain(text);
});
