import type { HostReport } from '../../protocol/host-report.ts';
import type { GroupRule } from '../../services/compute/index.ts';
import type { RehearsalSettings } from '../rehearsal.ts';

/** Each server costs a decision. The capacity table counts further, and has no limit. */
export const MOST_SERVERS = 10_000;
export const MOST_ADDED_HOSTS = 50_000;
export const MOST_RATIO = 1000;

/** Flavors, images, hosts and aggregates go by name or id. Projects and groups go by id. */
export interface Question {
  /** Without one, nothing is placed and every flavor is counted. */
  readonly flavor?: string | undefined;
  readonly image?: string | undefined;
  readonly count?: number | undefined;
  readonly zone?: string | undefined;
  readonly project?: string | undefined;
  /** One that exists, or a new one. */
  readonly group?: string | Omit<GroupRule, 'id'> | undefined;
  readonly changes?: Changes | undefined;
}

export interface DeclaredHost {
  readonly name: string;
  readonly cell: string;
  readonly zone?: string | undefined;
  readonly report: HostReport;
}

/** Hosts are added first, then the ratios and settings change, and then hosts are removed. */
export interface Changes {
  readonly copies?: readonly { readonly host: string; readonly count: number }[] | undefined;
  readonly declaredHosts?: readonly DeclaredHost[] | undefined;
  /** By resource class, for every provider that has it. */
  readonly ratios?: Readonly<Record<string, number>> | undefined;
  readonly settings?: RehearsalSettings | undefined;
  readonly removedHosts?: readonly string[] | undefined;
  readonly removedCells?: readonly string[] | undefined;
  readonly removedAggregates?: readonly string[] | undefined;
  /** The removed hosts' servers go with them, instead of moving to the others. */
  readonly dropServers?: boolean | undefined;
}
