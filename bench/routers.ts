import { ensure } from '../src/app/demo/furniture.ts';
import type { Call } from '../src/app/demo/own-client.ts';
import { addRouterFlavors } from '../src/app/demo/routers.ts';
import { adminOf, cloudFiles, inScratch, percentile, report, requireCleanAudit, whileServing } from './rig.ts';

const API = '/network/v2.0';
const CLIENTS = 32;
const ROUNDS = 4;
const ROUTERS_A_ROUND = 2_500;

const TEN_GATEWAYS = { count: 10, gateway: true, vcpus: 8, memory_mb: 8192, disk_gb: 100 };
const GATEWAYS = ['east', 'west', 'north'].map((zone) => ({ ...TEN_GATEWAYS, name: `gateway-${zone}`, zone }));

interface Created {
  readonly router: { readonly status: string; readonly ha: boolean; readonly availability_zones: readonly string[] };
}

/** One request for each of the four kinds, by flavor and with an external gateway. */
async function requestsOf(call: Call): Promise<object[]> {
  const { id: network_id } = await ensure(call, `${API}/networks`, 'public', { 'router:external': true });
  await ensure(call, `${API}/subnets`, 'public', { network_id, cidr: '198.18.0.0/15', ip_version: 4 });
  const flavors = [...(await addRouterFlavors(call)).values()];
  return flavors.map((flavor_id) => ({ router: { flavor_id, external_gateway_info: { network_id } } }));
}

/** Gives the milliseconds that each creation took. */
async function createMany(call: Call, requests: readonly object[]): Promise<number[]> {
  const times: number[] = [];
  let started = 0;
  async function client(): Promise<void> {
    while (started < ROUTERS_A_ROUND) {
      const began = performance.now();
      const { router } = await call<Created>('POST', `${API}/routers`, requests[started++ % requests.length]);
      times.push(performance.now() - began);
      if (router.status !== 'ACTIVE' || router.availability_zones.length !== (router.ha ? GATEWAYS.length : 1)) {
        throw new Error(`A router was not placed as it should be: ${JSON.stringify(router)}`);
      }
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return times;
}

/** The whole path: HTTP, the choice of driver, a port and its address, the gateway hosts, two explanations, fsync. */
export const measureRouters = (): Promise<void> =>
  inScratch((directory) => {
    const args = cloudFiles(directory, GATEWAYS, '[DEFAULT]\nrouter_scheduler_driver = AZLeastRoutersScheduler\n');
    return whileServing(directory, args, async ({ url }) => {
      const call = await adminOf(url);
      const requests = await requestsOf(call);
      for (let round = 0; round < ROUNDS; round++) {
        const began = performance.now();
        const times = await createMany(call, requests);
        const rate = (ROUTERS_A_ROUND * 1000) / (performance.now() - began);
        report(
          `Routers ${round * ROUTERS_A_ROUND + 1} to ${(round + 1) * ROUTERS_A_ROUND}, ${CLIENTS} clients`,
          `${rate.toFixed(0)} a second, ${percentile(times, 0.99).toFixed(0)} ms p99`,
          '200',
        );
      }
      await requireCleanAudit(call);
    });
  });
