import type { Schema } from '../../../store/index.ts';
import type { Chassis, HistoryEntry, Node } from '../model/node.ts';
import type { Attachment, Port, PortGroup } from '../model/port.ts';
import { recordTable } from './record-table.ts';

export const nodes = recordTable<Node>('baremetal_nodes', {
  json: [
    'driver_info',
    'driver_internal_info',
    'properties',
    'extra',
    'traits',
    'instance_info',
    'interfaces',
    'automated_clean',
  ],
  flags: ['maintenance', 'protected'],
});

export const chassis = recordTable<Chassis>('baremetal_chassis', { json: ['extra'], flags: [] });

export const ports = recordTable<Port>('baremetal_ports', {
  json: ['extra', 'local_link_connection'],
  flags: ['pxe_enabled', 'available_for_dynamic_portgroup'],
});

export const portGroups = recordTable<PortGroup>('baremetal_portgroups', {
  json: ['extra', 'properties'],
  flags: ['standalone_ports_supported', 'dynamic_portgroup'],
});

export const attachments = recordTable<Attachment>('baremetal_attachments', { json: [], flags: ['pinned', 'live'] });

export const history = recordTable<HistoryEntry>('baremetal_history', { json: [], flags: [] });

export const baremetalSchema: Schema = {
  owner: 'baremetal',
  migrations: [
    ({ serial }) => `create table baremetal_nodes (
      id ${serial},
      uuid ctext not null unique,
      name ctext unique,
      description ctext,
      driver ctext not null,
      driver_info ctext not null,
      driver_internal_info ctext not null,
      network_interface ctext not null,
      interfaces ctext not null,
      conductor_group ctext not null,
      automated_clean ctext not null,
      properties ctext not null,
      extra ctext not null,
      resource_class ctext,
      traits ctext not null,
      owner ctext,
      lessee ctext,
      instance_uuid ctext unique,
      instance_info ctext not null,
      maintenance integer not null,
      maintenance_reason ctext,
      protected integer not null,
      protected_reason ctext,
      power_state ctext,
      target_power_state ctext,
      provision_state ctext not null,
      target_provision_state ctext,
      provision_updated_at bigint,
      last_error ctext,
      reservation ctext,
      created_at bigint not null,
      updated_at bigint
    );
    create table baremetal_portgroups (
      id ${serial},
      uuid ctext not null unique,
      node_uuid ctext not null references baremetal_nodes (uuid) on delete cascade,
      name ctext unique,
      address ctext unique,
      category ctext,
      physical_network ctext,
      bound_physical_network ctext,
      mode ctext not null,
      properties ctext not null,
      extra ctext not null,
      standalone_ports_supported integer not null,
      dynamic_portgroup integer not null,
      created_at bigint not null,
      updated_at bigint
    );
    create index baremetal_portgroups_by_node on baremetal_portgroups (node_uuid);
    create table baremetal_ports (
      id ${serial},
      uuid ctext not null unique,
      node_uuid ctext not null references baremetal_nodes (uuid) on delete cascade,
      portgroup_uuid ctext references baremetal_portgroups (uuid) on delete set null,
      name ctext unique,
      address ctext not null unique,
      description ctext,
      vendor ctext,
      category ctext,
      physical_network ctext,
      pxe_enabled integer not null,
      available_for_dynamic_portgroup integer not null,
      local_link_connection ctext not null,
      extra ctext not null,
      created_at bigint not null,
      updated_at bigint
    );
    create index baremetal_ports_by_node on baremetal_ports (node_uuid);
    create index baremetal_ports_by_group on baremetal_ports (portgroup_uuid);
    create table baremetal_attachments (
      id ${serial},
      vif_id ctext not null unique,
      node_uuid ctext not null references baremetal_nodes (uuid) on delete cascade,
      purpose ctext not null,
      port_uuid ctext,
      portgroup_uuid ctext,
      pinned integer not null,
      live integer not null
    );
    create index baremetal_attachments_by_node on baremetal_attachments (node_uuid);
    create table baremetal_history (
      id ${serial},
      uuid ctext not null unique,
      node_uuid ctext not null references baremetal_nodes (uuid) on delete cascade,
      severity ctext not null,
      event_type ctext not null,
      event ctext not null,
      user_id ctext,
      created_at bigint not null
    );
    create index baremetal_history_by_node on baremetal_history (node_uuid, id);`,
    ({ serial }) => `create table baremetal_chassis (
      id ${serial},
      uuid ctext not null unique,
      description ctext,
      extra ctext not null,
      created_at bigint not null,
      updated_at bigint
    );
    alter table baremetal_nodes add column chassis_uuid ctext references baremetal_chassis (uuid);
    create index baremetal_nodes_by_chassis on baremetal_nodes (chassis_uuid);`,
  ],
};
