import { groupBy } from '../../../../../base/collections.ts';
import type { Flag } from '../../../../../store/index.ts';
import type { BindingRow, PortRow, SubnetRow } from '../../../db/tables.ts';
import { canonicalAddress, canonicalCidr } from '../../../model/address.ts';
import { canonicalMac } from '../../../model/mac.ts';
import { ownerFor, pairs, type Ref, type WantedRow } from '../rows.ts';
import { DEFAULT_DENY, dhcpOf, groupOf, switchOf } from './names.ts';
import { servesDhcp } from './networks.ts';

type PortAddress = Pick<SubnetRow, 'id' | 'network_id' | 'ip_version' | 'enable_dhcp' | 'ipv6_address_mode'> & {
  readonly address: string;
};

export interface PortFacts extends PortRow, Pick<BindingRow, 'host' | 'vnic_type'> {
  readonly network_up: Flag;
  /** Each with its subnet, in the order of the subnets. */
  readonly addresses: readonly PortAddress[];
  readonly groupIds: readonly string[];
}

interface AddressPair {
  readonly ip_address: string;
  readonly mac_address?: string;
}

/** For each MAC that the port may send from, the addresses that go with it. */
function permittedSources(port: PortFacts): Map<string, string[]> {
  const allowed = (JSON.parse(port.allowed_address_pairs) as AddressPair[]).map(({ ip_address: ip, mac_address }) => ({
    mac: canonicalMac(mac_address ?? port.mac_address),
    // With host bits, OVN would read a CIDR as one address.
    ip: ip.includes('/') ? canonicalCidr(ip) : canonicalAddress(ip),
  }));
  const sources = new Map([[port.mac_address, port.addresses.map(({ address }) => address)]]);
  for (const [mac, group] of groupBy(allowed, (pair) => pair.mac)) {
    sources.set(mac, [...(sources.get(mac) ?? []), ...group.map(({ ip }) => ip)]);
  }
  return sources;
}

/** A port has one set of options for each version. A subnet that gives out addresses goes before one that does not. */
function dhcpFor({ addresses }: PortFacts, version: 4 | 6): Ref | undefined {
  const served = addresses.filter((each) => each.ip_version === version && servesDhcp(each));
  const subnet = served.find((each) => each.ipv6_address_mode !== 'dhcpv6-stateless') ?? served[0];
  return subnet && dhcpOf(subnet);
}

export function portRows(port: PortFacts): WantedRow[] {
  // A router's ports are among its own rows, and a bare-metal node is reached over the physical network.
  if (port.role !== null || port.vnic_type === 'baremetal') return [];
  const isSecured = port.port_security_enabled === 1;
  const sources = isSecured ? [...permittedSources(port)] : [];
  const otherMacs = sources.map(([mac]) => mac).filter((mac) => mac !== port.mac_address);
  const groups = isSecured ? [DEFAULT_DENY, ...port.groupIds] : [];
  const own = [port.mac_address, ...port.addresses.map(({ address }) => address)].join(' ');
  return [
    {
      table: 'Logical_Switch_Port',
      key: port.id,
      owner: ownerFor('port', port.id),
      label: port.name,
      cells: {
        name: port.id,
        enabled: port.admin_state_up === 1 && port.network_up === 1,
        addresses: [own, ...(isSecured ? otherMacs : ['unknown'])],
        port_security: sources.map(([mac, ips]) => [mac, ...ips].join(' ')),
        // A comma would name a second chassis.
        options: pairs({ 'requested-chassis': port.host.replaceAll(',', '_') || undefined }),
        dhcpv4_options: dhcpFor(port, 4),
        dhcpv6_options: dhcpFor(port, 6),
      },
      heldBy: [switchOf(port.network_id), ...groups.map(groupOf)].map((holder) => [holder, 'ports']),
    },
  ];
}
