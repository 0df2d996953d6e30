export type Capability = string | number | boolean | null;

/** What a storage pool says about itself. */
export interface PoolReport {
  /** The part of `host@backend#pool` after the `#`. */
  readonly name: string;
  /** In GiB, and null where the backend cannot tell. Free space is as it stands, with the shares that are there. */
  readonly totalGb: number | null;
  readonly freeGb: number | null;
  /**
   * Under Manila's names, such as `vendor_name`, `thin_provisioning`, `reserved_percentage` and `filter_function`.
   * `provisioned_capacity_gb` counts only the volumes that are not Berth's.
   */
  readonly capabilities: Readonly<Record<string, Capability | readonly Capability[]>>;
}

export interface ShareClient {
  /** An IP address or a CIDR, in canonical form. */
  readonly address: string;
  readonly level: 'rw' | 'ro';
}

/** The whole desired state of a share. */
export interface ShareSpec {
  /** The volume's. It is the share's own, unless the share was tried on another pool first. */
  readonly id: string;
  /** These two are parts of `host@backend#pool`. */
  readonly backend: string;
  readonly pool: string;
  readonly sizeGb: number;
  /** Whether it takes its space only as it is written. */
  readonly thin: boolean;
  /** The most specific first, since the first that matches a client decides. Nobody else gets in. */
  readonly clients: readonly ShareClient[];
  /** The volume has been made before, so it must not be made again. The fleet sets this once a host has the share. */
  readonly mustExist?: boolean;
}

export type ShareVolume = Pick<ShareSpec, 'id' | 'pool'>;

export interface ShareState {
  /** Such as `192.0.2.1:/share`, the preferred one first. */
  readonly exportLocations: readonly string[];
}
