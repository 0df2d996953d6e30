import { Budget } from './budget.ts';
import { feasible } from './feasibility.ts';
import type { PlacementIndexView, Slot } from './index-view.ts';
import { planSearch } from './plan.ts';
import type { ProviderIndex } from './provider-index.ts';
import type { Provider } from './provider.ts';
import { TreeSearch, allocationsOf } from './tree-search.ts';

/** What the scheduler may see of the index. */
export function viewOf(index: ProviderIndex, maxSearchSteps: number): PlacementIndexView {
  return {
    get revision() {
      return index.revision;
    },
    get layoutRevision() {
      return index.layoutRevision;
    },
    providers: () => index.records.filter((record) => record !== undefined),
    slotOf: (uuid) => index.slotOf(uuid),
    rootOf: (uuid) => index.records[index.slotOf(uuid) ?? -1]?.rootUuid,
    treeOf: (uuid) => index.topology.treeOf(index.slotOf(uuid) ?? -1).map((slot) => index.records[slot] as Provider),
    column: (resourceClass) => index.column(resourceClass),
    freeBeyondRoot(root, resourceClass) {
      const { alone, reach, reachStart } = index.topology;
      if (alone[root] === 1) return 0;
      const { capacity, used } = index.column(resourceClass);
      const freeOn = (slot: number): number => Math.max(0, (capacity[slot] as number) - (used[slot] as number));
      const reached = reach.subarray(reachStart[root], reachStart[root + 1]);
      return reached.reduce((sum, slot) => (slot === root ? sum : sum + freeOn(slot)), 0);
    },
    aggregatesOf: (slot) => index.records[slot]?.aggregates ?? [],
    traitsOf: (slot) => [...(index.records[slot]?.traits ?? [])],
    feasible: (query, roots) => feasible(index, query, roots, new Budget(maxSearchSteps)),
    without: (released, work) => index.without(released, work),
    *waysOn(query, root) {
      const plan = planSearch(index, query);
      const budget = new Budget(maxSearchSteps);
      const search = TreeSearch.open(plan, root, budget);
      if (!search) return;
      // The caller may await between two answers, and a slot may pass to another provider meanwhile.
      const { reach, reachStart } = plan.topology;
      const records = new Map(
        [...reach.subarray(reachStart[root], reachStart[root + 1])].map((s) => [s, index.records[s]]),
      );
      for (let found = search.find(budget); found; found = search.find(budget)) {
        const providers: Record<string, string> = {};
        for (const [at, { suffix }] of plan.steps.entries()) {
          if (suffix !== '') providers[suffix] = records.get(found[at] as Slot)?.uuid as string;
        }
        yield { allocations: allocationsOf(plan, found, (slot) => records.get(slot)), providers };
      }
    },
  };
}
