import { vi } from 'vitest';
import { OvsdbConnection, idsIn, pairsIn, parseAddress } from '../../../src/ovsdb/index.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';

export const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

export const ovnConfig = (ovn, more = '') =>
  `[ovn]\novn_nb_connection = ${ovn.nbConnection}\novn_sb_connection = ${ovn.sbConnection}\n${more}\n`;

export const startOvnCloud = (ovn, more) => startTestCloud({ config: ovnConfig(ovn, more) });

const TABLES = {
  Logical_Switch: ['name', 'ports', 'acls'],
  Logical_Switch_Port: ['name', 'type', 'addresses', 'port_security', 'enabled', 'options', 'tag', 'dhcpv4_options'],
  DHCP_Options: ['cidr', 'options'],
  Port_Group: ['name', 'ports', 'acls'],
  ACL: ['direction', 'match', 'action', 'priority'],
  Logical_Router: ['name', 'enabled', 'options', 'ports', 'nat', 'static_routes'],
  Logical_Router_Port: ['name', 'mac', 'networks', 'gateway_chassis', 'ipv6_ra_configs'],
  Gateway_Chassis: ['chassis_name', 'priority'],
  NAT: ['type', 'external_ip', 'logical_ip', 'logical_port'],
  Logical_Router_Static_Route: ['ip_prefix', 'nexthop'],
};

function plain(value) {
  if (typeof value !== 'object') return value;
  if (value[0] === 'map') return pairsIn(value);
  return value[0] === 'set' ? value[1].map(plain) : idsIn(value)[0];
}

/** Every row that matters, by table, read without Berth's monitor. A set of one comes as the bare value. */
export async function northbound(ovn, { versions = false } = {}) {
  const connection = new OvsdbConnection(parseAddress(ovn.nbConnection, '/'), AbortSignal.timeout(10_000));
  const selects = Object.entries(TABLES).map(([table, names]) => {
    const columns = ['_uuid', 'external_ids', ...names, ...(versions ? ['_version'] : [])];
    return { op: 'select', table, where: [], columns };
  });
  const results = await connection.transact('OVN_Northbound', selects).finally(() => connection.close());
  const rowsOf = ({ rows }) =>
    rows
      .map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(value)])))
      .sort((a, b) => a._uuid.localeCompare(b._uuid));
  return Object.fromEntries(selects.map(({ table }, at) => [table, rowsOf(results[at])]));
}

/** The rows of one table that are there for this resource. */
export const rowsFor = async (ovn, table, { id }) =>
  (await northbound(ovn))[table].filter((row) => row.external_ids['berth:owner']?.endsWith(`:${id}`));

/** Short cuts for the network API. `kind` is as in a body, such as `security_group`. */
export function resourcesOf(user) {
  const pathOf = (kind, id = '') => `/${kind.replaceAll('_', '-')}s${id && `/${id}`}`;
  return {
    make: async (kind, fields = {}) => (await ok(user.network.post(pathOf(kind), { [kind]: fields })))[kind],
    show: async (kind, { id }) => (await ok(user.network.get(pathOf(kind, id))))[kind],
    edit: async (kind, { id }, fields) => (await ok(user.network.put(pathOf(kind, id), { [kind]: fields })))[kind],
    drop: (kind, { id }) => ok(user.network.delete(pathOf(kind, id))),
    join: ({ id }, body) => ok(user.network.put(`/routers/${id}/add_router_interface`, body)),
    findings: async () => (await ok(user.berth.get('/audit'))).findings,
  };
}

/** A chassis with no ovn-controller. The test plays its part. */
export async function addChassis(ovn, name, { hostname = name, cms = 'enable-chassis-as-gw', at = 1 } = {}) {
  const settings = [`other_config:ovn-cms-options="${cms}"`, 'other_config:ovn-bridge-mappings="physnet:br-ex"'];
  const add = `chassis-add ${name} geneve 192.0.2.${at} -- create chassis_private name=${name}`;
  await ovn.sbctl(`${add} -- set chassis ${name}`, `hostname="${hostname}"`, ...settings);
}
