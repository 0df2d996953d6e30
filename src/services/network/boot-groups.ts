// The security groups of the ports that are made for a server.
import { badRequest, conflict } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { WriteTx } from '../../store/index.ts';
import type { PortNetwork } from './db/addresses.ts';
import { joinDefaultGroup, joinGroups, type PortGroup } from './db/port-groups.ts';
import { DEFAULT_GROUP, ensureDefaultGroup } from './db/security-groups.ts';
import { tables } from './db/tables.ts';
import { BARE_METAL_IS_UNFILTERED, isOnBareMetal } from './model/filtering.ts';

/** By id or by name, among the project's own. Refuses with 409 a name that several have. */
export async function findGroup(tx: WriteTx, projectId: string, reference: string): Promise<PortGroup | undefined> {
  if (reference === DEFAULT_GROUP) return ensureDefaultGroup(tx, projectId);
  const groups = tables(tx).selectFrom('network_security_groups').select(['id', 'stateful']);
  const found = await groups
    .where('project_id', '=', projectId)
    .where((eb) => eb.or({ id: reference.toLowerCase(), name: reference }))
    .execute();
  const byId = found.find(({ id }) => id === reference.toLowerCase());
  if (byId || found.length < 2) return byId ?? found[0];
  throw conflict(`More than one security group is named ${clip(reference)}. Give its ID.`);
}

/** The groups that a boot asks for. Clients send `default` unasked, so that alone asks for nothing. */
export async function findBootGroups(tx: WriteTx, projectId: string, references: readonly string[]) {
  const groups: PortGroup[] = [];
  if (references.every((reference) => reference === DEFAULT_GROUP)) return groups;
  for (const reference of new Set(references)) {
    const group = await findGroup(tx, projectId, reference);
    if (!group) throw badRequest(`Unable to find security_group with name or id '${clip(reference)}'.`);
    groups.push(group);
  }
  return groups;
}

/** Whether a new port is filtered. Refuses groups for one that is not. */
export function isFilteredOn(network: PortNetwork, vnic_type: string, groups: readonly PortGroup[]): boolean {
  const isBareMetal = isOnBareMetal({ vnic_type });
  if (network.port_security_enabled === 1 && !isBareMetal) return true;
  if (groups.length === 0) return false;
  const cause = isBareMetal ? BARE_METAL_IS_UNFILTERED : `network ${network.id} has no port security`;
  throw badRequest(`Security groups cannot be applied: ${cause}.`);
}

export const joinBootGroups = (tx: WriteTx, portId: string, projectId: string, groups: readonly PortGroup[]) =>
  groups.length > 0 ? joinGroups(tx, portId, groups) : joinDefaultGroup(tx, portId, projectId);
