// Packing in numbers alone. Hosts and items are positions, and a host's amounts lie side by side.

/** What like items have in common. */
export interface Kind {
  /** By resource. */
  readonly demand: Float64Array;
  /** The hosts that could take one, if it were the only one. */
  readonly hosts: Int32Array;
  /** The cell that it would rather stay in. */
  readonly cell: number;
}

/** Counts some servers on each host, those that stay where they are included. */
export interface Tally {
  readonly counts: Map<number, number>;
  readonly most: number;
  /** 1 if they would rather be apart, and -1 if together. */
  readonly aversion: number;
}

export interface Item {
  readonly kind: Kind;
  readonly tallies: readonly Tally[];
}

export interface Problem {
  readonly resources: number;
  readonly capacity: Float64Array;
  readonly free: Float64Array;
  /** By host. */
  readonly cells: Int32Array;
  readonly items: readonly Item[];
}

export const NOWHERE = -1;

/** A host's load counts from 0 to 1, so each of these outweighs the one after it. */
const OTHER_CELL = 1e6;
const PER_MEMBER = 2;

interface Measures {
  /** What part of all the room that is open to it one item takes, added up over the resources. */
  readonly hardness: number;
  /** By resource, how much it matters to the item. They add up to 1. */
  readonly stakes: Float64Array;
}

const sumOf = (values: Float64Array): number => values.reduce((sum, value) => sum + value, 0);

function measure({ demand, hosts }: Kind, { resources, capacity, free }: Problem): Measures {
  const partsOf = (amounts: Float64Array): Float64Array =>
    demand.map((amount, at) => {
      if (amount === 0) return 0;
      let sum = 0;
      for (const host of hosts) sum += amounts[host * resources + at] as number;
      return amount / Math.max(sum, amount);
    });
  const [parts, ofCapacity] = [partsOf(free), partsOf(capacity)];
  const whole = sumOf(ofCapacity) || 1;
  return { hardness: sumOf(parts), stakes: ofCapacity.map((part) => part / whole) };
}

/** Which item is on which host. It changes the problem's free amounts and tallies. */
export class Board {
  readonly problem: Problem;
  readonly hostOf: Int32Array;
  readonly itemsOn: readonly number[][];
  readonly #measures = new Map<Kind, Measures>();
  /** While a trial is under way: each item that was moved, and then where it had been. */
  #journal: number[] | undefined;

  constructor(problem: Problem) {
    this.problem = problem;
    this.hostOf = new Int32Array(problem.items.length).fill(NOWHERE);
    this.itemsOn = Array.from(problem.cells, () => []);
  }

  item(at: number): Item {
    return this.problem.items[at] as Item;
  }

  measuresOf(kind: Kind): Measures {
    const measures = this.#measures.get(kind) ?? measure(kind, this.problem);
    this.#measures.set(kind, measures);
    return measures;
  }

  hasRoom({ demand }: Kind, host: number): boolean {
    const { free, resources } = this.problem;
    for (let at = 0; at < resources; at++) {
      if ((demand[at] as number) > (free[host * resources + at] as number)) return false;
    }
    return true;
  }

  /** Lower is better. The load is cubed, so that a host's fullest resource decides and none is left unusable. */
  costOn(kind: Kind, stakes: Float64Array, host: number): number {
    if (!this.hasRoom(kind, host)) return Infinity;
    const { free, capacity, resources, cells } = this.problem;
    let cost = cells[host] === kind.cell ? 0 : OTHER_CELL;
    for (let at = 0; at < resources; at++) {
      const [amount, slot] = [kind.demand[at] as number, host * resources + at];
      if (amount === 0) continue;
      const load = 1 - ((free[slot] as number) - amount) / (capacity[slot] as number);
      cost += (stakes[at] as number) * load * load * load;
    }
    return cost;
  }

  /** What the item's tallies add to a host's cost. */
  companyCostOn({ tallies }: Item, host: number): number {
    let cost = 0;
    for (const { counts, most, aversion } of tallies) {
      const count = counts.get(host) ?? 0;
      cost += count >= most ? Infinity : count * aversion * PER_MEMBER;
    }
    return cost;
  }

  /** Checks nothing. */
  put(item: number, host: number): void {
    const former = this.hostOf[item] as number;
    this.#journal?.push(item, former);
    if (former !== NOWHERE) {
      const others = this.itemsOn[former] as number[];
      others.splice(others.indexOf(item), 1);
      this.#count(item, former, -1);
    }
    this.hostOf[item] = host;
    if (host === NOWHERE) return;
    this.itemsOn[host]?.push(item);
    this.#count(item, host, 1);
  }

  /** Takes back all that `work` did, unless it gives true. */
  trial(work: () => boolean): boolean {
    const journal: number[] = (this.#journal = []);
    const isKept = work();
    this.#journal = undefined;
    if (isKept) return true;
    for (let at = journal.length - 2; at >= 0; at -= 2) this.put(journal[at] as number, journal[at + 1] as number);
    return false;
  }

  #count(item: number, host: number, sign: number): void {
    const { kind, tallies } = this.item(item);
    const { free, resources } = this.problem;
    for (let at = 0; at < resources; at++) {
      const slot = host * resources + at;
      free[slot] = (free[slot] as number) - sign * (kind.demand[at] as number);
    }
    for (const { counts } of tallies) counts.set(host, (counts.get(host) ?? 0) + sign);
  }
}
