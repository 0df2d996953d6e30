// The northbound rows that Berth wants, in a form that needs no database to work out.
import type { CopiedRow, Scalar } from '../../../../ovsdb/index.ts';
import type { MarkKind } from '../../db/mark-tables.ts';

/** The resource that a row exists for. Each row has exactly one, and is looked at when that one is marked. */
export type Owner = `${MarkKind}:${string}`;

export const ownerFor = (kind: MarkKind, id: string): Owner => `${kind}:${id}`;

export function partsOf(owner: Owner): { kind: MarkKind; id: string } {
  const colon = owner.indexOf(':');
  return { kind: owner.slice(0, colon) as MarkKind, id: owner.slice(colon + 1) };
}

/** Berth's keys in `external_ids`. Any others there are left alone. */
export const [CLOUD_KEY, OWNER_KEY, NAME_KEY] = ['berth:cloud', 'berth:owner', 'berth:name'];

const isOwner = (text: string): text is Owner => /^(network|port|security-group|router):./.test(text);

/** Nothing for a row that is not this cloud's. ovn-northd copies a port's keys to its southbound binding. */
export function ownerIn(row: CopiedRow, cloud: string): Owner | undefined {
  const owner = row.text('external_ids', OWNER_KEY);
  return row.text('external_ids', CLOUD_KEY) === cloud && isOwner(owner) ? owner : undefined;
}

interface TableUse {
  /** What Berth sets. One that a wanted row leaves out must be empty. Other columns are the operator's. */
  readonly columns: readonly string[];
  /** Sets of other rows. Berth adds and removes its own rows there, and never another's. */
  readonly holds: readonly string[];
  /** OVSDB deletes the rows of other tables once nothing holds them. */
  readonly isRoot?: true;
}

const PORT_COLUMNS = ['name', 'type', 'options', 'enabled', 'addresses', 'port_security', 'parent_name'];

const USES = {
  Logical_Switch: { columns: ['name'], holds: ['ports', 'acls'], isRoot: true },
  Logical_Switch_Port: {
    columns: [...PORT_COLUMNS, 'tag', 'tag_request', 'dhcpv4_options', 'dhcpv6_options'],
    holds: [],
  },
  DHCP_Options: { columns: ['cidr', 'options'], holds: [], isRoot: true },
  Port_Group: { columns: ['name'], holds: ['ports', 'acls'], isRoot: true },
  ACL: { columns: ['direction', 'priority', 'match', 'action'], holds: [] },
  Logical_Router: { columns: ['name', 'enabled', 'options'], holds: ['ports', 'nat', 'static_routes'], isRoot: true },
  Logical_Router_Port: {
    columns: ['name', 'mac', 'networks', 'enabled', 'options', 'ipv6_ra_configs', 'peer', 'ha_chassis_group'],
    holds: ['gateway_chassis'],
  },
  Gateway_Chassis: { columns: ['name', 'chassis_name', 'priority'], holds: [] },
  NAT: { columns: ['type', 'external_ip', 'logical_ip', 'logical_port', 'external_mac'], holds: [] },
  Logical_Router_Static_Route: { columns: ['ip_prefix', 'nexthop', 'policy', 'output_port', 'route_table'], holds: [] },
} as const;

export type Table = keyof typeof USES;

export const TABLES: Readonly<Record<Table, TableUse>> = USES;

export const isManaged = (table: string): table is Table => Object.hasOwn(TABLES, table);

/** Names a row. Its UUID follows from the cloud, the table and the key, so it is known before the row exists. */
export interface Ref {
  readonly table: Table;
  readonly key: string;
  readonly owner: Owner;
}

export type WantedCell = Scalar | undefined | readonly string[] | ReadonlyMap<string, string> | Ref;

export const isRef = (cell: WantedCell): cell is Ref => typeof cell === 'object' && 'table' in cell;

export interface WantedRow extends Ref {
  readonly cells: Readonly<Record<string, WantedCell>>;
  /** A row says what holds it, so that a switch with 10,000 ports is not read when one of them changes. */
  readonly heldBy: readonly (readonly [holder: Ref, column: string])[];
  /** What its user calls it. */
  readonly label?: string;
}

/** A map column, without the keys that have no value. */
export const pairs = (given: Readonly<Record<string, string | undefined>>): ReadonlyMap<string, string> =>
  new Map(Object.entries(given).filter((pair): pair is [string, string] => pair[1] !== undefined));

export const refsIn = ({ cells, heldBy }: WantedRow): Ref[] => [
  ...heldBy.map(([holder]) => holder),
  ...Object.values(cells).filter(isRef),
];
