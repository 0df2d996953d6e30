// What this host can really run, by asking libvirt and QEMU and by booting a trial guest.
import { readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Element } from '@xmldom/xmldom';
import type { Clock } from '../../../base/clock.ts';
import { OperatorError, messageOf } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { elementsAt, textsAt } from '../../../base/xml.ts';
import { DEVICE_KINDS } from '../../../protocol/device-models.ts';
import type { HostReport } from '../../../protocol/host-report.ts';
import { runProgram } from '../../programs.ts';
import { chooseHardware, domainXml, type Machine, type MachineType, type Platform, type VirtType } from './domain.ts';
import { IMAGE_FORMATS } from './image-cache.ts';
import { makeReachableDirectory } from './disks.ts';
import type { Virsh } from './virsh.ts';

/** libvirt also lists fdc, but no root disk fits in a floppy drive. */
const BOOTABLE_BUSES = ['ide', 'sata', 'scsi', 'usb', 'virtio'];
const MACHINE_TYPES: readonly MachineType[] = ['q35', 'pc'];
const VIRTIO_IOMMU_LIBVIRT = 8_003_000;
const TRIAL_MS = { kvm: 15_000, qemu: 60_000 };

/** `mov dx, 0x3f8; mov al, '!'; out dx, al; hlt; jmp .-1`: writes to the serial port and stops. */
const TRIAL_CODE = 'baf803b021eef4ebfd';

export type Acceleration = 'auto' | VirtType;

export interface Discovery {
  readonly virsh: Virsh;
  readonly directory: string;
  /** Starts the name of each of this agent's domains. */
  readonly owner: string;
  readonly virtType: Acceleration;
  readonly clock: Clock;
  readonly log: Log;
}

export type HostFacts = Omit<HostReport, 'allocationRatio' | 'reserved' | 'traits' | 'gateway'>;

function packedVersion(text: string, label: string): number {
  const [, major = 0, minor = 0, micro = 0] = new RegExp(`${label} (\\d+)\\.(\\d+)\\.(\\d+)`).exec(text) ?? [];
  return Number(major) * 1_000_000 + Number(minor) * 1_000 + Number(micro);
}

async function connect(virsh: Virsh): Promise<Element> {
  try {
    return await virsh.xml('capabilities');
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    throw new OperatorError(
      `Cannot reach libvirt at ${virsh.uri}. Check that libvirtd is installed and running (on Debian: apt install ` +
        `libvirt-daemon-system), or name another with --libvirt-uri. ${messageOf(error)}`,
    );
  }
}

function x86Guests(capabilities: Element): Element {
  const [hostArch] = textsAt(capabilities, 'host/cpu/arch');
  if (hostArch !== 'x86_64') throw new OperatorError(`The libvirt driver needs an x86_64 host, not ${hostArch ?? ''}.`);
  const guests = elementsAt(capabilities, 'guest/arch').find((arch) => arch.getAttribute('name') === 'x86_64');
  if (!guests) throw new OperatorError('libvirt has no QEMU for x86_64. On Debian: apt install qemu-system-x86');
  return guests;
}

async function describeMachine(
  virsh: Virsh,
  virtType: VirtType,
  type: MachineType,
  iommus: string[],
): Promise<Machine> {
  const described = await virsh.xml('domcapabilities', '--arch', 'x86_64', '--virttype', virtType, '--machine', type);
  const offered = (device: string, list: string, known: readonly string[]): string[] =>
    elementsAt(described, `devices/${device}/enum`)
      .filter((each) => each.getAttribute('name') === list)
      .flatMap((each) => textsAt(each, 'value'))
      .filter((value) => known.includes(value));
  return {
    type,
    diskBuses: offered('disk', 'bus', BOOTABLE_BUSES),
    videoModels: offered('video', 'modelType', DEVICE_KINDS.video_models.values),
    iommuModels: type === 'q35' ? iommus : [],
  };
}

/**
 * Boots a guest as real ones are booted. That /dev/kvm exists proves little under nested virtualisation, and QEMU
 * may run as a user who cannot open it, or cannot reach the state directory.
 */
async function bootTrialGuest({ virsh, directory, owner, clock }: Discovery, platform: Platform): Promise<void> {
  const name = `${owner}.trial`;
  const folder = join(directory, 'trial');
  const [disk, consolePath, xml] = [join(folder, 'disk.raw'), join(folder, 'console.log'), join(folder, 'domain.xml')];
  async function clearAway(): Promise<void> {
    await virsh.destroy(name);
    rmSync(folder, { recursive: true, force: true });
  }

  await clearAway();
  makeReachableDirectory(folder);
  const sectors = Buffer.alloc(2 ** 20);
  sectors.write(TRIAL_CODE, 'hex');
  sectors.write('55aa', 510, 'hex');
  writeFileSync(disk, sectors, { mode: 0o600 });
  writeFileSync(consolePath, '', { mode: 0o600 });
  const { virtType } = platform;
  const hardware = chooseHardware(platform, {}, false);
  const disks = [{ path: disk, format: 'raw', role: 'root' }] as const;
  const mark = 'A trial guest of berth agent.';
  writeFileSync(
    xml,
    domainXml({ name, uuid: undefined, mark, virtType, vcpus: 1, memoryMb: 64, hardware, disks, consolePath }),
  );
  try {
    await virsh.run('create', '--file', xml);
    const deadline = clock.now() + TRIAL_MS[virtType];
    while (!readFileSync(consolePath, 'latin1').includes('!')) {
      if (clock.now() > deadline) throw new Error(`a trial guest printed nothing in ${TRIAL_MS[virtType] / 1000} s`);
      await clock.sleep(100);
    }
  } finally {
    await clearAway();
  }
}

function cannotBoot({ directory }: Discovery, cause: string): OperatorError {
  const hint = /Permission denied|Cannot access/.test(cause)
    ? ` QEMU may run as another user, such as libvirt-qemu, who must be able to enter ${directory} and every ` +
      'directory above it. Choose a --state-dir such as /var/lib/berth-agent, or use --libvirt-uri qemu:///session.'
    : '';
  return new OperatorError(`This host cannot boot a guest: ${cause}.${hint}`);
}

async function workingPlatform(discovery: Discovery, guests: Element, iommus: string[]): Promise<Platform> {
  const { virsh, virtType: wanted, log } = discovery;
  const offered = elementsAt(guests, 'domain').map((domain) => domain.getAttribute('type'));
  const machineTypes = MACHINE_TYPES.filter((type) => textsAt(guests, 'machine').includes(type));
  async function attempt(virtType: VirtType): Promise<Platform> {
    if (!offered.includes(virtType)) throw new Error(`libvirt does not offer ${virtType} here`);
    const machines = await Promise.all(machineTypes.map((type) => describeMachine(virsh, virtType, type, iommus)));
    await bootTrialGuest(discovery, { virtType, machines });
    return { virtType, machines };
  }

  if (wanted === 'auto') {
    try {
      return await attempt('kvm');
    } catch (error) {
      log.warn({ cause: messageOf(error) }, 'KVM does not work here, so guests run under software emulation');
    }
  }
  return attempt(wanted === 'auto' ? 'qemu' : wanted).catch((error: unknown) => {
    throw cannotBoot(discovery, messageOf(error));
  });
}

export async function discover(discovery: Discovery): Promise<{ platform: Platform; facts: HostFacts }> {
  const { virsh, directory } = discovery;
  const guests = x86Guests(await connect(virsh));
  const [versions, node, deviceHelp] = await Promise.all([
    virsh.run('version', '--daemon'),
    virsh.run('nodeinfo'),
    // libvirt 9 lists neither network cards nor IOMMUs.
    runProgram(textsAt(guests, 'emulator')[0] ?? 'qemu-system-x86_64', ['-device', 'help']),
    runProgram('qemu-img', ['--version']),
  ]);
  const has = (device: string): boolean => deviceHelp.includes(`\nname "${device}",`);
  const knowsVirtioIommu = packedVersion(versions, 'Running against daemon:') >= VIRTIO_IOMMU_LIBVIRT;
  const iommus = [
    ...(knowsVirtioIommu && has('virtio-iommu-pci') ? ['virtio'] : []),
    ...(has('intel-iommu') ? ['intel'] : []),
  ];
  const platform = await workingPlatform(discovery, guests, iommus);

  const union = (of: (machine: Machine) => readonly string[]) => [...new Set(platform.machines.flatMap(of))].sort();
  const viommus = union((machine) => machine.iommuModels);
  const { blocks, bsize } = statfsSync(directory);
  const facts: HostFacts = {
    vcpus: Number(/^CPU\(s\):\s+(\d+)/m.exec(node)?.[1]),
    memoryMb: Math.floor(Number(/^Memory size:\s+(\d+) KiB/m.exec(node)?.[1]) / 1024),
    diskGb: Math.max(1, Math.floor((blocks * bsize) / 2 ** 30)),
    capabilities: {
      disk_buses: union((machine) => machine.diskBuses),
      video_models: union((machine) => machine.videoModels),
      vif_models: DEVICE_KINDS.vif_models.values.filter((model) => has(model === 'virtio' ? 'virtio-net-pci' : model)),
      architectures: ['i686', 'x86_64'],
      emulated_architectures: ['i686', 'x86_64'],
      viommu_models: viommus.length > 0 ? ['auto', ...viommus] : [],
      hypervisor_types: platform.virtType === 'kvm' ? ['kvm', 'qemu'] : ['qemu'],
      vm_modes: ['hvm'],
    },
    imageFormats: IMAGE_FORMATS,
    hypervisor: { type: 'QEMU', version: packedVersion(versions, 'Running hypervisor: QEMU') },
  };
  return { platform, facts };
}
