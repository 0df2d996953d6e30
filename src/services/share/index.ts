import type { Registry } from 'prom-client';
import type { Finding } from '../../audit/index.ts';
import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { periodically, type Periodic } from '../../base/periodic.ts';
import type { Decisions } from '../../decisions/index.ts';
import type { Fleet } from '../../fleet/index.ts';
import type { Api, Route, RuleTable } from '../../http/index.ts';
import type { Sagas } from '../../saga/index.ts';
import { cloudIdOf, migrate, type Database, type Purge, type WriteTx } from '../../store/index.ts';
import { activeIqRoutes, activeIqRules, startActiveIq } from './active-iq/index.ts';
import type { ShareApiDeps } from './api/dependencies.ts';
import { poolOverviewRoute, poolOverviewRules } from './api/pool-overview.ts';
import { shareRules as apiRules } from './api/rules.ts';
import { shareApi } from './api/share-api.ts';
import { auditShares } from './audit.ts';
import { agentBackends } from './backends/agent.ts';
import type { BackendSource } from './backends/backend.ts';
import { BackendMonitor } from './backends/monitor.ts';
import { ontapBackends } from './backends/ontap/index.ts';
import { complaintPurge } from './db/complaints.ts';
import { shareSchema } from './db/tables.ts';
import { adoptTypes, type CopiedType } from './db/types.ts';
import type { ShareSettings } from './options.ts';
import { registerShareSagas } from './sagas/index.ts';
import { poolFilters, poolWeighers } from './scheduler/index.ts';
import { usesActiveIq } from './scheduler/options.ts';
import { Placer } from './scheduler/placer.ts';
import { PoolDirectory } from './scheduler/pool-directory.ts';

export { shareSchema };
export type { AdviceView } from './active-iq/routes.ts';
export type { PoolOverview, PoolPage } from './api/pool-overview.ts';
export { shareVersions } from './api/versions.ts';
export { faultOfExpression } from './model/expression/index.ts';
export { partsOfPool } from './model/pool.ts';
export type { ShareRequest } from './model/share.ts';
export { shareOptions } from './options.ts';

export const shareRules: RuleTable = { ...apiRules, ...activeIqRules, ...poolOverviewRules };

export interface ShareDeps extends Pick<ShareApiDeps, 'projectExists'> {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: ShareSettings;
  readonly sagas: Sagas;
  readonly decisions: Decisions;
  readonly fleet: Fleet;
  readonly metrics: Registry;
  readonly hasActiveIqStandIn?: boolean | undefined;
}

export interface Shares {
  readonly api: Api;
  /** Below `/berth`. */
  readonly berthRoutes: readonly Route[];
  /** Asks every backend for its pools. Call once the simulated hosts are up: the first call starts the periodic work. */
  refresh(): Promise<void>;
  readonly scheduler: { readonly pools: Pick<PoolDirectory, 'current'>; readonly placer: Pick<Placer, 'decide'> };
  /** Stores another cloud's types with their ids, whatever their extra specs ask for. */
  adoptTypes(tx: WriteTx, types: readonly CopiedType[]): Promise<void>;
  readonly purges: readonly Purge[];
  audit(): Promise<Finding[]>;
  stop(): Promise<void>;
}

export async function startShares(deps: ShareDeps): Promise<Shares> {
  const { db, clock, settings } = deps;
  const {
    periodic_interval,
    storage_availability_zone: defaultZone,
    message_ttl,
    scheduler_max_attempts,
  } = settings.DEFAULT;
  const intervalMs = periodic_interval * 1000;
  await migrate(db, shareSchema);
  const adviser = usesActiveIq(settings) ? startActiveIq(deps) : undefined;
  const cloudId = await cloudIdOf(db);
  const agents = agentBackends(deps);
  const sources: BackendSource[] = [agents, ontapBackends({ ...deps, cloudId })];
  const backends = new BackendMonitor({ ...deps, sources, defaultZone, intervalMs });
  const pools = new PoolDirectory(db);
  const scheduling = {
    filters: poolFilters(settings),
    weighers: poolWeighers(settings),
    adviser: adviser && { ...adviser, clock },
  };
  const placer = new Placer({ ...deps, ...scheduling, pools, maxAttempts: scheduler_max_attempts });
  const { operations, keepUp } = registerShareSagas({ ...deps, placer, backends, messagesKeptMs: message_ttl * 1000 });
  let upkeep: Periodic | undefined;
  // A denial that waits for a host takes effect as soon as the host is back.
  agents.onChange?.(() => upkeep?.wake());
  return {
    api: shareApi({ ...deps, operations, pools }),
    berthRoutes: [...activeIqRoutes(adviser), poolOverviewRoute(pools, adviser)],
    scheduler: { pools, placer },
    async refresh() {
      await backends.refresh();
      upkeep ??= periodically(deps, 'share upkeep', intervalMs, () => db.write(keepUp));
    },
    adoptTypes,
    purges: [complaintPurge(db)],
    audit: () => auditShares({ ...deps, backends }),
    async stop() {
      await Promise.all([upkeep?.stop(), backends.stop(), adviser?.stop()]);
    },
  };
}
