// Joining a router to its networks, and parting it from them.
import { isDeepStrictEqual } from 'node:util';
import { badRequest, conflict, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { flag, type WriteTx } from '../../../store/index.ts';
import { findPortNetwork, type FixedIpWish, type PortNetwork } from '../db/addresses.ts';
import { floatingIpsOn } from '../db/floating-ips.ts';
import { deletePort } from '../db/ports.ts';
import { adoptPort, createOwnPort, interfaceOwner, narrowedTo, readdressOwnPort } from '../db/router-ports.ts';
import type { RouterRow } from '../db/router-tables.ts';
import { setRouter } from '../db/routers.ts';
import type { PortRow, SubnetRow } from '../db/tables.ts';
import { checkNewPort, routeKey, strandedBy } from '../model/router-checks.ts';
import type { RouterFloatingIp, RouterPort, RouterState } from '../model/router.ts';
import { stateOf } from './edits.ts';
import type { RouterSettings } from './options.ts';

/** A router's whole state is read at each change. */
const MAX_INTERFACES = 256;

export const badRouterRequest = (cause: string) => badRequest(`Bad router request: ${cause}.`, 'BadRequest');

const interfaceOf = (router: RouterRow) =>
  ({ role: 'router-interface', device_id: router.id, device_owner: interfaceOwner(router) }) as const;

async function checkedInterface(tx: WriteTx, routerId: string, portId: string): Promise<RouterPort> {
  const router = await stateOf(tx, routerId);
  if (router.interfaces.length > MAX_INTERFACES) {
    throw conflict(`A router may have at most ${MAX_INTERFACES} interfaces.`, 'OverQuota');
  }
  checkNewPort(router, portId);
  const added = router.interfaces.find(({ id }) => id === portId);
  if (!added?.addresses.length) throw badRouterRequest('a router port must have at least one fixed IP');
  if (new Set(added.addresses.filter(({ version }) => version === 4).map(({ subnet_id }) => subnet_id)).size > 1) {
    throw badRouterRequest('a router port cannot have more than one IPv4 subnet');
  }
  return added;
}

/** The new interface takes the subnet's gateway address. */
export async function attachSubnet(
  { base_mac }: RouterSettings,
  tx: WriteTx,
  router: RouterRow,
  before: RouterState,
  { id, network_id, gateway_ip, ipv6_ra_mode, ipv6_address_mode }: SubnetRow,
): Promise<RouterPort> {
  if (gateway_ip === null) throw badRouterRequest('the subnet of a router interface must have a gateway IP');
  if (ipv6_ra_mode === null && ipv6_address_mode !== null) {
    throw badRouterRequest(`subnet ${id} has no ipv6_ra_mode, so it expects a router outside the cloud`);
  }
  if (before.interfaces.some(({ addresses }) => addresses.some(({ subnet_id }) => subnet_id === id))) {
    throw badRouterRequest(`the router already has a port on subnet ${id}`);
  }
  const network = narrowedTo((await findPortNetwork(tx, network_id)) as PortNetwork, (subnet) => subnet.id === id);
  const portId = await createOwnPort(tx, network, {
    ...interfaceOf(router),
    projectId: router.project_id,
    baseMac: base_mac,
    fixedIps: [{ subnet_id: id, ip_address: gateway_ip }],
  });
  return checkedInterface(tx, router.id, portId);
}

export async function attachPort(tx: WriteTx, router: RouterRow, port: PortRow): Promise<RouterPort> {
  const [floatingIp] = await floatingIpsOn(tx, port.id);
  const user = port.machine_id ?? floatingIp?.id ?? port.device_id;
  if (user !== '') throw conflict(`Port ${port.id} is in use by ${clip(user)}.`, 'PortInUse');
  await adoptPort(tx, port, interfaceOf(router));
  return checkedInterface(tx, router.id, port.id);
}

export interface InterfaceWish {
  readonly port_id?: string | undefined;
  readonly subnet_id?: string | undefined;
}

export function findInterface({ id, interfaces }: RouterState, { port_id, subnet_id = '' }: InterfaceWish): RouterPort {
  const isOnSubnet = ({ addresses }: RouterPort) => addresses.some((each) => each.subnet_id === subnet_id);
  const found = interfaces.find((port) => (port_id === undefined ? isOnSubnet(port) : port.id === port_id));
  if (found && (subnet_id === '' || isOnSubnet(found))) return found;
  if (found) throw badRequest(`Port ${found.id} is not on subnet ${clip(subnet_id)}.`, 'SubnetMismatchForPort');
  throw port_id === undefined
    ? notFound(`Router ${id} has no interface on subnet ${clip(subnet_id)}.`, 'RouterInterfaceNotFoundForSubnet')
    : notFound(`Router ${id} has no interface with id ${clip(port_id)}.`, 'RouterInterfaceNotFound');
}

/** The address is one of the router's own subnet. The floating IP itself may be another project's. */
const floatingIpTo = ({ fixed_address }: RouterFloatingIp): string => `the floating IP that leads to ${fixed_address}`;

/** With `subnetId`, a port that is on other subnets too stays on those. */
export async function detachInterface(
  tx: WriteTx,
  router: RouterState,
  port: RouterPort,
  subnetId?: string,
): Promise<void> {
  const addresses = port.addresses.filter(({ subnet_id }) => subnetId !== undefined && subnet_id !== subnetId);
  const { routes, floatingIps } = strandedBy({
    ...router,
    interfaces: router.interfaces.map((each) => (each === port ? { ...port, addresses } : each)),
  });
  const subject = `The interface ${port.id} of router ${router.id} is needed by`;
  if (floatingIps[0]) throw conflict(`${subject} ${floatingIpTo(floatingIps[0])}.`, 'RouterInterfaceInUseByFloatingIP');
  if (routes[0]) throw conflict(`${subject} the route to ${routeKey(routes[0])}.`, 'RouterInterfaceInUseByRoute');
  if (addresses.length === 0) return deletePort(tx, port.id);
  const network = narrowedTo((await findPortNetwork(tx, port.network.id)) as PortNetwork, ({ id }) => id !== subnetId);
  await readdressOwnPort(tx, network, port.id, fixedIpsOfPort({ addresses }));
}

const fixedIpsOfPort = ({ addresses }: Pick<RouterPort, 'addresses'>) =>
  addresses.map(({ subnet_id, address }) => ({ subnet_id, ip_address: address }));

async function checkGateway(tx: WriteTx, routerId: string, portId: string): Promise<void> {
  const router = await stateOf(tx, routerId);
  checkNewPort(router, portId);
  const clash = router.gateway?.addresses.find(({ address, gateway_ip }) => address === gateway_ip);
  if (clash) throw badRouterRequest(`the external IP ${clash.address} is that of its subnet's own gateway`);
}

export interface GatewayWish {
  readonly network: PortNetwork;
  readonly enableSnat: boolean | undefined;
  readonly fixedIps: readonly FixedIpWish[] | undefined;
}

/** Sets, changes or, with no wish, clears the external gateway. Gives the id of its port if that is new. */
export async function setGateway(
  settings: RouterSettings,
  tx: WriteTx,
  { id, gateway, floating_ips }: Pick<RouterState, 'id' | 'gateway' | 'floating_ips'>,
  wish: GatewayWish | undefined,
): Promise<string | undefined> {
  const stays = gateway !== null && gateway.network.id === wish?.network.id;
  if (gateway && !stays) {
    if (floating_ips[0]) {
      const message = `The gateway of router ${id} is needed by ${floatingIpTo(floating_ips[0])}.`;
      throw conflict(message, 'RouterExternalGatewayInUseByFloatingIp');
    }
    await deletePort(tx, gateway.id);
  }
  if (!wish) return undefined;
  const { network, enableSnat = stays ? gateway.enable_snat : settings.enable_snat_by_default, fixedIps } = wish;
  if (network.external === 0) throw badRouterRequest(`network ${network.id} is not an external network`);
  await setRouter(tx, id, { enable_snat: flag(enableSnat) });
  if (stays) {
    if (!fixedIps || isDeepStrictEqual(fixedIps, fixedIpsOfPort(gateway))) return undefined;
    await readdressOwnPort(tx, network, gateway.id, fixedIps);
    await checkGateway(tx, id, gateway.id);
    return undefined;
  }
  // It is the network's, so that the router's owner can neither see nor change it.
  const portId = await createOwnPort(tx, network, {
    role: 'router-gateway',
    device_id: id,
    device_owner: 'network:router_gateway',
    projectId: network.network_project_id,
    baseMac: settings.base_mac,
    fixedIps,
  });
  await checkGateway(tx, id, portId);
  return portId;
}
