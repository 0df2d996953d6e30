import type { WriteTx } from '../../../store/index.ts';
import type { DemandListener, PortProviders } from '../../network/index.ts';
import type { Move, Side } from '../model/move.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import type { Decider } from './decider.ts';
import type { SchedulerPlugin } from './plugins.ts';

/** Its message begins `No valid host was found.`, goes on with the cause, and names no host. */
export class NoValidHost extends Error {
  override name = 'NoValidHost';
}

export interface Placed {
  readonly serverId: string;
  readonly host: string;
  readonly cell: string;
  readonly zone: string;
  /** Absent unless its ports have a minimum bandwidth. */
  readonly portProviders?: PortProviders | undefined;
  /** Hosts to try if this one fails, best first. They are not claimed. */
  readonly alternates: readonly string[];
}

/** Runs `claim` in a write transaction on the API database, beside whatever else must commit with it. */
export type Transact = (claim: (tx: WriteTx) => Promise<readonly Placed[]>) => Promise<void>;

export interface Scheduler {
  /** The decision alone, with no claim and no record. */
  readonly decider: Decider;
  readonly plugin: SchedulerPlugin;
  /**
   * Finds a host for each server, or for none. One transaction claims the resources, rechecks the group's policy, sets
   * each mapping's `host`, `cell` and `alternates`, and stores the decisions. It passes over a server whose mapping is
   * gone, is being deleted or has a host. `claim` throws when it loses a race, and `transact` is then called again.
   * On failure it stores why, and rejects with `NoValidHost`. Losing races without end gives a 503 refusal instead.
   */
  place(spec: RequestSpec, serverIds: readonly string[], transact: Transact): Promise<void>;
  /**
   * Moves a server's claim and mapping from the host that failed to its first alternate that is still fit, and adds
   * that to its decision. Gives nothing, and leaves the claim where it is, when no alternate is left.
   */
  reschedule(tx: WriteTx, spec: RequestSpec, serverId: string, cause: string): Promise<Placed | undefined>;
  /**
   * As `place`, for a `spec` with a `departure`. The server's claim passes to the migration, the server claims the new
   * host, and the migration gets its destination and alternates. It passes over a move that has a destination.
   */
  placeMove(spec: RequestSpec, move: Move, transact: Transact): Promise<void>;
  /** As `reschedule`, for a move. In this and the next, `move` must have been read in `tx`. */
  redirectMove(tx: WriteTx, spec: RequestSpec, move: Move, cause: string): Promise<Placed | undefined>;
  /** Leaves the server with the claim at one end, and the migration with none. Safe to repeat. */
  settleMove(tx: WriteTx, spec: RequestSpec, move: Move, kept: Side): Promise<void>;
  /** Call when a server's mapping gets a host that the scheduler has not just chosen, as by a move. */
  noteMoved(tx: WriteTx, spec: RequestSpec, serverId: string, from: string | undefined, to: string): void;
  /** Refuses with 409 when the server's host lacks the bandwidth, or the server has no settled host. */
  readonly followDemands: DemandListener;
  /** Gives up a server's claim and clears its mapping's `host`. Safe to repeat. */
  release(tx: WriteTx, serverId: string): Promise<void>;
  /** Throws a 400 refusal for a flavor and image that are invalid or cannot go together, on any host. */
  validate(spec: RequestSpec): void;
  /** Throws `NoValidHost` if the server's present host cannot run the image in `spec`. */
  checkRebuild(spec: RequestSpec, serverId: string, host: string): Promise<void>;
  stop(): Promise<void>;
}
