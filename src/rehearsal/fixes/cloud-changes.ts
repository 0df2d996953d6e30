// The changes to a cloud that would make room for a request: hosts put back to work, and servers moved away.
import type { Step } from '../../scheduling/index.ts';
import type { ComputeHost, HostRequest, RequestSpec } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import type { Guest } from '../stage.ts';
import type { ChangeKind, CloudChange } from './fix.ts';
import type { Trials } from './trials.ts';

/** A point at which a search may be paused. With a name, it is about to look at the guests of that host. */
export type Pause = string | undefined;

export interface Shortage {
  readonly request: HostRequest;
  readonly count: number;
  /** How many of them fit as things are. */
  readonly room: number;
}

/** Takes changes that seem to help, and says whether they proved to be a fix. */
export type Offer = (changes: readonly CloudChange[]) => Generator<Pause, boolean>;

const MOST_MOVES = 3;
const MOST_HOSTS_CLEARED = 24;
/** Of each sort, for one request. More would only repeat the advice. */
const ENOUGH = 2;
const SUMS_PER_STEP = 500;
const MOVABLE = ['ACTIVE', 'SHUTOFF'];

function* subsetsOf<Item>(items: readonly Item[], size: number, from = 0): Generator<Item[]> {
  if (size === 0) yield [];
  for (let at = from; size > 0 && at < items.length; at++)
    for (const rest of subsetsOf(items, size - 1, at + 1)) yield [items[at] as Item, ...rest];
}

const heldIn = (allocations: Guest['allocations'], resourceClass: string): number =>
  Object.values(allocations).reduce((sum, resources) => sum + (resources[resourceClass] ?? 0), 0);

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : Number(a.name > b.name));

const wakingOf = ({ name: host, disabled, up }: ComputeHost): CloudChange[] => [
  ...(up ? [] : [{ kind: 'bring-back-host', host } as const]),
  ...(disabled ? [{ kind: 'enable-host', host } as const] : []),
];

/** In a cloud with no servers, there is nobody to join or avoid. */
const alone = (request: HostRequest): HostRequest => ({
  ...request,
  spec: { ...request.spec, group: undefined, hints: {} },
});

export class CloudChanges {
  /** Set once a host that might have been cleared was passed over. */
  isPartial = false;
  readonly #rehearsal: Rehearsal;
  readonly #trials: Trials;
  readonly #kinds: ReadonlySet<ChangeKind>;
  readonly #acrossCells: boolean;

  constructor(rehearsal: Rehearsal, trials: Trials, kinds: ReadonlySet<ChangeKind>, acrossCells: boolean) {
    this.#rehearsal = rehearsal;
    this.#trials = trials;
    this.#kinds = kinds;
    this.#acrossCells = acrossCells;
  }

  /** Gives what `work` does with the changes made, or nothing if a move cannot be. Then takes them back. */
  with<T>(changes: readonly CloudChange[], work: () => T): T | undefined {
    return this.#rehearsal.attempt(() => (changes.every((change) => this.#make(change)) ? work() : undefined));
  }

  /** What would still remove hosts if all were empty and at work. */
  lastingSteps(request: HostRequest): readonly Step[] {
    this.#trials.sweep();
    return this.#rehearsal.vacant.decide(alone(request)).explanation.steps;
  }

  /** Offers changes of so many parts. All the moves off one host count as one part. */
  *search(shortage: Shortage, parts: number, offer: Offer): Generator<Pause, void> {
    this.#trials.sweep();
    const hosts = this.#rehearsal.vacant
      .fitting(alone(shortage.request))
      .flatMap(({ name }) => (this.#trials.excluded.has(name) ? [] : (this.#rehearsal.host(name) ?? [])))
      .filter((host) => wakingOf(host).every(({ kind }) => this.#kinds.has(kind)));
    const idle = hosts.filter((host) => (host.disabled || !host.up) && wakingOf(host).length <= parts);
    yield* this.#wake(shortage, idle, parts, offer);
    if (!this.#kinds.has('move-server') || shortage.request.isForNode) return;
    const clearable = hosts.filter((host) => wakingOf(host).length === parts - 1);
    yield* this.#clear(shortage, clearable, offer);
  }

  *#wake({ request, count, room }: Shortage, hosts: readonly ComputeHost[], parts: number, offer: Offer) {
    const gains: { changes: CloudChange[]; gain: number }[] = [];
    let found = 0;
    for (const host of hosts) {
      const changes = wakingOf(host);
      const gain = this.with(changes, () => this.#trials.fill(request, host.name, count).length) ?? 0;
      yield;
      if (gain > 0) gains.push({ changes, gain });
      if (changes.length === parts && gain >= count - room && (yield* offer(changes)) && ++found === ENOUGH) return;
    }
    const together: CloudChange[] = [];
    for (const { changes } of gains.sort((a, b) => b.gain - a.gain))
      if (together.length + changes.length <= parts) together.push(...changes);
    if (found === 0 && parts > 1 && together.length === parts) yield* offer(together);
  }

  *#clear(shortage: Shortage, hosts: readonly ComputeHost[], offer: Offer): Generator<Pause, void> {
    const { request, count, room } = shortage;
    this.#trials.sweep();
    const effortOn = (host: ComputeHost): number =>
      this.#lacking(request, host, count - room).reduce((sum, { lack, amount }) => sum + lack / amount, 0);
    const nearest = hosts
      .filter(({ servers }) => servers > 0)
      .map((host) => ({ host, effort: effortOn(host) }))
      .sort((a, b) => a.effort - b.effort);
    let found = 0;
    for (const { host } of nearest.slice(0, MOST_HOSTS_CLEARED)) {
      yield host.name;
      if ((yield* this.#clearOne(shortage, host, offer)) && ++found === ENOUGH) return;
    }
    if (found === 0 && nearest.length > MOST_HOSTS_CLEARED) this.isPartial = true;
  }

  /** Tries the fewest servers first, and among as many, the smallest. */
  *#clearOne({ request, count, room }: Shortage, host: ComputeHost, offer: Offer): Generator<Pause, boolean> {
    const waking = wakingOf(host);
    const roomOn = (most: number): number => this.#trials.fill(request, host.name, most).length;
    const wanted = Math.min(count, roomOn(count) + count - room);
    const lacking = this.#lacking(request, host, wanted);
    const guests = this.#rehearsal
      .guestsOn(host.name)
      .filter(({ status, otherHost }) => MOVABLE.includes(status) && otherHost === undefined)
      .filter(({ id }) => id !== request.spec.departure?.serverId)
      .sort((a, b) => a.spec.flavor.ramMb - b.spec.flavor.ramMb || byName(a, b));
    const stuck = new Set<Guest>();
    const wouldDo = (leaving: readonly Guest[]): boolean | undefined =>
      this.with(waking, () => {
        for (const { id } of leaving) this.#rehearsal.remove(id);
        return roomOn(wanted) === wanted;
      });

    const holdEnough = (leaving: readonly Guest[]): boolean =>
      lacking.every(
        ({ name, lack }) => leaving.reduce((sum, guest) => sum + heldIn(guest.allocations, name), 0) >= lack,
      );
    if (!holdEnough(guests) || !wouldDo(guests)) return false;
    for (let size = 1; size <= MOST_MOVES; size++) {
      const free = guests.filter((guest) => !stuck.has(guest));
      for (const leaving of subsetsOf(free, size)) {
        this.#trials.spend(1 / SUMS_PER_STEP);
        if (leaving.some((guest) => stuck.has(guest)) || !holdEnough(leaving)) continue;
        yield;
        if (!wouldDo(leaving)) continue;
        // The largest has the fewest places to go, so it chooses first.
        const moves = this.with(waking, () => this.#moveAway(leaving.toReversed(), stuck));
        if (moves && (yield* offer([...waking, ...moves]))) return true;
      }
    }
    return false;
  }

  #moveAway(guests: readonly Guest[], stuck: Set<Guest>): CloudChange[] | undefined {
    const moves: CloudChange[] = [];
    for (const guest of guests) {
      const request = this.#trials.read(this.#specToMove(guest));
      const to = request && this.#trials.choose(request).host;
      if (to === undefined) {
        if (moves.length === 0) stuck.add(guest);
        return undefined;
      }
      const move = { kind: 'move-server', server: guest.id, name: guest.name, from: guest.host, to } as const;
      if (!this.#make(move)) return undefined;
      moves.push(move);
    }
    return moves;
  }

  /** How much of each class the host is short of, at the least, for so many servers. */
  #lacking({ demands, spec }: HostRequest, { uuid, name: host }: ComputeHost, count: number) {
    const { index } = this.#rehearsal;
    const slot = index.slotOf(uuid) ?? -1;
    return demands.resources.flatMap(({ resourceClass: name, amount }) => {
      const { capacity, used } = index.column(name);
      const credit = spec.departure?.host === host ? heldIn(spec.departure.reusable ?? {}, name) : 0;
      const free = Math.max(0, (capacity[slot] ?? 0) - (used[slot] ?? 0)) + index.freeBeyondRoot(slot, name) + credit;
      return amount * count > free ? { name, amount, lack: amount * count - free } : [];
    });
  }

  #specToMove(guest: Guest): RequestSpec {
    const spec = this.#rehearsal.specToMove(guest);
    return this.#acrossCells || !spec.departure ? spec : { ...spec, departure: { ...spec.departure, gate: 'policy' } };
  }

  #make(change: CloudChange): boolean {
    const rehearsal = this.#rehearsal;
    if (change.kind !== 'move-server') {
      rehearsal.setHost(change.host, change.kind === 'enable-host' ? { disabled: false } : { up: true });
      return true;
    }
    const guest = rehearsal.guest(change.server);
    const request = guest && rehearsal.host(guest.host)?.up && this.#trials.read(this.#specToMove(guest));
    const [choice] = request ? this.#trials.fill(request, change.to, 1) : [];
    if (guest && choice) rehearsal.move(guest, change.to, choice.allocations);
    return choice !== undefined;
  }
}
