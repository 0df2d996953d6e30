import { ensure } from './furniture.ts';
import type { Call } from './own-client.ts';

const API = '/network/v2.0';

const ROUTER_FLAVORS = {
  basic: ['single_node', 'One gateway host. The cheapest; it stops when that host does.'],
  resilient: ['ha', 'Up to three gateway hosts. A standby takes over when the active one fails.'],
  distributed: ['dvr', "Routes and serves floating IPs on each server's own host. One gateway host does SNAT."],
  'distributed-resilient': ['dvrha', "Routes on each server's own host, with standby gateway hosts for SNAT."],
} as const;

export const SAMPLE_ROUTER = { name: 'edge', flavor: 'resilient' } as const;

/** Makes a flavor for each built-in driver, and gives their ids by name. */
export async function addRouterFlavors(call: Call): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  for (const [name, [driver, description]] of Object.entries(ROUTER_FLAVORS)) {
    const flavor = await ensure(call, `${API}/flavors`, name, { service_type: 'L3_ROUTER_NAT', description });
    ids.set(name, flavor.id);
    if (flavor.service_profiles?.length) continue;
    const made = await call<{ service_profile: { id: string } }>('POST', `${API}/service_profiles`, {
      service_profile: { driver, description: `For the flavor ${name}` },
    });
    await call('PUT', `${API}/flavors/${flavor.id}`, { flavor: { service_profiles: [made.service_profile.id] } });
  }
  return ids;
}

/** Joins `private` to `public`, and gives the router's id. */
export async function addSampleRouter(call: Call, ids: ReadonlyMap<string, string>): Promise<string> {
  const { id } = await ensure(call, `${API}/routers`, SAMPLE_ROUTER.name, {
    flavor_id: ids.get(SAMPLE_ROUTER.flavor),
    external_gateway_info: { network_id: ids.get('public') },
  });
  const inside = `${API}/ports?device_id=${id}&network_id=${ids.get('private') ?? ''}`;
  if ((await call<{ ports: unknown[] }>('GET', inside)).ports.length === 0) {
    await call('PUT', `${API}/routers/${id}/add_router_interface`, { subnet_id: ids.get('private-v4') });
  }
  return id;
}
