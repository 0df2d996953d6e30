import type { GuestSpec, GuestState, Power } from './guest.ts';
import type { PoolReport, ShareSpec, ShareState, ShareVolume } from './share.ts';

/** Rises when an agent learns a new kind of object or question, or a new field. */
export const PROTOCOL_VERSION = 4;

/** The first in which an agent can park a guest and carry its disks. */
export const MOVES_VERSION = 2;

/** The kinds of object that a host can be asked to hold. */
export interface ObjectKinds {
  guest: { spec: GuestSpec; state: GuestState };
  share: { spec: ShareSpec; state: ShareState };
}

export type ObjectKind = keyof ObjectKinds;
export type ObjectSpec<Kind extends ObjectKind = ObjectKind> = ObjectKinds[Kind]['spec'];
export type ObjectState<Kind extends ObjectKind = ObjectKind> = ObjectKinds[Kind]['state'];

/** Names one order. Of two for the same object, the later has the higher fence or else the higher revision. */
export interface Ticket {
  readonly kind: ObjectKind;
  readonly id: string;
  readonly fence: number;
  readonly revision: number;
}

/** The whole desired state of one object. With no spec, it must not exist. */
export interface Order extends Ticket {
  readonly spec: ObjectSpec | null;
  /** Once the database has been restored: which restore that was, and the object's last revision in the backup. */
  readonly restore?: { readonly id: string; readonly revision: number };
}

export const FAILURE_KINDS = ['unsupported-hardware', 'below-used-space', 'changed-since-backup', 'failed'] as const;

export interface Failure {
  readonly kind: (typeof FAILURE_KINDS)[number];
  readonly message: string;
}

/** How an order ended. A host sends another for the same ticket when the object later changes by itself. */
export type Result = Ticket & ({ readonly state: ObjectState | null } | { readonly failure: Failure });

/** Something to look up on a host, which changes nothing there. */
export type Question =
  | { readonly type: 'console-log'; readonly guestId: string }
  | { readonly type: 'guests' }
  | { readonly type: 'pools' | 'volumes'; readonly backend: string };

export interface Answer {
  readonly text?: string;
  readonly guests?: readonly { readonly id: string; readonly power: Power }[];
  readonly pools?: readonly PoolReport[];
  readonly volumes?: readonly ShareVolume[];
  readonly error?: string;
}

export const MAX_FAILURE_LENGTH = 2_000;
export const CONSOLE_LOG_BYTES = 100 * 1024;

export const ticketOf = ({ kind, id, fence, revision }: Ticket): Ticket => ({ kind, id, fence, revision });

export const ticketKey = ({ kind, id, fence, revision }: Ticket): string => `${kind}/${id}/${fence}/${revision}`;

type Position = Pick<Ticket, 'fence' | 'revision'>;

/** Of an object that its host had before any order. */
export const ADOPTED: Position = { fence: 0, revision: 1 };

/** Negative when `a` is the earlier. */
export const compareTickets = (a: Position, b: Position): number => a.fence - b.fence || a.revision - b.revision;
