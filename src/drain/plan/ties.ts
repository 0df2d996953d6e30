// What ties a server's place to that of others: its group, and the hints that it gave or is named in.
import { groupBy, own } from '../../base/collections.ts';
import type { Guest } from '../../rehearsal/index.ts';
import { MOVING_STATUSES } from '../../snapshot/index.ts';
import type { Drain } from './mover.ts';

/** A limit on how many of some servers share a host, or a wish. */
export interface Rule {
  readonly key: string;
  readonly most: number;
  readonly aversion: number;
  /** The host of each of those servers now. */
  hosts(): string[];
}

const hinted = (hints: Guest['spec']['hints'] = {}, hint: string): string[] =>
  (own(hints, hint) ?? []).map((id) => id.toLowerCase());

export const joinedBy = ({ id, spec }: Guest): string[] =>
  hinted(spec.hints, 'same_host').filter((each) => each !== id);

export class Ties {
  readonly #drain: Drain;
  /** Both ways round. The scheduler honours only the hints of the server that moves, but the other's owner meant it. */
  readonly #avoided: ReadonlyMap<string, (readonly [string, string])[]>;
  /** Nova does not say where a move under way comes from, but the move holds a claim there. */
  readonly claimedHosts: readonly string[];

  constructor(drain: Drain) {
    const { servers, hosts, other_claims } = drain.snapshot;
    this.#drain = drain;
    const pairs = servers.flatMap(({ id, hints }) =>
      hinted(hints, 'different_host').flatMap((other) =>
        other === id ? [] : [[id, other] as const, [other, id] as const],
      ),
    );
    this.#avoided = groupBy(pairs, ([id]) => id);
    const providers = other_claims.flatMap(({ allocations }) => Object.keys(allocations));
    const roots = new Set(providers.map((uuid) => drain.rehearsal.index.rootOf(uuid)));
    this.claimedHosts = hosts.filter(({ provider }) => roots.has(provider)).map(({ name }) => name);
  }

  avoidedBy({ id }: Guest): string[] {
    return [...new Set(this.#avoided.get(id)?.map(([, other]) => other))];
  }

  rulesOf(guest: Guest): Rule[] {
    const apart = this.avoidedBy(guest).map((other) => {
      const pair = [guest.id, other].sort();
      return { key: pair.join(), most: 1, aversion: 0, hosts: () => this.#hostsOf(pair) };
    });
    const { group } = guest.spec;
    if (!group || group.policy === 'affinity') return apart;
    const isHard = group.policy === 'anti-affinity';
    const hosts = (): string[] =>
      this.#drain.rehearsal
        .membersOf(group.id)
        .flatMap(({ host, status, otherHost }) =>
          isHard && MOVING_STATUSES.has(status) ? [host].concat(otherHost ?? this.claimedHosts) : host,
        );
    const aversion = group.policy === 'soft-affinity' ? -1 : Number(!isHard);
    return [...apart, { key: group.id, most: isHard ? group.maxPerHost : Infinity, aversion, hosts }];
  }

  /** The target must be in each of these lists. */
  confinesOf(guest: Guest): string[][] {
    const { group } = guest.spec;
    const members = group?.policy === 'affinity' ? this.#drain.rehearsal.membersOf(group.id) : [];
    const others = members.filter(({ id }) => id !== guest.id).map(({ host }) => host);
    const mustJoin = hinted(guest.spec.hints, 'same_host').length > 0;
    return [...(others.length > 0 ? [others] : []), ...(mustJoin ? [this.#hostsOf(joinedBy(guest))] : [])];
  }

  /** Whether the server may come to this host, as things stand. */
  allows(guest: Guest, host: string): boolean {
    const holds = (rule: Rule): number => rule.hosts().filter((each) => each === host).length;
    return this.rulesOf(guest).every((rule) => rule.most === Infinity || holds(rule) < rule.most);
  }

  #hostsOf(ids: readonly string[]): string[] {
    return ids.flatMap((id) => this.#drain.rehearsal.guest(id)?.host ?? []);
  }
}
