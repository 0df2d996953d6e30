import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { loadSettings } from '../src/app/rehearsal/settings.ts';
import { readPlanFile } from '../src/drain/plan-file.ts';
import { planDrain } from '../src/drain/plan/index.ts';
import { Rehearsal, stageOf, type RehearsalSettings } from '../src/rehearsal/index.ts';
import { writeSnapshotFile, type Snapshot } from '../src/snapshot/index.ts';
import { inScratch, report } from './rig.ts';
import { bigSnapshot } from './snapshots.ts';
import { tightFleet } from './tight-fleets.ts';

const SCALE = { hosts: 10_000, servers: 200_000 };
const IN_CELL = 20_000;
const FILLS = [0.9, 0.95, 0.98];
const SEEDS = [1, 2, 3, 4, 5];

/** Makes the command say, as it exits, the most memory that it held and the processor time that it took. */
const USAGE_HOOK = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

/** The real command, from its launch to its exit. */
function measureLargeCell(directory: string): void {
  const [file, output] = [join(directory, 'cloud.json'), join(directory, 'plan.json')];
  const snapshot = bigSnapshot(SCALE);
  writeSnapshotFile(file, snapshot);
  const resizes = snapshot.flavors.flatMap(({ name }) =>
    name.startsWith('r.') ? [] : ['--flavor-map', `${name}=r.${name.slice(2)}`],
  );
  for (const [name, more] of Object.entries({ 'as they are': [], 'most to new flavors': resizes })) {
    const args = ['bin/berth', 'drain', 'plan', '--snapshot', file, '--cell', 'cell1', '--output', output, ...more];
    const began = performance.now();
    const { status, stderr } = spawnSync(process.execPath, ['--import', USAGE_HOOK, ...args], { encoding: 'utf8' });
    const seconds = (performance.now() - began) / 1000;
    if (status !== 0 || readPlanFile(output).moves.length !== IN_CELL) throw new Error(`No complete plan: ${stderr}`);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr) as NodeJS.ResourceUsage;
    const cpu = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    const figure = `${seconds.toFixed(1)} s (${cpu} s of CPU), ${(maxRSS / 1024).toFixed(0)} MiB`;
    report(`Drain: plan ${IN_CELL} servers, ${name}`, figure, '30 s, 2 GB');
  }
}

/** Moves servers in turn through the real scheduler, each to the host that is named or else chosen. Counts them. */
function play(snapshot: Snapshot, settings: RehearsalSettings, moves: Iterable<readonly [string, string?]>): number {
  const rehearsal = new Rehearsal(stageOf(snapshot), settings);
  for (const { name, cell } of snapshot.hosts) if (cell === 'old') rehearsal.setHost(name, { disabled: true });
  let placed = 0;
  for (const [id, target] of moves) {
    const guest = rehearsal.guest(id);
    if (!guest) throw new Error(`There is no server ${id}.`);
    const spec = { ...rehearsal.specToMove(guest), ...(target && { host: { name: target, forced: false } }) };
    const { found } = rehearsal.decide(rehearsal.read(spec), placed);
    if (!found) continue;
    rehearsal.move(guest, found.host.name, found.allocations);
    placed++;
  }
  return placed;
}

async function measureTightFleets(fill: number): Promise<void> {
  const runs: { all: number; planned: number; oneByOne: number; seconds: number }[] = [];
  for (const seed of SEEDS) {
    const { snapshot, solution } = tightFleet(fill, seed);
    const { settings } = await loadSettings(snapshot, {});
    if (play(snapshot, settings, solution) !== solution.size) throw new Error('This fleet has no complete plan.');
    const began = performance.now();
    const { moves } = planDrain(snapshot, settings, { scope: { cell: 'old' } });
    const seconds = (performance.now() - began) / 1000;
    const planned = play(
      snapshot,
      settings,
      moves.map(({ server, target }) => [server, target]),
    );
    if (planned !== moves.length) throw new Error('The scheduler refused a planned move.');
    const oneByOne = play(
      snapshot,
      settings,
      [...solution.keys()].map((id) => [id]),
    );
    runs.push({ all: solution.size, planned, oneByOne, seconds });
  }
  const sumOf = (key: keyof (typeof runs)[number]): number => runs.reduce((sum, run) => sum + run[key], 0);
  const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;
  const worst = percent(Math.min(...runs.map(({ planned, all }) => planned / all)));
  report(
    `Drain: placed of ${sumOf('all')} at ${100 * fill}% fill`,
    `${percent(sumOf('planned') / sumOf('all'))} (worst fleet ${worst}, ${(sumOf('seconds') / runs.length).toFixed(1)} s each); one by one ${percent(sumOf('oneByOne') / sumOf('all'))}`,
    fill === FILLS[0] ? '99%' : undefined,
  );
}

export const measureDrain = (): Promise<void> =>
  inScratch(async (directory) => {
    for (const fill of FILLS) await measureTightFleets(fill);
    measureLargeCell(directory);
  });
