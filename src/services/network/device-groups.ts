// Security groups as the compute API sees them: on all of a server's ports at once.
import { badRequest, notFound } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { Caller } from '../../http/index.ts';
import type { ReadTx, WriteTx } from '../../store/index.ts';
import { ownerTarget } from './access.ts';
import { findGroup } from './boot-groups.ts';
import { groupsOfPorts, setGroups, type PortGroup } from './db/port-groups.ts';
import { boundPorts } from './db/ports.ts';
import { rulesOfGroups } from './db/security-groups.ts';
import type { SecurityGroupRow } from './db/security-tables.ts';
import { revise, selectByIds } from './db/standard.ts';
import { tables } from './db/tables.ts';
import { BARE_METAL_IS_UNFILTERED, isOnBareMetal } from './model/filtering.ts';
import type { GroupChange, SecurityGroup, SecurityGroups } from './security-groups.ts';

const allGroups = (tx: ReadTx) => tables(tx).selectFrom('network_security_groups').selectAll();

const groupsById = (tx: ReadTx, ids: readonly string[]) =>
  selectByIds(ids, (batch) => allGroups(tx).where('id', 'in', batch).execute());

const mayRead = (caller: Caller, { project_id }: SecurityGroupRow): boolean =>
  (caller.isAdmin || project_id === caller.credentials.project?.id) &&
  caller.can('get_security_group', ownerTarget(project_id));

async function described(tx: ReadTx, caller: Caller, rows: readonly SecurityGroupRow[]): Promise<SecurityGroup[]> {
  const groups = rows.filter((row) => mayRead(caller, row));
  const ids = groups.map(({ id }) => id);
  const rulesOf = await rulesOfGroups(tx, ids);
  const remoteIds = ids.flatMap(rulesOf).flatMap((rule) => rule.remote_group_id ?? []);
  const remotes = new Map((await groupsById(tx, remoteIds)).map((row) => [row.id, row]));
  const remote = (id: string | null) => {
    const row = remotes.get(id ?? '');
    return row && { name: mayRead(caller, row) ? row.name : row.id, projectId: row.project_id };
  };
  return groups.map(({ id, name, description, project_id }) => ({
    id,
    name,
    description,
    projectId: project_id,
    rules: rulesOf(id).map((rule) => ({ ...rule, remoteGroup: remote(rule.remote_group_id) })),
  }));
}

async function portsWithGroups(tx: ReadTx, deviceId: string) {
  const ports = await boundPorts(tx)
    .where('p.device_id', '=', deviceId)
    .where('p.device_slot', 'is not', null)
    .execute();
  const groupsOf = await groupsOfPorts(
    tx,
    ports.map(({ id }) => id),
  );
  return ports.map((port) => ({ ...port, groups: groupsOf(port.id) }));
}

async function groupToChange(tx: WriteTx, caller: Caller, { projectId, group }: GroupChange): Promise<PortGroup> {
  caller.enforce('update_port', ownerTarget(projectId));
  const found = await findGroup(tx, projectId, group);
  if (!found) throw notFound(`Security group ${clip(group)} is not found for project ${projectId}.`);
  return found;
}

async function regroup(tx: WriteTx, portId: string, groups: readonly PortGroup[]): Promise<void> {
  await setGroups(tx, portId, groups);
  await revise(tx, 'network_ports', portId);
}

export const securityGroups: SecurityGroups = {
  find: async (tx, caller, id) => (await described(tx, caller, await groupsById(tx, [id])))[0],

  async list(tx, caller, { projectId, offset, limit }) {
    const rows = projectId === undefined ? allGroups(tx) : allGroups(tx).where('project_id', '=', projectId);
    const page = rows.orderBy('project_id').orderBy('name').orderBy('id').limit(limit).offset(offset);
    return described(tx, caller, await page.execute());
  },

  async ofDevice(tx, caller, deviceId) {
    const filtered = (await portsWithGroups(tx, deviceId)).filter((port) => !isOnBareMetal(port));
    const ids = filtered.flatMap(({ groups }) => groups.map(({ id }) => id));
    return described(tx, caller, await groupsById(tx, ids));
  },

  async add(tx, caller, change) {
    const group = await groupToChange(tx, caller, change);
    const ports = await portsWithGroups(tx, change.deviceId);
    if (ports.length === 0) throw notFound(`Instance ${change.deviceId} has no ports to put a security group on.`);
    for (const port of ports) {
      if (isOnBareMetal(port)) throw badRequest(`Security groups cannot be applied: ${BARE_METAL_IS_UNFILTERED}.`);
      if (port.port_security_enabled === 0) {
        throw badRequest(`Security groups cannot be applied: port ${port.id} has no port security.`);
      }
      if (!port.groups.some(({ id }) => id === group.id)) await regroup(tx, port.id, [...port.groups, group]);
    }
  },

  async remove(tx, caller, change) {
    const group = await groupToChange(tx, caller, change);
    const isOther = ({ id }: PortGroup) => id !== group.id;
    const ports = (await portsWithGroups(tx, change.deviceId)).filter(({ groups }) => !groups.every(isOther));
    if (ports.length === 0) {
      throw notFound(`Security group ${clip(change.group)} is not associated with instance ${change.deviceId}.`);
    }
    for (const port of ports) await regroup(tx, port.id, port.groups.filter(isOther));
  },
};
