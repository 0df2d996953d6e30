// Which moves must wait for which, so that any order that respects them is as safe as the plan's own.
import { groupBy } from '../../base/collections.ts';
import type { Allocations, PlacementIndexView } from '../../services/placement/index.ts';
import type { Step } from './mover.ts';
import { joinedBy } from './ties.ts';

/** One class on one provider. Each unit is either free from the start or given back by one move. */
class Pool {
  /** Below 0 if the provider is overcommitted. */
  #free: number;
  readonly #returned: { readonly server: string; amount: number }[] = [];
  #oldest = 0;
  /** The moves that end the overcommitment. Nothing can be claimed before them. */
  readonly #payers: string[] = [];

  constructor(free: number) {
    this.#free = free;
  }

  /** Gives the servers whose moves free what is taken. */
  take(amount: number): string[] {
    const givers = [...this.#payers];
    let lacking = amount - Math.min(amount, Math.max(0, this.#free));
    this.#free -= amount - lacking;
    while (lacking > 0) {
      const lot = this.#returned[this.#oldest];
      if (!lot) throw new Error('A step that the scheduler allowed claims more than its provider has.');
      const part = Math.min(lacking, lot.amount);
      lacking -= part;
      lot.amount -= part;
      if (lot.amount === 0) this.#oldest++;
      givers.push(lot.server);
    }
    return givers;
  }

  giveBack(server: string, amount: number): void {
    const owed = Math.min(amount, Math.max(0, -this.#free));
    if (owed > 0) this.#payers.push(server);
    this.#free += owed;
    if (amount > owed) this.#returned.push({ server, amount: amount - owed });
  }
}

const amountsIn = (allocations: Allocations) =>
  Object.entries(allocations).flatMap(([provider, resources]) =>
    Object.entries(resources).map(([name, amount]) => ({ key: `${provider} ${name}`, provider, name, amount })),
  );

/** Only where moves both claim and give back can their order matter, as on a sharing provider. */
function poolsOf(steps: readonly Step[], after: PlacementIndexView): Map<string, Pool> {
  const claimed = groupBy(
    steps.flatMap(({ claims }) => amountsIn(claims)),
    ({ key }) => key,
  );
  const released = groupBy(
    steps.flatMap(({ mover }) => amountsIn(mover.guest.allocations)),
    ({ key }) => key,
  );
  const sumOf = (parts: readonly { amount: number }[] = []): number =>
    parts.reduce((sum, { amount }) => sum + amount, 0);
  const pools = new Map<string, Pool>();
  for (const [key, parts] of released) {
    const [first] = claimed.get(key) ?? [];
    if (!first) continue;
    const [{ capacity, used }, slot] = [after.column(first.name), after.slotOf(first.provider) as number];
    const usedBefore = (used[slot] as number) - sumOf(claimed.get(key)) + sumOf(parts);
    pools.set(key, new Pool(Math.floor(capacity[slot] as number) - usedBefore));
  }
  return pools;
}

/** For each step, the earlier servers that it waits for. `after` is the index once all have been taken. */
export function dependenciesOf(steps: readonly Step[], after: PlacementIndexView): string[][] {
  const pools = poolsOf(steps, after);
  const earlier = new Set<string>();
  const lastOfGroup = new Map<string, string>();
  return steps.map(({ mover: { guest }, claims }) => {
    const {
      id,
      spec: { group },
    } = guest;
    const waits = [
      ...amountsIn(claims).flatMap(({ key, amount }) => pools.get(key)?.take(amount) ?? []),
      ...joinedBy(guest).filter((other) => earlier.has(other)),
    ];
    if (group?.policy === 'affinity') {
      // No member can move while another is moving.
      const last = lastOfGroup.get(group.id);
      if (last !== undefined) waits.push(last);
      lastOfGroup.set(group.id, id);
    }
    for (const { key, amount } of amountsIn(guest.allocations)) pools.get(key)?.giveBack(id, amount);
    earlier.add(id);
    return [...new Set(waits)];
  });
}
