import { chunks, groupBy } from '../base/collections.ts';
import { DISABLED_TRAIT, Decider, censusFor, hintedServers } from '../services/compute/index.ts';
import type { ComputeHost, Flavor, HostRequest, Outcome, RequestSpec, Situation } from '../services/compute/index.ts';
import type { Located, PortRules, SchedulerPlugin, SchedulerSettings } from '../services/compute/index.ts';
import {
  ProviderIndex,
  placementOptions,
  viewOf,
  type Allocations,
  type PlacementIndexView,
} from '../services/placement/index.ts';
import { vacated, type Guest, type Stage } from './stage.ts';

const MAX_SEARCH_STEPS = placementOptions.placement.max_search_steps.default;

export interface RehearsalSettings {
  readonly scheduler: SchedulerSettings;
  readonly plugin?: SchedulerPlugin | undefined;
  readonly portRules?: PortRules | undefined;
  readonly cellIsUp?: ((cell: string) => boolean) | undefined;
}

type Host = { -readonly [Field in keyof ComputeHost]: ComputeHost[Field] };

function setIn<Key, Item>(sets: Map<Key, Set<Item>>, key: Key): Set<Item> {
  const set = sets.get(key) ?? new Set();
  sets.set(key, set);
  return set;
}

function placesOf({ id, host, otherHost, spec: { group } }: Guest): Located[] {
  const here = { serverId: id, host, groupId: group?.id, isMoving: otherHost !== undefined };
  return otherHost === undefined ? [here] : [here, { ...here, host: otherHost }];
}

/** A cloud in memory, with the real scheduler. It can be changed freely, since it is connected to nothing. */
export class Rehearsal {
  readonly index: PlacementIndexView;
  readonly decider: Decider;
  readonly #providers = new ProviderIndex();
  readonly #hosts: ReadonlyMap<string, Host>;
  readonly #guests = new Map<string, Guest>();
  readonly #byHost = new Map<string, Set<Guest>>();
  readonly #byGroup = new Map<string, Set<Guest>>();
  readonly #census: ReturnType<typeof censusFor>;
  /** Servers of which only the place is known. */
  readonly #bystanders = new Map<string, readonly Located[]>();
  readonly #settings: RehearsalSettings;
  readonly #aggregates: Stage['aggregates'];
  #vacant: Rehearsal | undefined;
  /** While an attempt is under way: what takes each change back. */
  #undos: (() => void)[] | undefined;

  constructor({ providers, hosts, aggregates, guests }: Stage, given: RehearsalSettings) {
    const { scheduler: settings, ...more } = given;
    this.#providers.load({ revision: 0, names: [], providers });
    this.index = viewOf(this.#providers, MAX_SEARCH_STEPS);
    const own = hosts.map((host) => ({ ...host }));
    this.#hosts = new Map(own.map((host) => [host.name, host]));
    this.#census = censusFor(settings);
    const listing = { revision: 0, all: () => own, aggregates: () => aggregates };
    this.decider = new Decider({ ...more, settings, index: this.index, hosts: listing, census: this.#census });
    for (const guest of guests) this.#enrol(guest);
    this.#settings = given;
    this.#aggregates = aggregates;
  }

  /** For a process that has others to serve. It makes `vacant` too, which would otherwise be made in one go. */
  static async inSlices(stage: Stage, settings: RehearsalSettings, pause: () => Promise<void>): Promise<Rehearsal> {
    async function load(each: Stage): Promise<Rehearsal> {
      const made = new Rehearsal({ ...each, providers: [] }, settings);
      for (const providers of chunks(each.providers)) {
        await pause();
        made.#providers.apply(0, { providers });
      }
      await pause();
      return made;
    }
    const rehearsal = await load(stage);
    rehearsal.#vacant = await load(rehearsal.#vacated());
    return rehearsal;
  }

  /** The same cloud with every host empty, enabled and up. What does not fit there is not for want of room. */
  get vacant(): Rehearsal {
    return (this.#vacant ??= new Rehearsal(this.#vacated(), this.#settings));
  }

  /** Takes note of servers that the stage's usage counts, and its list of guests left out. Not within an attempt. */
  learn(guests: readonly Guest[], neighbours: readonly Located[]): void {
    for (const [id, places] of groupBy(neighbours, ({ serverId }) => serverId))
      if (!this.#guests.has(id)) this.#bystanders.set(id, places);
    for (const guest of guests) {
      this.#bystanders.delete(guest.id);
      if (!this.#guests.has(guest.id)) this.#enrol(guest);
    }
  }

  hosts(): Iterable<ComputeHost> {
    return this.#hosts.values();
  }

  host(name: string): ComputeHost | undefined {
    return this.#hosts.get(name);
  }

  guest(id: string): Guest | undefined {
    return this.#guests.get(id);
  }

  guestsOn(host: string): Guest[] {
    return [...(this.#byHost.get(host) ?? [])];
  }

  membersOf(groupId: string): Guest[] {
    return [...(this.#byGroup.get(groupId) ?? [])];
  }

  /** The group's members and the hinted servers. */
  neighboursOf(spec: RequestSpec): Located[] {
    const ids = hintedServers(spec);
    const guests = [...(spec.group ? this.membersOf(spec.group.id) : []), ...ids.flatMap((id) => this.guest(id) ?? [])];
    const bystanders = spec.group || ids.length > 0 ? [...this.#bystanders.values()].flat() : [];
    return [
      ...guests.flatMap(placesOf),
      ...bystanders.filter(
        ({ serverId, groupId }) => ids.includes(serverId) || (groupId && groupId === spec.group?.id),
      ),
    ].filter(({ serverId }) => serverId !== spec.departure?.serverId);
  }

  /** Throws a 400 refusal for a request that no host could ever take. Reading costs more than one host's check does. */
  read(spec: RequestSpec): HostRequest {
    return this.decider.read(spec);
  }

  /** What the scheduler is asked when a guest is to leave its host, for any cell. */
  specToMove({ id: serverId, host, spec }: Guest, flavor: Flavor = spec.flavor): RequestSpec {
    const stay = { allowed: false, origin: 'the server is to move' } as const;
    return { ...spec, flavor, host: undefined, departure: { serverId, host, cell: this.host(host)?.cell ?? '', stay } };
  }

  /** Filters and weighs every host, and changes nothing. `batch` is for a request of several servers. */
  decide(request: HostRequest, seed = 0, batch: Pick<Situation, 'remaining' | 'offered'> = {}): Outcome {
    return this.decider.decide(request, seed, { ...this.#situationOf(request), ...batch });
  }

  /** Every host that could take it now. */
  fitting(request: HostRequest): ComputeHost[] {
    return this.decider.fitting(request, this.#situationOf(request));
  }

  /** The first few ways in which one host could take it now, or why it cannot. */
  tryHost(request: HostRequest, name: string): ReturnType<Decider['tryHost']> {
    return this.decider.tryHost(request, name, this.#situationOf(request));
  }

  /** Checks nothing: the allocations come from `decide` or `tryHost`. */
  add(guest: Guest): void {
    this.#enrol(guest);
    this.#count(guest, 1);
    this.#undos?.push(() => this.remove(guest.id));
  }

  remove(id: string): void {
    const guest = this.#guests.get(id);
    if (!guest) return;
    this.#guests.delete(id);
    this.#byHost.get(guest.host)?.delete(guest);
    this.#byGroup.get(guest.spec.group?.id ?? '')?.delete(guest);
    this.#census?.note(id);
    this.#count(guest, -1);
    this.#undos?.push(() => this.add(guest));
  }

  /** Leaves things as they are once the move has been confirmed. */
  move(guest: Guest, host: string, allocations: Allocations, flavor: Flavor = guest.spec.flavor): void {
    this.remove(guest.id);
    this.add({ ...guest, host, otherHost: undefined, allocations, spec: { ...guest.spec, flavor } });
  }

  setHost(name: string, change: Partial<Pick<ComputeHost, 'disabled' | 'up'>>): void {
    const host = this.#hosts.get(name);
    if (!host) return;
    const before = { disabled: host.disabled, up: host.up };
    Object.assign(host, change);
    const root = this.#providers.provider(host.uuid);
    if (root) {
      const traits = [
        ...root.traits.filter((trait) => trait !== DISABLED_TRAIT),
        ...(host.disabled ? [DISABLED_TRAIT] : []),
      ];
      this.#providers.apply(0, { providers: [{ ...root, traits: traits.sort() }] });
    }
    this.#undos?.push(() => this.setHost(name, before));
  }

  /** Runs `work`, which must not wait, and then takes back all that it changed. Attempts may nest. */
  attempt<T>(work: () => T): T {
    const [outer, undos] = [this.#undos, [] as (() => void)[]];
    this.#undos = undos;
    try {
      return work();
    } finally {
      this.#undos = undefined;
      for (const undo of undos.reverse()) undo();
      this.#undos = outer;
    }
  }

  #vacated(): Stage {
    return vacated({ providers: this.index.providers(), hosts: [...this.hosts()], aggregates: this.#aggregates });
  }

  #enrol(guest: Guest): void {
    const { id, host, spec } = guest;
    this.#guests.set(id, guest);
    setIn(this.#byHost, host).add(guest);
    if (spec.group) setIn(this.#byGroup, spec.group.id).add(guest);
    this.#census?.note(id, { host, image: spec.image });
  }

  #count({ host: name, allocations, underWay }: Guest, sign: 1 | -1): void {
    const host = this.#hosts.get(name);
    if (host) host.servers += sign;
    if (host && underWay) host.ioOps += sign;
    const usages = Object.entries(allocations).map(([uuid, resources]) => {
      const usage = { ...this.#providers.provider(uuid)?.usage };
      for (const [resourceClass, amount] of Object.entries(resources)) {
        usage[resourceClass] = (usage[resourceClass] ?? 0) + sign * amount;
      }
      return { uuid, usage, generation: 0, updatedAt: 0 };
    });
    this.#providers.apply(0, { usages });
  }

  #situationOf({ spec }: HostRequest): Situation {
    return { neighbours: this.neighboursOf(spec) };
  }
}
