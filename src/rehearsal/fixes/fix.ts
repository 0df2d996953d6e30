/*
 * What would make a request fit. It is served and printed as it stands, so its keys are spelled for the wire, and a
 * released key keeps its meaning.
 */
import type { Flavor } from '../../services/compute/index.ts';

export type SizeField = 'vcpus' | 'ram_mb' | 'root_gb' | 'ephemeral_gb' | 'swap_mb';

export type RequestChange =
  | { readonly kind: 'drop-image-property' | 'drop-extra-spec'; readonly key: string; readonly value: string }
  /** `to` is the most that fits. */
  | { readonly kind: 'shrink'; readonly field: SizeField; readonly from: number; readonly to: number }
  | { readonly kind: 'use-flavor'; readonly id: string; readonly name: string }
  | { readonly kind: 'use-zone'; readonly zone: string }
  | { readonly kind: 'leave-group'; readonly group: string }
  | { readonly kind: 'drop-hint'; readonly hint: string }
  | { readonly kind: 'any-host' }
  /** `position` counts the request's ports, or its networks, from 0. */
  | { readonly kind: 'drop-bandwidth' | 'drop-network'; readonly position: number; readonly label: string }
  | { readonly kind: 'lower-count'; readonly from: number; readonly to: number };

export type CloudChange =
  | { readonly kind: 'enable-host' | 'bring-back-host'; readonly host: string }
  | {
      readonly kind: 'move-server';
      readonly server: string;
      readonly name: string;
      readonly from: string;
      readonly to: string;
    };

export type Change = RequestChange | CloudChange;
export type ChangeKind = Change['kind'];

export interface Fix {
  /** To be made in this order. None can be left out. */
  readonly changes: readonly Change[];
  /** The same as one sentence. */
  readonly summary: string;
}

export interface FixOptions {
  /** How many servers must all fit. The default is 1. */
  readonly count?: number | undefined;
  /** The default is all for a new server, and for a move those that can be done to one that exists. */
  readonly kinds?: readonly ChangeKind[] | undefined;
  /** Those that the caller could ask for instead. */
  readonly flavors?: readonly Flavor[] | undefined;
  /** Hosts that are not to be enabled, brought back or cleared, and on which no server is to land. */
  readonly excludedHosts?: ReadonlySet<string> | undefined;
  /** Whether a server that is in the way may be moved to another cell. The default is no. */
  readonly acrossCells?: boolean | undefined;
  /** In steps, by default 4,000 and one for each server. One is about as much work as a decision among 1,000 hosts. */
  readonly budget?: number | undefined;
  /** How many fixes are wanted at most. */
  readonly limit?: number | undefined;
}

export interface FixSearch {
  /** It needs no fix. */
  readonly fits: boolean;
  /** Least first. */
  readonly fixes: Fix[];
  /** There may be other fixes, and smaller ones. */
  readonly cutShort: boolean;
}

export const isCloudChange = (change: Change): change is CloudChange =>
  change.kind === 'enable-host' || change.kind === 'bring-back-host' || change.kind === 'move-server';
