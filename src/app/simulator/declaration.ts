// Making the fleet's simulated hosts and pools those of a fleet file.
import { OperatorError, isRefusal } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { Fleet, Heir } from '../../fleet/index.ts';
import type { SimulatedHost } from './hosts.ts';
import { withBackends, type SimulatedPool } from './pools.ts';
import { poolsIn } from './sections.ts';
import type { SimulatorState } from './state.ts';

export interface Declaration {
  /** With its listener in place. */
  readonly fleet: Fleet;
  readonly log: Log;
  /** All the simulated hosts and pools that there should be. With neither, those of the last start carry on. */
  readonly hosts?: readonly SimulatedHost[] | undefined;
  readonly pools?: readonly SimulatedPool[] | undefined;
}

/** The pools that there should be: those that were asked for, and any other that still has shares. */
async function poolsToKeep({ fleet, log, pools = [] }: Declaration, state: SimulatorState) {
  const wanted = new Map(pools.map((pool) => [pool.name, pool]));
  for (const name of await fleet.simulation.poolsInUse()) {
    const known = poolsIn(state).get(name);
    if (!known || wanted.has(name)) continue;
    log.warn({ pool: name }, `simulated pool ${name} has left the fleet file, and stays for now: it has shares`);
    wanted.set(name, known);
  }
  return wanted;
}

function storePools(state: SimulatorState, pools: ReadonlyMap<string, SimulatedPool>): void {
  const stored = poolsIn(state);
  for (const [name] of stored.entries()) if (!pools.has(name)) stored.set(name, undefined);
  for (const [name, pool] of pools) {
    if (JSON.stringify(stored.get(name)) !== JSON.stringify(pool)) stored.set(name, pool);
  }
}

export async function declare(declaration: Declaration, state: SimulatorState, heir: Heir): Promise<void> {
  if (!declaration.hosts && !declaration.pools) return;
  const { fleet, log, hosts = [] } = declaration;
  const pools = await poolsToKeep(declaration, state);
  const kept = await fleet.simulation
    .declare(heir, withBackends(hosts, [...pools.values()]))
    .catch((error: unknown) => {
      if (!isRefusal(error) || error.status >= 500) throw error;
      throw new OperatorError(`The simulated hosts cannot be loaded, and are as they were. ${error.message}`);
    });
  for (const { name, reason } of kept) {
    log.warn({ host: name }, `simulated host ${name} has left the fleet file, and stays for now: ${reason}`);
  }
  storePools(state, pools);
  const delays = state.section<number>('delays');
  for (const { name, delayMs } of hosts) {
    if ((delays.get(name) ?? 0) !== delayMs) delays.set(name, delayMs || undefined);
  }
}
