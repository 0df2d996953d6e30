// The search for fixes, on the running cloud.
import { setTimeout as delay } from 'node:timers/promises';
import { Rehearsal, fixSearch, type FixSearch, type Scene } from '../../rehearsal/index.ts';
import type { Lookout, RefusedRequest, SchedulerSettings } from '../../services/compute/index.ts';

export interface Inquiry extends RefusedRequest {
  readonly count: number;
  /** Lets other requests through, and throws if the client has left. */
  readonly pause: () => Promise<void>;
}

const SLICE_MS = 5;
const TENANT_BUDGET = 2000;
/** After each slice, a tenant's search rests this many times as long. */
const TENANT_REST = 3;

async function inSlices(
  search: ReturnType<typeof fixSearch>,
  between: (workedMs: number) => Promise<void>,
  beforeHost?: (name: string) => Promise<void>,
): Promise<FixSearch> {
  let start = performance.now();
  for (;;) {
    const slice = search.next();
    const workedMs = performance.now() - start;
    if (slice.done || workedMs > SLICE_MS) {
      await between(workedMs);
      start = performance.now();
    }
    if (slice.done) return slice.value;
    if (slice.value !== undefined) await beforeHost?.(slice.value);
  }
}

/** Changes to the request alone. These are put to the live scheduler, so nothing is copied. */
export function searchRequest({ decider, index, hosts }: Lookout, inquiry: Inquiry): Promise<FixSearch> {
  const { spec, neighbours, pause, count, flavors, presentFlavor } = inquiry;
  const scene: Scene = { decider, index, hosts: () => hosts.all(), neighboursOf: () => neighbours };
  const search = fixSearch(scene, spec, { count, flavors, presentFlavor, budget: TENANT_BUDGET });
  return inSlices(search, async (workedMs) => {
    await delay(workedMs * TENANT_REST);
    await pause();
  });
}

/** Changes to the cloud too, on a copy. Its servers are read only for the hosts that the search comes to. */
export async function searchCloud(
  lookout: Lookout,
  scheduler: SchedulerSettings,
  inquiry: Inquiry & { readonly acrossCells: boolean },
): Promise<FixSearch> {
  const { index, hosts, judging } = lookout;
  const { spec, neighbours, pause, count, flavors, presentFlavor, acrossCells } = inquiry;
  const stage = { providers: index.providers(), hosts: hosts.all(), aggregates: hosts.aggregates(), guests: [] };
  const rehearsal = await Rehearsal.inSlices(stage, { scheduler, ...judging }, pause);
  rehearsal.learn([], neighbours);
  const known = new Set<string>();
  const search = fixSearch(rehearsal, spec, { count, flavors, presentFlavor, acrossCells });
  return inSlices(search, pause, async (host) => {
    if (known.has(host)) return;
    known.add(host);
    const found = await lookout.residentsOf(host);
    rehearsal.learn(found.residents, found.neighbours);
  });
}
