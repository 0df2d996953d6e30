import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Answer } from '../src/rehearsal/index.ts';
import { writeSnapshotFile } from '../src/snapshot/index.ts';
import { inScratch, percentile, report } from './rig.ts';
import { bigSnapshot } from './snapshots.ts';

const SCALE = { hosts: 10_000, servers: 200_000 };
const RUNS = 3;

const hasRoom = ({ capacity }: Answer['now']): boolean => capacity.every(({ total, exact }) => total > 0 && exact);

const QUESTIONS: Record<string, { words: string; isRight: (answer: Answer) => boolean }> = {
  'where 100 servers land': {
    words: '--flavor m.4 --image image-1 --count 100',
    isRight: ({ now }) => now.placement?.placed === 100 && hasRoom(now),
  },
  'how many more of 20 flavors fit': { words: '', isRight: ({ now }) => now.capacity.length === 20 && hasRoom(now) },
  'the same, before and after a change': {
    words: '--prefilter --ratio VCPU=2 --add-like host-1=100',
    isRight: ({ after }) => after?.hosts === SCALE.hosts + 100 && hasRoom(after),
  },
};

/** Of the children that have ended. Needs Linux, which counts it in hundredths. */
function childCpuSeconds(): number {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

/** The real command, from its launch to its exit. */
export const measureWhatIf = (): Promise<void> =>
  inScratch((directory) => {
    const file = join(directory, 'cloud.json');
    writeSnapshotFile(file, bigSnapshot(SCALE));
    report(
      `Snapshot of ${SCALE.hosts} hosts and ${SCALE.servers} servers`,
      `${(statSync(file).size / 1e6).toFixed(0)} MB`,
    );
    for (const [name, { words, isRight }] of Object.entries(QUESTIONS)) {
      const args = ['bin/berth', 'what-if', '--json', '--snapshot', file, ...words.split(' ').filter(Boolean)];
      const cpuBefore = childCpuSeconds();
      const seconds = Array.from({ length: RUNS }, () => {
        const began = performance.now();
        const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
        const took = (performance.now() - began) / 1000;
        if (status !== 0 || !isRight(JSON.parse(stdout) as Answer))
          throw new Error(`A wrong answer: ${stderr}${stdout}`);
        return took;
      });
      const figure = `${percentile(seconds, 0.5).toFixed(1)} s median, ${Math.max(...seconds).toFixed(1)} s at most`;
      const cpu = (childCpuSeconds() - cpuBefore) / RUNS;
      report(`What-if: ${name}`, `${figure}; ${cpu.toFixed(1)} s of CPU`, '5 s');
    }
    return Promise.resolve();
  });
