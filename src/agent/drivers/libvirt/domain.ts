import { element, writeXml, type XmlNode } from '../../../base/xml.ts';
// From what a guest needs to libvirt's description of it. No I/O.
import type { DeviceDemands } from '../../../protocol/device-models.ts';
import type { CarriedDisk } from '../../../protocol/guest.ts';
import { UnsupportedHardware } from '../../driver.ts';

export type VirtType = 'kvm' | 'qemu';
export type MachineType = 'q35' | 'pc';

/** What one machine type offers. */
export interface Machine {
  readonly type: MachineType;
  readonly diskBuses: readonly string[];
  readonly videoModels: readonly string[];
  readonly iommuModels: readonly string[];
}

export interface Platform {
  readonly virtType: VirtType;
  /** The preferred one first. */
  readonly machines: readonly Machine[];
}

export interface DiskFile {
  readonly path: string;
  readonly format: 'qcow2' | 'raw';
}

export interface Disk extends DiskFile {
  readonly role: CarriedDisk | 'swap' | 'config';
  readonly backing?: DiskFile;
}

export interface Card {
  /** libvirt makes this device when the guest starts, and it goes when the guest stops. */
  readonly tap: string;
  readonly mac: string;
  readonly mtu: number;
  readonly model: string;
  /** Whether the guest may leave checksums and segmenting to the host. */
  readonly offloads: boolean;
}

export interface Hardware {
  readonly machine: MachineType;
  readonly diskBus: string;
  readonly cdromBus: string | undefined;
  readonly video: string;
  readonly iommu: string | undefined;
}

export interface Domain {
  readonly name: string;
  readonly uuid: string | undefined;
  /** Comes back in the running domain's description, to tell which spec it was started from. */
  readonly mark: string;
  readonly virtType: VirtType;
  readonly vcpus: number;
  readonly memoryMb: number;
  readonly hardware: Hardware;
  /** The guest sees those on one bus in this order. */
  readonly disks: readonly Disk[];
  readonly cards?: readonly Card[];
  readonly consolePath: string;
}

/** virtio has no CD drive, and libvirt 9 presents one on USB as a plain disk, which does not boot. */
const CDROM_BUSES = ['ide', 'sata', 'scsi'];

/** Picks the first machine type that has all that the image asks for: only `pc` has IDE, and only `q35` an IOMMU. */
export function chooseHardware({ machines }: Platform, devices: DeviceDemands, hasCdrom: boolean): Hardware {
  for (const { type, diskBuses, videoModels, iommuModels } of machines) {
    const diskBus = devices.hw_disk_bus ?? 'virtio';
    const cdromBus = hasCdrom ? (devices.hw_cdrom_bus ?? (type === 'pc' ? 'ide' : 'sata')) : undefined;
    const video = devices.hw_video_model ?? (videoModels.includes('vga') ? 'vga' : 'none');
    const iommu = devices.hw_viommu_model === 'auto' ? (iommuModels[0] ?? 'auto') : devices.hw_viommu_model;
    const fits =
      diskBuses.includes(diskBus) &&
      (cdromBus === undefined || (diskBuses.includes(cdromBus) && CDROM_BUSES.includes(cdromBus))) &&
      videoModels.includes(video) &&
      (iommu === undefined || iommuModels.includes(iommu));
    if (fits) return { machine: type, diskBus, cdromBus, video, iommu };
  }
  const asked = Object.entries(devices).map(([property, value]) => `${property}=${value}`);
  throw new UnsupportedHardware(`The host has no machine type for this image with ${asked.join(', ')}.`);
}

const DEVICE_PREFIXES: Readonly<Record<string, string>> = { virtio: 'vd', ide: 'hd' };

const BOOT_ORDER: Readonly<Partial<Record<Disk['role'], number>>> = { root: 1, cdrom: 2 };

export const isCd = ({ role }: Disk): boolean => role === 'cdrom' || role === 'config';

function diskElement(disk: Disk, bus: string, name: string): XmlNode {
  const { path, format, role, backing } = disk;
  const order = BOOT_ORDER[role];
  const chainEnd = element('backingStore');
  return element(
    'disk',
    { type: 'file', device: isCd(disk) ? 'cdrom' : 'disk' },
    element('driver', { name: 'qemu', type: format }),
    element('source', { file: path }),
    // The whole chain is spelled out, so that libvirt never looks inside an image for more.
    backing
      ? element(
          'backingStore',
          { type: 'file' },
          element('format', { type: backing.format }),
          element('source', { file: backing.path }),
          chainEnd,
        )
      : chainEnd,
    element('target', { dev: name, bus }),
    isCd(disk) && element('readonly'),
    order !== undefined && element('boot', { order }),
  );
}

const NO_OFFLOADS = { csum: 'off', gso: 'off', tso4: 'off', tso6: 'off', ecn: 'off', ufo: 'off' };

const cardElement = ({ tap, mac, mtu, model, offloads }: Card): XmlNode =>
  element(
    'interface',
    { type: 'ethernet' },
    element('mac', { address: mac }),
    element('target', { dev: tap }),
    element('model', { type: model }),
    element('mtu', { size: mtu }),
    // No guest boots from the network.
    element('rom', { enabled: 'no' }),
    model === 'virtio' && !offloads && element('driver', {}, element('host', NO_OFFLOADS)),
  );

function deviceElements({ hardware, disks, cards = [], consolePath }: Domain): XmlNode['children'] {
  const busOf = (disk: Disk): string => (isCd(disk) && hardware.cdromBus) || hardware.diskBus;
  const buses = new Set(disks.map(busOf));
  const prefixes = disks.map((disk) => DEVICE_PREFIXES[busOf(disk)] ?? 'sd');
  // libvirt takes the slot from the letter, and IDE has only four.
  const names = prefixes.map(
    (prefix, at) => prefix + 'abcde'.charAt(prefixes.slice(0, at).filter((each) => each === prefix).length),
  );
  return [
    ...disks.map((disk, at) => diskElement(disk, busOf(disk), names[at] as string)),
    ...cards.map(cardElement),
    buses.has('scsi') && element('controller', { type: 'scsi', model: 'virtio-scsi' }),
    element('controller', { type: 'usb', model: buses.has('usb') ? 'qemu-xhci' : 'none' }),
    element('serial', { type: 'file' }, element('source', { path: consolePath, append: 'on' })),
    element('video', {}, element('model', { type: hardware.video })),
    hardware.iommu !== undefined && element('iommu', { model: hardware.iommu }),
    element('memballoon', { model: 'none' }),
  ];
}

export function domainXml(domain: Domain): string {
  const { name, uuid, mark, virtType, vcpus, memoryMb, hardware } = domain;
  return writeXml(
    element(
      'domain',
      { type: virtType },
      element('name', {}, name),
      uuid !== undefined && element('uuid', {}, uuid),
      element('description', {}, mark),
      element('memory', { unit: 'MiB' }, String(memoryMb)),
      element('vcpu', {}, String(vcpus)),
      element('os', {}, element('type', { arch: 'x86_64', machine: hardware.machine }, 'hvm')),
      element('features', {}, element('acpi'), element('apic')),
      element('cpu', { mode: virtType === 'kvm' ? 'host-passthrough' : 'maximum' }),
      element('clock', { offset: 'utc' }),
      element('devices', {}, ...deviceElements(domain)),
    ),
  );
}
