import type { Resources } from './query.ts';

/** The largest amount that the API accepts. */
export const MAX_AMOUNT = 0x7fffffff;

export interface Inventory {
  readonly total: number;
  readonly reserved: number;
  readonly minUnit: number;
  readonly maxUnit: number;
  readonly stepSize: number;
  readonly allocationRatio: number;
}

export type Inventories = Readonly<Record<string, Inventory>>;

/** The part of a provider that a claim changes. */
export interface ProviderUsage {
  readonly uuid: string;
  readonly generation: number;
  /** The sum of its allocations. A class that nobody uses is left out. */
  readonly usage: Resources;
  readonly updatedAt: number;
}

/** Never changed in place, so whoever holds one has a snapshot. */
export interface Provider extends ProviderUsage {
  readonly name: string;
  readonly parentUuid: string | null;
  readonly rootUuid: string;
  readonly inventories: Inventories;
  /** Sorted. */
  readonly traits: readonly string[];
  readonly aggregates: readonly string[];
}

export type CopiedProvider = Omit<Provider, 'generation' | 'usage' | 'updatedAt'>;

export const capacityOf = ({ total, reserved, allocationRatio }: Inventory): number =>
  (total - reserved) * allocationRatio;

export const isValidUnit = ({ minUnit, maxUnit, stepSize }: Inventory, amount: number): boolean =>
  amount >= minUnit && amount <= maxUnit && amount % stepSize === 0;

export const sortedSet = (names: Iterable<string>): string[] => [...new Set(names)].sort();

export const sameList = (a: readonly string[], b: readonly string[]): boolean =>
  a === b || (a.length === b.length && a.every((name, at) => name === b[at]));

export function newProvider(uuid: string, name: string, now: number, parent?: Provider): Provider {
  return {
    uuid,
    name,
    parentUuid: parent?.uuid ?? null,
    rootUuid: parent?.rootUuid ?? uuid,
    generation: 0,
    inventories: {},
    usage: {},
    traits: [],
    aggregates: [],
    updatedAt: now,
  };
}
