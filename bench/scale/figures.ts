// What is measured on the real `berth serve`, started on a large cloud's directory.
import { setTimeout as delay } from 'node:timers/promises';
import { request } from 'undici';
import type { Call } from '../../src/app/demo/own-client.ts';
import { forEachAtOnce } from '../../src/base/concurrency.ts';
import { adminOf, percentile, processorSecondsOf, requireCleanAudit, whileServing, type Served } from '../rig.ts';
import { activeServer, bootMany, remove, serverFields } from '../workload.ts';
import { largeCloudFiles } from './fill.ts';

const SERVERS = '/compute/v2.1/servers';
const LONE_BOOTS = 100;
const BUSY_BOOTS = 300;
const CLIENTS = 32;
const PAGE = 100;
const PAGE_TURNS = 40;
/** The longest pause of any periodic work that grows with the cloud. */
const IDLE_SECONDS = 60;
const QUIET_SHARE = 0.03;

export interface Figure {
  readonly value: number;
  /** In the same unit. */
  readonly processor?: number;
  readonly unit: string;
  readonly target?: string;
}

type Note = (name: string, figure: Figure) => void;

interface Run {
  readonly served: Served;
  readonly call: Call;
  readonly note: Note;
}

async function timed({ pid }: Served, work: () => Promise<unknown>): Promise<{ seconds: number; processor: number }> {
  const [began, used] = [performance.now(), processorSecondsOf(pid)];
  await work();
  return { seconds: (performance.now() - began) / 1000, processor: processorSecondsOf(pid) - used };
}

/** Gives the median of the turns, and their mean processor time. */
async function repeated(served: Served, turns: number, work: () => Promise<unknown>): Promise<Figure> {
  const times: number[] = [];
  const { processor } = await timed(served, async () => {
    while (times.length < turns) times.push((await timed(served, work)).seconds * 1000);
  });
  return { value: percentile(times, 0.5), processor: (processor * 1000) / turns, unit: 'ms' };
}

async function noteStall({ served, note }: Run, when: string): Promise<void> {
  const { wallMs, processorMs } = await served.probe.stall();
  note(`Longest stall ${when}`, { value: wallMs, processor: processorMs, unit: 'ms' });
}

async function settle(run: Run, launched: number): Promise<void> {
  const { served, note } = run;
  while ((await timed(served, () => delay(2_000))).processor > 2 * QUIET_SHARE);
  const seconds = (performance.now() - launched) / 1000 - 2;
  note('Launch until it is idle', { value: seconds, processor: processorSecondsOf(served.pid), unit: 's' });
  await noteStall(run, 'from ready until idle');
}

async function idle(run: Run): Promise<void> {
  const { seconds, processor } = await timed(run.served, () => delay(IDLE_SECONDS * 1000));
  run.note('Idle, of one core', { value: (100 * processor) / seconds, unit: '%' });
  await noteStall(run, 'while idle');
}

/** The time of all decisions on servers so far, by the process's own metric. */
async function decidingMs(url: string): Promise<number> {
  const text = await (await request(`${url}/metrics`)).body.text();
  const sums = [...text.matchAll(/^berth_decision_duration_seconds_sum\S* (\S+)$/gm)];
  if (sums.length === 0) throw new Error('/metrics does not give the time of decisions.');
  return sums.reduce((total, [, seconds]) => total + Number(seconds) * 1000, 0);
}

async function boots(run: Run, fields: object): Promise<void> {
  const { served, call, note } = run;
  const made: string[] = [];
  const decisions: number[] = [];
  let decided = await decidingMs(served.url);
  while (made.length < LONE_BOOTS) {
    made.push(await activeServer(call, { server: fields }, 20));
    const before = decided;
    decided = await decidingMs(served.url);
    decisions.push(decided - before);
  }
  note('Decision, median', { value: percentile(decisions, 0.5), unit: 'ms', target: '60 ms' });
  note(`Decision, slowest of ${LONE_BOOTS}`, { value: Math.max(...decisions), unit: 'ms', target: '60 ms' });
  await noteStall(run, 'under one client');

  const { seconds, processor } = await timed(served, async () => {
    const booted = await bootMany(call, fields, BUSY_BOOTS, CLIENTS);
    if (booted.some(({ status }) => status !== 'ACTIVE')) throw new Error('A boot failed.');
    made.push(...booted.map(({ id }) => `${SERVERS}/${id}`));
  });
  const each = 1000 / BUSY_BOOTS;
  note(`A whole boot, of ${CLIENTS} at once`, { value: seconds * each, processor: processor * each, unit: 'ms' });
  await forEachAtOnce(made, CLIENTS, (path) => remove(call, path));
  await noteStall(run, `under ${CLIENTS} clients`);
}

async function pages(run: Run): Promise<void> {
  const { served, call, note } = run;
  async function list(query: string, limit: number): Promise<{ id: string }[]> {
    const { servers } = await call<{ servers: { id: string }[] }>('GET', `${SERVERS}/detail?limit=${limit}${query}`);
    if (servers.length !== limit) throw new Error(`The page ${query} has ${servers.length} servers.`);
    return servers;
  }
  for (const [whose, scope] of Object.entries({ 'one project': '', 'all projects': '&all_tenants=1' })) {
    // The oldest come last, so this marker has nearly all of the list before it.
    const marker = (await list(`${scope}&sort_dir=asc`, 5 * PAGE)).at(-1)?.id ?? '';
    for (const [which, query] of Object.entries({ first: scope, deep: `${scope}&marker=${marker}` })) {
      const turns = () => repeated(served, PAGE_TURNS, () => list(query, PAGE));
      await turns();
      note(`A ${which} page of ${PAGE} servers, ${whose}`, { ...(await turns()), target: 'the same at both sizes' });
    }
  }
  await noteStall(run, 'under pages');
}

async function audit(run: Run): Promise<void> {
  const { seconds, processor } = await timed(run.served, () => requireCleanAudit(run.call));
  run.note('A clean audit', { value: seconds, processor, unit: 's' });
  await noteStall(run, 'under the audit');
  run.note('Peak memory, with the audit', { value: run.served.memory().peakMb, unit: 'MB', target: '3000 MB' });
}

/** Removes the servers that it makes, so the directory serves again. */
export function figuresOf(directory: string, hosts: number, note: Note): Promise<void> {
  const args = largeCloudFiles(directory, hosts);
  const launched = performance.now();
  async function measure(served: Served): Promise<void> {
    await served.probe.stall();
    const health = await request(`${served.url}/healthz`);
    if (health.statusCode !== 200) throw new Error(`/healthz gave ${await health.body.text()}`);
    const call = await adminOf(served.url);
    const fields = await serverFields(call, 'virtio');
    const first = await activeServer(call, { server: fields }, 20);
    const restart = { value: (performance.now() - launched) / 1000, processor: processorSecondsOf(served.pid) };
    note('Restart, until a new server is ACTIVE', { ...restart, unit: 's', target: '30 s' });
    await remove(call, first);

    const run = { served, call, note };
    await settle(run, launched);
    await idle(run);
    await boots(run, fields);
    await pages(run);
    note('Peak memory', { value: served.memory().peakMb, unit: 'MB', target: '3000 MB' });
    note('Live heap', { value: (await served.probe.liveMemory()).heapUsed / 1e6, unit: 'MB' });
    if (process.env.BENCH_AUDIT) await audit(run);
  }
  return whileServing(directory, args, measure, { withProbe: true });
}
