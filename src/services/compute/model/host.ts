import type { HostReport } from '../../../protocol/host-report.ts';
import type { NodeFacts } from './bare-metal.ts';

export interface Aggregate {
  readonly id: number;
  /** Placement knows the aggregate by the same UUID. */
  readonly uuid: string;
  readonly name: string;
  /** The key `availability_zone` makes it a zone. */
  readonly metadata: Readonly<Record<string, string>>;
}

/** A host as the compute service sees it. */
export interface ComputeHost {
  readonly name: string;
  /** Of its root resource provider and its hypervisor. */
  readonly uuid: string;
  readonly cell: string;
  /** From its aggregates, or else `[DEFAULT] default_availability_zone`. */
  readonly zone: string;
  readonly simulated: boolean;
  readonly report: HostReport;
  /** Set for a bare-metal node. It changes without a new revision of the directory. */
  readonly node?: NodeFacts | undefined;
  readonly aggregates: readonly Aggregate[];
  readonly disabled: boolean;
  readonly forcedDown: boolean;
  /** Its agent is answering, and nobody has forced it down. */
  readonly up: boolean;
  /** Since its last successful build. */
  readonly failedBuilds: number;
  readonly servers: number;
  /** Builds, rebuilds and moves under way. */
  readonly ioOps: number;
  /** Disk that no server has claimed and that is not free either. Only a snapshot of Nova tells it. */
  readonly diskShortfallGb?: number | undefined;
}

/** A 64-bit processor also lists the 32-bit architecture that it can run. */
export function architectureOf({ report }: ComputeHost): string | undefined {
  const { architectures } = report.capabilities;
  return architectures.find((name) => /64|s390x/.test(name)) ?? architectures[0];
}
