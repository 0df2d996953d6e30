import type { Capabilities } from './device-models.ts';

export type HostResourceClass = 'VCPU' | 'MEMORY_MB' | 'DISK_GB';

/** Something in a host that has resources of its own, such as a NIC, a NUMA node or a device. */
export interface HostPart {
  readonly name: string;
  /** An earlier part. Without one, it lies directly below the host. */
  readonly parent?: string | undefined;
  /** Totals by resource class. */
  readonly resources: Readonly<Record<string, number>>;
  readonly traits: readonly string[];
}

export interface ShareBackendReport {
  /** The part of `host@backend` after the `@`. */
  readonly name: string;
  /** Without one, it is in its host's zone. */
  readonly zone?: string | undefined;
}

interface CommonReport {
  readonly shareBackends?: readonly ShareBackendReport[];
  /** The protocol version of its agent, which the control plane fills in. A simulated host with none has the latest. */
  readonly agentVersion?: number;
}

/** What a host with a hypervisor says about itself. */
export interface HostReport extends CommonReport {
  readonly vcpus: number;
  readonly memoryMb: number;
  readonly diskGb: number;
  /** 1 where absent. */
  readonly allocationRatio: Readonly<Partial<Record<HostResourceClass, number>>>;
  /** 0 where absent. */
  readonly reserved: Readonly<Partial<Record<HostResourceClass, number>>>;
  readonly capabilities: Capabilities;
  /** The disk formats that it can boot. */
  readonly imageFormats: readonly string[];
  /** Beyond those that follow from `capabilities` and `imageFormats`. */
  readonly traits: readonly string[];
  /** The version is packed as libvirt packs it: 7.2.1 is 7002001. */
  readonly hypervisor: { readonly type: string; readonly version: number };
  /** Only simulated hosts have these. */
  readonly parts?: readonly HostPart[];
  /** Only in a twin. Its providers were copied from another cloud, and do not follow from this report. */
  readonly isCopy?: boolean;
  /** Whether it may host routers. */
  readonly gateway: boolean;
  /** Whether it can plug a guest's NICs into OVN. No simulated host does, and no agent before version 3. */
  readonly plugsGuests?: boolean;
}

/** A host that only serves shares. Compute and networking never hear of it. */
export interface StorageReport extends CommonReport {
  readonly hypervisor?: undefined;
  readonly shareBackends: readonly ShareBackendReport[];
}

/** What any host says about itself when it connects. */
export type AgentReport = HostReport | StorageReport;
