import { parseCidr } from '../../../model/address.ts';
import type { ExtraRoute, RouterPort, RouterState } from '../../../model/router.ts';
import { ownerFor, pairs, type Ref, type WantedRow } from '../rows.ts';
import { switchOf } from './names.ts';

export interface RouterFacts extends RouterState {
  /** The ports behind its floating IPs that are bound to a chassis. */
  readonly portsOnChassis: ReadonlySet<string>;
  /** By the id of an IPv6 subnet. */
  readonly nameServers: ReadonlyMap<string, readonly string[]>;
}

type Gateway = NonNullable<RouterState['gateway']>;

const routerOf = ({ id }: RouterState): Ref => ({ table: 'Logical_Router', key: id, owner: ownerFor('router', id) });

const legOf = (router: RouterState, { id }: RouterPort): Ref => ({
  ...routerOf(router),
  table: 'Logical_Router_Port',
  key: id,
});

const legName = ({ id }: RouterPort): string => `lrp-${id}`;

/** A port's two ends: one on the router, and one on the network's switch. */
function portRows(router: RouterState, port: RouterPort, cells: WantedRow['cells']): WantedRow[] {
  const [self, name] = [routerOf(router), legName(port)];
  const networks = port.addresses.map(({ address, cidr }) => `${address}/${parseCidr(cidr).prefix}`);
  const announces = port.id === router.gateway?.id && router.admin_state_up;
  return [
    {
      ...legOf(router, port),
      cells: { ...cells, name, networks, mac: port.mac_address, enabled: port.admin_state_up },
      heldBy: [[self, 'ports']],
    },
    {
      table: 'Logical_Switch_Port',
      key: port.id,
      owner: self.owner,
      cells: {
        name: port.id,
        type: 'router',
        addresses: ['router'],
        enabled: port.admin_state_up && router.admin_state_up,
        options: pairs({ 'router-port': name, 'nat-addresses': announces ? 'router' : undefined }),
      },
      heldBy: [[switchOf(port.network.id), 'ports']],
    },
  ];
}

function advertisements(router: RouterFacts, port: RouterPort) {
  const advertised = port.addresses.find(({ ipv6_ra_mode }) => ipv6_ra_mode !== null);
  if (!advertised) return undefined;
  return pairs({
    address_mode: advertised.ipv6_ra_mode?.replace('-', '_'),
    mtu: String(port.network.mtu),
    send_periodic: 'true',
    // OVN announces one name server at most.
    rdnss: router.nameServers.get(advertised.subnet_id)?.[0],
  });
}

function interfaceRows(router: RouterFacts, port: RouterPort, hasGateway: boolean): WantedRow[] {
  // Otherwise the router's MAC would show on every port of the physical switch in turn.
  const staysAtGateway = hasGateway && !router.distributed && port.network.physical_network !== null;
  return portRows(router, port, {
    ipv6_ra_configs: advertisements(router, port),
    options: pairs({ 'reside-on-redirect-chassis': staysAtGateway ? 'true' : undefined }),
  });
}

/** OVN does not fragment, and without `gateway_mtu` it drops a packet that is too large and tells nobody. */
function gatewayRows(router: RouterState, gateway: Gateway): WantedRow[] {
  const mtus = [gateway, ...router.interfaces].map(({ network }) => network.mtu);
  const least = Math.min(...mtus);
  const differ = mtus.some((mtu) => mtu > least);
  return portRows(router, gateway, { options: pairs({ gateway_mtu: differ ? String(least) : undefined }) });
}

function chassisRows(router: RouterState, gateway: Gateway): WantedRow[] {
  const leg = legOf(router, gateway);
  return router.hosts.flatMap(({ chassis, priority }): WantedRow[] => {
    if (chassis === null) return [];
    const name = `${legName(gateway)}_${chassis}`;
    const cells = { name, chassis_name: chassis, priority };
    return [{ table: 'Gateway_Chassis', key: name, owner: leg.owner, cells, heldBy: [[leg, 'gateway_chassis']] }];
  });
}

function natRows(router: RouterFacts, gateway: Gateway): WantedRow[] {
  const self = routerOf(router);
  const nat = (key: string, cells: WantedRow['cells']): WantedRow => ({
    table: 'NAT',
    key: `${router.id} ${key}`,
    owner: self.owner,
    cells,
    heldBy: [[self, 'nat']],
  });
  const outside = gateway.addresses.find(({ version }) => version === 4)?.address;
  const inside = router.interfaces.flatMap(({ addresses }) => addresses).filter(({ version }) => version === 4);
  const masked = gateway.enable_snat && outside !== undefined ? inside : [];
  return [
    ...masked.map(({ cidr }) => nat(cidr, { type: 'snat', external_ip: outside, logical_ip: cidr })),
    ...router.floating_ips.map(({ id, address, fixed_address, port_id, mac_address }) =>
      nat(id, {
        type: 'dnat_and_snat',
        external_ip: address,
        logical_ip: fixed_address,
        // A port that no chassis has, such as a shared virtual address, can be served only at the gateway.
        ...(router.distributed &&
          router.portsOnChassis.has(port_id) && { logical_port: port_id, external_mac: mac_address }),
      }),
    ),
  ];
}

/** One for each IP version, unless an extra route takes its place. */
function defaultRoutes(router: RouterState, gateway: Gateway): ExtraRoute[] {
  return ['0.0.0.0/0', '::/0'].flatMap((destination) => {
    const { version } = parseCidr(destination);
    const nexthop = gateway.addresses.find((each) => each.version === version && each.gateway_ip)?.gateway_ip;
    return nexthop && !router.routes.some((route) => route.destination === destination) ? { destination, nexthop } : [];
  });
}

function routeRow(router: RouterState, { destination, nexthop }: ExtraRoute): WantedRow {
  const self = routerOf(router);
  return {
    table: 'Logical_Router_Static_Route',
    key: `${router.id} ${destination} ${nexthop}`,
    owner: self.owner,
    cells: { ip_prefix: destination, nexthop },
    heldBy: [[self, 'static_routes']],
  };
}

/** A gateway port with no chassis would answer for its address on every host at once, so it waits for one. */
function usableGateway({ gateway, hosts }: RouterState): Gateway | undefined {
  return gateway && gateway.addresses.length > 0 && hosts.some(({ chassis }) => chassis !== null) ? gateway : undefined;
}

/** `ha` shows only in how many hosts it has, and `distributed` in where its floating IPs are served. */
export function routerRows(router: RouterFacts): WantedRow[] {
  const gateway = usableGateway(router);
  const interfaces = router.interfaces.filter(({ addresses }) => addresses.length > 0);
  const routes = [...router.routes, ...(gateway ? defaultRoutes(router, gateway) : [])];
  // Without these, each router on an external network has flows and neighbour entries for every other.
  const options = pairs({ dynamic_neigh_routers: 'true', always_learn_from_arp_request: 'false' });
  const cells = { name: `berth-${router.id}`, enabled: router.admin_state_up, options };
  return [
    { ...routerOf(router), label: router.name, cells, heldBy: [] },
    ...interfaces.flatMap((port) => interfaceRows(router, port, gateway !== undefined)),
    ...(gateway ? [...gatewayRows(router, gateway), ...chassisRows(router, gateway), ...natRows(router, gateway)] : []),
    ...routes.map((route) => routeRow(router, route)),
  ];
}
