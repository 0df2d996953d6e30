import { sql } from 'kysely';
import { Type, type Static } from 'typebox';
import { closed, nullable } from '../../../http/index.ts';
import { targetOn } from '../access.ts';
import { createSubnet, deleteSubnet, planOf, updateSubnet } from '../db/subnets.ts';
import type { NetworkAccess, SubnetRow } from '../db/tables.ts';
import { canonicalAddress, canonicalCidr } from '../model/address.ts';
import { IPV6_MODES, planSubnet, type SubnetWish } from '../model/subnet.ts';
import type { NetworkSettings } from '../options.ts';
import type { Collection, Readable } from './collection.ts';
import { readableNetworks } from './networks.ts';
import { findVisible } from './reading.ts';
import { identifier, listOf, optionalBoolean, text } from './schemas.ts';

type Row = SubnetRow & NetworkAccess;

const MAX_POOLS = 100;
/** The configured limits on name servers and routes are at most this. */
const MAX_ITEMS = 1000;

const updateBody = closed({
  gateway_ip: Type.Optional(nullable(text)),
  enable_dhcp: optionalBoolean,
  allocation_pools: Type.Optional(listOf(closed({ start: text, end: text }), MAX_POOLS)),
  dns_nameservers: Type.Optional(nullable(listOf(text, MAX_ITEMS))),
  host_routes: Type.Optional(nullable(listOf(closed({ destination: text, nexthop: text }), MAX_ITEMS))),
});

const ipv6Mode = Type.Optional(nullable(Type.Enum(IPV6_MODES)));

const createBody = closed({
  ...updateBody.properties,
  network_id: identifier,
  ip_version: Type.Enum([4, 6, '4', '6']),
  cidr: text,
  ipv6_address_mode: ipv6Mode,
  ipv6_ra_mode: ipv6Mode,
});

/** Lays a request over `base`. Null empties a list. */
function wishOf(base: SubnetWish, body: Static<typeof updateBody>): SubnetWish {
  const { dns_nameservers: servers = base.dns_nameservers, host_routes: routes = base.host_routes } = body;
  const { ip_version } = base;
  return { ...base, ...body, ip_version, dns_nameservers: servers ?? [], host_routes: routes ?? [] };
}

export const readableSubnets: Readable<Row> = {
  name: 'subnet',
  plural: 'subnets',
  kind: 'Subnet',
  table: 'network_subnets',
  source: sql`select s.*, n.project_id as network_project_id, n.shared, n.external
    from network_subnets s join networks n on n.id = s.network_id`,
  visibleTo: (projectId) => sql`r.project_id = ${projectId} or r.network_project_id = ${projectId} or r.shared = 1`,
  target: (row) => targetOn(row, row.project_id),
  columns: {
    network_id: { column: 'network_id' },
    ip_version: { column: 'ip_version', type: 'integer' },
    cidr: { column: 'cidr', canonical: canonicalCidr },
    gateway_ip: { column: 'gateway_ip', canonical: canonicalAddress },
    enable_dhcp: { column: 'enable_dhcp', type: 'boolean' },
    ipv6_address_mode: { column: 'ipv6_address_mode' },
    ipv6_ra_mode: { column: 'ipv6_ra_mode' },
    shared: { column: 'shared', type: 'boolean' },
    'router:external': { column: 'external', type: 'boolean' },
  },
  fixed: {
    subnetpool_id: { value: null, reason: 'Berth has no subnet pools' },
    segment_id: { value: null, reason: 'Berth has no routed networks' },
    service_types: { value: [], reason: 'every subnet serves every kind of port' },
  },
  details: () =>
    Promise.resolve((row) => {
      const { allocation_pools, dns_nameservers, host_routes } = planOf(row);
      return { allocation_pools, dns_nameservers, host_routes };
    }),
};

export const subnetCollection = (settings: NetworkSettings): Collection<Row, typeof createBody, typeof updateBody> => ({
  ...readableSubnets,
  createBody,
  updateBody,

  async create(tx, { caller, body, standard, authorize }) {
    const network = await findVisible(tx, readableNetworks, caller, body.network_id);
    authorize(targetOn(network, standard.project_id));
    const base = { ip_version: Number(body.ip_version) === 4 ? 4 : 6, cidr: body.cidr } as const;
    await createSubnet(tx, network, standard, planSubnet(wishOf(base, body), settings));
  },
  update(tx, row, body) {
    const plan = planOf(row);
    // A limit that was lowered since must not lock the subnet.
    const limits = {
      max_dns_nameservers: Math.max(settings.max_dns_nameservers, plan.dns_nameservers.length),
      max_subnet_host_routes: Math.max(settings.max_subnet_host_routes, plan.host_routes.length),
    };
    return updateSubnet(tx, row, planSubnet(wishOf(plan, body), limits));
  },
  remove: deleteSubnet,
});
