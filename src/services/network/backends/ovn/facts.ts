// Reads what the translation needs to know of each kind of resource. One that is gone is left out.
import { groupBy } from '../../../../base/collections.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { selectByIds } from '../../db/standard.ts';
import { tables } from '../../db/tables.ts';
import type { RouterState } from '../../model/router.ts';
import { nameServersOf, type DhcpDefaults, type NetworkFacts } from './translate/networks.ts';
import type { PortFacts } from './translate/ports.ts';
import type { RouterFacts } from './translate/routers.ts';
import type { GroupFacts } from './translate/security.ts';

type Ids = readonly string[];

export async function networkFacts(tx: ReadTx, ids: Ids): Promise<NetworkFacts[]> {
  const networks = tables(tx).selectFrom('networks').selectAll();
  const subnets = tables(tx).selectFrom('network_subnets').selectAll().orderBy('ordinal');
  const found = await selectByIds(ids, (batch) => networks.where('id', 'in', batch).execute());
  const theirs = await selectByIds(ids, (batch) => subnets.where('network_id', 'in', batch).execute());
  const byNetwork = groupBy(theirs, (subnet) => subnet.network_id);
  return found.map((network) => ({ ...network, subnets: byNetwork.get(network.id) ?? [] }));
}

export async function groupFacts(tx: ReadTx, ids: Ids): Promise<GroupFacts[]> {
  const groups = tables(tx).selectFrom('network_security_groups').selectAll();
  const rules = tables(tx).selectFrom('network_security_rules').selectAll();
  const found = await selectByIds(ids, (batch) => groups.where('id', 'in', batch).execute());
  const theirs = await selectByIds(ids, (batch) => rules.where('security_group_id', 'in', batch).execute());
  const byGroup = groupBy(theirs, (rule) => rule.security_group_id);
  return found.map((group) => ({ ...group, rules: byGroup.get(group.id) ?? [] }));
}

export async function portFacts(tx: ReadTx, ids: Ids): Promise<PortFacts[]> {
  const found = await selectByIds(ids, (batch) =>
    tables(tx)
      .selectFrom('network_ports as p')
      .innerJoin('networks as n', 'n.id', 'p.network_id')
      .innerJoin('network_port_bindings as b', (join) => join.onRef('b.port_id', '=', 'p.id').on('b.active', '=', 1))
      .selectAll('p')
      .select(['b.host', 'b.vnic_type', 'n.admin_state_up as network_up'])
      .where('p.id', 'in', batch)
      .execute(),
  );
  const addresses = await selectByIds(ids, (batch) =>
    tables(tx)
      .selectFrom('network_addresses as a')
      .innerJoin('network_subnets as s', 's.id', 'a.subnet_id')
      .select([
        'a.port_id',
        'a.address',
        's.id',
        's.network_id',
        's.ip_version',
        's.enable_dhcp',
        's.ipv6_address_mode',
      ])
      .where('a.port_id', 'in', batch)
      .orderBy('s.ordinal')
      .orderBy('a.address')
      .execute(),
  );
  const memberships = await selectByIds(ids, (batch) =>
    tables(tx).selectFrom('network_port_groups').selectAll().where('port_id', 'in', batch).execute(),
  );
  const addressesOf = groupBy(addresses, (row) => row.port_id);
  const groupsOf = groupBy(memberships, (row) => row.port_id);
  return found.map((port) => ({
    ...port,
    addresses: addressesOf.get(port.id) ?? [],
    groupIds: groupsOf.get(port.id)?.map((row) => row.security_group_id) ?? [],
  }));
}

export async function routerFacts(
  tx: ReadTx,
  routers: readonly RouterState[],
  defaults: DhcpDefaults,
): Promise<RouterFacts[]> {
  const portIds = routers.flatMap((router) => (router.distributed ? router.floating_ips : [])).map((ip) => ip.port_id);
  const bound = await selectByIds(portIds, (batch) =>
    tables(tx)
      .selectFrom('network_port_bindings')
      .select('port_id')
      .where('port_id', 'in', batch)
      .where((eb) => eb.and({ active: 1, vif_type: 'ovs' }))
      .execute(),
  );
  const addresses = routers.flatMap(({ interfaces }) => interfaces).flatMap((port) => port.addresses);
  const subnetIds = addresses.filter(({ ipv6_ra_mode }) => ipv6_ra_mode !== null).map(({ subnet_id }) => subnet_id);
  const subnets = await selectByIds(subnetIds, (batch) =>
    tables(tx).selectFrom('network_subnets').selectAll().where('id', 'in', batch).execute(),
  );
  const portsOnChassis = new Set(bound.map(({ port_id }) => port_id));
  const nameServers = new Map(subnets.map((subnet) => [subnet.id, nameServersOf(subnet, defaults)]));
  return routers.map((router) => ({ ...router, portsOnChassis, nameServers }));
}
