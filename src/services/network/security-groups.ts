import type { Caller } from '../../http/index.ts';
import type { ReadTx, WriteTx } from '../../store/index.ts';
import type { SecurityRule } from './model/security-rule.ts';

export interface SecurityGroup {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly projectId: string;
  readonly rules: readonly (SecurityRule & {
    readonly id: string;
    readonly remoteGroup: { readonly name: string; readonly projectId: string } | undefined;
  })[];
}

export interface GroupChange {
  readonly deviceId: string;
  /** The device's. */
  readonly projectId: string;
  /** The name or id of one of that project's groups. */
  readonly group: string;
}

export interface GroupPage {
  /** Absent for every project. */
  readonly projectId: string | undefined;
  readonly offset: number;
  readonly limit: number;
}

/** What the compute service asks about security groups. A reader leaves out those that the caller may not see. */
export interface SecurityGroups {
  find(tx: ReadTx, caller: Caller, id: string): Promise<SecurityGroup | undefined>;
  /** By project, and then by name. */
  list(tx: ReadTx, caller: Caller, page: GroupPage): Promise<SecurityGroup[]>;
  /** Those that filter any of a device's ports. */
  ofDevice(tx: ReadTx, caller: Caller, deviceId: string): Promise<SecurityGroup[]>;
  /** Puts a group on every port. Refuses with 404 if there is no such group or no port, and 400 if one is unfiltered. */
  add(tx: WriteTx, caller: Caller, change: GroupChange): Promise<void>;
  /** Refuses with 404 if no port has the group. */
  remove(tx: WriteTx, caller: Caller, change: GroupChange): Promise<void>;
}
