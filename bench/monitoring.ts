import { request } from 'undici';
import { adminOf, cloudFiles, inScratch, percentile, processorSecondsOf, report, whileServing } from './rig.ts';
import { mixedFleet } from './workload.ts';

const ROUNDS = 7;
const REQUESTS = 5_000;
const AT_ONCE = 8;
const HOSTS = 100_000;
const SCRAPES = 200;

/** Gives a function that sends a round of cheap requests, and says what each cost the server in microseconds. */
async function roundsAt({ url, pid }: { url: string; pid: number }): Promise<() => Promise<number>> {
  const call = await adminOf(url);
  async function ask(): Promise<void> {
    for (let count = 0; count < REQUESTS / AT_ONCE; count++) await call('GET', '/berth/v1/active-iq');
  }
  return async () => {
    const before = processorSecondsOf(pid);
    await Promise.all(Array.from({ length: AT_ONCE }, ask));
    return ((processorSecondsOf(pid) - before) * 1e6) / REQUESTS;
  };
}

const logging = <T>(which: string, work: (round: () => Promise<number>) => Promise<T>): Promise<T> =>
  inScratch((directory) =>
    whileServing(directory, cloudFiles(directory, [], `[DEFAULT]\nrequest_log = ${which}\n`), async (served) =>
      work(await roundsAt(served)),
    ),
  );

/** What a request's line in the log costs, and what a scrape of a very large cloud does. */
export async function measureMonitoring(): Promise<void> {
  await logging('all', (all) =>
    logging('none', async (none) => {
      const costs = { all: new Array<number>(), none: new Array<number>() };
      // In turn, so that whatever else the machine does falls on both.
      for (let round = 0; round < ROUNDS; round++) {
        costs.all.push(await all());
        costs.none.push(await none());
      }
      for (const [which, samples] of Object.entries(costs))
        report(`Processor time for a request, request_log = ${which}`, `${percentile(samples, 0.5).toFixed(0)} µs`);
    }),
  );
  await inScratch((directory) =>
    whileServing(directory, cloudFiles(directory, mixedFleet(HOSTS), ''), async ({ url, pid }) => {
      const before = processorSecondsOf(pid);
      for (let count = 0; count < SCRAPES; count++) await (await request(`${url}/metrics`)).body.dump();
      const each = ((processorSecondsOf(pid) - before) * 1000) / SCRAPES;
      report(`Processor time for a scrape at ${HOSTS} hosts`, `${each.toFixed(1)} ms`);
    }),
  );
}
