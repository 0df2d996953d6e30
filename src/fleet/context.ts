import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { Order } from '../protocol/messages.ts';
import type { Database } from '../store/index.ts';
import type { Bell } from '../base/bell.ts';
import type { FleetListener, LocalAgent } from './fleet.ts';
import type { Presence } from './presence.ts';
import type { ObjectRow } from './tables.ts';

/** The way to an agent in this process, which needs no HTTP. */
export interface LocalPath {
  readonly deliver: (host: string, order: Order) => void;
  readonly answer: LocalAgent['answer'];
}

/** What the parts of the fleet share. */
export interface FleetContext {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly presence: Presence;
  readonly listeners: readonly Partial<FleetListener>[];
  /** By agent id. */
  readonly localAgents: Map<string, LocalPath>;
  /** Rung, by an object's key or a question's id, for the callers who wait on it. */
  readonly replies: Bell<ObjectRow>;
  /** Rung, by agent id, for its long poll. */
  readonly work: Bell;
  /** Aborts, with a 503 refusal, when the fleet stops. */
  readonly stopping: AbortSignal;
}
