import type { NetworkFacts } from '../../../port-rules/index.ts';
import type { PortDemand } from '../../network/index.ts';
import type { Allocations } from '../../placement/index.ts';
import type { Flavor } from './flavor.ts';

/** An image as it was when a server was made from it. */
export interface ImageMeta {
  readonly id: string;
  readonly diskFormat: string;
  readonly bytes: number;
  readonly sha512: string;
  /** The least that a flavor must have. */
  readonly minRamMb?: number;
  readonly minDiskGb?: number;
  /** As the image has them, before aliases are resolved. */
  readonly properties: Readonly<Record<string, string>>;
}

export type GroupPolicy = 'affinity' | 'anti-affinity' | 'soft-affinity' | 'soft-anti-affinity';

export interface GroupRule {
  readonly id: string;
  readonly policy: GroupPolicy;
  /** Counts only under `anti-affinity`. */
  readonly maxPerHost: number;
}

/** What keeps a move inside its cell. */
export type CellGate = 'policy' | 'agent-version' | 'upgrade-pin';

/** Where a server that is to move stands now. */
export interface Departure {
  readonly serverId: string;
  readonly host: string;
  readonly cell: string;
  /** Whether its own host may be chosen. If not, the setting that forbids it. */
  readonly stay: { readonly allowed: true } | { readonly allowed: false; readonly origin: string };
  readonly gate?: CellGate | undefined;
  /** What it holds on its own host, which it could use again there. */
  readonly reusable?: Allocations;
}

/** All that the scheduler is told about a server. Stored as JSON, so that a later move can ask for the same. */
export interface RequestSpec {
  readonly projectId: string;
  readonly userId: string;
  readonly flavor: Flavor;
  readonly image: ImageMeta;
  /** Only in a twin. On the original its root disk is a volume, so it takes nothing from its host. */
  readonly rootOnVolume?: boolean;
  readonly zone?: string;
  /** A requested host must pass the filters. A forced one, named as `ZONE:HOST`, skips them, but not Placement. */
  readonly host?: { readonly name: string; readonly forced: boolean };
  readonly group?: GroupRule;
  /** Those of its ports that have a minimum bandwidth. */
  readonly ports?: readonly PortDemand[] | undefined;
  /** The network of each of its ports. Only for a bare-metal server. */
  readonly networks?: readonly NetworkFacts[] | undefined;
  /** It is virtual, and has ports that carry real packets. Judged afresh for each move. */
  readonly needsPlugging?: boolean | undefined;
  /** Only while a host is sought for a move. */
  readonly departure?: Departure;
  /** Such as `same_host`. A single value is a list of one. */
  readonly hints: Readonly<Record<string, readonly string[]>>;
}
