import type { HostDeclaration } from '../../fleet/index.ts';
import { CAPABILITIES, type Capabilities } from '../../protocol/device-models.ts';
import type { HostPart, HostReport } from '../../protocol/host-report.ts';
import { DEFAULT_CELL } from '../../protocol/names.ts';
import { BANDWIDTH_CLASSES, carrierTraits } from '../../services/network/index.ts';

export const MAX_DELAY_MS = 3_600_000;

export interface SimulatedHost extends HostDeclaration {
  readonly report: HostReport;
  /** How long each operation on this host takes. */
  readonly delayMs: number;
}

export type ProviderEntry = Pick<HostPart, 'name'> & Partial<HostPart>;

export interface NicEntry extends Pick<HostPart, 'name' | 'parent'> {
  /** Without one, it carries the tunnels. */
  readonly physnet?: string;
  readonly egress_kbps?: number;
  readonly ingress_kbps?: number;
}

/** One entry of the fleet file's `hosts`, under the same names. */
export interface HostGroup extends Partial<Capabilities> {
  readonly name: string;
  /** With a count, the hosts are `name-1`, `name-2` and so on. */
  readonly count?: number;
  readonly cell?: string;
  readonly zone?: string;
  readonly vcpus: number;
  readonly memory_mb: number;
  readonly disk_gb: number;
  readonly allocation_ratio?: HostReport['allocationRatio'];
  readonly reserved?: HostReport['reserved'];
  readonly traits?: readonly string[];
  readonly image_formats?: readonly string[];
  readonly providers?: readonly ProviderEntry[];
  readonly nics?: readonly NicEntry[];
  readonly gateway?: boolean;
  readonly delay_ms?: number;
  readonly agent_version?: number;
}

/** What QEMU 7.2 offers with KVM on x86. */
const USUAL: Omit<Capabilities, 'emulated_architectures'> = {
  disk_buses: ['fdc', 'ide', 'sata', 'scsi', 'usb', 'virtio'],
  video_models: ['bochs', 'cirrus', 'none', 'qxl', 'vga', 'virtio', 'vmvga'],
  vif_models: ['e1000', 'e1000e', 'ne2k_pci', 'pcnet', 'rtl8139', 'virtio', 'vmxnet3'],
  architectures: ['x86_64'],
  viommu_models: ['auto', 'intel', 'virtio'],
  hypervisor_types: ['kvm', 'qemu'],
  vm_modes: ['hvm'],
};
const USUAL_FORMATS = ['iso', 'qcow2', 'raw'];

/** The order in which a list was typed is no difference between two hosts. */
const asSet = (values: readonly string[]): string[] => [...new Set(values)].sort();

const withI686 = (architectures: readonly string[]): readonly string[] =>
  architectures.includes('x86_64') ? [...architectures, 'i686'] : architectures;

const partsOf = ({ providers = [], nics = [] }: HostGroup): HostPart[] => [
  ...providers.map(({ resources = {}, traits = [], ...place }) => ({ ...place, resources, traits: asSet(traits) })),
  ...nics.map(({ physnet = null, egress_kbps = 0, ingress_kbps = 0, ...place }) => ({
    ...place,
    resources: { [BANDWIDTH_CLASSES.egress]: egress_kbps, [BANDWIDTH_CLASSES.ingress]: ingress_kbps },
    traits: carrierTraits(physnet),
  })),
];

function reportOf(group: HostGroup): HostReport {
  const parts = partsOf(group);
  const architectures = withI686(group.architectures ?? USUAL.architectures);
  const emulated = withI686(group.emulated_architectures ?? architectures);
  const lists: Capabilities = { ...USUAL, ...group, architectures, emulated_architectures: emulated };
  return {
    vcpus: group.vcpus,
    memoryMb: group.memory_mb,
    diskGb: group.disk_gb,
    allocationRatio: group.allocation_ratio ?? {},
    reserved: group.reserved ?? {},
    capabilities: Object.fromEntries(CAPABILITIES.map((name) => [name, asSet(lists[name])])) as unknown as Capabilities,
    imageFormats: asSet(group.image_formats ?? USUAL_FORMATS),
    traits: asSet(group.traits ?? []),
    hypervisor: { type: 'simulated', version: 1_000_000 },
    gateway: group.gateway ?? false,
    ...(parts.length > 0 && { parts }),
    ...(group.agent_version !== undefined && { agentVersion: group.agent_version }),
  };
}

export const numbered = (name: string, count: number | undefined): string[] =>
  count === undefined ? [name] : Array.from({ length: count }, (_, at) => `${name}-${at + 1}`);

/** The hosts that groups stand for. It checks nothing: `readFleetFile` does that for what people write. */
export function simulatedHosts(groups: readonly HostGroup[]): SimulatedHost[] {
  return groups.flatMap((group) => {
    const { name, count, cell = DEFAULT_CELL, zone, delay_ms: delayMs = 0 } = group;
    const report = reportOf(group);
    return numbered(name, count).map((each) => ({ name: each, cell, zone, report, delayMs }));
  });
}
