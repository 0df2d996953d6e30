import { groupBy } from '../../../base/collections.ts';
import { badRequest, conflict } from '../../../base/errors.ts';
import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { BARE_METAL_IS_UNFILTERED } from '../model/filtering.ts';
import { mark } from './marks.ts';
import { ensureDefaultGroup } from './security-groups.ts';
import type { SecurityGroupRow } from './security-tables.ts';
import { selectByIds } from './standard.ts';
import { tables, type PortRow } from './tables.ts';

export const MAX_GROUPS_PER_PORT = 32;

export const UNFILTERED = { port_security_enabled: 0, allowed_address_pairs: '[]' } as const;

export type PortGroup = Pick<SecurityGroupRow, 'id' | 'stateful'>;

export async function groupsOfPorts(tx: ReadTx, ids: readonly string[]): Promise<(id: string) => PortGroup[]> {
  const members = tables(tx)
    .selectFrom('network_port_groups as m')
    .innerJoin('network_security_groups as g', 'g.id', 'm.security_group_id')
    .select(['m.port_id', 'g.id', 'g.stateful'])
    .orderBy('g.id');
  const found = await selectByIds(ids, (batch) => members.where('m.port_id', 'in', batch).execute());
  const byPort = groupBy(found, (member) => member.port_id);
  return (id) => byPort.get(id) ?? [];
}

const insertMembers = prepared((tx, { portId, ids }: { portId: string; ids: string[] }) =>
  tables(tx)
    .insertInto('network_port_groups')
    .values(ids.map((id) => ({ port_id: portId, security_group_id: id }))),
);

/** For a port that has no groups yet. */
export async function joinGroups(tx: WriteTx, portId: string, groups: readonly PortGroup[]): Promise<void> {
  const ids = [...new Set(groups.map(({ id }) => id))];
  if (ids.length > MAX_GROUPS_PER_PORT) {
    throw badRequest(`A port may have at most ${MAX_GROUPS_PER_PORT} security groups.`);
  }
  if (new Set(groups.map(({ stateful }) => stateful)).size > 1) {
    throw conflict('A port cannot have both stateful and stateless security groups.', 'SecurityGroupConflict');
  }
  if (ids.length > 0) await insertMembers(tx, { portId, ids });
}

const insertDefaultMember = prepared((tx, { portId, projectId }: { portId: string; projectId: string }) =>
  tables(tx)
    .insertInto('network_port_groups')
    .columns(['port_id', 'security_group_id'])
    .expression(
      tables(tx)
        .selectFrom('network_security_groups')
        .select((eb) => [eb.cast(eb.val(portId), 'text').as('port_id'), 'id'])
        .where('project_id', '=', projectId)
        .where('is_default', '=', 1),
    )
    .returning('port_id'),
);

/** For a port that has no groups yet. It costs a boot one statement, once the project has the group. */
export async function joinDefaultGroup(tx: WriteTx, portId: string, projectId: string): Promise<void> {
  const { rows } = await insertDefaultMember(tx, { portId, projectId });
  if (rows.length === 0) await joinGroups(tx, portId, [await ensureDefaultGroup(tx, projectId)]);
}

export async function setGroups(tx: WriteTx, portId: string, groups: readonly PortGroup[]): Promise<void> {
  await tables(tx).deleteFrom('network_port_groups').where('port_id', '=', portId).execute();
  await joinGroups(tx, portId, groups);
  await mark(tx, 'port', portId);
}

/** A port may go to a bare-metal node with the default group, which nobody chose, but with no other. */
export async function refuseChosenGroups(tx: ReadTx, portId: string): Promise<void> {
  const chosen = await tables(tx)
    .selectFrom('network_port_groups as m')
    .innerJoin('network_security_groups as g', 'g.id', 'm.security_group_id')
    .select('g.id')
    .where('m.port_id', '=', portId)
    .where('g.is_default', '=', 0)
    .executeTakeFirst();
  if (chosen) throw badRequest(`Port ${portId} has security group ${chosen.id}, but ${BARE_METAL_IS_UNFILTERED}.`);
}

export interface PortFilter extends Pick<PortRow, keyof typeof UNFILTERED> {
  readonly groupIds: readonly string[];
}

/** For a port that becomes part of the network itself, such as a router's. Gives what it loses, if anything. */
export async function unfilter(tx: WriteTx, portId: string): Promise<PortFilter | undefined> {
  const ports = tables(tx).selectFrom('network_ports').select(['port_security_enabled', 'allowed_address_pairs']);
  const former = await ports.where('id', '=', portId).executeTakeFirstOrThrow();
  if (former.port_security_enabled === 0) return undefined;
  const groupIds = (await groupsOfPorts(tx, [portId]))(portId).map(({ id }) => id);
  await tables(tx).updateTable('network_ports').set(UNFILTERED).where('id', '=', portId).execute();
  await setGroups(tx, portId, []);
  return { ...former, groupIds };
}

/** Undoes `unfilter`. It must not refuse, so it restores only groups that still exist and are of one kind. */
export async function refilter(tx: WriteTx, portId: string, { groupIds, ...columns }: PortFilter): Promise<void> {
  const groups = tables(tx).selectFrom('network_security_groups').select(['id', 'stateful']);
  const left = await selectByIds(groupIds, (ids) => groups.where('id', 'in', ids).execute());
  await tables(tx).updateTable('network_ports').set(columns).where('id', '=', portId).execute();
  await setGroups(
    tx,
    portId,
    left.filter(({ stateful }) => stateful === left[0]?.stateful),
  );
}
