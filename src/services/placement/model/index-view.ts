import type { Provider } from './provider.ts';
import type { Allocations, CandidateQuery, Constraint } from './query.ts';

/** A provider's position in the index's arrays. It may pass to another provider when `layoutRevision` changes. */
export type Slot = number;

/** One resource class over all providers, by slot. Valid until the index next changes. 0 without inventory. */
export interface ResourceColumn {
  readonly total: ArrayLike<number>;
  readonly reserved: ArrayLike<number>;
  /** (total - reserved) times the allocation ratio. */
  readonly capacity: ArrayLike<number>;
  readonly used: ArrayLike<number>;
}

export interface Elimination {
  readonly constraint: Constraint;
  /** How many of the trees that were still in the running this constraint removed. May be 0. */
  readonly removed: number;
  /** The roots of the first few. */
  readonly examples: readonly Slot[];
}

export interface Feasibility {
  /** The roots whose trees can satisfy the whole query, in the order given. */
  readonly roots: Int32Array;
  /** In the order applied: tree, aggregates, traits, resources, combination. */
  readonly eliminations: readonly Elimination[];
}

/** One way to satisfy a query. */
export interface Way {
  readonly allocations: Allocations;
  /** The UUID of the provider that meets each group that has a suffix. */
  readonly providers: Readonly<Record<string, string>>;
}

/** Synchronous reads of the in-memory index. It may trail the database, which has the last word on every claim. */
export interface PlacementIndexView {
  readonly revision: number;
  /** Changes only when a provider is added, removed or re-parented. */
  readonly layoutRevision: number;
  /** All of them, as they are now. No later change reaches the list or its records. */
  providers(): Provider[];
  slotOf(providerUuid: string): Slot | undefined;
  /** The UUID of the root of a provider's tree. */
  rootOf(providerUuid: string): string | undefined;
  /** A root and all below it, as they are now. Empty for what is not a root. */
  treeOf(rootUuid: string): Provider[];
  column(resourceClass: string): ResourceColumn;
  /** What is unclaimed on a root's descendants and on the providers that share with it. */
  freeBeyondRoot(root: Slot, resourceClass: string): number;
  traitsOf(slot: Slot): string[];
  aggregatesOf(slot: Slot): readonly string[];
  /**
   * Narrows `roots` one constraint at a time. An unknown trait or class is one that no provider has. Throws a refusal
   * when the search outruns its budget, and never gives a false empty answer.
   */
  feasible(query: CandidateQuery, roots: Int32Array): Feasibility;
  /** Runs `work`, which must not wait, as if these allocations had been given back. */
  without<T>(released: Allocations, work: () => T): T;
  /** The ways to satisfy the query in one tree, found lazily. */
  waysOn(query: CandidateQuery, root: Slot): Iterable<Way>;
}
