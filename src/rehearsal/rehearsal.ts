import { DISABLED_TRAIT, Decider, censusFor, hintedServers } from '../services/compute/index.ts';
import type { ComputeHost, Flavor, HostRequest, Outcome, RequestSpec, Situation } from '../services/compute/index.ts';
import type { SchedulerPlugin, SchedulerSettings } from '../services/compute/index.ts';
import {
  ProviderIndex,
  placementOptions,
  viewOf,
  type Allocations,
  type PlacementIndexView,
} from '../services/placement/index.ts';
import type { Guest, Stage } from './stage.ts';

const MAX_SEARCH_STEPS = placementOptions.placement.max_search_steps.default;

export interface RehearsalSettings {
  readonly scheduler: SchedulerSettings;
  readonly plugin?: SchedulerPlugin | undefined;
}

type Host = { -readonly [Field in keyof ComputeHost]: ComputeHost[Field] };

function setIn<Key, Item>(sets: Map<Key, Set<Item>>, key: Key): Set<Item> {
  const set = sets.get(key) ?? new Set();
  sets.set(key, set);
  return set;
}

/** A cloud in memory, with the real scheduler. It can be changed freely, since it is connected to nothing. */
export class Rehearsal {
  readonly index: PlacementIndexView;
  readonly #providers = new ProviderIndex();
  readonly #hosts: ReadonlyMap<string, Host>;
  readonly #guests = new Map<string, Guest>();
  readonly #byHost = new Map<string, Set<Guest>>();
  readonly #byGroup = new Map<string, Set<Guest>>();
  readonly #census: ReturnType<typeof censusFor>;
  readonly #decider: Decider;
  /** While an attempt is under way: what takes each change back. */
  #undos: (() => void)[] | undefined;

  constructor({ providers, hosts, aggregates, guests }: Stage, { scheduler: settings, plugin }: RehearsalSettings) {
    this.#providers.load({ revision: 0, names: [], providers });
    this.index = viewOf(this.#providers, MAX_SEARCH_STEPS);
    const own = hosts.map((host) => ({ ...host }));
    this.#hosts = new Map(own.map((host) => [host.name, host]));
    this.#census = censusFor(settings);
    const listing = { revision: 0, all: () => own, aggregates: () => aggregates };
    this.#decider = new Decider({ settings, index: this.index, hosts: listing, plugin, census: this.#census });
    for (const guest of guests) this.#enrol(guest);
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

  /** Throws a 400 refusal for a request that no host could ever take. Reading costs more than one host's check does. */
  read(spec: RequestSpec): HostRequest {
    return this.#decider.read(spec);
  }

  /** What the scheduler is asked when a guest is to leave its host, for any cell. */
  specToMove({ id: serverId, host, spec }: Guest, flavor: Flavor = spec.flavor): RequestSpec {
    const stay = { allowed: false, origin: 'the server is to move' } as const;
    return { ...spec, flavor, host: undefined, departure: { serverId, host, cell: this.host(host)?.cell ?? '', stay } };
  }

  /** Filters and weighs every host, and changes nothing. `remaining` counts the request's servers that need a host. */
  decide(request: HostRequest, seed = 0, remaining = 1): Outcome {
    return this.#decider.decide(request, seed, { ...this.#situationOf(request), remaining });
  }

  /** Every host that could take it now. */
  fitting(request: HostRequest): ComputeHost[] {
    return this.#decider.fitting(request, this.#situationOf(request));
  }

  /** The first few ways in which one host could take it now, or why it cannot. */
  tryHost(request: HostRequest, name: string): ReturnType<Decider['tryHost']> {
    return this.#decider.tryHost(request, name, this.#situationOf(request));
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
    const hinted = hintedServers(spec).flatMap((id) => this.#guests.get(id) ?? []);
    const neighbours = [...(spec.group ? this.membersOf(spec.group.id) : []), ...hinted]
      .filter(({ id }) => id !== spec.departure?.serverId)
      .flatMap(({ id, host, otherHost, spec: { group } }) => {
        const here = { serverId: id, host, groupId: group?.id, isMoving: otherHost !== undefined };
        return otherHost === undefined ? here : [here, { ...here, host: otherHost }];
      });
    return { neighbours };
  }
}
