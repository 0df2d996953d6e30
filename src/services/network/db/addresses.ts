import { chunks } from '../../../base/collections.ts';
import { badRequest, conflict } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import type { Flag, ReadTx, WriteTx } from '../../../store/index.ts';
import {
  canonicalAddress,
  contains,
  formatAddress,
  hostRange,
  parseAddress,
  parseCidr,
  type Address,
} from '../model/address.ts';
import { invalidInput, missing } from '../model/errors.ts';
import { eui64 } from '../model/mac.ts';
import { isAutoAddressed, rangeOf, type Pool } from '../model/subnet.ts';
import { firstWithRoom, giveBack, take, takeLowest } from './free-ranges.ts';
import { tables, type AddressRow, type NetworkAccess, type PortRow, type SubnetRow } from './tables.ts';

export interface FixedIpWish {
  readonly subnet_id?: string;
  readonly ip_address?: string;
}

export type AddressSource = Pick<SubnetRow, 'id' | 'ip_version' | 'cidr' | 'ipv6_address_mode' | 'ipv6_ra_mode'>;

/** All that making a port needs to know of its network. */
export interface PortNetwork extends NetworkAccess {
  readonly id: string;
  readonly qos_policy_id: string | null;
  readonly port_security_enabled: Flag;
  readonly subnets: readonly AddressSource[];
}

type Holder = Pick<PortRow, 'id' | 'mac_address'>;

/** A wish with its subnet found. Without `address`, any will do. */
interface Wanted {
  readonly subnet: AddressSource;
  readonly address?: string;
}

export async function findPortNetwork(tx: ReadTx, id: string): Promise<PortNetwork | undefined> {
  const rows = await tables(tx)
    .selectFrom('networks as n')
    .leftJoin('network_subnets as s', 's.network_id', 'n.id')
    .select(['n.project_id', 'n.shared', 'n.external', 'n.qos_policy_id', 'n.port_security_enabled'])
    .select(['s.id', 's.ip_version', 's.cidr', 's.ipv6_address_mode', 's.ipv6_ra_mode'])
    .where('n.id', '=', id)
    .orderBy('s.ordinal')
    .execute();
  const [network] = rows;
  if (!network) return undefined;
  const subnets = rows.filter((row): row is typeof row & AddressSource => row.id !== null);
  const { project_id, shared, external, qos_policy_id, port_security_enabled } = network;
  return { id, network_project_id: project_id, shared, external, qos_policy_id, port_security_enabled, subnets };
}

export const poolsOf = (subnet: Pick<SubnetRow, 'allocation_pools'>) =>
  (JSON.parse(subnet.allocation_pools) as Pool[]).map((pool) => rangeOf(pool));

export const autoAddress = (subnet: AddressSource, mac: string): string =>
  formatAddress(6, eui64(parseCidr(subnet.cidr).first, mac));

export const isHostOf = (subnet: AddressSource, { version, value }: Address): boolean =>
  subnet.ip_version === version && contains(hostRange(parseCidr(subnet.cidr)), value);

/** In numeric order, with IPv4 first. */
export const fixedIpsOf = (rows: readonly Omit<AddressRow, 'port_id'>[]) =>
  rows
    .map(
      ({ subnet_id, address }) => ({ subnetId: subnet_id, address, version: address.includes(':') ? 6 : 4 }) as const,
    )
    .sort((a, b) => a.version - b.version || Number(parseAddress(a.address).value - parseAddress(b.address).value));

export async function insertAddresses(tx: WriteTx, rows: readonly AddressRow[]): Promise<void> {
  for (const batch of chunks(rows)) await tables(tx).insertInto('network_addresses').values(batch).execute();
}

async function namedSubnet(tx: ReadTx, network: PortNetwork, id: string): Promise<AddressSource> {
  const subnet = network.subnets.find((candidate) => candidate.id === id);
  if (subnet) return subnet;
  const elsewhere = await tables(tx).selectFrom('network_subnets').select('id').where('id', '=', id).executeTakeFirst();
  throw elsewhere ? invalidInput(`subnet ${clip(id)} is not on network ${network.id}`) : missing('Subnet', id);
}

async function resolve(tx: ReadTx, network: PortNetwork, { subnet_id, ip_address }: FixedIpWish): Promise<Wanted> {
  const named = subnet_id === undefined ? undefined : await namedSubnet(tx, network, subnet_id);
  if (ip_address === undefined) {
    if (named) return { subnet: named };
    throw invalidInput('each of fixed_ips needs a subnet_id or an ip_address');
  }
  const address = parseAddress(ip_address);
  const subnet = (named ? [named] : network.subnets).find((candidate) => isHostOf(candidate, address));
  if (subnet) return { subnet, address: formatAddress(address.version, address.value) };
  const subject = `IP address ${ip_address} is not a valid IP for`;
  throw named
    ? badRequest(`${subject} subnet ${named.id}.`, 'InvalidIpForSubnet')
    : badRequest(`${subject} any subnet of network ${network.id}.`, 'InvalidIpForNetwork');
}

async function claim(tx: WriteTx, port: Holder, subnet: AddressSource, address: string): Promise<void> {
  const { numInsertedOrUpdatedRows: inserted } = await tables(tx)
    .insertInto('network_addresses')
    .values({ subnet_id: subnet.id, address, port_id: port.id })
    .onConflict((existing) => existing.doNothing())
    .executeTakeFirstOrThrow();
  if (inserted === 1n) return;
  throw conflict(`IP address ${address} is already allocated in subnet ${subnet.id}.`, 'IpAddressAlreadyAllocated');
}

/** Takes the lowest free address of the first subnet that has one. */
async function claimAny(tx: WriteTx, port: Holder, subnets: readonly AddressSource[], where: string): Promise<void> {
  const subnet = subnets.length === 1 ? subnets[0] : await firstWithRoom(tx, subnets);
  const value = subnet && (await takeLowest(tx, subnet.id));
  if (subnet && value !== undefined) return claim(tx, port, subnet, formatAddress(subnet.ip_version, value));
  throw conflict(`No more IP addresses available on ${where}.`, 'IpAddressGenerationFailure');
}

/** These cannot be taken already, because a MAC is unique on its network. */
function claimAutomatic(tx: WriteTx, network: PortNetwork, port: Holder): Promise<void> {
  const subnets = network.subnets.filter(isAutoAddressed);
  return insertAddresses(
    tx,
    subnets.map((subnet) => ({
      subnet_id: subnet.id,
      address: autoAddress(subnet, port.mac_address),
      port_id: port.id,
    })),
  );
}

/** Gives a new port one pooled address of each IP version that its network has, and its SLAAC addresses. */
export async function assignDefaultAddresses(tx: WriteTx, network: PortNetwork, port: Holder): Promise<void> {
  for (const version of [4, 6]) {
    const pooled = network.subnets.filter((subnet) => subnet.ip_version === version && !isAutoAddressed(subnet));
    if (pooled.length > 0) await claimAny(tx, port, pooled, `network ${network.id}`);
  }
  await claimAutomatic(tx, network, port);
}

/** Whether these wishes ask for just the addresses that the port has. */
export async function hasAddresses(tx: ReadTx, portId: string, wishes: readonly FixedIpWish[]): Promise<boolean> {
  const addresses = tables(tx).selectFrom('network_addresses').selectAll();
  const unmatched = new Set(await addresses.where('port_id', '=', portId).execute());
  const namedFirst = wishes.toSorted((a, b) => Number(a.ip_address === undefined) - Number(b.ip_address === undefined));
  for (const { subnet_id, ip_address } of namedFirst) {
    const address = ip_address === undefined ? undefined : canonicalAddress(ip_address);
    const match = [...unmatched].find(
      (row) => (subnet_id ?? row.subnet_id) === row.subnet_id && (address ?? row.address) === row.address,
    );
    if (!match) return false;
    unmatched.delete(match);
  }
  return unmatched.size === 0;
}

/** Returns what the port held. */
export async function releaseAddresses(tx: WriteTx, portId: string): Promise<AddressRow[]> {
  const held = await tables(tx)
    .selectFrom('network_addresses as a')
    .innerJoin('network_subnets as s', 's.id', 'a.subnet_id')
    .selectAll('a')
    .select(['s.allocation_pools', 's.ipv6_address_mode', 's.ipv6_ra_mode'])
    .where('a.port_id', '=', portId)
    .orderBy('a.address')
    .execute();
  if (held.length > 0) await tables(tx).deleteFrom('network_addresses').where('port_id', '=', portId).execute();
  for (const row of held) {
    const { value } = parseAddress(row.address);
    const pooled = !isAutoAddressed(row) && poolsOf(row).some((pool) => contains(pool, value));
    if (pooled) await giveBack(tx, row.subnet_id, value);
  }
  return held;
}

/**
 * Gives a port that has no addresses those in `wishes` and, unless that is empty, its SLAAC addresses, which a guest
 * would take anyway. A wish that names only a subnet is met from `previous` if it can be.
 */
export async function assignAddresses(
  tx: WriteTx,
  network: PortNetwork,
  port: Holder,
  wishes: readonly FixedIpWish[],
  previous: readonly AddressRow[] = [],
): Promise<void> {
  const wanted: Wanted[] = [];
  for (const wish of wishes) wanted.push(await resolve(tx, network, wish));
  const named = wanted.flatMap(({ address }) => address ?? []);
  const repeated = named.find((address, at) => named.indexOf(address) !== at);
  if (repeated !== undefined) throw invalidInput(`the IP address ${repeated} is given twice`);

  const spare = new Set(previous.filter(({ address }) => !named.includes(address)));
  const open: AddressSource[] = [];
  for (const { subnet, address } of wanted) {
    if (isAutoAddressed(subnet)) {
      const own = address === autoAddress(subnet, port.mac_address) || previous.some((row) => row.address === address);
      if (address === undefined || own) continue;
      throw invalidInput(`subnet ${subnet.id} derives each address from the port's MAC, so ${address} cannot be set`);
    }
    const kept = address === undefined ? [...spare].find((row) => row.subnet_id === subnet.id) : undefined;
    if (kept) spare.delete(kept);
    const chosen = address ?? kept?.address;
    if (chosen === undefined) {
      open.push(subnet);
    } else {
      await claim(tx, port, subnet, chosen);
      await take(tx, subnet.id, parseAddress(chosen).value);
    }
  }
  // Last, so that none of these takes an address that a later wish names.
  for (const subnet of open) await claimAny(tx, port, [subnet], `subnet ${subnet.id}`);
  if (wishes.length > 0) await claimAutomatic(tx, network, port);
}
