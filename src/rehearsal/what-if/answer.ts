// What `berth what-if --json` prints. Its keys are spelled for the wire, and a released key keeps its meaning.
import type { Explanation } from '../../scheduling/index.ts';
import type { Fix } from '../fixes/index.ts';

export interface Named {
  readonly id: string;
  readonly name: string | null;
}

export interface Landing {
  readonly requested: number;
  /** How many found a host before the first that did not. */
  readonly placed: number;
  /** The fullest first. */
  readonly hosts: readonly {
    readonly name: string;
    readonly zone: string;
    readonly cell: string;
    readonly simulated: boolean;
    readonly count: number;
  }[];
  /** Why they do not all fit. */
  readonly reason?: string | undefined;
  /** Of the first server or, if one found no host, of that one. Absent for a request that is not valid. */
  readonly explanation?: Explanation | undefined;
  readonly fixes?: readonly Fix[] | undefined;
  /** The search may have missed a fix. */
  readonly fixes_cut_short?: boolean | undefined;
  /** What the scheduler allows, but a host would then refuse. */
  readonly warnings: readonly string[];
}

export interface Capacity {
  readonly flavor: Named;
  readonly total: number;
  /** Each as if no other zone were filled, so with shared providers they may add up to more than the total. */
  readonly zones: Readonly<Record<string, number>>;
  /** False if the figures depend on the order of placing or on a node's networks, or if counting was cut short. */
  readonly exact: boolean;
  /** Why the total is 0. */
  readonly reason?: string | undefined;
}

export interface Outlook {
  readonly hosts: number;
  readonly placement?: Landing | undefined;
  readonly capacity: readonly Capacity[];
}

export interface Homeless extends Named {
  readonly kind: 'flavor' | 'image';
  readonly reason: string;
  /** It fitted nowhere before the changes either. */
  readonly already: boolean;
}

/** What becomes of the servers of removed hosts. */
export interface Displaced {
  readonly servers: number;
  readonly moved: number;
  readonly dropped: number;
  readonly stranded: readonly (Named & { readonly host: string; readonly reason: string })[];
  /** Removed hosts that may hold more servers, which the snapshot could not list. */
  readonly unlisted_on: readonly string[];
}

export interface Answer {
  /** After the changes, if there are any. */
  readonly fits: boolean;
  readonly taken_at: string;
  readonly flavor: Named | null;
  readonly image: Named | null;
  readonly now: Outlook;
  readonly after?: Outlook & {
    /** A sentence each. */
    readonly changes: readonly string[];
    readonly displaced: Displaced;
    readonly nowhere: readonly Homeless[];
  };
}
