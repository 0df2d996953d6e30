import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually } from '../../support/cloud-user.ts';
import { startLibvirt } from '../../support/libvirt.ts';
import { runProgram, serveBerth, spawnBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const TOUR = ['README.md', 'docs/tour.md'].map((page) => readFileSync(page, 'utf8')).join('\n');
const tourCommands = () => TOUR.match(/^(openstack|bin\/berth explain) --os-cloud berth .*$/gm);

const shellFor =
  ({ clientEnv }) =>
  (line) =>
    runProgram('sh', ['-c', line], { env: { OS_CLIENT_CONFIG_FILE: clientEnv.OS_CLIENT_CONFIG_FILE } });

it("boots a server with the README's commands, and says why that host", async () => {
  const server = await serveBerth(['--demo']);
  const shell = shellFor(server);
  const [create, explain] = tourCommands();
  await server.printed(/explain/);
  for (const command of [create, explain.replace('bin/', '')]) expect(server.stdout).toContain(command);

  expect(await shell(create)).toMatchObject({ code: 0, stdout: expect.stringMatching(/status +\| ACTIVE/) });
  const host = await server.openstack('server', 'show', 'mine', '-f', 'value', '-c', 'OS-EXT-SRV-ATTR:host');
  expect(host).toMatch(/^old-/);
  const { stdout } = await shell(explain);
  expect(stdout).toContain(host);
  expect(stdout).toMatch(/COMPUTE_NET_VIF_MODEL_E1000.*hw_vif_model=e1000/);

  const whatIf = await shell(/^bin\/berth what-if .*$/m.exec(TOUR)[0]);
  expect(whatIf.code).toBe(1);
  expect(whatIf.stdout).toMatch(/mine on old-.*E1000.*After: 3 servers of medium would fit.*nowhere.*image legacy/s);
});

it("makes a router by flavor with the tour's commands, and moves it off a gateway with the stock client", async () => {
  const server = await serveBerth(['--demo']);
  const script = /^flavor=\$\([^`]*/m.exec(TOUR)[0];
  const { code, stdout } = await shellFor(server)(`set -e\n${script}`);
  expect({ code, stdout }).toMatchObject({ code: 0, stdout: expect.stringContaining('Given to the driver ha') });
  expect(stdout).toMatch(/availability_zones +\| az1, az2/);

  const words = (line) => server.openstack(...line.split(' '));
  const listed = await words('network agent list --router edge --long -f json');
  const [active, ...standbys] = JSON.parse(listed);
  expect([active, ...standbys].map((agent) => agent['HA State'])).toEqual(['active', 'standby', 'standby']);
  await words(`network agent remove router --l3 ${active.ID} edge`);
  await words(`network agent add router --l3 ${active.ID} edge`);
  expect((await server.berth('explain', 'edge')).stdout).toContain(`${active.Host} (standby).`);
  expect(await words('availability zone list --network -f value')).toBe('az1 available\naz2 available');
});

it("places a share by the stand-in's advice with the tour's commands", async () => {
  const server = await serveBerth(['--demo']);
  expect(server.stdout).toMatch(
    /stand-in for Active IQ.*\n\n +reports .*: available\n +On filer@netapp#quiet \(simulated/,
  );
  const [create, explain] = tourCommands().filter((line) => line.includes(' my-share'));
  const shell = shellFor(server);
  expect(await shell(create)).toMatchObject({ code: 0, stdout: expect.stringMatching(/status +\| available/) });
  expect((await shell(explain)).stdout).toMatch(/filer@netapp#quiet.*active-iq/s);
});

it("boots the demo's image on a real host with the tour's commands", async () => {
  const [server, libvirt] = await Promise.all([serveBerth(['--demo']), startLibvirt()]);
  const own = [
    '--libvirt-uri',
    libvirt.uri,
    '--state-dir',
    scratchDirectory(),
    '--virt-type',
    'qemu',
    '--ovsdb',
    'none',
  ];
  await spawnBerth(['agent', '--os-cloud', 'berth', ...own], { env: server.clientEnv }).printed(/is ready in cell/);
  const shell = shellFor(server);
  const [create, readLog] = tourCommands().filter((line) => line.endsWith(' real'));
  expect(await shell(create)).toMatchObject({ code: 0, stdout: expect.stringMatching(/status +\| ACTIVE/) });
  await eventually('the guest to speak', async () =>
    (await shell(readLog)).stdout.includes('Hello from a Berth guest.'),
  );
  await server.openstack('server', 'delete', '--wait', 'real');
});

it("takes a server through its life with the stock client, at the client's default version and a late one", async () => {
  const server = await serveBerth(['--demo']);
  const admin = await server.login();
  const late = (...words) => server.openstack('--os-compute-api-version', '2.87', ...words);
  const { id } = JSON.parse(
    await late(
      ...'server create --wait --flavor small --image plain --network private --host old-3 --tag t -f json it'.split(
        ' ',
      ),
    ),
  );
  const status = async () => (await admin.settled(id)).status;

  await server.openstack('server', 'stop', 'it');
  expect(await status()).toBe('SHUTOFF');
  await server.openstack('server', 'start', 'it');
  expect(await status()).toBe('ACTIVE');
  await server.openstack('server', 'reboot', '--hard', '--wait', 'it');
  await late('server', 'rebuild', '--wait', '--image', 'legacy', 'it');
  await late('server', 'set', '--property', 'a=b', '--tag', 'u', '--description', 'mine', 'it');
  await late('server', 'lock', '--reason', 'busy', 'it');
  expect(await admin.settled(id)).toMatchObject({
    status: 'ACTIVE',
    metadata: { a: 'b' },
    tags: ['t', 'u'],
    description: 'mine',
    locked_reason: 'busy',
  });
  expect(await server.openstack('server', 'list', '--long', '--name', '^it$', '-f', 'value')).toMatch(
    / it ACTIVE .*10\.10\..* legacy .* old-3/,
  );
  expect((await server.openstack('server', 'event', 'list', 'it', '-f', 'value', '-c', 'Action')).split('\n')).toEqual([
    'lock',
    'rebuild',
    'reboot',
    'start',
    'stop',
    'create',
  ]);
  await server.openstack('server', 'delete', '--wait', 'it', 'too-big');
  expect((await server.berth('audit')).code).toBe(0);
});
