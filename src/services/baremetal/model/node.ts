export type Json = Readonly<Record<string, unknown>>;

export type ProvisionState =
  | 'enroll'
  | 'verifying'
  | 'manageable'
  | 'cleaning'
  | 'clean failed'
  | 'available'
  | 'deploying'
  | 'deploy failed'
  | 'active'
  | 'deleting'
  | 'error'
  | 'rescuing'
  | 'rescue'
  | 'rescue failed'
  | 'unrescuing'
  | 'unrescue failed'
  | 'servicing'
  | 'service failed';

export type PowerState = 'power on' | 'power off';

export const NETWORK_INTERFACES = ['flat', 'neutron', 'noop'] as const;

/** A bare-metal machine. The fields are named as on the wire and in the table. */
export interface Node {
  /** Rises with age. */
  readonly id: number;
  readonly uuid: string;
  readonly name: string | null;
  readonly description: string | null;
  readonly chassis_uuid: string | null;
  readonly driver: string;
  /** May hold the BMC's password. */
  readonly driver_info: Json;
  readonly driver_internal_info: Json;
  readonly network_interface: (typeof NETWORK_INTERFACES)[number];
  /** The other `*_interface` fields that were given, by what comes before `_interface`. */
  readonly interfaces: Readonly<Record<string, string>>;
  /** A label to list by. */
  readonly conductor_group: string;
  /** False skips `cleaning` on the way to `available`. */
  readonly automated_clean: boolean | null;
  readonly properties: Json;
  readonly extra: Json;
  readonly resource_class: string | null;
  readonly traits: readonly string[];
  readonly owner: string | null;
  readonly lessee: string | null;
  readonly instance_uuid: string | null;
  readonly instance_info: Json;
  readonly maintenance: boolean;
  readonly maintenance_reason: string | null;
  readonly protected: boolean;
  readonly protected_reason: string | null;
  readonly power_state: PowerState | null;
  readonly target_power_state: string | null;
  readonly provision_state: ProvisionState;
  readonly target_provision_state: ProvisionState | null;
  readonly provision_updated_at: number | null;
  readonly last_error: string | null;
  /** Set while an operation is under way. Ironic's node lock: other changes get 409. */
  readonly reservation: string | null;
  readonly created_at: number;
  readonly updated_at: number | null;
}

export interface Chassis {
  readonly id: number;
  readonly uuid: string;
  readonly description: string | null;
  readonly extra: Json;
  readonly created_at: number;
  readonly updated_at: number | null;
}

export interface HistoryEntry {
  readonly id: number;
  readonly uuid: string;
  readonly node_uuid: string;
  readonly severity: 'INFO' | 'ERROR';
  readonly event_type: string;
  readonly event: string;
  /** The id of whoever asked. */
  readonly user_id: string | null;
  readonly created_at: number;
}
