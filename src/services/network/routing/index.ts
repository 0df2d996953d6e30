import type { Finding } from '../../../audit/index.ts';
import type { Settings } from '../../../base/options.ts';
import type { Decisions } from '../../../decisions/index.ts';
import type { Fleet } from '../../../fleet/index.ts';
import type { Sagas } from '../../../saga/index.ts';
import { startLane, type LaneWorld } from '../backends/lane.ts';
import { watchOutcomes } from '../backends/outcomes.ts';
import { startOvn } from '../backends/ovn/index.ts';
import { providerBackend } from '../backends/provider-backend.ts';
import { startSimulatedPlane } from '../backends/simulated.ts';
import { builtInDriver } from '../model/built-in-driver.ts';
import type { networkOptions } from '../options.ts';
import { loadProviders } from '../providers/index.ts';
import { registerRouterSagas, type Routing } from '../sagas/index.ts';
import { auditRouters } from './audit.ts';
import { hostRegistry } from './host-registry.ts';
import { STRATEGIES, mostGateways } from './options.ts';
import { adoptProviders } from './provider-changes.ts';
import { startRescheduling } from './rescheduling.ts';

export interface RoutingDeps extends LaneWorld {
  readonly settings: Settings<typeof networkOptions>;
  readonly sagas: Sagas;
  readonly decisions: Decisions;
  readonly fleet: Fleet;
  readonly onStop: (stop: () => Promise<void>) => void;
}

/** Starts the data plane, real or simulated, and a lane for each driver that has a backend of its own. */
export async function startRouting(deps: RoutingDeps): Promise<Routing & { audit(): Promise<Finding[]> }> {
  const { db, clock, log, decisions, sagas, onStop } = deps;
  const settings = deps.settings.DEFAULT;
  const strategy = STRATEGIES[settings.router_scheduler_driver];
  const providers = await loadProviders(deps, (kind) => builtInDriver(kind, strategy, mostGateways(settings)));
  const world = { db, clock, log, decisions, settings, providers };

  const surroundings = { ...deps, hosts: hostRegistry };
  const { ovn_nb_connection, ovn_sb_connection } = deps.settings.ovn;
  const ovn = (ovn_nb_connection ?? ovn_sb_connection) && (await startOvn(surroundings));
  const plane = ovn ?? (await startSimulatedPlane(surroundings));
  onStop(() => plane.stop());
  await db.write((tx) => adoptProviders(tx, providers));
  for (const provider of providers.filter(({ driver }) => driver.apply !== undefined)) {
    const lane = await startLane(deps, providerBackend(world, provider));
    onStop(() => lane.stop());
  }
  const outcomes = watchOutcomes(world);
  onStop(() => outcomes.stop());
  onStop(startRescheduling(world));
  return {
    ...registerRouterSagas(sagas, { ...world, outcomes }),
    audit: async () => [...(await db.read((tx) => auditRouters(world, tx))), ...((await ovn?.audit()) ?? [])],
  };
}
