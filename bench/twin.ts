import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { writeSnapshotFile } from '../src/snapshot/index.ts';
import { inScratch, processorSecondsOf, report, whileServing, type Served } from './rig.ts';
import { bigSnapshot, type Scale } from './snapshots.ts';

const IDLE_MS = 5_000;

async function figuresOf(served: Served): Promise<string> {
  const time = `${served.startSeconds.toFixed(1)} s (${processorSecondsOf(served.pid).toFixed(1)} s of processor)`;
  await delay(IDLE_MS);
  const { nowMb, peakMb } = served.memory();
  return `${time}, ${nowMb.toFixed(0)} MB, ${peakMb.toFixed(0)} MB at the peak`;
}

const measure = (scale: Scale): Promise<void> =>
  inScratch(async (directory) => {
    const file = join(directory, 'snapshot.json');
    writeSnapshotFile(file, bigSnapshot(scale));
    for (const start of ['first start', 'restart']) {
      const figures = await whileServing(directory, ['--snapshot', file], figuresOf);
      report(`Twin of ${scale.hosts} hosts and ${scale.servers} servers, ${start}`, figures);
    }
  });

export async function measureTwin(): Promise<void> {
  await measure({ hosts: 50, servers: 500, cells: 2 });
  await measure({ hosts: 10_000, servers: 200_000 });
}
