import type { Candidate } from '../../../scheduling/index.ts';
import type { PlacementIndexView, ResourceColumn } from '../../placement/index.ts';
import type { ComputeHost } from '../model/host.ts';
import type { Promised } from './promised.ts';

/** A host as filters and weighers see it. Its figures count the servers that are on their way to it. */
export interface HostState extends Candidate {
  readonly host: ComputeHost;
  /** The metadata of all its aggregates, with each value split at commas. */
  readonly metadata: ReadonlyMap<string, ReadonlySet<string>>;
  /** With no allocation ratio, so an overcommitted host has less than 0. */
  readonly freeRamMb: number;
  readonly freeDiskMb: number;
  /** With the allocation ratio. */
  readonly freeVcpus: number;
  readonly servers: number;
  readonly ioOps: number;
}

/** What many hosts have in common, so that a filter can judge them all at once. */
export interface Profile {
  readonly position: number;
  /** Any one of them. Only its cell, zone, aggregates, capabilities, hypervisor and switch speak for the rest. */
  readonly sample: ComputeHost;
  readonly metadata: HostState['metadata'];
}

export interface Usage {
  readonly index: PlacementIndexView;
  readonly promised: Promised;
}

export const NO_SLOT = -1;

export class HostEntry implements HostState {
  readonly host: ComputeHost;
  readonly slot: number;
  readonly profile: Profile;
  readonly position: number;
  readonly hypervisorVersion: number;
  readonly #diskShortfallGb: number;
  /** Servers that have been given this host and have not committed. */
  incoming = 0;
  readonly #usage: Usage;

  constructor(host: ComputeHost, position: number, profile: Profile, usage: Usage) {
    this.host = host;
    this.slot = usage.index.slotOf(host.uuid) ?? NO_SLOT;
    this.profile = profile;
    this.position = position;
    this.hypervisorVersion = host.report.hypervisor.version;
    this.#diskShortfallGb = host.diskShortfallGb ?? 0;
    this.#usage = usage;
  }

  get name(): string {
    return this.host.name;
  }

  get simulated(): boolean {
    return this.host.simulated;
  }

  get metadata(): HostState['metadata'] {
    return this.profile.metadata;
  }

  get freeRamMb(): number {
    return this.physicallyFree('MEMORY_MB');
  }

  get freeDiskMb(): number {
    return this.freeDiskGb() * 1024;
  }

  get freeVcpus(): number {
    return this.claimable('VCPU');
  }

  get servers(): number {
    return this.host.servers + this.incoming;
  }

  get ioOps(): number {
    return this.host.ioOps + this.incoming;
  }

  /** What is claimed or promised. A loop over many hosts passes the column in, to look it up once. */
  taken(resourceClass: string, column = this.#column(resourceClass)): number {
    const used = column.used[this.slot] as number;
    return this.incoming === 0 ? used : used + this.#usage.promised.amount(this.host.uuid, resourceClass);
  }

  claimable(resourceClass: string, column = this.#column(resourceClass)): number {
    return (column.capacity[this.slot] as number) - this.taken(resourceClass, column);
  }

  physicallyFree(resourceClass: string, column = this.#column(resourceClass)): number {
    const usable = (column.total[this.slot] as number) - (column.reserved[this.slot] as number);
    return usable - this.taken(resourceClass, column);
  }

  freeDiskGb(column = this.#column('DISK_GB')): number {
    return this.physicallyFree('DISK_GB', column) - this.#diskShortfallGb;
  }

  #column(resourceClass: string): ResourceColumn {
    return this.#usage.index.column(resourceClass);
  }
}
