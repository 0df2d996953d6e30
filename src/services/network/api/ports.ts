import { sql } from 'kysely';
import { Type, type Static } from 'typebox';
import { groupBy } from '../../../base/collections.ts';
import { badRequest, conflict } from '../../../base/errors.ts';
import { closed, invalidParameter, nullable } from '../../../http/index.ts';
import { flag, type ReadTx } from '../../../store/index.ts';
import { enforceUse, maySee, targetOn } from '../access.ts';
import { findPortNetwork, fixedIpsOf, hasAddresses, type PortNetwork } from '../db/addresses.ts';
import type { ChangeDemands } from '../db/demands.ts';
import {
  UNBOUND,
  createPort,
  deletePort,
  dropInactive,
  readdress,
  setActiveBinding,
  statusOf,
  type Binding,
} from '../db/ports.ts';
import { rulesOf } from '../db/qos.ts';
import { touchRouter } from '../db/routers.ts';
import { selectByIds } from '../db/standard.ts';
import { tables, type BindingRow, type NetworkAccess, type PortRow } from '../db/tables.ts';
import { canonicalAddress } from '../model/address.ts';
import { requestOf, type BandwidthRequest } from '../model/bandwidth.ts';
import { missing } from '../model/errors.ts';
import { canonicalMac } from '../model/mac.ts';
import type { NetworkSettings } from '../options.ts';
import {
  profileField,
  refuseWhileAttached,
  refuseWhileHeld,
  shownProfile,
  storedProfile,
  vnicTypeField,
} from './binding-fields.ts';
import type { Collection, Condition, Readable } from './collection.ts';
import { isAnyOf } from './filters.ts';
import { changePortSecurity, groupFilter, secureNewPort, securityDetails, securityFields } from './port-security.ts';
import { choosePolicy, policyReference } from './qos-policies.ts';
import { identifier, listOf, optionalBoolean, optionalText, text } from './schemas.ts';

interface Row extends PortRow, NetworkAccess, Omit<BindingRow, 'port_id' | 'active'> {
  physical_network: string | null;
  qos_network_policy_id: string | null;
}

const MAX_FIXED_IPS = 64;

const updateBody = closed({
  admin_state_up: optionalBoolean,
  mac_address: optionalText,
  fixed_ips: Type.Optional(listOf(closed({ subnet_id: optionalText, ip_address: optionalText }), MAX_FIXED_IPS)),
  device_id: optionalText,
  device_owner: optionalText,
  'binding:host_id': Type.Optional(nullable(text)),
  'binding:vnic_type': vnicTypeField,
  'binding:profile': profileField,
  qos_policy_id: policyReference,
  ...securityFields.properties,
});

const createBody = closed({ ...updateBody.properties, network_id: identifier });

/** Lays a request over a port's active binding. Null clears the host or the profile. */
function bindingOf(body: Static<typeof updateBody>, port?: Row): Binding {
  const base = port ?? UNBOUND;
  const { 'binding:host_id': host = base.host, 'binding:vnic_type': vnic_type = base.vnic_type } = body;
  const profile = storedProfile(body['binding:profile'], port && { port, binding: port });
  return { host: host ?? '', vnic_type, profile };
}

const policyOf = (port: Row): string | null => port.qos_policy_id ?? port.qos_network_policy_id;

const resourceRequestView = ({ id }: Row, request: BandwidthRequest | undefined) =>
  request
    ? { request_groups: [{ id, required: request.traits, resources: request.resources }], same_subtree: [id] }
    : null;

async function networkOf(tx: ReadTx, id: string): Promise<PortNetwork> {
  const network = await findPortNetwork(tx, id);
  if (!network) throw missing('Network', id);
  return network;
}

/** `fixed_ips=KEY=VALUE`. One address must match every key, and any value of a key that is repeated. */
function fixedIpFilter(terms: readonly string[]): Condition {
  if (terms.length > MAX_FIXED_IPS) throw badRequest(`A list takes at most ${MAX_FIXED_IPS} fixed_ips filters.`);
  const parsed = terms.map((term) => {
    const [, key, value] = /^(ip_address|subnet_id|ip_address_substr(?==[\da-fA-F:.]+$))=(.+)$/.exec(term) ?? [];
    if (key !== undefined && value !== undefined) return { key, value };
    throw invalidParameter('fixed_ips', term, 'ip_address=ADDRESS, ip_address_substr=PART or subnet_id=ID');
  });
  const conditions = [...groupBy(parsed, ({ key }) => key)].map(([key, group]) => {
    const values = group.map(({ value }) => value);
    if (key === 'subnet_id') return isAnyOf('a.subnet_id', values);
    if (key === 'ip_address') {
      const addresses = values.map((value) => canonicalAddress(value));
      return isAnyOf('a.address', addresses);
    }
    const patterns = values.map((part) => sql`a.address like ${`%${part.toLowerCase()}%`}`);
    return sql`(${sql.join(patterns, sql` or `)})`;
  });
  return sql`r.id in (select a.port_id from network_addresses a where ${sql.join(conditions, sql` and `)})`;
}

export const readablePorts: Readable<Row> = {
  name: 'port',
  plural: 'ports',
  kind: 'Port',
  table: 'network_ports',
  source: sql`select p.*, b.host, b.vnic_type, b.vif_type, b.profile, b.provider,
      n.project_id as network_project_id, n.shared, n.external, n.physical_network,
      n.qos_policy_id as qos_network_policy_id
    from network_ports p
    join networks n on n.id = p.network_id
    join network_port_bindings b on b.port_id = p.id and b.active = 1`,
  visibleTo: (projectId) =>
    sql`r.project_id = ${projectId} or r.network_id in (select id from networks where project_id = ${projectId})`,
  target: (row) => ({ ...targetOn(row, row.project_id), device_owner: row.device_owner }),
  columns: {
    network_id: { column: 'network_id' },
    mac_address: { column: 'mac_address', canonical: canonicalMac },
    admin_state_up: { column: 'admin_state_up', type: 'boolean' },
    status: { column: 'status' },
    device_id: { column: 'device_id' },
    device_owner: { column: 'device_owner' },
    'binding:host_id': { column: 'host' },
    'binding:vnic_type': { column: 'vnic_type' },
    'binding:vif_type': { column: 'vif_type' },
    qos_policy_id: { column: 'qos_policy_id' },
    qos_network_policy_id: { column: 'qos_network_policy_id' },
    port_security_enabled: { column: 'port_security_enabled', type: 'boolean' },
  },
  fixed: {
    extra_dhcp_opts: { value: [], reason: 'DHCP options come from the subnet alone' },
  },
  filters: { fixed_ips: fixedIpFilter, security_groups: groupFilter },
  async details(tx, rows) {
    const addresses = tables(tx).selectFrom('network_addresses').selectAll();
    const ids = rows.map((row) => row.id);
    const found = await selectByIds(ids, (batch) => addresses.where('port_id', 'in', batch).execute());
    const byPort = groupBy(found, (address) => address.port_id);
    const rules = await rulesOf(tx, rows.map(policyOf));
    const security = await securityDetails(tx, ids);
    return (row) => ({
      ...security(row),
      fixed_ips: fixedIpsOf(byPort.get(row.id) ?? []).map((ip) => ({ subnet_id: ip.subnetId, ip_address: ip.address })),
      'binding:profile': shownProfile(row.id, row),
      'binding:vif_details': {},
      resource_request: resourceRequestView(row, requestOf(rules(policyOf(row)), row)),
    });
  },
};

export const portCollection = (
  settings: NetworkSettings,
  changeDemands: ChangeDemands,
): Collection<Row, typeof createBody, typeof updateBody> => ({
  ...readablePorts,
  createBody,
  updateBody,

  async create(tx, { caller, body, standard, authorize }) {
    const network = await networkOf(tx, body.network_id);
    if (!maySee(caller, network)) throw missing('Network', network.id);
    authorize(targetOn(network, standard.project_id));
    enforceUse(caller, network);
    const { admin_state_up = true, device_id = '', device_owner = '', mac_address: mac } = body;
    const qos_policy_id = await choosePolicy(tx, caller, body.qos_policy_id);
    await createPort(tx, network, {
      columns: {
        ...standard,
        admin_state_up: flag(admin_state_up),
        device_id,
        device_owner,
        qos_policy_id,
        ends_with_device: 0,
      },
      mac: mac === undefined ? { base: settings.base_mac } : { exact: canonicalMac(mac) },
      binding: bindingOf(body),
      fixedIps: body.fixed_ips,
    });
    await secureNewPort(tx, settings, caller, network, standard.id, body);
  },

  async update(tx, row, body, caller) {
    const {
      admin_state_up = row.admin_state_up === 1,
      device_id = row.device_id,
      device_owner = row.device_owner,
    } = body;
    const mac = canonicalMac(body.mac_address ?? row.mac_address);
    const binding = bindingOf(body, row);
    const changed = {
      device_id: device_id !== row.device_id,
      device_owner: device_owner !== row.device_owner,
      mac_address: mac !== row.mac_address,
      'binding:host_id': binding.host !== row.host,
      'binding:vnic_type': binding.vnic_type !== row.vnic_type,
      'binding:profile': row.machine_id !== null && binding.profile !== row.profile,
    };
    for (const [name, differs] of Object.entries(changed))
      if (differs) refuseWhileAttached(row, `${name} cannot change`);
    if (row.host !== '' && binding.host !== '' && (changed.mac_address || changed['binding:vnic_type'])) {
      throw conflict(`Port ${row.id} is bound to a host, so its MAC and vnic type cannot change.`, 'PortBound');
    }
    const staysHeld = row.role !== null && body.fixed_ips && (await hasAddresses(tx, row.id, body.fixed_ips));
    if (changed.mac_address || (body.fixed_ips && !staysHeld)) {
      refuseWhileHeld(row);
      await readdress(tx, await networkOf(tx, row.network_id), row, mac, body.fixed_ips);
    }
    if (changed['binding:host_id']) await dropInactive(tx, row.id, binding.host);
    await setActiveBinding(tx, row.id, binding);
    const awaitsDeploy = row.machine_id !== null && binding.profile === UNBOUND.profile;
    const isRouted = row.role !== null && row.role !== 'floating-ip';
    if (isRouted) await touchRouter(tx, row.device_id);
    const status = isRouted && admin_state_up ? 'ACTIVE' : statusOf(binding.host, admin_state_up && !awaitsDeploy);
    const qos_policy_id = await choosePolicy(tx, caller, body.qos_policy_id, row.qos_policy_id);
    const affected = row.device_slot !== null && qos_policy_id !== row.qos_policy_id ? [row.device_id] : [];
    await changeDemands(tx, affected, () =>
      tables(tx)
        .updateTable('network_ports')
        .set({ admin_state_up: flag(admin_state_up), device_id, device_owner, status, qos_policy_id })
        .where('id', '=', row.id)
        .execute(),
    );
    await changePortSecurity(tx, settings, caller, row.id, body);
  },

  async remove(tx, row) {
    refuseWhileAttached(row, 'it cannot be deleted before the server is');
    await deletePort(tx, row.id);
  },
});
