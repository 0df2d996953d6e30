import { sql } from 'kysely';
import { groupBy } from '../../../base/collections.ts';
import { conflict } from '../../../base/errors.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { meaningOf, readRule, type RuleRequest } from '../model/security-rule.ts';
import { mark } from './marks.ts';
import type { SecurityGroupRow, SecurityRuleRow } from './security-tables.ts';
import { newStandardRow, removeResource, revise, selectByIds } from './standard.ts';
import { tables } from './tables.ts';

export const DEFAULT_GROUP = 'default';

const MAX_RULES_PER_GROUP = 1000;

/** A new group lets everything out. The default one also lets its own members in. */
export async function createGroup(tx: WriteTx, group: SecurityGroupRow): Promise<void> {
  const openings: RuleRequest[] = [{ direction: 'egress' }];
  if (group.is_default === 1) openings.push({ direction: 'ingress', remote_group_id: group.id });
  const rules = openings.flatMap((opening) =>
    ['IPv4', 'IPv6'].map((ethertype) => ({
      ...newStandardRow(tx, group.project_id),
      ...readRule({ ...opening, ethertype }),
      security_group_id: group.id,
    })),
  );
  await tables(tx).insertInto('network_security_groups').values(group).execute();
  await tables(tx).insertInto('network_security_rules').values(rules).execute();
  await mark(tx, 'security-group', group.id);
}

export const findDefaultGroup = (tx: ReadTx, projectId: string): Promise<SecurityGroupRow | undefined> =>
  tables(tx)
    .selectFrom('network_security_groups')
    .selectAll()
    .where('project_id', '=', projectId)
    .where('is_default', '=', 1)
    .executeTakeFirst();

export async function ensureDefaultGroup(tx: WriteTx, projectId: string): Promise<SecurityGroupRow> {
  const found = await findDefaultGroup(tx, projectId);
  if (found) return found;
  const standard = newStandardRow(tx, projectId, { name: DEFAULT_GROUP, description: 'Default security group' });
  const group = { ...standard, stateful: 1, is_default: 1 } as const;
  await createGroup(tx, group);
  return group;
}

/** `attempt` completes "so it cannot". */
export async function refuseIfOnPorts(tx: ReadTx, id: string, attempt: string): Promise<void> {
  const members = tables(tx).selectFrom('network_port_groups').select('port_id').where('security_group_id', '=', id);
  const member = await members.limit(1).executeTakeFirst();
  if (!member) return;
  throw conflict(
    `Security group ${id} is in use by port ${member.port_id}, so it cannot ${attempt}.`,
    'SecurityGroupInUse',
  );
}

async function rulesChanged(tx: WriteTx, groupId: string): Promise<void> {
  await revise(tx, 'network_security_groups', groupId);
  await mark(tx, 'security-group', groupId);
}

/** The rules of other groups that name it go too. */
export async function deleteGroup(tx: WriteTx, id: string): Promise<void> {
  const rules = tables(tx).deleteFrom('network_security_rules');
  await rules.where('security_group_id', '=', id).execute();
  const naming = await rules.where('remote_group_id', '=', id).returning('security_group_id').execute();
  for (const other of new Set(naming.map((rule) => rule.security_group_id))) await rulesChanged(tx, other);
  await removeResource(tx, 'network_security_groups', id);
  await mark(tx, 'security-group', id);
}

/** The oldest first. */
export async function rulesOfGroups(tx: ReadTx, ids: readonly string[]): Promise<(id: string) => SecurityRuleRow[]> {
  const rules = tables(tx).selectFrom('network_security_rules').selectAll().orderBy('created_at').orderBy('id');
  const found = await selectByIds(ids, (batch) => rules.where('security_group_id', 'in', batch).execute());
  const byGroup = groupBy(found, (rule) => rule.security_group_id);
  return (id) => byGroup.get(id) ?? [];
}

export async function addRule(tx: WriteTx, rule: SecurityRuleRow): Promise<void> {
  const { security_group_id: groupId, direction, ethertype, port_range_min: min, remote_ip_prefix: prefix } = rule;
  const inGroup = tables(tx).selectFrom('network_security_rules').where('security_group_id', '=', groupId);
  // Only rules that start at the same port, and have a prefix of the same length, can mean the same.
  const length = prefix?.slice(prefix.indexOf('/')) ?? '/0';
  const alike = await inGroup
    .selectAll()
    .where((eb) => eb.and({ direction, ethertype }))
    .where(
      sql<boolean>`coalesce(port_range_min, 1) = ${min ?? 1} and coalesce(remote_ip_prefix, '/0') like ${`%${length}`}`,
    )
    .execute();
  const meaning = meaningOf(rule);
  const same = alike.find((other) => meaningOf(other) === meaning);
  if (same) throw conflict(`Security group rule already exists. Rule id is ${same.id}.`, 'SecurityGroupRuleExists');
  const { count } = await inGroup.select((eb) => eb.fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
  if (count >= MAX_RULES_PER_GROUP) {
    throw conflict(`A security group may have at most ${MAX_RULES_PER_GROUP} rules.`, 'OverQuota');
  }
  await tables(tx).insertInto('network_security_rules').values(rule).execute();
  await rulesChanged(tx, groupId);
}

export async function deleteRule(tx: WriteTx, { id, security_group_id }: SecurityRuleRow): Promise<void> {
  await tables(tx).deleteFrom('network_security_rules').where('id', '=', id).execute();
  await rulesChanged(tx, security_group_id);
}
