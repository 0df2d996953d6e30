import type { WriteTx } from '../../../store/index.ts';
import type { MarkRow } from '../db/mark-tables.ts';
import type { Fault } from '../db/marks.ts';

/** Something outside the database that must be kept as the database says. */
export interface Backend {
  readonly lane: string;
  /** The most marks in one round. */
  readonly batch: number;
  /** How many rounds may be under way at once. Two never share a mark. */
  readonly width: number;
  /**
   * Reads the present state of what is marked and makes the backend match it. Gives the faults of those that it could
   * not. Throws if the backend as a whole is out of reach, and every mark then stays.
   */
  converge(marks: readonly MarkRow[], signal: AbortSignal): Promise<ReadonlyMap<MarkRow, Fault>>;
  /** What is wrong with the backend even though it takes changes. */
  trouble?(): string | undefined;
}

/** A running lane. Of several replicas, one at a time leads it. */
export interface Lane {
  /** Whether this replica held the lease when it last looked. Watching the backend is the leader's job too. */
  isLeading(): boolean;
  /** Says why the backend is out of reach, or with nothing that it is back. Routers' statuses show it. */
  reportTrouble(trouble: string | undefined): Promise<void>;
  stop(): Promise<void>;
}

/** What a data plane knows of one host. */
export interface HostSighting {
  readonly host: string;
  readonly chassis: string | null;
  readonly simulated: boolean;
  readonly gateway: boolean;
  readonly zones: readonly string[];
  /** With null, it reaches all of them. */
  readonly physicalNetworks: readonly string[] | null;
  readonly alive: boolean;
}

/** How a data plane tells of its hosts. Routers that wait for a gateway, or have lost theirs, are seen to. */
export interface HostRegistry {
  /** Writes only what differs, and the time at which the live ones were heard from. */
  report(tx: WriteTx, hosts: readonly HostSighting[]): Promise<void>;
  /** As `report`, and forgets every other host. */
  reportAll(tx: WriteTx, hosts: readonly HostSighting[]): Promise<void>;
  forget(tx: WriteTx, hosts: readonly string[]): Promise<void>;
  /** Where a router's gateway is now, if anywhere. */
  setActiveHost(tx: WriteTx, routerId: string, host: string | undefined): Promise<void>;
}
