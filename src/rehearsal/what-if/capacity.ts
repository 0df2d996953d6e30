// How many more servers of one kind fit, worked out host by host.
import { groupBy } from '../../base/collections.ts';
import { dependsOnLoad, type ComputeHost, type HostRequest, type RequestSpec } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import type { Capacity } from './answer.ts';
import { Ledger } from './ledger.ts';
import { readOrRefuse, whyNowhere } from './requests.ts';

/** How many servers of a whole table are tried one by one. */
const MOST_TRIALS = 50_000;

export interface Counting {
  readonly zones: readonly string[];
  /** A plug-in's filter may look at anything, a host's load included. */
  readonly hasPluginFilters: boolean;
}

interface Trials {
  left: number;
}

/** For filters that read a host's load. Gives Infinity once the trials are used up. */
function oneByOne(rehearsal: Rehearsal, request: HostRequest, { name: host }: ComputeHost, trials: Trials): number {
  if (trials.left < 0) return Infinity;
  return rehearsal.attempt(() => {
    for (let count = 0; --trials.left >= 0; count++) {
      const tried = rehearsal.tryHost(request, host);
      const [way] = 'ways' in tried ? tried.ways : [];
      if (!way) return count;
      const id = `what-if ${count}`;
      rehearsal.add({ id, name: id, status: 'ACTIVE', host, spec: request.spec, allocations: way.allocations });
    }
    return Infinity;
  });
}

function capacityOf(rehearsal: Rehearsal, spec: RequestSpec, counting: Counting, trials: Trials): Capacity {
  const { flavor, group } = spec;
  const about = { id: flavor.id, name: flavor.name };
  const request = readOrRefuse(rehearsal, spec);
  const hosts = typeof request === 'string' ? [] : rehearsal.fitting(request);
  if (typeof request === 'string' || hosts.length === 0) {
    const zones = Object.fromEntries(counting.zones.map((zone) => [zone, 0]));
    return { flavor: about, total: 0, zones, exact: true, reason: whyNowhere(rehearsal, spec) };
  }

  const members = groupBy(group ? rehearsal.membersOf(group.id) : [], ({ host }) => host);
  const needsTrials = counting.hasPluginFilters || dependsOnLoad(flavor);
  const limited = hosts.map((host) => {
    const inGroup =
      group?.policy === 'anti-affinity' ? group.maxPerHost - (members.get(host.name)?.length ?? 0) : Infinity;
    const most = Math.min(inGroup, needsTrials ? oneByOne(rehearsal, request, host, trials) : Infinity);
    return { host, most, placed: 0 };
  });
  // An affinity group with no member yet may have any one host.
  const picksOne = group?.policy === 'affinity' && members.size === 0;
  const totalOf = (some: typeof limited): number =>
    some.reduce((total, { placed }) => (picksOne ? Math.max(total, placed) : total + placed), 0);
  // Whether a node fits also depends on the server's networks, which a question does not name.
  let exact = !request.isForNode && (!needsTrials || trials.left >= 0);
  const fill = (some: typeof limited): Ledger => {
    const ledger = new Ledger(rehearsal.index, request);
    for (const each of some) each.placed = ledger.fill(each.host, each.most, !picksOne);
    exact &&= ledger.exact;
    return ledger;
  };

  const { borrowed } = fill(limited);
  const total = totalOf(limited);
  const byZone = groupBy(limited, ({ host }) => host.zone);
  if (borrowed && byZone.size > 1) for (const some of byZone.values()) fill(some);
  const zones = Object.fromEntries(counting.zones.map((zone) => [zone, totalOf(byZone.get(zone) ?? [])]));
  return { flavor: about, total, zones, exact };
}

/** Each row stands alone: it counts as if no server of another row were placed. */
export function capacityTable(rehearsal: Rehearsal, specs: readonly RequestSpec[], counting: Counting): Capacity[] {
  const trials = { left: MOST_TRIALS };
  return specs.map((spec) => capacityOf(rehearsal, spec, counting, trials));
}
