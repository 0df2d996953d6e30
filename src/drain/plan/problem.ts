// Puts movers and hosts into numbers, as the rehearsal stands now.
import { groupBy } from '../../base/collections.ts';
import type { ComputeHost } from '../../services/compute/index.ts';
import { aloneSpec, demandsOf, orRefusal, type Drain, type Mover } from './mover.ts';
import type { Item, Kind, Problem, Tally } from './packing/index.ts';
import { joinedBy, type Rule, type Ties } from './ties.ts';

/** Stands for a sharing provider's room, of which the moves themselves may give back as much as they take. */
const PLENTY = 1e12;

/** Servers that go to one host together, in this order. */
export type Party = readonly [Mover, ...Mover[]];

/** A server that must join another mover goes with it. */
export function partiesOf({ rehearsal, sources }: Drain, movers: readonly Mover[]): Party[] {
  const byId = new Map(movers.map((mover) => [mover.guest.id, mover]));
  const isSettled = (id: string): boolean => {
    const host = rehearsal.guest(id)?.host;
    return host !== undefined && !sources.has(host);
  };
  const followers = groupBy(movers, ({ guest }) =>
    joinedBy(guest).some(isSettled) ? undefined : joinedBy(guest).find((id) => byId.has(id)),
  );
  return (followers.get(undefined) ?? []).map((leader) => {
    const party: [Mover, ...Mover[]] = [leader];
    for (const { guest } of party) party.push(...(followers.get(guest.id) ?? []));
    return party;
  });
}

/** A tree's providers are added up, so this may promise more than a host has. The scheduler checks each move. */
function roomOf({ snapshot, rehearsal: { index } }: Drain, hosts: readonly ComputeHost[], names: readonly string[]) {
  const trees = groupBy(snapshot.providers, ({ uuid }) => index.rootOf(uuid));
  const capacity = new Float64Array(hosts.length * names.length);
  const free = new Float64Array(capacity.length);
  for (const [resource, name] of names.entries()) {
    const column = index.column(name);
    const freeOn = (slot: number): number => Math.max(0, (column.capacity[slot] ?? 0) - (column.used[slot] ?? 0));
    for (const [host, { uuid }] of hosts.entries()) {
      const root = index.slotOf(uuid);
      if (root === undefined) continue;
      const slots = (trees.get(uuid) ?? []).flatMap((provider) => index.slotOf(provider.uuid) ?? []);
      const inTree = slots.reduce((sum, slot) => sum + freeOn(slot), 0);
      const isShared = freeOn(root) + index.freeBeyondRoot(root, name) >= inTree + 1;
      const at = host * names.length + resource;
      capacity[at] = isShared ? PLENTY : slots.reduce((sum, slot) => sum + (column.capacity[slot] ?? 0), 0);
      free[at] = isShared ? PLENTY : inTree;
    }
  }
  return { capacity, free };
}

function remembered<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** The problem has an item for each party. */
export function problemOf(drain: Drain, ties: Ties, parties: readonly Party[]): { problem: Problem; hosts: string[] } {
  const { rehearsal, sources } = drain;
  const hosts = [...rehearsal.hosts()]
    .filter(({ name }) => !sources.has(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const positions = new Map(hosts.map(({ name }, at) => [name, at]));
  const cells = [...new Set(hosts.map(({ cell }) => cell))];

  // The scheduler is asked once for all that are alike.
  const needs = [...groupBy(parties.flat(), ({ likeness }) => likeness)].map(([likeness, like]) => {
    const spec = aloneSpec(like[0] as Mover);
    const answer = orRefusal(() => {
      const request = rehearsal.read(spec);
      const fitting = rehearsal
        .fitting(request)
        .filter(({ name, up, disabled }) => up && !disabled && positions.has(name));
      return {
        amounts: demandsOf(request),
        hosts: Int32Array.from(fitting.map(({ name }) => positions.get(name) as number)),
      };
    });
    const known = typeof answer === 'string' ? { amounts: new Map<string, number>(), hosts: new Int32Array() } : answer;
    return { likeness, cell: cells.indexOf(spec.departure?.cell ?? ''), ...known };
  });
  const names = [...new Set(needs.flatMap(({ amounts }) => [...amounts.keys()]))];
  // Many that differ to the scheduler come to the same, and the packer gains from knowing it.
  const distinct = new Map<string, Kind>();
  const kinds = new Map(
    needs.map(({ likeness, amounts, hosts, cell }) => {
      const demand = Float64Array.from(names, (name) => amounts.get(name) ?? 0);
      const key = `${demand.join()} ${cell} ${Buffer.from(hosts.buffer).toString('latin1')}`;
      return [likeness, remembered(distinct, key, () => ({ demand, hosts, cell }))];
    }),
  );

  const tallies = new Map<string, Tally>();
  function tallyOf(rule: Rule): Tally {
    return remembered(tallies, rule.key, () => {
      const held = groupBy(
        rule.hosts().flatMap((name) => positions.get(name) ?? []),
        (host) => host,
      );
      const counts = new Map([...held].map(([host, each]) => [host, each.length]));
      return { counts, most: rule.most, aversion: rule.aversion };
    });
  }

  function kindOf(party: Party): Kind {
    const [first, ...rest] = party.map(({ likeness }) => kinds.get(likeness)) as [Kind, ...Kind[]];
    const confines = ties.confinesOf(party[0].guest);
    if (rest.length === 0 && confines.length === 0) return first;
    const allowed = [
      ...confines.map((list) => new Set(list.map((name) => positions.get(name)))),
      ...[...new Set(rest)].map((kind) => new Set(kind.hosts)),
    ];
    return {
      cell: first.cell,
      demand: first.demand.map((amount, at) => rest.reduce((sum, { demand }) => sum + (demand[at] ?? 0), amount)),
      hosts: first.hosts.filter((host) => allowed.every((set) => set.has(host))),
    };
  }

  const items = parties.map((party): Item => ({
    kind: kindOf(party),
    tallies: party.flatMap(({ guest }) => ties.rulesOf(guest)).map(tallyOf),
  }));
  const ofHosts = { cells: Int32Array.from(hosts, ({ cell }) => cells.indexOf(cell)), ...roomOf(drain, hosts, names) };
  return { problem: { resources: names.length, items, ...ofHosts }, hosts: hosts.map(({ name }) => name) };
}
