import { sql } from 'kysely';
import { Type } from 'typebox';
import { badRequest, conflict } from '../../../base/errors.ts';
import { closed, nullable, type CallerRequest } from '../../../http/index.ts';
import { flag, type Database } from '../../../store/index.ts';
import { ownerTarget } from '../access.ts';
import { mark } from '../db/marks.ts';
import {
  DEFAULT_GROUP,
  addRule,
  createGroup,
  deleteGroup,
  deleteRule,
  ensureDefaultGroup,
  findDefaultGroup,
  refuseIfOnPorts,
  rulesOfGroups,
} from '../db/security-groups.ts';
import type { SecurityGroupRow, SecurityRuleRow } from '../db/security-tables.ts';
import { tables } from '../db/tables.ts';
import { canonicalCidr } from '../model/address.ts';
import { invalidInput } from '../model/errors.ts';
import { meaningOf, readEthertype, readRule } from '../model/security-rule.ts';
import type { Collection, Readable } from './collection.ts';
import { columnViewer, findVisible } from './reading.ts';
import { MAX_TEXT_LENGTH, identifier, optionalBoolean, optionalText, ownerFields, text } from './schemas.ts';

type GroupRow = SecurityGroupRow & { shared: 0 };

/** The default group is made when it is first needed, and a list that would show it is such a need. */
async function beforeList(db: Database, { caller, query }: CallerRequest): Promise<void> {
  const asked = caller.isAdmin ? (query.all('project_id')[0] ?? query.all('tenant_id')[0]) : undefined;
  const projectId = asked ?? caller.credentials.project?.id;
  if (!projectId || projectId.length > MAX_TEXT_LENGTH) return;
  if (await db.read((tx) => findDefaultGroup(tx, projectId))) return;
  await db.write((tx) => ensureDefaultGroup(tx, projectId));
}

const owned = {
  visibleTo: (projectId: string) => sql<boolean>`r.project_id = ${projectId}`,
  target: ({ project_id }: { project_id: string }) => ownerTarget(project_id),
};

const ruleDetails = ({ remote_ip_prefix: prefix }: SecurityRuleRow) => ({
  normalized_cidr: prefix && canonicalCidr(prefix),
});

const readableRules: Readable<SecurityRuleRow> = {
  ...owned,
  name: 'security_group_rule',
  plural: 'security_group_rules',
  kind: 'SecurityGroupRule',
  table: 'network_security_rules',
  source: sql`select * from network_security_rules`,
  lacks: ['name', 'tags', 'update'],
  columns: {
    security_group_id: { column: 'security_group_id' },
    direction: { column: 'direction' },
    ethertype: { column: 'ethertype', canonical: readEthertype },
    protocol: { column: 'protocol', canonical: (protocol) => protocol.toLowerCase() },
    port_range_min: { column: 'port_range_min', type: 'integer' },
    port_range_max: { column: 'port_range_max', type: 'integer' },
    remote_ip_prefix: { column: 'remote_ip_prefix' },
    remote_group_id: { column: 'remote_group_id' },
  },
  fixed: { remote_address_group_id: { value: null, reason: 'Berth has no address groups' } },
  details: () => Promise.resolve(ruleDetails),
};

const ruleColumns = columnViewer(readableRules);

export const readableGroups: Readable<GroupRow> = {
  ...owned,
  name: 'security_group',
  plural: 'security_groups',
  kind: 'SecurityGroup',
  table: 'network_security_groups',
  source: sql`select g.*, 0 as shared from network_security_groups g`,
  columns: { stateful: { column: 'stateful', type: 'boolean' }, shared: { column: 'shared', type: 'boolean' } },
  fixed: {},
  async details(tx, rows) {
    const rules = await rulesOfGroups(
      tx,
      rows.map(({ id }) => id),
    );
    return ({ id }) => ({
      security_group_rules: rules(id).map((rule) => ({ ...ruleColumns(rule), ...ruleDetails(rule), tags: [] })),
    });
  },
};

const groupBody = closed({ name: optionalText, stateful: optionalBoolean });

function refuseDefaultName(name: string): void {
  if (name.toLowerCase() !== DEFAULT_GROUP) return;
  throw conflict('Each project already has a security group named default.', 'SecurityGroupDefaultAlreadyExists');
}

export const securityGroups: Collection<GroupRow, typeof groupBody, typeof groupBody> = {
  ...readableGroups,
  createBody: groupBody,
  updateBody: groupBody,
  beforeList,

  async create(tx, { body: { stateful = true }, standard, authorize }) {
    authorize(ownerTarget(standard.project_id));
    refuseDefaultName(standard.name);
    await ensureDefaultGroup(tx, standard.project_id);
    await createGroup(tx, { ...standard, stateful: flag(stateful), is_default: 0 });
  },

  async update(tx, row, { name = row.name, stateful = row.stateful === 1 }) {
    if (name !== row.name) {
      if (row.is_default === 1) {
        throw conflict('The default security group cannot be renamed.', 'SecurityGroupCannotUpdateDefault');
      }
      refuseDefaultName(name);
    }
    if (flag(stateful) !== row.stateful) {
      await refuseIfOnPorts(tx, row.id, 'change between stateful and stateless');
      const groups = tables(tx).updateTable('network_security_groups').where('id', '=', row.id);
      await groups.set({ stateful: flag(stateful) }).execute();
    }
    await mark(tx, 'security-group', row.id);
  },

  async remove(tx, row, caller) {
    await refuseIfOnPorts(tx, row.id, 'be deleted');
    if (row.is_default === 1 && !caller.isAdmin) {
      throw conflict('Only an admin may delete the default security group.', 'SecurityGroupCannotRemoveDefault');
    }
    await deleteGroup(tx, row.id);
  },
};

/** The model judges the value, so that a refusal has Neutron's error type. */
const spelled = Type.Optional(nullable(Type.Union([Type.Integer(), text], { description: 'a number or text' })));

const ruleBody = closed({
  ...ownerFields,
  security_group_id: identifier,
  direction: Type.Enum(['ingress', 'egress']),
  ethertype: optionalText,
  protocol: spelled,
  port_range_min: spelled,
  port_range_max: spelled,
  remote_ip_prefix: Type.Optional(nullable(text)),
  remote_group_id: Type.Optional(nullable(text)),
});

const noChange = closed({});

export const securityRules: Collection<SecurityRuleRow, typeof ruleBody, typeof noChange> = {
  ...readableRules,
  createBody: ruleBody,
  updateBody: noChange,
  beforeList,

  checkBulk(bodies) {
    if (new Set(bodies.map((body) => body.security_group_id)).size > 1) {
      throw badRequest('The rules of one request must be for one security group.', 'SecurityGroupNotSingleGroupRules');
    }
    if (new Set(bodies.map((body) => meaningOf(readRule(body)))).size < bodies.length) {
      throw conflict('The request holds the same security group rule twice.', 'DuplicateSecurityGroupRuleInPost');
    }
  },

  /** A rule belongs to its group's project, also when an admin makes it. */
  async create(tx, { caller, body, standard, authorize }) {
    const { id, project_id } = await findVisible(tx, readableGroups, caller, body.security_group_id);
    authorize(ownerTarget(project_id));
    if ((body.project_id ?? body.tenant_id ?? project_id) !== project_id) {
      throw invalidInput(`security group ${id} belongs to project ${project_id}, and so must its rules`);
    }
    const rule = readRule(body);
    if (rule.remote_group_id !== null) await findVisible(tx, readableGroups, caller, rule.remote_group_id);
    await addRule(tx, { ...standard, ...rule, project_id, security_group_id: id });
  },

  update: () => Promise.reject(new Error('A security group rule has no update route.')),

  remove: deleteRule,
};
