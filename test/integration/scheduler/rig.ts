import { systemClock } from '../../../src/base/clock.ts';
import { newUuid } from '../../../src/base/ids.ts';
import { decisionOptions, decisionRules, startDecisions } from '../../../src/decisions/index.ts';
import { plainErrorBody } from '../../../src/http/index.ts';
import { mappingSchema, mappingTables } from '../../../src/services/compute/db/mapping-table.ts';
import { NoValidHost, schedulerOptions, startScheduler } from '../../../src/services/compute/scheduler/index.ts';
import { placementOptions, startPlacement } from '../../../src/services/placement/index.ts';
import { migrate } from '../../../src/store/index.ts';
import { ok } from '../../support/client.ts';
import { testLog } from '../../support/log.ts';
import { listingOf, providerOf } from '../../support/scheduling.ts';
import { afterwards } from '../../support/scope.ts';
import { serveApis, settingsOf } from '../../support/serve.ts';
import { engine, testStore } from '../../support/store.ts';

async function replicaOn(db, hosts, changes, sharedPlacement) {
  const log = testLog();
  const settings = settingsOf({ ...placementOptions, ...decisionOptions, ...schedulerOptions }, changes);
  const deps = { db, clock: systemClock, log, settings };
  await migrate(db, mappingSchema);
  const placement = sharedPlacement ?? (await startPlacement(deps));
  afterwards(() => placement.stop());
  const decisions = await startDecisions(deps);
  const scheduler = await startScheduler({ ...deps, placement, decisions, hosts: listingOf(hosts) });
  afterwards(() => scheduler.stop());

  /** Makes mappings, as the API does when it accepts a request. */
  async function accept(spec, count = 1) {
    const ids = Array.from({ length: count }, newUuid);
    const common = { project_id: spec.projectId, user_id: spec.userId, reservation_id: 'r', alternates: '[]' };
    const rest = { group_id: spec.group?.id, vcpus: 1, ram_mb: 1, request_spec: '{}', deleting: 0, created_at: 0 };
    const rows = ids.map((id) => ({ id, ...common, ...rest }));
    await db.write((tx) => mappingTables(tx).insertInto('server_mappings').values(rows).execute());
    return ids;
  }

  /** Gives `{ ids, placed, attempts }`, or `{ ids, fault }` when no host was found. */
  async function place(spec, ids, { beforeClaim, inClaim } = {}) {
    const outcome = { ids, placed: [], attempts: 0 };
    try {
      await scheduler.place(spec, ids, async (claim) => {
        if (outcome.attempts++ === 0) await beforeClaim?.();
        outcome.placed = await db.write(async (tx) => {
          const placed = await claim(tx);
          inClaim?.();
          return placed;
        });
      });
      return outcome;
    } catch (error) {
      if (error instanceof NoValidHost) return { ...outcome, fault: error.message };
      throw error;
    }
  }

  const boot = async (spec, count) => place(spec, await accept(spec, count));
  return { db, log, placement, decisions, scheduler, accept, place, boot };
}

/** The scheduler with real Placement and real databases, on a fixed list of hosts. */
export async function schedulerRig(hosts, changes = {}) {
  const store = await testStore();
  const first = await replicaOn(store.api, hosts, changes);
  const { db, placement, decisions } = first;
  await db.write((tx) => placement.reportProviders(tx, hosts.map(providerOf)));
  const api = { prefix: '/berth', routes: decisions.berthRoutes, errorBody: plainErrorBody };
  const served = await serveApis([api], [decisionRules]);
  return {
    ...first,
    as: served.as,
    decisionsOf: async (id) => (await ok(served.as('admin', 'ops').get(`/berth/v1/decisions/${id}`))).decisions,
    mappings: () => db.read((tx) => mappingTables(tx).selectFrom('server_mappings').selectAll().execute()),
    claims: () => db.read((tx) => placement.claims(tx, 'INSTANCE')),
    /** A second scheduler that knows nothing of the first one's choices. On PostgreSQL it has its own connections. */
    async replica() {
      if (engine === 'sqlite') return replicaOn(db, hosts, changes, placement);
      return replicaOn((await testStore({ connection: store.settings.connection })).api, hosts, changes);
    },
  };
}
