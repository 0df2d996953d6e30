import type { ByDisk, Power } from '../../../protocol/guest.ts';
import type { PortProviders } from '../../network/index.ts';
import type { Allocations } from '../../placement/index.ts';
import type { Flavor } from './flavor.ts';
import type { Departure, RequestSpec } from './request-spec.ts';

/** Nova's statuses of a migration record. */
export type MoveStatus =
  | 'pre-migrating'
  | 'migrating'
  | 'post-migrating'
  | 'finished'
  | 'confirming'
  | 'confirmed'
  | 'reverting'
  | 'reverted'
  | 'error';

/** Those of a move that has not ended. */
export const OPEN_STATUSES: readonly MoveStatus[] = [
  'pre-migrating',
  'migrating',
  'post-migrating',
  'finished',
  'confirming',
  'reverting',
];

export interface Location {
  readonly host: string;
  readonly cell: string;
  readonly zone: string;
  /** Where the server's ports have their bandwidth. Set when the move claims, if they have any. */
  readonly portProviders?: PortProviders | undefined;
}

/** The server as it is at one end of a move. */
export interface Shape {
  readonly flavor: Flavor;
  /** The flavor's number, which migration records show. Null for one that has been deleted. */
  readonly flavorSerial: number | null;
  readonly diskId: string;
}

export type End = Location & Shape;

/** What a move asks of the scheduler, beside its flavor. */
export interface MoveTerms {
  readonly departure: Departure;
  /** The host that an admin asked for. */
  readonly host?: string | undefined;
  readonly needsPlugging?: boolean;
}

/** The host that the server was created on binds no more, but its zone, group and hints do. */
export const requestToMove = (spec: RequestSpec, flavor: Flavor, terms: MoveTerms): RequestSpec => ({
  ...spec,
  flavor,
  host: terms.host === undefined ? undefined : { name: terms.host, forced: false },
  departure: terms.departure,
  needsPlugging: terms.needsPlugging,
});

/** A resize or a cold migration, from its request until it is confirmed, reverted or undone. Nova's migration record. */
export interface Move {
  readonly id: string;
  readonly type: 'resize' | 'migration';
  readonly status: MoveStatus;
  readonly serverId: string;
  /** Who asked for it. */
  readonly userId: string;
  readonly projectId: string;
  readonly source: End;
  readonly wanted: Shape;
  /** Kept so that a refused move can be judged again. Absent in the records of earlier releases. */
  readonly terms?: MoveTerms | undefined;
  /** Null until a host is chosen. */
  readonly destination: Location | null;
  readonly alternates: readonly string[];
  /** What the server held before the move. Null while the migration holds no claim. */
  readonly formerClaim: Allocations | null;
  /** The guest has this power at either end. */
  readonly power: Power;
  /** The temporary image that carries each disk. */
  readonly images: ByDisk<string>;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export type Side = 'source' | 'target';

export const otherSide = (side: Side): Side => (side === 'source' ? 'target' : 'source');

export function endOf(move: Move, side: Side): End {
  if (side === 'source') return move.source;
  if (!move.destination) throw new Error(`Migration ${move.id} has no destination.`);
  return { ...move.destination, ...move.wanted };
}

/** What a server's record says once it has come to this end. */
export const recordAt = ({ host, zone, flavor, diskId }: End, launchedAt: number) => ({
  host,
  zone,
  flavor,
  flavor_id: flavor.id,
  disk_id: diskId,
  launched_at: launchedAt,
});

export const isOpen = ({ status }: Move): boolean => OPEN_STATUSES.includes(status);

export const staysOnHost = ({ source, destination }: Move): boolean => source.host === destination?.host;

export const crossesCells = ({ source, destination }: Move): boolean =>
  destination !== null && destination.cell !== source.cell;

/** Nova names an action's events after its own methods, which differ for a move between cells. */
const EVENTS = {
  withinCell: {
    prepareTarget: 'compute_prep_resize',
    leaveSource: 'compute_resize_instance',
    enterTarget: 'compute_finish_resize',
    confirm: undefined,
    clearSource: 'compute_confirm_resize',
    revert: undefined,
    leaveTarget: 'compute_revert_resize',
    enterSource: 'compute_finish_revert_resize',
  },
  acrossCells: {
    prepareTarget: 'compute_prep_snapshot_based_resize_at_dest',
    leaveSource: 'compute_prep_snapshot_based_resize_at_source',
    enterTarget: 'compute_finish_snapshot_based_resize_at_dest',
    confirm: 'conductor_confirm_snapshot_based_resize',
    clearSource: 'compute_confirm_snapshot_based_resize_at_source',
    revert: 'conductor_revert_snapshot_based_resize',
    leaveTarget: 'compute_revert_snapshot_based_resize_at_dest',
    enterSource: 'compute_finish_revert_snapshot_based_resize_at_source',
  },
} as const;

/** These two span a whole move of either kind. */
export const MOVE_EVENTS = ['conductor_migrate_server', 'cold_migrate'] as const;

export const eventsOf = (move: Move) => (crossesCells(move) ? EVENTS.acrossCells : EVENTS.withinCell);
