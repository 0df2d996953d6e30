import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import type { Decisions } from '../../../decisions/index.ts';
import type { Database } from '../../../store/index.ts';
import type { Networks } from '../../network/index.ts';
import type { Placement } from '../../placement/index.ts';
import { stillUnplaced } from '../db/host-assignments.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';
import { claimAlternate, claimProposals, recount, releaseClaim } from './claims.ts';
import { Decider } from './decider.ts';
import { NO_PORT_RULES, type PortRules } from './filters/nodes.ts';
import { ImageCensus } from './image-census.ts';
import { moveErrand, redirectMove, settleMoveClaims } from './move-claims.ts';
import { ABSENT_WEIGHERS, className, propertyWeights, type SchedulerSettings } from './options.ts';
import { Placer } from './placer.ts';
import { loadPlugins } from './plugins.ts';
import { followDemands } from './port-claims.ts';
import type { Scheduler } from './scheduler.ts';

export { Decider, type Outcome, type Situation } from './decider.ts';
export { dependsOnLoad } from './filters/extra-specs.ts';
export type { PortRules } from './filters/nodes.ts';
export type { HostRequest } from './host-request.ts';
export type { HostState } from './host-state.ts';
export { KNOWN_FILTERS, KNOWN_WEIGHERS, className, schedulerOptions, type SchedulerSettings } from './options.ts';
export type { AsyncHostWeigher, HostFilter, HostWeigher, SchedulerPlugin } from './plugins.ts';
export { loadPlugins } from './plugins.ts';
export type { Choice } from './promised.ts';
export { NoValidHost, type Placed, type Scheduler } from './scheduler.ts';

export interface SchedulerDeps {
  /** The API database, with the server mappings in it. */
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: SchedulerSettings;
  readonly placement: Pick<Placement, 'index' | 'catchUp' | 'claim' | 'heldBy' | 'release'>;
  readonly hosts: Pick<HostDirectory, 'revision' | 'all' | 'named' | 'aggregates' | 'catchUp' | 'countServer'>;
  readonly decisions: Pick<Decisions, 'record' | 'addReschedule' | 'timed'>;
  readonly networks: Pick<Networks, 'portProviders' | 'setPortProviders'>;
  /** The hosts of a cell that is not up are removed, with that reason. */
  readonly cellIsUp?: (cell: string) => boolean;
  readonly recheckCells?: () => Promise<void>;
  readonly portRules?: PortRules;
}

/** As in Nova, an aggregate's multiplier cannot switch the weigher on. */
export function censusFor({ filter_scheduler: options }: SchedulerSettings): ImageCensus | undefined {
  if (options.image_props_weight_multiplier === 0) return undefined;
  return new ImageCensus(propertyWeights(options.image_props_weight_setting));
}

export async function startScheduler(given: SchedulerDeps): Promise<Scheduler> {
  const census = censusFor(given.settings);
  const deps = { portRules: NO_PORT_RULES, ...given, census };
  const { db, log, settings, placement, hosts, cellIsUp, portRules } = deps;
  for (const name of settings.filter_scheduler.weight_classes.map(className)) {
    if (ABSENT_WEIGHERS.includes(name)) log.warn({}, `weight_classes names ${name}, which has no effect in Berth`);
  }
  const plugin = await loadPlugins(settings.filter_scheduler.plugins);
  const decider = new Decider({ settings, index: placement.index, hosts, plugin, census, cellIsUp, portRules });
  async function catchUp(): Promise<void> {
    await Promise.all([placement.catchUp(), hosts.catchUp(), deps.recheckCells?.()]);
  }
  const placer = new Placer({ ...deps, decider, catchUp });
  const counting = census?.follow(deps);

  return {
    decider,
    plugin,
    stop: async () => counting?.stop(),
    place: (spec, serverIds, transact) =>
      placer.place(
        {
          spec,
          serverIds,
          operation: 'create',
          stillWaiting: (tx) => stillUnplaced(tx, serverIds),
          claim: (tx, proposals) => claimProposals(deps, tx, spec, proposals),
        },
        transact,
      ),
    placeMove: async (spec, move, transact) =>
      placer.place(await db.read((tx) => moveErrand(deps, tx, spec, move)), transact),
    redirectMove: (tx, spec, move, cause) => redirectMove(deps, decider, tx, spec, move, cause),
    settleMove: (tx, spec, move, kept) => settleMoveClaims(deps, tx, spec, move, kept),
    noteMoved: (tx, { image }, serverId, from, host) => recount(deps, tx, serverId, from, { host, image }),
    reschedule: (tx, spec, serverId, cause) => claimAlternate(deps, decider, tx, { spec, serverId, cause }),
    followDemands: (tx, change) => followDemands(deps, tx, change),
    release: (tx, serverId) => releaseClaim(deps, tx, serverId),
    validate: (spec) => decider.validate(spec),
    async checkRebuild(spec, serverId, host) {
      await catchUp();
      const { survivors, steps } = decider.judgeRebuild(decider.read(spec), host);
      if (survivors.length > 0) return;
      const why = { candidate_kind: 'host', candidates: steps.length, steps, revision: placement.index.revision };
      throw await placer.refusal(spec, [serverId], 'rebuild', why);
    },
  };
}
