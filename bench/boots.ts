import { adminOf, cloudFiles, inScratch, percentile, report, requireCleanAudit, whileServing } from './rig.ts';
import { PREFILTER_ON, ROOMY_QUOTA, bootMany, mixedFleet, serverFields } from './workload.ts';

const HOSTS = 10_000;
const BOOTS = 5_000;
const CLIENTS = 64;

/** The whole path, from a cold start: HTTP, quota, a port, the decision, the claim, the cell, the host, with fsync. */
export const measureBoots = (): Promise<void> =>
  inScratch(async (directory) => {
    const args = cloudFiles(directory, mixedFleet(HOSTS), PREFILTER_ON + ROOMY_QUOTA);
    await whileServing(directory, args, async (served) => {
      report(
        `First start with ${HOSTS} hosts`,
        `${served.startSeconds.toFixed(1)} s, ${served.memory().nowMb.toFixed(0)} MB`,
        '500 MB',
      );
      const call = await adminOf(served.url);
      const fields = await serverFields(call, 'virtio');
      const began = performance.now();
      const booted = await bootMany(call, fields, BOOTS, CLIENTS);
      const seconds = (performance.now() - began) / 1000;
      if (booted.some(({ status }) => status !== 'ACTIVE')) throw new Error('A boot failed.');
      const times = booted.map(({ ms }) => ms);
      report(`${BOOTS} durable boots, ${CLIENTS} clients`, `${(BOOTS / seconds).toFixed(0)} a second`, '150');
      report(
        '  POST to ACTIVE',
        `${percentile(times, 0.5).toFixed(0)} ms median, ${percentile(times, 0.99).toFixed(0)} ms p99`,
      );
      report('  peak memory', `${served.memory().peakMb.toFixed(0)} MB`, '500 MB');
      await requireCleanAudit(call);
    });
    await whileServing(directory, args, (served) => {
      report('  restart', `${served.startSeconds.toFixed(1)} s, ${served.memory().nowMb.toFixed(0)} MB`, '500 MB');
      return Promise.resolve();
    });
  });
