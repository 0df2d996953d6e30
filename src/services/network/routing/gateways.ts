import { Refusal, messageOf } from '../../../base/errors.ts';
import { newSeed, seededRandom } from '../../../base/random.ts';
import { clip, plural } from '../../../base/text.ts';
import { narrow, type Explanation } from '../../../scheduling/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { gatewayHosts, gatewayOf, hostsOfRouter, setRouterHosts } from '../db/agents.ts';
import { gatewayCheck, needsGateway, reaches, type GatewayHost } from '../model/gateway-fit.ts';
import type { GatewayRequest, Provider } from '../model/router-driver.ts';
import type { RouterState } from '../model/router.ts';
import type { RoutingWorld } from './world.ts';

export function recordDecision(
  { decisions }: RoutingWorld,
  tx: WriteTx,
  router: Pick<RouterState, 'id' | 'name' | 'project_id'>,
  operation: string,
  explanation: Explanation,
): Promise<void> {
  const subject = {
    resourceType: 'router',
    resourceId: router.id,
    resourceName: router.name,
    projectId: router.project_id,
  };
  return decisions.record(tx, [{ ...subject, operation, explanation }]);
}

const destination = ({ name, zones, simulated }: GatewayHost) => ({ name, zone: zones[0], simulated });

/** Records the hosts that a router now has, where no driver chose them. Tenants read `because`. */
export async function recordHosts(
  world: RoutingWorld,
  tx: WriteTx,
  router: Pick<RouterState, 'id' | 'name' | 'project_id'>,
  operation: string,
  because: string,
): Promise<void> {
  const [first, ...others] = (await hostsOfRouter(tx, router.id)).map(gatewayOf);
  await recordDecision(world, tx, router, operation, {
    candidate_kind: 'gateway',
    candidates: 0,
    steps: [],
    chosen: first && destination(first),
    because,
    companions: others.map(({ name }) => name),
  });
}

/** A driver may be plain JavaScript, so its answer is checked. */
function ask(
  { name, driver }: Provider,
  request: Omit<GatewayRequest, 'candidates'> & { candidates: readonly GatewayHost[] },
) {
  try {
    const { hosts = [], reason = '' } = driver.pickGateways?.(request) ?? {};
    const picked = [...new Set(hosts.map((host) => host.name))].map((host) => {
      const candidate = request.candidates.find((each) => each.name === host);
      if (!candidate) throw new Error('It picked a host that was no candidate.');
      return candidate;
    });
    return { picked, because: clip(reason, 200) };
  } catch (error) {
    const message = `Provider ${name} could not pick a gateway: ${clip(messageOf(error), 500)}`;
    throw new Refusal(409, message, 'RouterDriverVeto');
  }
}

/** Tenants read these, and learn from them how many hosts there are. */
function notesOn({ settings }: RoutingWorld, { ha }: RouterState, hosts: readonly GatewayHost[], replaced: number) {
  if (hosts.length === 0) {
    return [
      `The router waits for ${settings.router_auto_schedule ? 'a gateway that fits' : 'an operator to place it'}.`,
    ];
  }
  return [
    ...(replaced > 0 ? [`The router left ${plural(replaced, 'gateway')} that had gone down.`] : []),
    ...(ha ? [`The router has ${hosts.length === 1 ? 'no standby' : plural(hosts.length, 'gateway')}.`] : []),
  ];
}

/**
 * Lets a router's driver give it the gateway hosts that it lacks, and records why. Gives whether its hosts changed.
 * It leaves a host that cannot carry it, and, with automatic failover, one that is down if another can take its place.
 */
export async function placeRouter(
  world: RoutingWorld,
  tx: WriteTx,
  provider: Provider,
  router: RouterState,
  operation: string,
): Promise<boolean> {
  if (!provider.driver.pickGateways || !needsGateway(router)) return false;
  const all = await gatewayHosts(tx);
  const held = router.hosts.flatMap(({ host }) => all.filter((each) => each.name === host && reaches(each, router)));
  const leaving = world.settings.allow_automatic_l3agent_failover ? held.filter(({ alive }) => !alive) : [];
  const present = held.filter((host) => !leaving.includes(host));
  const others = all.filter((host) => !present.includes(host));
  const seed = newSeed();
  const { steps, picked, because } = world.decisions.timed('router', () => {
    const { survivors, steps } = narrow([{ name: 'gateway', prepare: gatewayCheck }], router, others);
    return { steps, ...ask(provider, { router, present, candidates: survivors, random: seededRandom(seed) }) };
  });

  const hosts = [...present, ...picked, ...leaving.slice(picked.length)];
  const changed = picked.length > 0 || hosts.length < router.hosts.length;
  if (changed)
    await setRouterHosts(
      tx,
      router.id,
      hosts.map(({ agentId }) => agentId),
    );
  const [first, ...standbys] = picked;
  if (first || (hosts.length === 0 && (changed || operation !== 'reschedule'))) {
    await recordDecision(world, tx, router, operation, {
      candidate_kind: 'gateway',
      candidates: others.length,
      steps,
      seed,
      ...(first && { chosen: destination(first), because }),
      companions: [...present, ...standbys].map(({ name }) => name),
      notes: notesOn(world, router, hosts, Math.min(picked.length, leaving.length)),
    });
  } else if (changed) {
    await recordHosts(world, tx, router, operation, 'it left the gateways that have no link to its external network');
  }
  return changed;
}
