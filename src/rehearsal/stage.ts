import { DISABLED_TRAIT, type Aggregate, type ComputeHost, type RequestSpec } from '../services/compute/index.ts';
import type { Allocations, IndexedProvider } from '../services/placement/index.ts';

/** A server that has a host. */
export interface Guest {
  readonly id: string;
  readonly name: string;
  readonly status: string;
  readonly host: string;
  /** It counts among its host's builds and moves, which are weighed. */
  readonly underWay?: boolean;
  /** While it is moving: the end at which it is not. */
  readonly otherHost?: string | undefined;
  /** As the scheduler would be told of it again. */
  readonly spec: RequestSpec;
  readonly allocations: Allocations;
}

/** A cloud at one moment, in the scheduler's own terms. Nothing changes it. */
export interface Stage {
  /** Their usage includes the guests'. */
  readonly providers: readonly IndexedProvider[];
  readonly hosts: readonly ComputeHost[];
  readonly aggregates: readonly Aggregate[];
  readonly guests: readonly Guest[];
}

/** With every host empty, enabled and up. */
export const vacated = ({ providers, hosts, aggregates }: Omit<Stage, 'guests'>): Stage => ({
  providers: providers.map((provider) => ({
    ...provider,
    usage: {},
    traits: provider.traits.filter((trait) => trait !== DISABLED_TRAIT),
  })),
  hosts: hosts.map((host) => ({ ...host, disabled: false, up: true, servers: 0 })),
  aggregates,
  guests: [],
});
