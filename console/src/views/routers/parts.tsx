import { Link } from 'wouter';
import type { GatewayHostView, RouterOverview } from '../../../../src/services/network/index.ts';
import { path } from '../../api/http.ts';
import { useCan } from '../../api/session.ts';
import { Status } from '../../ui/marks.tsx';

export type { GatewayHostView as GatewayHost, RouterOverview as Router };

export const POLL_MS = 5000;

/** Neutron calls a disabled router active, though it passes nothing. */
export function RouterStatus({ router: { status, admin_state_up: isUp } }: { readonly router: RouterOverview }) {
  if (status === 'ACTIVE' && !isUp) return <Status value="disabled" />;
  return <Status value={status} tone={status === 'PENDING_UPDATE' ? 'info' : undefined} />;
}

/** A gateway that OVN names need not be a host of the fleet, so only a simulated one is sure of a page. */
export function HostName({ host: { host, simulated } }: { readonly host: GatewayHostView }) {
  const hasPage = useCan('berth:hosts:show') && simulated;
  return hasPage ? <Link href={path`/fleet/hosts/${host}`}>{host}</Link> : host;
}

export const externalAddresses = ({ external_gateway_info: gateway }: RouterOverview): string[] =>
  gateway?.external_fixed_ips.map(({ ip_address }) => ip_address) ?? [];
