import type { Flag } from '../../../store/index.ts';
import type { SecurityRule } from '../model/security-rule.ts';
import type { StandardRow } from './standard-row.ts';

export interface SecurityGroupRow extends StandardRow {
  stateful: Flag;
  /** Each project has one, made when it is first needed. */
  is_default: Flag;
}

/** A rule has no name, so that column stays empty. */
export interface SecurityRuleRow extends StandardRow, SecurityRule {
  security_group_id: string;
}

export interface SecurityTables {
  network_security_groups: SecurityGroupRow;
  network_security_rules: SecurityRuleRow;
  network_port_groups: { port_id: string; security_group_id: string };
}

/** Networks and ports from before this migration were not filtered, and stay so. */
export const SECURITY_MIGRATION = `
  alter table networks add column port_security_enabled integer not null default 0;
  alter table network_ports add column port_security_enabled integer not null default 0;
  alter table network_ports add column allowed_address_pairs ctext not null default '[]';

  create table network_security_groups (
    id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
    revision_number integer not null, created_at bigint not null, updated_at bigint not null,
    stateful integer not null, is_default integer not null
  );
  create index network_security_groups_by_project on network_security_groups (project_id, is_default);

  create table network_security_rules (
    id ctext primary key, project_id ctext not null, name ctext not null, description ctext not null,
    revision_number integer not null, created_at bigint not null, updated_at bigint not null,
    security_group_id ctext not null references network_security_groups (id),
    direction ctext not null, ethertype ctext not null, protocol ctext, port_range_min integer, port_range_max integer,
    remote_ip_prefix ctext, remote_group_id ctext references network_security_groups (id)
  );
  create index network_security_rules_by_group on network_security_rules (security_group_id);
  create index network_security_rules_by_remote on network_security_rules (remote_group_id);
  create index network_security_rules_by_project on network_security_rules (project_id);

  create table network_port_groups (
    port_id ctext not null references network_ports (id) on delete cascade,
    security_group_id ctext not null references network_security_groups (id),
    primary key (port_id, security_group_id)
  );
  create index network_port_groups_by_group on network_port_groups (security_group_id);
`;
