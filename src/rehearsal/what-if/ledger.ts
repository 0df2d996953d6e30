// Fills hosts with one kind of server by arithmetic, on a copy of what is free.
import { isRefusal } from '../../base/errors.ts';
import type { ComputeHost, HostRequest } from '../../services/compute/index.ts';
import type { PlacementIndexView } from '../../services/placement/index.ts';

/** What one server takes of one class on one provider. */
interface Draw {
  readonly free: Float64Array;
  readonly slot: number;
  readonly amount: number;
  /** The provider lies outside the host's own tree. */
  readonly borrowed: boolean;
}

const timesOver = ({ free, slot, amount }: Draw): number => Math.max(0, Math.floor((free[slot] as number) / amount));

export class Ledger {
  /** Whether any host drew on a sharing provider. */
  borrowed = false;
  readonly #index: PlacementIndexView;
  readonly #query: HostRequest['query'];
  /** What one server takes in all, by class. */
  readonly #needs = new Map<string, number>();
  readonly #free = new Map<string, Float64Array>();
  #sharedRanOut = false;
  #hadChoice = false;
  #gaveUp = false;

  constructor(index: PlacementIndexView, { query }: HostRequest) {
    this.#index = index;
    this.#query = query;
    for (const [name, amount] of [...query.groups.values()].flatMap(({ resources }) => Object.entries(resources))) {
      if (amount > 0) this.#needs.set(name, (this.#needs.get(name) ?? 0) + amount);
    }
    for (const name of this.#needs.keys()) {
      const { capacity, used } = index.column(name);
      const free = Float64Array.from(capacity);
      for (let slot = 0; slot < free.length; slot++) free[slot] = (free[slot] as number) - (used[slot] as number);
      this.#free.set(name, free);
    }
  }

  /** The order of the hosts matters only if they compete for a sharing provider and some could have done without it. */
  get exact(): boolean {
    return !this.#gaveUp && !(this.#sharedRanOut && this.#hadChoice);
  }

  /**
   * How many servers, up to `most`, go onto a host that has room for one. With `keep` they stay booked.
   *
   * The scheduler takes a host's first way until it is full, and then the next. Limits such as `max_unit` apply to each
   * server alone, so a way that suits one suits them all.
   */
  fill(host: ComputeHost, most: number, keep: boolean): number {
    const root = this.#index.slotOf(host.uuid) as number;
    const onRoot: Draw[] = [];
    let [bound, isLone] = [most, true];
    for (const [name, amount] of this.#needs) {
      const free = this.#free.get(name) as Float64Array;
      const beyond = this.#index.freeBeyondRoot(root, name);
      onRoot.push({ free, slot: root, amount, borrowed: false });
      bound = Math.min(bound, Math.floor((Math.max(0, free[root] as number) + beyond) / amount));
      isLone &&= beyond === 0;
    }

    const booked: [Draw[], number][] = [];
    let placed = 0;
    for (const way of isLone ? [onRoot] : this.#waysOn(host, root)) {
      // One way more than is needed is looked at, to learn whether there was a choice.
      if (placed >= bound) break;
      const count = Math.min(bound - placed, ...way.map(timesOver));
      for (const draw of way) {
        draw.free[draw.slot] = (draw.free[draw.slot] as number) - count * draw.amount;
        if (draw.borrowed && timesOver(draw) === 0) this.#sharedRanOut = true;
      }
      booked.push([way, count]);
      placed += count;
    }
    for (const [way, count] of keep ? [] : booked) {
      for (const { free, slot, amount } of way) free[slot] = (free[slot] as number) + count * amount;
    }
    return placed;
  }

  *#waysOn(host: ComputeHost, root: number): Generator<Draw[]> {
    let firstLoans: string | undefined;
    try {
      for (const { allocations } of this.#index.waysOn(this.#query, root)) {
        const way = Object.entries(allocations).flatMap(([uuid, resources]) => {
          const [slot, borrowed] = [this.#index.slotOf(uuid) as number, this.#index.rootOf(uuid) !== host.uuid];
          return Object.entries(resources).map(([name, amount]) => {
            return { free: this.#free.get(name) as Float64Array, slot, amount, borrowed };
          });
        });
        const lenders = [...new Set(way.filter(({ borrowed }) => borrowed).map(({ slot }) => slot))];
        firstLoans ??= lenders.join();
        this.borrowed ||= lenders.length > 0;
        this.#hadChoice ||= lenders.length > 1 || lenders.join() !== firstLoans;
        yield way;
      }
    } catch (error) {
      // The search has outrun its budget.
      if (!isRefusal(error)) throw error;
      this.#gaveUp = true;
    }
  }
}
