import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import type { Settings } from '../../base/options.ts';
import { migrate, type Database } from '../../store/index.ts';
import { contentRoutes } from './api/contents.ts';
import { EmptyQueryRecorder } from './api/empty-query-recorder.ts';
import { explanationRoutes } from './api/explanations.ts';
import { placementApi } from './api/placement-api.ts';
import { releaseAllocations, replaceAllocations } from './db/allocations.ts';
import { auditPlacement } from './db/audit.ts';
import { consumersOfType, findConsumers, type Holding } from './db/consumers.ts';
import { emptyQuerySchema } from './db/empty-queries.ts';
import { startIndexFeed } from './db/index-feed.ts';
import { adoptNames } from './db/names.ts';
import { adoptProviders } from './db/adoption.ts';
import { removeProviderTree, reportProviders, setAggregate, setTrait } from './db/reports.ts';
import { placementSchema } from './db/tables.ts';
import { viewOf } from './model/view.ts';
import type { placementOptions } from './options.ts';
import type { Claim, Placement } from './placement.ts';

export { placementRules } from './api/rules.ts';
export { placementVersions } from './api/versions.ts';
export { mapAmounts } from './model/claims.ts';
export type { Feasibility, PlacementIndexView, ResourceColumn, Slot, Way } from './model/index-view.ts';
export { ProviderIndex } from './model/provider-index.ts';
export { capacityOf, type Provider as IndexedProvider } from './model/provider.ts';
export { viewOf } from './model/view.ts';
export type { Allocations, CandidateQuery, Constraint, RequestGroup, Resources } from './model/query.ts';
export type { ProviderReport, TreeReport } from './model/report.ts';
export { isCustomName, isStandardResourceClass, isStandardTrait } from './model/vocabulary.ts';
export { shortage, wordConstraint } from './model/wording.ts';
export { placementOptions } from './options.ts';

export const placementSchemas = [placementSchema, emptyQuerySchema];
export type { Claim, Placement } from './placement.ts';

export interface PlacementDependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof placementOptions>;
}

const holdingOf = ({ consumer: uuid, consumerType: type, ...rest }: Claim): Holding => ({ uuid, type, ...rest });

export async function startPlacement({ db, clock, log, settings }: PlacementDependencies): Promise<Placement> {
  await migrate(db, placementSchema);
  await migrate(db, emptyQuerySchema);
  const feed = await startIndexFeed({ db, clock, log }, settings.placement.change_log_size);
  const { extra_standard_traits: traits, extra_standard_resource_classes: classes } = settings.placement;
  if (traits.length > 0) await feed.commit((tx) => adoptNames(tx, 'trait', traits));
  if (classes.length > 0) await feed.commit((tx) => adoptNames(tx, 'class', classes));
  const emptyQueries = new EmptyQueryRecorder({ db, clock, log, index: feed.index, settings: settings.placement });
  const backend = { db, clock, feed, emptyQueries, settings: settings.placement };
  return {
    api: placementApi(backend, settings.oslo_policy.enforce_scope),
    berthRoutes: [...explanationRoutes(backend), ...contentRoutes(backend)],
    index: viewOf(feed.index, settings.placement.max_search_steps),
    catchUp: () => feed.catchUp(),
    reportProviders: async (tx, reports) => feed.publish(tx, await reportProviders(tx, reports)),
    adoptProviders: async (tx, providers) => feed.publish(tx, await adoptProviders(tx, providers)),
    removeProviderTree: async (tx, roots) => feed.publish(tx, await removeProviderTree(tx, roots)),
    setTrait: async (tx, uuid, trait, present) => feed.publish(tx, await setTrait(tx, uuid, trait, present)),
    setAggregate: async (tx, uuid, providers, member) =>
      feed.publish(tx, await setAggregate(tx, uuid, providers, member)),
    async claim(tx, ...claims) {
      const held = await findConsumers(
        tx,
        claims.map(({ consumer }) => consumer),
      );
      const wanted = claims.filter(({ isInUse }) => !isInUse).map(holdingOf);
      const outcome = await replaceAllocations(
        tx,
        wanted,
        held,
        claims.filter(({ isInUse }) => isInUse).map(holdingOf),
      );
      if ('reason' in outcome) return false;
      await feed.publish(tx, outcome);
      return true;
    },
    heldBy: async (tx, consumer) => (await findConsumers(tx, [consumer])).get(consumer)?.allocations ?? {},
    release: async (tx, consumer) => feed.publish(tx, await releaseAllocations(tx, consumer)),
    async claims(tx, consumerType, uuids) {
      const consumers = await consumersOfType(tx, consumerType, uuids);
      return [...consumers.values()].map(({ uuid, projectId, userId, allocations }) => ({
        consumer: uuid,
        consumerType,
        projectId,
        userId,
        allocations,
      }));
    },
    audit: () => auditPlacement(db, feed.index),
    async stop() {
      await emptyQueries.stop();
      await feed.stop();
    },
  };
}
