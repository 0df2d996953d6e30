import { createHash } from 'node:crypto';
import type { NetworkRow, SubnetRow } from '../../../db/tables.ts';
import { canonicalAddress, formatAddress, parseAddress, parseCidr } from '../../../model/address.ts';
import type { HostRoute } from '../../../model/subnet.ts';
import { pairs, type WantedRow } from '../rows.ts';
import { dhcpOf, switchOf } from './names.ts';
import { acl } from './security.ts';

export interface DhcpDefaults {
  readonly dns_servers: readonly string[];
  readonly dhcp_default_lease_time: number;
}

export interface NetworkFacts extends NetworkRow {
  readonly subnets: readonly SubnetRow[];
}

export const servesDhcp = (subnet: Pick<SubnetRow, 'enable_dhcp' | 'ipv6_address_mode'>): boolean =>
  subnet.enable_dhcp === 1 && subnet.ipv6_address_mode !== 'slaac';

export function nameServersOf(subnet: SubnetRow, defaults: DhcpDefaults): string[] {
  const own = JSON.parse(subnet.dns_nameservers) as string[];
  const servers = own.length > 0 ? own : defaults.dns_servers;
  return servers.filter((server) => parseAddress(server).version === subnet.ip_version);
}

const braced = (items: readonly string[]) => (items.length > 0 ? `{${items.join(', ')}}` : undefined);

/** Locally administered, and the same at every start. */
function serverMac({ id }: SubnetRow): string {
  const octets = createHash('sha256').update(id).digest('hex').slice(0, 10);
  return `0a${octets.replaceAll(/../g, ':$&')}`;
}

/** Without a gateway, the subnet's own address stands in. */
const serverAddress = ({ gateway_ip, cidr }: SubnetRow): string =>
  gateway_ip === null ? formatAddress(4, parseCidr(cidr).first) : canonicalAddress(gateway_ip);

/** A client that is given routes ignores the `router` option (RFC 3442), so they must hold the default one too. */
function routesOf({ host_routes, gateway_ip }: SubnetRow): string[] {
  const routes = JSON.parse(host_routes) as HostRoute[];
  const lacksDefault = routes.length > 0 && !routes.some(({ destination }) => destination === '0.0.0.0/0');
  if (lacksDefault && gateway_ip !== null) routes.push({ destination: '0.0.0.0/0', nexthop: gateway_ip });
  return routes.map(({ destination, nexthop }) => `${destination},${nexthop}`);
}

function dhcpOptions(network: NetworkRow, subnet: SubnetRow, defaults: DhcpDefaults) {
  const dns_server = braced(nameServersOf(subnet, defaults));
  if (subnet.ip_version === 6) {
    const isStateless = subnet.ipv6_address_mode === 'dhcpv6-stateless';
    return pairs({ server_id: serverMac(subnet), dns_server, dhcpv6_stateless: isStateless ? 'true' : undefined });
  }
  return pairs({
    server_id: serverAddress(subnet),
    server_mac: serverMac(subnet),
    lease_time: String(defaults.dhcp_default_lease_time),
    mtu: String(network.mtu),
    router: subnet.gateway_ip ?? undefined,
    dns_server,
    classless_static_route: braced(routesOf(subnet)),
  });
}

/** A guest may ask for its address whatever its groups say. OVN lets its own answers through. */
const dhcpRequests = (subnet: SubnetRow): string =>
  subnet.ip_version === 4
    ? `ip4.dst == {255.255.255.255, ${serverAddress(subnet)}} && udp.src == 68 && udp.dst == 67`
    : 'ip6.dst == ff02::1:2 && udp.src == 546 && udp.dst == 547';

function uplinkOf(network: NetworkRow): WantedRow[] {
  if (network.physical_network === null) return [];
  const [holder, name, tag] = [switchOf(network.id), `provnet-${network.id}`, network.segmentation_id ?? undefined];
  const cells = {
    name,
    type: 'localnet',
    addresses: ['unknown'],
    options: pairs({ network_name: network.physical_network }),
    enabled: network.admin_state_up === 1,
    tag,
    tag_request: tag,
  };
  return [{ table: 'Logical_Switch_Port', key: name, owner: holder.owner, cells, heldBy: [[holder, 'ports']] }];
}

export function networkRows(network: NetworkFacts, defaults: DhcpDefaults): WantedRow[] {
  const self = switchOf(network.id);
  const served = network.subnets.filter(servesDhcp);
  return [
    { ...self, label: network.name, cells: { name: `berth-${network.id}` }, heldBy: [] },
    ...uplinkOf(network),
    ...served.map((subnet) => ({
      ...dhcpOf(subnet),
      cells: { cidr: subnet.cidr, options: dhcpOptions(network, subnet, defaults) },
      heldBy: [],
    })),
    ...[...new Set(served.map(dhcpRequests))].map((match) => acl(self, 'from-lport', match, 'allow')),
  ];
}
