import type { Flags } from './driver-choice.ts';
import { capacityOf } from './metainfo.ts';
import type { Gateway, GatewayChoice, GatewayRequest, RouterDriver } from './router-driver.ts';

export type Strategy = 'least-routers' | 'random' | 'zones';

/** Less is better. `taken` are the hosts that the router has so far. */
const COSTS: Readonly<Record<Strategy, (gateway: Gateway, taken: readonly Gateway[]) => readonly [number, number]>> = {
  'least-routers': ({ routers }) => [0, routers],
  random: () => [0, 0],
  zones: ({ zones, routers }, taken) => [
    taken.filter((other) => other.zones.some((zone) => zones.includes(zone))).length,
    routers,
  ],
};

const REASONS: Readonly<Record<Strategy, string>> = {
  'least-routers': 'chosen for the fewest routers',
  random: 'drawn by lot',
  zones: 'chosen to spread over zones, and then for the fewest routers',
};

function pick(strategy: Strategy, most: number, { present, candidates, random }: GatewayRequest): GatewayChoice {
  // Ties go by lot, or the first gateway would be the active one of every router that is on all of them.
  const left = candidates.map((gateway) => ({ gateway, lot: random() }));
  const taken = [...present];
  while (taken.length < most) {
    const [best] = left
      .filter(({ gateway }) => !taken.includes(gateway))
      .map((entry) => ({ ...entry, cost: COSTS[strategy](entry.gateway, taken) }))
      .sort((a, b) => a.cost[0] - b.cost[0] || a.cost[1] - b.cost[1] || a.lot - b.lot);
    if (!best) break;
    taken.push(best.gateway);
  }
  // One host cannot be spread.
  const basis = REASONS[strategy === 'zones' && taken.length === 1 ? 'least-routers' : strategy];
  const reason = candidates.length === 1 ? 'the only one that fits' : `of the ${candidates.length} that fit, ${basis}`;
  return { hosts: taken.slice(present.length), reason };
}

/** One of the four kinds that the cloud's own data plane carries. `mostHosts` is for a highly available router. */
export const builtInDriver = ({ ha, distributed }: Flags, strategy: Strategy, mostHosts: number): RouterDriver => ({
  ha: ha ? 'mandatory' : 'unsupported',
  distributed: distributed ? 'mandatory' : 'unsupported',
  checkMetainfo: (metainfo) => void capacityOf(metainfo),
  capacity: capacityOf,
  pickGateways: (request) => pick(strategy, ha ? mostHosts : 1, request),
});
