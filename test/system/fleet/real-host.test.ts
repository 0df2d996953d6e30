import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { QUITTER, bootDisk } from '../../support/boot-sector.ts';
import { startLibvirt } from '../../support/libvirt.ts';
import { freePort } from '../../support/ports.ts';
import { BERTH, runProgram, serveBerth, spawnBerth } from '../../support/programs.ts';
import { addBootImage, agentArguments as argumentsFor, consoleOf, startAgent } from '../../support/real-hosts.ts';
import { scratchDirectory } from '../../support/scope.ts';

const FLEET = `hosts:
  - { name: sim, count: 9, vcpus: 64, memory_mb: 1048576, disk_gb: 10000, vif_models: [virtio] }
`;
const CONFIG = '[scheduler]\nimage_metadata_prefilter = true\n';

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 100 });
let libvirt;

beforeAll(async () => {
  libvirt = await startLibvirt();
});

const agentArguments = (...args) => argumentsFor(libvirt, ...args);

it('runs a real guest on the one host that has its network card, through restarts of everything', async () => {
  const [files, state] = [scratchDirectory(), scratchDirectory()];
  const [fleet, config] = [join(files, 'fleet.yaml'), join(files, 'berth.conf')];
  writeFileSync(fleet, FLEET);
  writeFileSync(config, CONFIG);
  const place = { directory: scratchDirectory(), listen: `127.0.0.1:${await freePort()}` };
  const serve = () => serveBerth(['--fleet', fleet, '--config', config], place);
  const server = await serve();
  const { openstack, berth } = server;
  let agent = await startAgent(agentArguments(state, '--os-cloud', 'berth', '--name', 'real'), server.clientEnv);

  // The stock client takes seconds to start, so it gives the orders and the API is asked what came of them.
  const admin = await server.login();
  const upload = (name, disk) => addBootImage(admin, name, disk, { hw_vif_model: 'e1000', os_shutdown_timeout: '1' });
  const becomes = (status) => eventually(async () => expect((await admin.settled(id)).status).toBe(status));
  async function prints(text) {
    await admin.settled(id);
    await eventually(async () => expect(await consoleOf(admin, id)).toBe(`${text}\n`));
  }
  const auditIsClean = async () =>
    expect(await berth('audit')).toMatchObject({ code: 0, stdout: 'The audit is clean.\n' });

  await upload('counter', bootDisk());
  await admin.addFlavor({ name: 'tiny', ram: 64 });
  const id = await openstack(
    'server',
    'create',
    '--flavor',
    'tiny',
    '--image',
    'counter',
    'vm',
    '-f',
    'value',
    '-c',
    'id',
  );
  expect(await admin.settled(id)).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': 'real' });
  await prints('B1');
  expect(await openstack('console', 'log', 'show', 'vm')).toBe('B1');
  expect((await berth('explain', 'vm')).stdout).toContain('COMPUTE_NET_VIF_MODEL_E1000');
  expect(await berth('host', 'remove', 'real')).toMatchObject({ code: 1, stderr: expect.stringMatching(/server/) });

  await openstack('server', 'reboot', '--hard', 'vm');
  await prints('B1\nB2');
  await openstack('server', 'stop', 'vm');
  await becomes('SHUTOFF');
  expect(await libvirt.virsh('list', '--name')).toBe('');
  await openstack('server', 'start', 'vm');
  await prints('B1\nB2\nB3');

  await server.kill('SIGKILL');
  await agent.kill('SIGKILL');
  agent = spawnBerth(agentArguments(state));
  await eventually(() => expect(agent.stderr).toMatch(/will keep trying/));
  await serve();
  await prints('B1\nB2\nB3');
  await auditIsClean();

  expect(await agent.kill()).toBe(0);
  await libvirt.reboot();
  await startAgent(agentArguments(state));
  await prints('B1\nB2\nB3\nB4');

  await openstack('server', 'rebuild', '--image', 'counter', 'vm');
  await prints('B1');
  await becomes('ACTIVE');
  await upload('quitter', bootDisk(QUITTER));
  await openstack('server', 'rebuild', '--image', 'quitter', 'vm');
  await becomes('SHUTOFF');
  await auditIsClean();

  await openstack('server', 'delete', 'vm');
  await admin.gone(id);
  expect([await libvirt.domains(), readdirSync(join(state, 'guests'))]).toEqual([[], []]);
  await auditIsClean();
});

describe('berth host and berth agent', () => {
  it('admit a host with a token, list it and remove it', async () => {
    const { url, berth } = await serveBerth();
    const [state, tokenFile] = [scratchDirectory(), join(scratchDirectory(), 'token')];
    const token = (await berth('host', 'token', '--cell', 'edge', '--zone', 'az2')).stdout.trim();
    writeFileSync(tokenFile, `\uFEFF${token}\r\n`);
    const joining = ['--url', url, '--name', 'far'];
    const agent = await startAgent(agentArguments(state, ...joining, '--token-file', tokenFile));
    expect(agent.stdout).toMatch(/Host far is ready in cell edge: .* software emulation/);
    expect((await berth('host', 'list')).stdout).toMatch(/^far +real +up +edge +az2 /m);
    expect(JSON.parse((await berth('host', 'list', '--json')).stdout).hosts).toMatchObject([{ simulated: false }]);

    const twin = await runProgram(BERTH, agentArguments(state));
    expect(twin).toMatchObject({ code: 1, stderr: expect.stringMatching(/Another Berth process.*--state-dir/) });
    const env = { BERTH_JOIN_TOKEN: token };
    const reuse = await runProgram(BERTH, agentArguments(scratchDirectory(), ...joining), { env });
    expect(reuse).toMatchObject({ code: 1, stderr: expect.stringMatching(/wrong, used or expired/) });
    expect(agent.stderr + reuse.stderr).not.toContain(token);

    expect((await berth('host', 'remove', 'far')).code).toBe(0);
    await eventually(() => expect(agent.stderr).toMatch(/berth: This host has been removed/));
    expect((await berth('host', 'list')).stdout).toBe('There are no hosts.\n');
  });

  it.each([
    { args: ['--token', 'abc'], code: 2, says: /needs --url/ },
    { args: ['--url', 'cloud:8770'], code: 2, says: /Expected a URL/ },
    { args: ['--reserved', 'RAM=1'], code: 2, says: /Expected VCPU, MEMORY_MB or DISK_GB/ },
    { args: ['--ovsdb', 'db.sock'], code: 2, says: /Expected unix:PATH, tcp:HOST:PORT or none/ },
    { args: ['--name', 'two words'], code: 2, says: /letters, digits/ },
  ])('refuse $args', async ({ args, code, says }) => {
    const ended = await runProgram(BERTH, agentArguments(scratchDirectory(), ...args));
    expect(ended).toMatchObject({ code, stderr: expect.stringMatching(says) });
  });
});
