import { namedUuid, newUuid } from '../../base/ids.ts';
import type { Presets } from '../config/index.ts';
import { simulatedPools, type PoolGroup } from '../simulator/pools.ts';
import type { allOptions } from '../tables.ts';
import { startActiveIqStandIn, type StandInAggregate } from './active-iq-stand-in.ts';
import { ensure } from './furniture.ts';
import { DEMO_ZONE } from './hardware.ts';
import type { Call } from './own-client.ts';

const API = '/share/v2';

const uuidOf = (name: string): string => namedUuid('6f0c2b1e-53a4-4d0b-9c57-8e1d7a42b9f3', name);

const CLUSTER = { name: 'simulated', uuid: uuidOf('cluster') };

/** The roomiest scores worst, so that the advice makes a difference. */
const AGGREGATES = [
  { name: 'quiet', score: 30, totalGb: 2000 },
  { name: 'steady', score: 20, totalGb: 4000 },
  { name: 'busy', score: 10, totalGb: 8000 },
].map((aggregate) => ({ ...aggregate, uuid: uuidOf(aggregate.name), cluster: CLUSTER }));

export const netAppPool = ({ name, uuid, cluster }: StandInAggregate, total_gb: number): PoolGroup => ({
  name: `filer@netapp#${name}`,
  zone: DEMO_ZONE,
  total_gb,
  capabilities: {
    vendor_name: 'NetApp',
    netapp_cluster_name: cluster.name,
    netapp_cluster_uuid: cluster.uuid,
    netapp_aggregate: name,
    netapp_aggregate_uuid: uuid,
  },
});

export const DEMO_POOLS = simulatedPools([
  ...AGGREGATES.map((aggregate) => netAppPool(aggregate, aggregate.totalGb)),
  { name: 'nas@plain#disks', zone: DEMO_ZONE, total_gb: 10_000 },
]);

const SHARE_TYPES = {
  default: {},
  netapp: { vendor_name: 'NetApp', 'netapp:performance_service_level_name': 'Performance' },
};

export const SAMPLE_SHARE = { name: 'reports', type: 'netapp' } as const;

/** Starts the stand-in for Active IQ, and adds the options that lead to it. */
export async function startDemoActiveIq(
  presets: Presets<typeof allOptions>,
): Promise<{ presets: Presets<typeof allOptions>; stop: () => Promise<void> }> {
  const [username, password] = ['demo', newUuid()];
  const levels = { Performance: uuidOf('Performance') };
  const standIn = await startActiveIqStandIn({ username, password, aggregates: AGGREGATES, levels });
  return {
    presets: {
      ...presets,
      DEFAULT: {
        ...presets.DEFAULT,
        scheduler_default_weighers: ['CapacityWeigher', 'GoodnessWeigher', 'NetAppActiveIQWeigher'],
      },
      netapp_active_iq: {
        aiq_hostname: '127.0.0.1',
        aiq_port: standIn.port,
        aiq_transport_type: 'http',
        aiq_username: username,
        aiq_password: password,
      },
    },
    stop: () => standIn.stop(),
  };
}

export async function addShareTypes(call: Call): Promise<void> {
  const { share_types } = await call<{ share_types: { name: string }[] }>('GET', `${API}/types`);
  for (const [name, specs] of Object.entries(SHARE_TYPES)) {
    if (share_types.some((type) => type.name === name)) continue;
    const extra_specs = { driver_handles_share_servers: 'False', ...specs };
    await call('POST', `${API}/types`, { share_type: { name, extra_specs } });
  }
}

/** Gives the share's id. */
export async function addSampleShare(call: Call): Promise<string> {
  const fields = { share_proto: 'NFS', size: 10, share_type: SAMPLE_SHARE.type };
  return (await ensure(call, `${API}/shares`, SAMPLE_SHARE.name, fields)).id;
}
