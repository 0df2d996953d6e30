import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { OperatorError } from '../../src/base/errors.ts';
import {
  adminOf,
  inScratch,
  processorSecondsOf,
  report,
  requireCleanAudit,
  whileServing,
  type Served,
} from '../rig.ts';
import { errandsFor, type Errand } from './errands.ts';

const USUAL_MINUTES = 20;
const SAMPLES = 20;
/** The token must outlast a long soak. */
const CONFIG = '[token]\nexpiration = 604800\n';

interface Sample {
  readonly minute: number;
  readonly heapMb: number;
  readonly residentMb: number;
}

/** By least squares. */
function slopeOf(samples: readonly Sample[], figure: keyof Sample): number {
  const mean = (of: (sample: Sample) => number) => samples.reduce((sum, each) => sum + of(each), 0) / samples.length;
  const middle = mean(({ minute }) => minute);
  return mean((sample) => (sample.minute - middle) * sample[figure]) / mean(({ minute }) => (minute - middle) ** 2);
}

async function repeat(errand: Errand, over: AbortSignal): Promise<string> {
  let turn = 0;
  while (!over.aborted) await Promise.all([errand.run(turn++), delay(errand.everyMs)]);
  return `${turn} ${errand.name}`;
}

async function watch(served: Served, minutes: number): Promise<Sample[]> {
  const began = performance.now();
  const samples: Sample[] = [];
  for (let count = 1; count <= SAMPLES; count++) {
    const minute = (count * minutes) / SAMPLES;
    await delay(Math.max(0, began + minute * 60_000 - performance.now()), undefined, { ref: false });
    const residentMb = served.memory().nowMb;
    const { heapUsed, external } = await served.probe.liveMemory();
    const heapMb = heapUsed / 1e6;
    samples.push({ minute, heapMb, residentMb });
    report(
      `Soak, minute ${minute}`,
      `${heapMb.toFixed(1)} MB of live heap, ${(external / 1e6).toFixed(1)} MB of buffers, ${residentMb.toFixed(0)} MB resident`,
    );
  }
  return samples;
}

async function soak(served: Served, minutes: number): Promise<void> {
  const call = await adminOf(served.url);
  const errands = await errandsFor(served.url, call);
  const over = new AbortController();
  const [samples, ...done] = await Promise.all([
    watch(served, minutes).finally(() => over.abort()),
    ...errands.map((errand) => repeat(errand, over.signal)),
  ]);
  for (const line of done) console.log(`  ${line}`);
  report('  processor time', `${processorSecondsOf(served.pid).toFixed(0)} s`);
  // In the first half V8 is still compiling, and SQLite filling its caches.
  const settled = samples.slice(SAMPLES / 2);
  report('  slope of the live heap, second half', `${slopeOf(settled, 'heapMb').toFixed(3)} MB a minute`, 'flat');
  report(
    '  slope of the resident size, second half',
    `${slopeOf(settled, 'residentMb').toFixed(3)} MB a minute`,
    'flat',
  );
  await requireCleanAudit(call);
}

/** Works all five features on the demo at a fixed rate, removing all that it makes, and watches the memory. */
export function measureSoak(): Promise<void> {
  const minutes = Number(process.env.BENCH_MINUTES ?? USUAL_MINUTES);
  if (!(minutes > 0)) throw new OperatorError('BENCH_MINUTES must be a number above 0.');
  return inScratch((directory) => {
    const config = join(directory, 'berth.conf');
    writeFileSync(config, CONFIG);
    return whileServing(directory, ['--demo', '--config', config], (served) => soak(served, minutes), {
      withProbe: true,
    });
  });
}
