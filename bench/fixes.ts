import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { pino } from 'pino';
import { startCloud } from '../src/app/cloud.ts';
import { loadConfiguration } from '../src/app/config/index.ts';
import { ensure } from '../src/app/demo/furniture.ts';
import type { FixesView } from '../src/app/fixes/routes.ts';
import { simulatedHosts } from '../src/app/simulator/hosts.ts';
import { allOptions } from '../src/app/tables.ts';
import { PASSWORD, adminOf, cloudFiles, inScratch, percentile, report } from './rig.ts';
import { PREFILTER_ON, ROOMY_QUOTA, bootMany, mixedFleet, serverFields } from './workload.ts';

const HOSTS = 10_000;
const RUNS = 5;

const FLAVORS = {
  'one change': { vcpus: 2, ram: 9_000_000, disk: 20 },
  'three changes': { vcpus: 9000, ram: 9_000_000, disk: 9_000_000 },
};

/** Through the API, as an admin, so that each search copies the cloud. */
export const measureFixes = (): Promise<void> =>
  inScratch(async (directory) => {
    const hosts = mixedFleet(HOSTS);
    const files = cloudFiles(directory, hosts, PREFILTER_ON + ROOMY_QUOTA).slice(-1);
    const cloud = await startCloud({
      directory: join(directory, 'data'),
      listen: { host: '127.0.0.1', port: 0 },
      configuration: loadConfiguration(allOptions, { files }),
      hosts: simulatedHosts(hosts),
      adminPassword: PASSWORD,
      log: pino({ level: 'error' }),
    });
    try {
      const call = await adminOf(cloud.url);
      const fields = await serverFields(call, 'virtio');
      for (const [name, size] of Object.entries(FLAVORS)) {
        const flavorRef = (await ensure(call, '/compute/v2.1/flavors', name, size)).id;
        const [failed] = await bootMany(call, { ...fields, flavorRef }, 1, 1);
        const delays = monitorEventLoopDelay({ resolution: 1 });
        const times = [];
        delays.enable();
        for (let run = 0; run < RUNS; run++) {
          const began = performance.now();
          const answer = await call<FixesView>('GET', `/berth/v1/decisions/${failed?.id ?? ''}/fixes`);
          times.push(performance.now() - began);
          if (answer.cut_short || !answer.fixes.some(({ changes }) => changes.every(({ kind }) => kind === 'shrink')))
            throw new Error(`A wrong answer: ${JSON.stringify(answer)}`);
        }
        delays.disable();
        const stall = `others wait ${(delays.max / 1e6).toFixed(0)} ms at most`;
        report(`Fixes over ${HOSTS} hosts, ${name}`, `${percentile(times, 0.5).toFixed(0)} ms median; ${stall}`);
      }
    } finally {
      await cloud.stop();
    }
  });
