import type { DeviceDemands } from './device-models.ts';

export type Power = 'running' | 'stopped';

export interface GuestImage {
  readonly id: string;
  readonly format: string;
  readonly bytes: number;
  /** Hexadecimal. */
  readonly sha512: string;
}

/** The disks whose contents follow a guest to another host. `cdrom` is an ISO image. Swap is made afresh. */
export const CARRIED_DISKS = ['root', 'ephemeral', 'cdrom'] as const;

export type CarriedDisk = (typeof CARRIED_DISKS)[number];

export type ByDisk<T> = Readonly<Partial<Record<CarriedDisk, T>>>;

export interface DriveFile {
  /** From the root of the drive, with no slash in front. */
  readonly path: string;
  /** In base64. */
  readonly data: string;
}

export interface GuestNic {
  /** OVN knows the NIC by this. */
  readonly portId: string;
  readonly mac: string;
  readonly mtu: number;
}

/** The whole desired state of a guest. Applying the same spec again changes nothing. */
export interface GuestSpec {
  /** The server's id. */
  readonly id: string;
  readonly vcpus: number;
  readonly memoryMb: number;
  /** 0 means the image's own size. */
  readonly rootGb: number;
  readonly ephemeralGb: number;
  readonly swapMb: number;
  readonly image: GuestImage;
  readonly devices: DeviceDemands;
  readonly power: Power;
  /** A new value asks for fresh disks, made from the image. */
  readonly diskId: string;
  /** A new value asks for a restart. */
  readonly bootId: string;
  /** How long a guest gets to shut itself down, on a stop or a restart, before its power is cut. */
  readonly shutdownSeconds: number;
  /** The files of a config drive, which hold secrets. A change restarts nothing, and shows at the guest's next start. */
  readonly configDrive?: readonly DriveFile[];
  /** In the order in which the guest sees them, each of model `hw_vif_model`. A change shows at the next start too. */
  readonly nics?: readonly GuestNic[];
  /**
   * Set when the disks must not be made from the image, which would lose what the guest wrote. They are on the host
   * already, or else start as copies of these images and are grown to their sizes.
   */
  readonly disksFrom?: 'host' | ByDisk<GuestImage>;
  /** A second set of disks that stays on the host, for a revert. */
  readonly keptDiskId?: string;
  /**
   * The guest is stopped and cannot be started by hand, and no disk of it is removed. Each disk named here is uploaded
   * to the image with that id, once for each time that the guest has run.
   */
  readonly parked?: ByDisk<string>;
}

export interface GuestState {
  readonly power: Power;
}
