import { join } from 'node:path';
import { pino } from 'pino';
import { startCloud } from '../src/app/cloud.ts';
import { loadConfiguration } from '../src/app/config/index.ts';
import { simulatedPools, type PoolGroup } from '../src/app/simulator/pools.ts';
import { allOptions } from '../src/app/tables.ts';
import { seededRandom } from '../src/base/random.ts';
import type { ShareRequest } from '../src/services/share/index.ts';
import { PASSWORD, inScratch, percentile, report } from './rig.ts';

const POOLS = 5_000;
const POOLS_PER_FILER = 100;
const DECISIONS = 2_000;

const KINDS: readonly NonNullable<PoolGroup['capabilities']>[] = [
  {
    storage_protocol: 'NFS_CIFS',
    thin_provisioning: [true, false],
    compression: [true, false],
    filter_function: 'capabilities.utilization < 70',
    goodness_function: '100 - capabilities.utilization',
  },
  {
    reserved_percentage: 5,
    filter_function: 'share.size >= 10 and share.size < stats.free_capacity_gb / 2',
    goodness_function: 'share.size > 500 ? 20 : min(100, 100 * stats.free_capacity_gb / stats.total_capacity_gb)',
  },
  {
    thin_provisioning: true,
    max_over_subscription_ratio: 3,
    filter_function: 'share.project_id != "guests" or stats.allocated_capacity_gb < 1000',
    goodness_function: 'max(0, 80 - abs(capabilities.utilization - 30))',
  },
];

function mixedPools(): PoolGroup[] {
  const random = seededRandom(1);
  return Array.from({ length: POOLS }, (_, at) => ({
    name: `filer-${Math.floor(at / POOLS_PER_FILER)}@nfs#pool-${at}`,
    zone: 'az1',
    total_gb: 20_000,
    free_gb: 2_000 + Math.floor(random() * 18_000),
    capabilities: { ...KINDS[at % KINDS.length], utilization: random() * 69, disk_type: at % 2 ? 'SSD' : 'NVMe' },
  }));
}

const REQUEST: ShareRequest = {
  id: 'share',
  name: null,
  projectId: 'project',
  userId: 'user',
  protocol: 'NFS',
  sizeGb: 100,
  zone: 'az1',
  typeName: 'fast',
  extraSpecs: { driver_handles_share_servers: 'False', compression: '<is> False', disk_type: '<or> ssd <or> nvme' },
  metadata: {},
  hints: {},
  poolOfHinted: new Map(),
};

/** From reading the pools to the stored form of the explanation, with the alternates. */
export const measurePools = (): Promise<void> =>
  inScratch(async (directory) => {
    const cloud = await startCloud({
      directory: join(directory, 'data'),
      listen: { host: '127.0.0.1', port: 0 },
      configuration: loadConfiguration(allOptions, { files: [] }),
      hosts: [],
      pools: simulatedPools(mixedPools()),
      adminPassword: PASSWORD,
      log: pino({ level: 'warn' }),
    });
    try {
      const { placer, pools } = cloud.shareScheduler;
      const times: number[] = [];
      for (let seed = 0; seed < DECISIONS; seed++) {
        const began = performance.now();
        const { explanation } = placer.decide(REQUEST, await pools.current(), [], seed);
        JSON.stringify(explanation);
        times.push(performance.now() - began);
        const rated = explanation.weighers?.filter((weigher) => 'raw' in weigher && weigher.raw.every(Boolean));
        if (explanation.candidates !== POOLS || explanation.steps.length > 0 || rated?.length !== 2) {
          throw new Error('Every pool should fit, and be weighed.');
        }
      }
      const [median, slow] = [percentile(times, 0.5).toFixed(2), percentile(times, 0.99).toFixed(2)];
      report(`Decision over ${POOLS} pools`, `${median} ms median, ${slow} ms p99`, '10 ms');
    } finally {
      await cloud.stop();
    }
  });
