import { conflict } from '../../../base/errors.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { joined, overlap, parseAddress, parseCidr, without, type Range } from '../model/address.ts';
import { invalidInput } from '../model/errors.ts';
import { MIN_MTU } from '../model/segment.ts';
import { isAutoAddressed, type HostRoute, type Pool, type SubnetPlan } from '../model/subnet.ts';
import { autoAddress, insertAddresses, poolsOf } from './addresses.ts';
import { replaceFreeRanges } from './free-ranges.ts';
import { networkChanged } from './network-changes.ts';
import { mtuTooSmall } from './networks.ts';
import { touchRoutersOn } from './routers.ts';
import { removeResource, revise, revised } from './standard.ts';
import { tables, type NetworkRow, type StandardRow, type SubnetRow } from './tables.ts';

/** Making a port reads all the subnets of its network. */
const MAX_SUBNETS_PER_NETWORK = 256;
/** Each of these adds an address to every port of its network, all in one transaction. */
const MAX_AUTO_ADDRESSED_SUBNETS = 8;

const columnsOf = (plan: SubnetPlan) => ({
  ...plan,
  enable_dhcp: flag(plan.enable_dhcp),
  allocation_pools: JSON.stringify(plan.allocation_pools),
  dns_nameservers: JSON.stringify(plan.dns_nameservers),
  host_routes: JSON.stringify(plan.host_routes),
});

export const planOf = (row: SubnetRow): SubnetPlan => ({
  ip_version: row.ip_version,
  cidr: row.cidr,
  gateway_ip: row.gateway_ip,
  ipv6_address_mode: row.ipv6_address_mode,
  ipv6_ra_mode: row.ipv6_ra_mode,
  enable_dhcp: row.enable_dhcp === 1,
  allocation_pools: JSON.parse(row.allocation_pools) as Pool[],
  dns_nameservers: JSON.parse(row.dns_nameservers) as string[],
  host_routes: JSON.parse(row.host_routes) as HostRoute[],
});

const addressesIn = (tx: ReadTx, subnetId: string) =>
  tables(tx).selectFrom('network_addresses').where('subnet_id', '=', subnetId);

/** What the free ranges must be, worked out from the pools and every address in use. */
export async function unusedRanges(tx: ReadTx, subnet: SubnetRow): Promise<Range[]> {
  if (isAutoAddressed(subnet)) return [];
  const used = await addressesIn(tx, subnet.id).select('address').execute();
  return without(
    joined(poolsOf(subnet)),
    used.map(({ address }) => parseAddress(address).value),
  );
}

async function revisePortsIn(tx: WriteTx, subnetId: string): Promise<void> {
  const holders = addressesIn(tx, subnetId).select('port_id');
  await tables(tx).updateTable('network_ports').set(revised(tx)).where('id', 'in', holders).execute();
}

/** The guests that are already on the network will hear the new prefix and take an address in it. */
async function addressExistingPorts(tx: WriteTx, subnet: SubnetRow): Promise<void> {
  const ports = await tables(tx)
    .selectFrom('network_ports')
    .select(['id', 'mac_address'])
    .where('network_id', '=', subnet.network_id)
    .where((eb) => eb('role', 'is', null).or('role', '=', 'router-gateway'))
    .execute();
  await insertAddresses(
    tx,
    ports.map((port) => ({ subnet_id: subnet.id, address: autoAddress(subnet, port.mac_address), port_id: port.id })),
  );
  await revisePortsIn(tx, subnet.id);
  await touchRoutersOn(tx, subnet.network_id);
}

export async function createSubnet(
  tx: WriteTx,
  network: NetworkRow,
  standard: StandardRow,
  plan: SubnetPlan,
): Promise<void> {
  if (plan.ip_version === 6 && network.mtu < MIN_MTU[6]) throw mtuTooSmall(network.id);
  const siblings = await tables(tx)
    .selectFrom('network_subnets')
    .select(['ip_version', 'cidr', 'ordinal', 'ipv6_address_mode', 'ipv6_ra_mode'])
    .where('network_id', '=', network.id)
    .orderBy('ordinal')
    .execute();
  if (siblings.length >= MAX_SUBNETS_PER_NETWORK) {
    throw conflict(`A network may have at most ${MAX_SUBNETS_PER_NETWORK} subnets.`, 'OverQuota');
  }
  if (isAutoAddressed(plan) && siblings.filter(isAutoAddressed).length >= MAX_AUTO_ADDRESSED_SUBNETS) {
    throw conflict(
      `A network may have at most ${MAX_AUTO_ADDRESSED_SUBNETS} slaac or dhcpv6-stateless subnets.`,
      'OverQuota',
    );
  }
  const cidr = parseCidr(plan.cidr);
  const clash = siblings.find((other) => other.ip_version === cidr.version && overlap(parseCidr(other.cidr), cidr));
  if (clash) throw invalidInput(`${plan.cidr} overlaps with another subnet of network ${network.id}, ${clash.cidr}`);

  const row = { ...standard, ...columnsOf(plan), network_id: network.id, ordinal: (siblings.at(-1)?.ordinal ?? 0) + 1 };
  await tables(tx).insertInto('network_subnets').values(row).execute();
  if (isAutoAddressed(row)) await addressExistingPorts(tx, row);
  else await replaceFreeRanges(tx, row.id, await unusedRanges(tx, row));
  await revise(tx, 'networks', network.id);
  await networkChanged(tx, network.id);
}

/** The addresses in a subnet that router interfaces have. */
const interfacesIn = (tx: ReadTx, subnetId: string) =>
  addressesIn(tx, subnetId)
    .innerJoin('network_ports as p', 'p.id', 'port_id')
    .select(['address', 'p.device_id'])
    .where('p.role', '=', 'router-interface')
    .execute();

/** An address that falls outside the new pools stays with its port. */
export async function updateSubnet(tx: WriteTx, subnet: SubnetRow, plan: SubnetPlan): Promise<void> {
  const columns = columnsOf(plan);
  const routed = plan.gateway_ip === subnet.gateway_ip ? [] : await interfacesIn(tx, subnet.id);
  if (routed.some(({ address }) => address === subnet.gateway_ip)) {
    throw conflict(`The gateway IP of subnet ${subnet.id} cannot change while a router has it.`, 'GatewayIpInUse');
  }
  await tables(tx).updateTable('network_subnets').set(columns).where('id', '=', subnet.id).execute();
  await networkChanged(tx, subnet.network_id);
  if (plan.gateway_ip !== subnet.gateway_ip) await touchRoutersOn(tx, subnet.network_id);
  if (columns.allocation_pools === subnet.allocation_pools) return;
  await replaceFreeRanges(tx, subnet.id, await unusedRanges(tx, { ...subnet, ...columns }));
}

export async function deleteSubnet(tx: WriteTx, subnet: SubnetRow): Promise<void> {
  const { id } = subnet;
  if (isAutoAddressed(subnet) && (await interfacesIn(tx, id)).length === 0) {
    await revisePortsIn(tx, id);
    await touchRoutersOn(tx, subnet.network_id);
    await tables(tx).deleteFrom('network_addresses').where('subnet_id', '=', id).execute();
  } else if (await addressesIn(tx, id).select('address').limit(1).executeTakeFirst()) {
    throw conflict(`Subnet ${id} cannot be deleted: one or more ports have an IP allocation from it.`, 'SubnetInUse');
  }
  await removeResource(tx, 'network_subnets', id);
  await revise(tx, 'networks', subnet.network_id);
  await networkChanged(tx, subnet.network_id);
}
