import { join } from 'node:path';
import { pino } from 'pino';
import { startCloud } from '../src/app/cloud.ts';
import { loadConfiguration } from '../src/app/config/index.ts';
import { simulatedHosts } from '../src/app/simulator/hosts.ts';
import { allOptions } from '../src/app/tables.ts';
import type { RequestSpec } from '../src/services/compute/index.ts';
import { PASSWORD, adminOf, cloudFiles, inScratch, percentile, report } from './rig.ts';
import { PREFILTER_ON, ROOMY_QUOTA, bootMany, mixedFleet, serverFields } from './workload.ts';

const HOSTS = 10_000;
const DECISIONS = 2_000;

const specWith = (extraSpecs: Record<string, string>, properties: Record<string, string>): RequestSpec => ({
  projectId: 'project',
  userId: 'user',
  flavor: {
    id: 'f',
    name: 'f',
    description: null,
    vcpus: 2,
    ramMb: 4096,
    rootGb: 20,
    ephemeralGb: 0,
    swapMb: 0,
    rxtxFactor: 1,
    isPublic: true,
    extraSpecs,
  },
  image: { id: 'i', diskFormat: 'raw', bytes: 1, sha512: '', properties },
  hints: {},
});

const REQUESTS: Record<string, RequestSpec> = {
  'a usual request': specWith({}, { hw_vif_model: 'virtio', hw_disk_bus: 'virtio' }),
  'every default filter at work': {
    ...specWith(
      { 'capabilities:hypervisor_type': 'simulated', 'trait:COMPUTE_NODE': 'required' },
      { hw_vif_model: 'virtio', hw_architecture: 'x86_64', vm_mode: 'hvm' },
    ),
    group: { id: 'g', policy: 'anti-affinity', maxPerHost: 1 },
  },
};

/** From the request to the stored form of its explanation, with the alternates, on a fleet that is partly in use. */
export const measureDecision = (): Promise<void> =>
  inScratch(async (directory) => {
    const hosts = mixedFleet(HOSTS);
    const files = cloudFiles(directory, hosts, PREFILTER_ON + ROOMY_QUOTA).slice(-1);
    const cloud = await startCloud({
      directory: join(directory, 'data'),
      listen: { host: '127.0.0.1', port: 0 },
      configuration: loadConfiguration(allOptions, { files }),
      hosts: simulatedHosts(hosts),
      adminPassword: PASSWORD,
      log: pino({ level: 'warn' }),
    });
    try {
      const call = await adminOf(cloud.url);
      await bootMany(call, await serverFields(call, 'virtio'), 1_000, 64);
      const { decider } = cloud.scheduler;
      for (const [name, spec] of Object.entries(REQUESTS)) {
        const times = Array.from({ length: DECISIONS }, (_, seed) => {
          const began = performance.now();
          const { explanation, found } = decider.decide(decider.read(spec), seed);
          found?.alternatesIn(found.host.cell, new Set([found.host.name]));
          JSON.stringify(explanation);
          if (!found || explanation.steps.some(({ removed }) => removed > 0))
            throw new Error('Every host should fit, and be weighed.');
          return performance.now() - began;
        });
        const [median, slow] = [percentile(times, 0.5).toFixed(2), percentile(times, 0.99).toFixed(2)];
        report(`Decision over ${HOSTS} hosts, ${name}`, `${median} ms median, ${slow} ms p99`, '8 ms');
      }
    } finally {
      await cloud.stop();
    }
  });
