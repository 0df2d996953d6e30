import type { Generated, Selectable } from 'kysely';
import { chunks, groupBy } from '../../../base/collections.ts';
import { among, tablesOf, type Keys, type ReadTx, type Schema, type WriteTx } from '../../../store/index.ts';
import type { GroupPolicy, GroupRule } from '../model/request-spec.ts';
import { mappingTables } from './mapping-table.ts';

interface GroupTable {
  serial: Generated<number>;
  id: string;
  project_id: string;
  user_id: string;
  name: string;
  policy: GroupPolicy;
  max_per_host: number | null;
  created_at: number;
}

const tables = tablesOf<{ server_groups: GroupTable }>();

export const serverGroupSchema: Schema = {
  owner: 'compute.server-groups',
  migrations: [
    ({ serial }) => `create table server_groups (
      serial ${serial},
      id ctext not null unique,
      project_id ctext not null,
      user_id ctext not null,
      name ctext not null,
      policy ctext not null,
      max_per_host integer,
      created_at bigint not null
    );
    create index server_groups_by_project on server_groups (project_id);`,
  ],
};

export interface ServerGroup {
  readonly id: string;
  readonly projectId: string;
  readonly userId: string;
  readonly name: string;
  readonly policy: GroupPolicy;
  /** Only if the group was given this rule. */
  readonly maxPerHost: number | undefined;
}

const toGroup = (row: Selectable<GroupTable>): ServerGroup => ({
  id: row.id,
  projectId: row.project_id,
  userId: row.user_id,
  name: row.name,
  policy: row.policy,
  maxPerHost: row.max_per_host ?? undefined,
});

export async function findGroup(tx: ReadTx, id: string): Promise<ServerGroup | undefined> {
  const row = await tables(tx).selectFrom('server_groups').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toGroup(row);
}

/** Finds only a group of this project. */
export async function findGroupRule(tx: ReadTx, id: string, projectId: string): Promise<GroupRule | undefined> {
  const group = await findGroup(tx, id);
  return group?.projectId === projectId ? { id, policy: group.policy, maxPerHost: group.maxPerHost ?? 1 } : undefined;
}

/** Oldest first. Without a project, those of every project. */
export async function listGroups(
  tx: ReadTx,
  projectId: string | undefined,
  { offset, limit }: { offset: number; limit: number },
): Promise<ServerGroup[]> {
  const all = tables(tx).selectFrom('server_groups').selectAll().orderBy('serial').limit(limit).offset(offset);
  return (await (projectId === undefined ? all : all.where('project_id', '=', projectId)).execute()).map(toGroup);
}

/** The ids of each group's servers. */
export async function membersOf(tx: ReadTx, groups: readonly ServerGroup[]): Promise<Map<string, string[]>> {
  const members = new Map<string, string[]>();
  for (const ids of chunks(groups.map((group) => group.id))) {
    const rows = await mappingTables(tx)
      .selectFrom('server_mappings')
      .select(['id', 'group_id'])
      .where('group_id', 'in', ids)
      .orderBy('created_at')
      .orderBy('id')
      .execute();
    for (const [id, servers] of groupBy(rows, (row) => row.group_id ?? '')) {
      members.set(
        id,
        servers.map((server) => server.id),
      );
    }
  }
  return members;
}

export async function insertGroup(tx: WriteTx, group: ServerGroup): Promise<void> {
  const { id, projectId, userId, name, policy, maxPerHost = null } = group;
  await tables(tx)
    .insertInto('server_groups')
    .values({ id, project_id: projectId, user_id: userId, name, policy, max_per_host: maxPerHost, created_at: tx.now })
    .execute();
}

/** Its servers stay, and belong to no group. */
export async function deleteGroup(tx: WriteTx, id: string): Promise<void> {
  await tables(tx).deleteFrom('server_groups').where('id', '=', id).execute();
  await mappingTables(tx).updateTable('server_mappings').set({ group_id: null }).where('group_id', '=', id).execute();
}

/** How many groups each user has in each project. */
export function groupCounts(
  tx: ReadTx,
  projects: Keys | undefined,
): Promise<{ project_id: string; user_id: string; server_groups: number }[]> {
  return tables(tx)
    .selectFrom('server_groups')
    .select(({ fn }) => ['project_id', 'user_id', fn.countAll<number>().as('server_groups')])
    .where(among('project_id', projects))
    .groupBy(['project_id', 'user_id'])
    .execute();
}
