// Finds hosts for the items that were left over, by giving other hosts to items that have one.
import { seededRandom } from '../../../base/random.ts';
import { NOWHERE, type Board, type Kind } from './board.ts';
import { cheapest } from './spread.ts';

/** How many hosts are compared when room must be made. */
const HOSTS_COMPARED = 48;
/** How long a chain may grow, in each sweep over the items that are left. */
const CHAIN_LENGTHS = [8, 40, 200, 1000, 5000];
const MOST_STEPS_PER_ITEM = 10;
/** After this many failures in a row, a sweep passes over the rest of a kind. */
const PATIENCE = 4;

interface Eviction {
  readonly host: number;
  readonly items: readonly number[];
  readonly price: number;
}

export class Repair {
  readonly #board: Board;
  readonly #random = seededRandom(1);
  readonly #costs: Float64Array;
  readonly #lack: Float64Array;
  /** By item, what it costs to evict, before any setback. */
  readonly #hardness: Float64Array;
  /** By item, the number of its kind. */
  readonly #kinds: Int32Array;
  /** By kind, how often the present chain has found no room for it. */
  readonly #setbacks: Int32Array;
  /** In hosts and items looked at. It is not time, so that the same input gives the same plan. */
  #budget: number;

  constructor(board: Board, budget: number) {
    const { items, cells, resources } = board.problem;
    const numbers = new Map([...new Set(items.map(({ kind }) => kind))].map((kind, at) => [kind, at]));
    this.#board = board;
    this.#budget = budget;
    this.#costs = new Float64Array(cells.length);
    this.#lack = new Float64Array(resources);
    this.#hardness = Float64Array.from(items, ({ kind }) => board.measuresOf(kind).hardness);
    this.#kinds = Int32Array.from(items, ({ kind }) => numbers.get(kind) as number);
    this.#setbacks = new Int32Array(numbers.size);
  }

  /** Never leaves fewer items placed than it found. */
  run(): void {
    // Some of the budget is kept for the trades.
    const kept = this.#budget / 4;
    const longest = MOST_STEPS_PER_ITEM * this.#kinds.length;
    for (const length of CHAIN_LENGTHS) this.#sweep(kept, (item) => this.#chain(item, Math.min(length, longest)));
    while (this.#sweep(0, (item) => this.#trade(item)));
  }

  /** Tries each item that has no host, easiest first. Gives whether any try worked. */
  #sweep(floor: number, attempt: (item: number) => boolean): boolean {
    const board = this.#board;
    const left = [...board.hostOf.keys()]
      .filter((item) => board.hostOf[item] === NOWHERE && board.item(item).kind.hosts.length > 0)
      .sort((a, b) => (this.#hardness[a] as number) - (this.#hardness[b] as number));
    const failures = new Map<Kind, number>();
    let hasGained = false;
    for (const item of left) {
      if (this.#budget <= floor) break;
      const { kind, tallies } = board.item(item);
      const failed = failures.get(kind) ?? 0;
      // An item's tallies may be what stopped the last one, so each gets at least a look for a free place.
      if (failed >= PATIENCE && tallies.length === 0) continue;
      const worked = this.#insert(item) || (failed < PATIENCE && board.trial(() => attempt(item)));
      failures.set(kind, worked ? 0 : failed + 1);
      hasGained ||= worked;
    }
    return hasGained;
  }

  #insert(item: number): boolean {
    const board = this.#board;
    const { kind } = board.item(item);
    const [{ hosts }, { stakes }] = [kind, board.measuresOf(kind)];
    this.#budget -= hosts.length;
    for (let at = 0; at < hosts.length; at++) this.#costs[at] = board.costOn(kind, stakes, hosts[at] as number);
    const at = cheapest(board, board.item(item), this.#costs);
    if (at !== NOWHERE) board.put(item, hosts[at] as number);
    return at !== NOWHERE;
  }

  /** Each item evicts cheaper ones, which then do the same. A kind grows dearer with each setback, which ends cycles. */
  #chain(first: number, length: number): boolean {
    const setbacks = this.#setbacks.fill(0);
    const waiting = [first];
    for (let step = 0; step < length && this.#budget > 0; step++) {
      const item = waiting.pop() as number;
      const kind = this.#kinds[item] as number;
      setbacks[kind] = (setbacks[kind] as number) + 1;
      const evicted = this.#force(item);
      if (!evicted) return false;
      const hardestFirst = evicted.toSorted((a, b) => (this.#hardness[b] as number) - (this.#hardness[a] as number));
      waiting.unshift(...hardestFirst.filter((other) => !this.#insert(other)));
      if (waiting.length === 0) return true;
    }
    return false;
  }

  /** Where there is not room for all, one large item gives way to several small ones. */
  #trade(item: number): boolean {
    const board = this.#board;
    const { kind } = board.item(item);
    const isLarger = (other: number): boolean => (this.#hardness[other] as number) > (this.#hardness[item] as number);
    const holdsTwo = (other: number, host: number): boolean => {
      const { free, resources } = board.problem;
      const given = board.item(other).kind.demand;
      return kind.demand.every(
        (amount, at) => 2 * amount <= (free[host * resources + at] as number) + (given[at] as number),
      );
    };
    for (const host of kind.hosts) {
      const others = board.itemsOn[host] as number[];
      this.#budget -= 1 + others.length;
      const large = others.find((other) => isLarger(other) && holdsTwo(other, host));
      if (large === undefined || board.companyCostOn(board.item(item), host) === Infinity) continue;
      board.put(large, NOWHERE);
      board.put(item, host);
      return this.#insert(large) || this.#fill(host);
    }
    return false;
  }

  /** Puts one more of the items that have no host on this one, the easiest that fits. */
  #fill(host: number): boolean {
    const board = this.#board;
    const open = new Map<Kind, boolean>();
    let best = NOWHERE;
    this.#budget -= board.hostOf.length;
    for (let item = 0; item < board.hostOf.length; item++) {
      if (board.hostOf[item] !== NOWHERE) continue;
      if (best !== NOWHERE && (this.#hardness[item] as number) >= (this.#hardness[best] as number)) continue;
      const { kind } = board.item(item);
      if (!open.has(kind)) open.set(kind, board.hasRoom(kind, host) && kind.hosts.includes(host));
      if (open.get(kind) && board.companyCostOn(board.item(item), host) < Infinity) best = item;
    }
    if (best !== NOWHERE) board.put(best, host);
    return best !== NOWHERE;
  }

  /** Puts the item where the least must leave, and gives those that left. */
  #force(item: number): readonly number[] | undefined {
    const board = this.#board;
    const { hosts } = board.item(item).kind;
    const isFew = hosts.length <= HOSTS_COMPARED;
    let best: Eviction | undefined;
    for (let at = 0; at < Math.min(hosts.length, HOSTS_COMPARED); at++) {
      const host = hosts[isFew ? at : Math.floor(this.#random() * hosts.length)] as number;
      best = this.#evictionFrom(host, item, best?.price ?? Infinity) ?? best;
    }
    if (!best) return undefined;
    for (const other of best.items) board.put(other, NOWHERE);
    board.put(item, best.host);
    return best.items;
  }

  /** A little chance keeps chains from all taking the same turn. */
  #priceOf(item: number): number {
    const setbacks = this.#setbacks[this.#kinds[item] as number] as number;
    return (this.#hardness[item] as number) * (1 + setbacks) * (1 + this.#random() / 2);
  }

  /** A cheap set of items whose leaving lets this one in, if there is one below the price to beat. */
  #evictionFrom(host: number, item: number, toBeat: number): Eviction | undefined {
    const board = this.#board;
    const { free, resources } = board.problem;
    const { kind, tallies } = board.item(item);
    const others = board.itemsOn[host] as number[];
    const lack = this.#lack;
    for (let at = 0; at < resources; at++) {
      lack[at] = (kind.demand[at] as number) - (free[host * resources + at] as number);
    }
    const items: number[] = [];
    let price = 0;
    const evict = (other: number): void => {
      const { demand } = board.item(other).kind;
      for (let at = 0; at < resources; at++) lack[at] = (lack[at] as number) - (demand[at] as number);
      items.push(other);
      price += this.#priceOf(other);
    };

    this.#budget -= 1;
    for (const tally of tallies) {
      const excess = (tally.counts.get(host) ?? 0) + 1 - tally.most;
      if (excess <= 0) continue;
      const members = others.filter((other) => board.item(other).tallies.includes(tally)).slice(0, excess);
      if (members.length < excess) return undefined;
      for (const member of members) if (!items.includes(member)) evict(member);
    }
    while (price < toBeat && lack.some((amount) => amount > 0)) {
      const next = this.#bestRelief(others, items, item);
      if (next === NOWHERE) return undefined;
      evict(next);
    }
    return price < toBeat ? { host, items, price } : undefined;
  }

  /** The item that frees the most of what is lacking, for its price. */
  #bestRelief(others: readonly number[], gone: readonly number[], item: number): number {
    const board = this.#board;
    const lack = this.#lack;
    const { kind } = board.item(item);
    let [best, most] = [NOWHERE, 0];
    this.#budget -= 2 * others.length;
    for (const other of others) {
      const { kind: theirs, tallies } = board.item(other);
      // One for another that is just the same changes nothing.
      if (theirs === kind && tallies.length >= board.item(item).tallies.length) continue;
      let relief = 0;
      for (let at = 0; at < lack.length; at++) {
        const lacking = lack[at] as number;
        if (lacking > 0) relief += Math.min(lacking, theirs.demand[at] as number) / (kind.demand[at] as number);
      }
      const worth = relief / this.#priceOf(other);
      if (worth <= most || gone.includes(other)) continue;
      best = other;
      most = worth;
    }
    return best;
  }
}
