import { clip } from '../../../base/text.ts';
import type { Rejection } from '../../../scheduling/index.ts';
import type { Gateway } from './router-driver.ts';
import type { RouterState } from './router.ts';

export interface GatewayHost extends Gateway {
  readonly agentId: string;
  readonly alive: boolean;
  readonly enabled: boolean;
  /** With null, it reaches all of them. */
  readonly physicalNetworks: readonly string[] | null;
}

const DOWN: Rejection = { code: 'down', reason: 'are down', source: 'operator' };
const DISABLED: Rejection = { code: 'disabled', reason: 'are disabled', source: 'operator' };
const CUT_OFF: Rejection = {
  code: 'no-physical-network',
  reason: 'have no link to the external network',
  source: 'operator',
};

/** A router cannot stay on a host that fails this. */
export function reaches({ physicalNetworks }: GatewayHost, { gateway }: RouterState): boolean {
  const needed = gateway?.network.physical_network ?? null;
  return needed === null || physicalNetworks === null || physicalNetworks.includes(needed);
}

/** Says why a host cannot be given this router. */
export function gatewayCheck(router: RouterState): (host: GatewayHost) => Rejection | undefined {
  const hints = router.availability_zone_hints;
  const elsewhere: Rejection = {
    code: 'wrong-zone',
    reason: `are outside the zones ${clip(hints.join(', '))}`,
    source: 'zone',
    origin: 'availability_zone_hints',
  };
  return (host) => {
    if (!host.alive) return DOWN;
    if (!host.enabled) return DISABLED;
    if (hints.length > 0 && !host.zones.some((zone) => hints.includes(zone))) return elsewhere;
    return reaches(host, router) ? undefined : CUT_OFF;
  };
}

/** A highly available router is placed at once, and any other when it gets its first port. */
export const needsGateway = ({ ha, gateway, interfaces }: RouterState): boolean =>
  ha || gateway !== null || interfaces.length > 0;
