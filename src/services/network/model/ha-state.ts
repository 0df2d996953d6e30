export type HaState = 'active' | 'standby' | 'unknown';

interface Carried {
  readonly ha: boolean;
  readonly isUp: boolean;
  readonly simulated: boolean;
  /** The agent on which a real backend last saw its gateway. */
  readonly activeAgentId: string | null;
}

interface Carrier {
  readonly agentId: string;
  readonly alive: boolean;
}

/** The part that each of a router's hosts plays, or null if it is not highly available. The preferred host is first. */
export function haStates(router: Carried, hosts: readonly Carrier[]): (HaState | null)[] {
  const live = hosts.filter(({ alive }) => alive);
  const active = router.simulated ? live[0] : live.find(({ agentId }) => agentId === router.activeAgentId);
  return hosts.map((host) => {
    if (!router.ha) return null;
    if (!host.alive) return 'unknown';
    if (!router.isUp) return 'standby';
    if (!active) return 'unknown';
    return host === active ? 'active' : 'standby';
  });
}
