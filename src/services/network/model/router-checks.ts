// What must hold between a router's ports, routes and floating IPs.
import { badRequest } from '../../../base/errors.ts';
import { canonicalAddress, canonicalCidr, contains, overlap, parseAddress, parseCidr } from './address.ts';
import type { ExtraRoute, RouterAddress, RouterFloatingIp, RouterPort, RouterState } from './router.ts';

export const portsOfRouter = ({ gateway, interfaces }: RouterState): readonly RouterPort[] =>
  gateway ? [gateway, ...interfaces] : interfaces;

function isOnLink(address: string, ports: readonly RouterPort[]): boolean {
  const { version, value } = parseAddress(address);
  return ports.some(({ addresses }) =>
    addresses.some((own) => own.version === version && contains(parseCidr(own.cidr), value)),
  );
}

/** The routes and floating IPs that the router's ports cannot serve. */
export const strandedBy = (router: RouterState): { routes: ExtraRoute[]; floatingIps: RouterFloatingIp[] } => ({
  routes: router.routes.filter(({ nexthop }) => !isOnLink(nexthop, portsOfRouter(router))),
  floatingIps: router.floating_ips.filter(
    ({ fixed_address }) => router.gateway === null || !isOnLink(fixed_address, router.interfaces),
  ),
});

function clash(own: RouterAddress, other: RouterAddress): string | undefined {
  if (own.subnet_id === other.subnet_id) return `Router already has a port on subnet ${own.subnet_id}.`;
  if (own.version !== other.version || !overlap(parseCidr(own.cidr), parseCidr(other.cidr))) return undefined;
  return `Cidr ${own.cidr} of subnet ${own.subnet_id} overlaps with cidr ${other.cidr} of subnet ${other.subnet_id}.`;
}

/** Refuses a port whose subnets overlap those of the router's other ports. */
export function checkNewPort(router: RouterState, portId: string): void {
  const ports = portsOfRouter(router);
  const others = ports.filter(({ id }) => id !== portId).flatMap(({ addresses }) => addresses);
  for (const own of ports.find(({ id }) => id === portId)?.addresses ?? []) {
    const cause = others.map((other) => clash(own, other)).find((found) => found !== undefined);
    if (cause !== undefined) throw badRequest(`Bad router request: ${cause}`, 'BadRequest');
  }
}

export const routeKey = ({ destination, nexthop }: ExtraRoute): string => `${destination} via ${nexthop}`;

export function canonicalRoute({ destination, nexthop }: ExtraRoute): ExtraRoute {
  const { version } = parseCidr(destination);
  return { destination: canonicalCidr(destination), nexthop: canonicalAddress(nexthop, version) };
}

export function checkRoutes(router: RouterState, most: number): void {
  const { id, routes } = router;
  const invalid = (route: ExtraRoute, cause: string) =>
    badRequest(`Invalid route ${routeKey(route)}: ${cause}.`, 'InvalidRoutes');
  if (routes.length > most) throw badRequest(`Router ${id} may have at most ${most} routes.`, 'RoutesExhausted');
  const own = new Set(portsOfRouter(router).flatMap(({ addresses }) => addresses.map(({ address }) => address)));
  const seen = new Set<string>();
  for (const route of routes) {
    if (seen.has(routeKey(route))) throw invalid(route, 'it is given twice');
    if (own.has(route.nexthop)) throw invalid(route, 'the nexthop is used by the router');
    seen.add(routeKey(route));
  }
  const [stranded] = strandedBy(router).routes;
  if (stranded) throw invalid(stranded, 'the nexthop is not connected with the router');
}
