import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, createReadStream, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Pool, request } from 'undici';
import { stringify } from 'yaml';
import type { Call } from '../src/app/demo/own-client.ts';
import type { HostGroup } from '../src/app/simulator/hosts.ts';
import type { PoolGroup } from '../src/app/simulator/pools.ts';

export const PASSWORD = 'benchmark';

/** Lends `work` an empty directory. Set TMPDIR to choose the disk, which must be a real one for fsync to count. */
export async function inScratch<T>(work: (directory: string) => Promise<T>): Promise<T> {
  const directory = mkdtempSync(join(tmpdir(), 'berth-bench-'));
  try {
    return await work(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** Writes a fleet file and a configuration file, and gives the arguments that name them. */
export function cloudFiles(
  directory: string,
  hosts: readonly HostGroup[],
  config: string,
  pools: readonly PoolGroup[] = [],
): string[] {
  const [fleetFile, configFile] = [join(directory, 'fleet.yaml'), join(directory, 'berth.conf')];
  writeFileSync(fleetFile, stringify({ hosts, pools }, { aliasDuplicateObjects: false }));
  writeFileSync(configFile, config);
  return ['--fleet', fleetFile, '--config', configFile];
}

/** Resident memory, now and at its highest. Needs Linux. */
export function memoryOf(pid: number): { nowMb: number; peakMb: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const megabytes = (field: string): number =>
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { nowMb: megabytes('VmRSS'), peakMb: megabytes('VmHWM') };
}

/** Of all its threads. Unlike the time on the clock, other work on the machine hardly changes it. Needs Linux. */
export function processorSecondsOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** What `probe.js` says from inside the process. */
export interface Probe {
  /** The longest that the event loop was held up since the last question, to within 20 ms. */
  stall(): Promise<{ wallMs: number; processorMs: number }>;
  /** After a full collection. */
  liveMemory(): Promise<NodeJS.MemoryUsage>;
}

function probeOf(child: ChildProcess): Probe {
  async function ask<Answer>(question: keyof Probe): Promise<Answer> {
    child.send(question);
    return (await once(child, 'message'))[0] as Answer;
  }
  return { stall: () => ask('stall'), liveMemory: () => ask('liveMemory') };
}

export interface Served {
  readonly url: string;
  readonly pid: number;
  /** From launching the process to its saying that it is ready. */
  readonly startSeconds: number;
  memory(): { nowMb: number; peakMb: number };
  /** Answers only if it was asked for. */
  readonly probe: Probe;
}

/** Runs the real `berth serve` for as long as `work` takes. */
export async function whileServing<T>(
  directory: string,
  args: readonly string[],
  work: (served: Served) => Promise<T>,
  { withProbe = false } = {},
): Promise<T> {
  const logPath = join(directory, 'berth.log');
  const log = openSync(logPath, 'w');
  const launched = performance.now();
  const profiling = process.env.BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE}`] : [];
  const flags = [...profiling, ...(withProbe ? ['--import', './bench/probe.js'] : [])];
  const child = spawn(
    process.execPath,
    [...flags, 'bin/berth', 'serve', '--data', join(directory, 'data'), '--listen', '127.0.0.1:0', ...args],
    {
      env: { ...process.env, BERTH_ADMIN_PASSWORD: PASSWORD },
      stdio: ['ignore', 'pipe', log, withProbe ? 'ipc' : 'ignore'],
    },
  );
  const exited = once(child, 'exit');
  const pid = child.pid ?? 0;
  try {
    for await (const line of createInterface(child.stdout as Readable)) {
      const url = /ready at (\S+)\. /.exec(line)?.[1];
      if (url === undefined) continue;
      const memory = () => memoryOf(pid);
      return await work({
        url,
        pid,
        startSeconds: (performance.now() - launched) / 1000,
        memory,
        probe: probeOf(child),
      });
    }
    throw new Error('berth serve ended before it was ready.');
  } finally {
    child.kill();
    await exited;
    closeSync(log);
    // All but the line for each request and each operation.
    for await (const line of createInterface(createReadStream(logPath)))
      if (!line.startsWith('{"level":30,')) console.error(line);
  }
}

export async function tokenOf(url: string): Promise<string> {
  const named = { name: 'admin', domain: { id: 'default' } };
  const identity = { methods: ['password'], password: { user: { ...named, password: PASSWORD } } };
  const reply = await request(`${url}/identity/v3/auth/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth: { identity, scope: { project: named } } }),
  });
  const text = await reply.body.text();
  if (reply.statusCode >= 300) throw new Error(`Logging in gave ${reply.statusCode}: ${text}`);
  return String(reply.headers['x-subject-token']);
}

/** Logs in as the admin, over connections that stay open. */
export async function adminOf(url: string): Promise<Call> {
  const [pool, token] = [new Pool(url), await tokenOf(url)];
  return async <Answer>(method: string, path: string, body?: object) => {
    const isData = Buffer.isBuffer(body);
    const type = isData ? 'application/octet-stream' : 'application/json';
    const version = path.startsWith('/baremetal') ? 'baremetal 1.111' : 'compute 2.87';
    const headers = { 'x-auth-token': token, 'openstack-api-version': version, 'content-type': type };
    const reply = await pool.request({ method, path, headers, body: isData ? body : JSON.stringify(body) });
    const text = await reply.body.text();
    if (reply.statusCode >= 300) throw new Error(`${method} ${path} gave ${reply.statusCode}: ${text}`);
    return JSON.parse(text || 'null') as Answer;
  };
}

export async function requireCleanAudit(call: Call): Promise<void> {
  const { findings } = await call<{ findings: unknown[] }>('GET', '/berth/v1/audit');
  if (findings.length > 0) throw new Error(`The audit found ${JSON.stringify(findings.slice(0, 3))}`);
}

export function percentile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? NaN;
}

export function report(figure: string, value: string, target = ''): void {
  console.log(`${figure.padEnd(58)} ${value}${target && `  (target: ${target})`}`);
}
