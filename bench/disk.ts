import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, createReadStream, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { request } from 'undici';
import { ensure } from '../src/app/demo/furniture.ts';
import { helloDisk } from '../src/app/demo/hello-disk.ts';
import type { Call } from '../src/app/demo/own-client.ts';
import { privateLibvirtd } from '../test/support/libvirtd.ts';
import { adminOf, inScratch, memoryOf, report, tokenOf, whileServing, type Served } from './rig.ts';

const MIB = 2 ** 20;
const DISK_MIB = 1024;
const TARGET = '100 MB';
const LOOK_MS = 20;

interface Host {
  readonly pid: number;
  readonly state: string;
}

/** Runs a real `berth agent`, on a libvirtd of its own, for as long as `work` takes. */
async function withHost(directory: string, name: string, cell: string, work: (host: Host) => Promise<void>) {
  const [home, state] = [join(directory, `${name}-libvirt`), join(directory, name)];
  mkdirSync(home);
  const libvirtd = privateLibvirtd(home);
  await libvirtd.start();
  const place = ['--os-cloud', 'berth', '--name', name, '--cell', cell];
  const machine = ['--libvirt-uri', libvirtd.uri, '--state-dir', state, '--virt-type', 'qemu', '--ovsdb', 'none'];
  const env = { ...process.env, OS_CLIENT_CONFIG_FILE: join(directory, 'data', 'clouds.yaml') };
  const agent = spawn(process.execPath, ['bin/berth', 'agent', ...place, ...machine], { env });
  let said = '';
  agent.stderr.on('data', (text: Buffer) => (said += text.toString()));
  const exited = once(agent, 'close');
  try {
    await Promise.race([once(agent.stdout, 'data'), exited]);
    if (agent.pid === undefined || agent.exitCode !== null) throw new Error(`berth agent did not start: ${said}`);
    await work({ pid: agent.pid, state });
  } finally {
    agent.kill();
    await exited;
    await libvirtd.cutPower();
  }
}

/** A boot sector, and then noise. */
function writeDisk(path: string): void {
  writeFileSync(path, Buffer.concat([helloDisk().subarray(0, 512), randomBytes(MIB - 512)]));
  for (let written = 1; written < DISK_MIB; written++) appendFileSync(path, randomBytes(MIB));
}

async function addImage(url: string, call: Call, path: string): Promise<string> {
  const fields = { disk_format: 'raw', container_format: 'bare', os_shutdown_timeout: '0' };
  const { id } = await ensure(call, '/image/v2/images', 'noise', fields);
  const headers = { 'x-auth-token': await tokenOf(url), 'content-type': 'application/octet-stream' };
  const reply = await request(`${url}/image/v2/images/${id}/file`, {
    method: 'PUT',
    headers,
    body: createReadStream(path),
  });
  const text = await reply.body.text();
  if (reply.statusCode >= 300) throw new Error(`Uploading the image gave ${reply.statusCode}: ${text}`);
  return id;
}

async function until(call: Call, id: string, wanted: string, meanwhile: () => void = () => undefined): Promise<void> {
  for (let looks = 0; ; looks++) {
    await delay(LOOK_MS);
    meanwhile();
    if (looks % 10 !== 0) continue;
    const { status } = (await call<{ server: { status: string } }>('GET', `/compute/v2.1/servers/${id}`)).server;
    if (status === wanted) return;
    if (status !== 'BUILD' && status !== 'RESIZE') throw new Error(`The server became ${status}, not ${wanted}.`);
  }
}

/** The peak so far of each qemu-img that a host's agent is running. */
function qemuImgPeaks({ pid }: Host): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return children.flatMap((child) => {
    try {
      return readFileSync(`/proc/${child}/comm`, 'utf8') === 'qemu-img\n' ? [memoryOf(Number(child)).peakMb || 0] : [];
    } catch {
      return [];
    }
  });
}

async function move(directory: string, { url, pid }: Served, source: Host, target: Host): Promise<void> {
  const call = await adminOf(url);
  const disk = join(directory, 'disk.raw');
  writeDisk(disk);
  // Taken before the image goes anywhere, since a process that has streamed once keeps some of the memory.
  const processes = Object.entries({
    'control plane': pid,
    'source agent': source.pid,
    'target agent': target.pid,
  }).map(([name, each]) => ({ name, pid: each, restingMb: memoryOf(each).nowMb }));
  const flavor = await ensure(call, '/compute/v2.1/flavors', 'bench', { vcpus: 1, ram: 64, disk: 1 });
  const server = {
    name: 'bench',
    flavorRef: flavor.id,
    imageRef: await addImage(url, call, disk),
    networks: 'none',
    host: 'old',
  };
  const { id } = (await call<{ server: { id: string } }>('POST', '/compute/v2.1/servers', { server })).server;
  await until(call, id, 'ACTIVE');

  // This resets the peak.
  for (const each of processes) writeFileSync(`/proc/${each.pid}/clear_refs`, '5');
  const peaks: number[] = [];
  const began = performance.now();
  await call('POST', `/compute/v2.1/servers/${id}/action`, { migrate: null });
  await until(call, id, 'VERIFY_RESIZE', () => peaks.push(...[source, target].flatMap(qemuImgPeaks)));
  const seconds = (performance.now() - began) / 1000;

  const guest = join(target.state, 'guests', id);
  const arrived = join(guest, readdirSync(guest)[0] ?? '', 'root.qcow2');
  execFileSync('qemu-img', ['compare', '-U', '-f', 'raw', '-F', 'qcow2', disk, arrived]);
  if (peaks.length === 0) throw new Error('No qemu-img was seen.');
  report('A 1 GiB disk between real hosts in two cells', `${seconds.toFixed(0)} s to VERIFY_RESIZE`);
  for (const each of processes)
    report(`  added to the ${each.name}`, `${(memoryOf(each.pid).peakMb - each.restingMb).toFixed(0)} MB`, TARGET);
  report('  qemu-img, in all', `${Math.max(...peaks).toFixed(0)} MB`, TARGET);
}

export const measureDisk = (): Promise<void> =>
  inScratch((directory) => {
    const [policy, config] = [join(directory, 'policy.json'), join(directory, 'berth.conf')];
    writeFileSync(policy, JSON.stringify({ 'compute:servers:resize:cross_cell': '@' }));
    writeFileSync(config, `[oslo_policy]\npolicy_file = ${policy}\n`);
    return whileServing(directory, ['--config', config], (served) =>
      withHost(directory, 'old', 'cell1', (source) =>
        withHost(directory, 'new', 'cell2', (target) => move(directory, served, source, target)),
      ),
    );
  });
