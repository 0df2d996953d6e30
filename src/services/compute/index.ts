import type { Clock } from '../../base/clock.ts';
import type { Finding } from '../../audit/index.ts';
import type { Log } from '../../base/log.ts';
import type { Settings } from '../../base/options.ts';
import type { Decisions } from '../../decisions/index.ts';
import type { Fleet } from '../../fleet/index.ts';
import type { Api, Route, RuleTable } from '../../http/index.ts';
import type { Notifier } from '../../notifications/index.ts';
import type { Outbox, Sagas } from '../../saga/index.ts';
import type { Purge, Store } from '../../store/index.ts';
import type { Baremetal } from '../baremetal/index.ts';
import type { Identity } from '../identity/index.ts';
import type { Images } from '../image/index.ts';
import type { Networks } from '../network/index.ts';
import type { Placement } from '../placement/index.ts';
import { adoption, type Adoption } from './adoption.ts';
import { computeApi } from './api/api.ts';
import { cellRoutes, cellRules } from './api/cells.ts';
import { schedulerFactRoutes, schedulerFactRules } from './api/scheduler-facts.ts';
import { serverRules } from './api/servers/rules.ts';
import { auditServers } from './audit/index.ts';
import { catalogOptions, catalogRules, startCatalog } from './catalog.ts';
import { Cells } from './db/cells.ts';
import { computePurges } from './db/purges.ts';
import { hostOptions, hostRules, startHosts } from './host-admin.ts';
import { lookoutOver, type Lookout } from './lookout.ts';
import { hypervisorRunner } from './sagas/runners/hypervisors.ts';
import { followGuests, nodeRunner } from './sagas/runners/nodes.ts';
import { runnerByHost } from './sagas/runners/runner.ts';
import { schedulerOptions, startScheduler, type Scheduler, type SchedulerSettings } from './scheduler/index.ts';
import { serverOptions, type ServerSettings } from './server-options.ts';
import { startServers } from './servers.ts';

export type { Adoption, CopiedAggregate, CopiedServer } from './adoption.ts';
export { needsOf, totalOf } from './audit/claims.ts';
export { computeSchemas } from './db/schemas.ts';
export type { ServerGroup } from './db/server-groups.ts';
export { deviceDemands, deviceSettings } from './model/image-devices.ts';
export { featureDemands } from './model/implied-demands.ts';
export type { CapacityFilters, CapacityHost, CapacityMap, CapacityProvider } from './api/capacity.ts';
export type { Amount, CapacityTotals, HostCapacity, Measure, Tiles } from './model/capacity.ts';
export type { CellSummary } from './api/cells.ts';
export type { ServerOperation } from './api/servers/timelines.ts';
export { computeVersions } from './api/versions.ts';
export { isBareMetal } from './model/bare-metal.ts';
export type { Lookout, RefusedRequest } from './lookout.ts';
export { CROSS_CELL_RULE } from './model/cell-gates.ts';
export { hintedServers, type Located } from './model/affinity.ts';
export { capabilitiesOfNode, hindranceOf, placementClassOf, type NodeFacts } from './model/bare-metal.ts';
export type { Flavor } from './model/flavor.ts';
export { requireResizable, requireRoomForImage } from './model/flavor-fit.ts';
export { DISABLED_TRAIT, deviceTrait, imageTypeTrait } from './model/host-traits.ts';
export type { Aggregate, ComputeHost } from './model/host.ts';
export type { GroupRule, ImageMeta, RequestSpec } from './model/request-spec.ts';
export { providerOf } from './hosts/provider-upkeep.ts';
export { KNOWN_FILTERS, KNOWN_WEIGHERS, className, dependsOnLoad } from './scheduler/index.ts';
export { Decider, censusFor, loadPlugins, schedulerOptions } from './scheduler/index.ts';
export type { AsyncHostWeigher, HostFilter, HostState, HostWeigher, SchedulerPlugin } from './scheduler/index.ts';
export type { Choice, PortRules } from './scheduler/index.ts';
export type { HostRequest, Outcome, SchedulerSettings, Situation } from './scheduler/index.ts';

export const computeOptions = [catalogOptions, hostOptions, schedulerOptions, serverOptions] as const;

export const computeRules: RuleTable = {
  ...catalogRules,
  ...cellRules,
  ...hostRules,
  ...schedulerFactRules,
  ...serverRules,
};

export interface ComputeDependencies {
  readonly store: Store;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof catalogOptions & typeof hostOptions> & SchedulerSettings & ServerSettings;
  readonly sagas: Sagas;
  readonly outbox: Outbox;
  readonly notifier: Notifier | undefined;
  readonly decisions: Decisions;
  readonly fleet: Fleet;
  readonly projectExists: Identity['projectExists'];
  readonly placement: Placement;
  readonly images: Images;
  readonly networks: Networks;
  readonly baremetal: Baremetal;
  /** Hears of each part as it starts, so that a start that fails halfway can still be wound up. */
  readonly onStop: (stop: () => Promise<void>) => void;
}

export interface Compute {
  readonly api: Api;
  /** To be served under `/berth`. */
  readonly berthRoutes: readonly Route[];
  readonly scheduler: Scheduler;
  readonly lookout: Lookout;
  readonly adoption: Adoption;
  readonly purges: readonly Purge[];
  audit(): Promise<Finding[]>;
}

export async function startCompute(given: ComputeDependencies): Promise<Compute> {
  const { fleet, baremetal, onStop } = given;
  const deps = { ...given, db: given.store.api };
  const catalog = await startCatalog(deps);
  const cells = await Cells.open(deps);
  onStop(() => cells.stop());
  const hosts = await startHosts({ ...deps, cells, downCells: () => cells.probe() });
  onStop(hosts.stop);
  const scheduler = await startScheduler({
    ...deps,
    hosts: hosts.directory,
    portRules: baremetal.rules,
    cellIsUp: (cell) => cells.isUp(cell),
    recheckCells: () => cells.recheck(),
  });
  onStop(() => scheduler.stop());
  given.networks.onDemandChange(scheduler.followDemands);
  const hypervisors = hypervisorRunner({ ...deps, hosts: hosts.directory });
  const runner = runnerByHost(hosts.directory, { hypervisors, nodes: nodeRunner(deps) });
  const parts = { ...deps, cells, scheduler, runner, hosts: hosts.directory, quotas: catalog.quotas };
  const servers = startServers(parts);
  onStop(() => servers.stop());

  fleet.listen({
    async hostsReported(tx, reported) {
      await cells.add(
        tx,
        reported.map(({ cell }) => cell),
      );
      await hosts.hostsReported(tx, reported);
    },
    hostsRemoved: hosts.hostsRemoved,
    guestPowerChanged: (tx, { guestId }) => servers.powerChanged(tx, guestId, guestId),
  });

  baremetal.writer.listen(hosts.nodeChanged);
  baremetal.writer.listen(followGuests(servers.powerChanged));

  return {
    api: computeApi([...catalog.routes, ...hosts.routes, ...servers.routes]),
    berthRoutes: [...cellRoutes(parts), ...hosts.berthRoutes, ...schedulerFactRoutes(parts), ...servers.berthRoutes],
    scheduler,
    lookout: lookoutOver({ ...parts, portRules: baremetal.rules }),
    adoption: adoption({ ...parts, hosts: hosts.directory }),
    purges: computePurges(parts),
    audit: () => auditServers(parts),
  };
}
