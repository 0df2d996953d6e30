import { sql } from 'kysely';
import { chunks } from '../base/collections.ts';
import { conflict } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { AgentReport } from '../protocol/host-report.ts';
import type { ShareState } from '../protocol/share.ts';
import type { ReadTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import type { FleetShareBackend, FleetShares } from './fleet.ts';
import { desiredSpecs } from './objects.ts';
import { ensure } from './orders.ts';
import { ask } from './questions.ts';
import { tables } from './tables.ts';

async function backends(tx: ReadTx): Promise<FleetShareBackend[]> {
  const rows = await tables(tx)
    .selectFrom('fleet_hosts')
    .select(['name', 'zone', 'simulated', 'report'])
    // Spelled out as in its index, which saves reading the reports of all the hosts that only run guests.
    .where(sql<boolean>`report like '%"shareBackends"%'`)
    .orderBy('name')
    .execute();
  return rows.flatMap((host) =>
    ((JSON.parse(host.report) as AgentReport).shareBackends ?? []).map(({ name, zone }) => ({
      host: host.name,
      name,
      zone: zone ?? host.zone ?? undefined,
      simulated: host.simulated === 1,
    })),
  );
}

/** `offers` holds the backends that each host would be left with. */
export async function refuseStrandedShares(tx: ReadTx, offers: ReadonlyMap<string, readonly string[]>): Promise<void> {
  for (const hosts of chunks([...offers.keys()])) {
    const stranded = (await desiredSpecs(tx, 'share', { hosts })).filter(
      ({ host, spec }) => !offers.get(host)?.includes(spec.backend),
    );
    const [first] = stranded;
    if (!first) continue;
    const { length } = stranded.filter(({ host, spec }) => host === first.host && spec.backend === first.spec.backend);
    throw conflict(`Host ${first.host} must keep backend ${first.spec.backend}, which has ${plural(length, 'share')}.`);
  }
}

export function fleetShares(context: FleetContext): FleetShares {
  const desired: FleetShares['desired'] = async (host, id) =>
    (await context.db.read((tx) => desiredSpecs(tx, 'share', { hosts: [host], id })))[0]?.spec;

  return {
    backends,
    desired,
    async ensure(host, share, order) {
      const reached = await ensure(context, { host, kind: 'share', id: share.id }, share, order);
      return JSON.parse(reached?.state ?? '{"exportLocations":[]}') as ShareState;
    },
    async ensureGone(host, { id, backend, pool }, order) {
      const wanted = await desired(host, id);
      // A host knows a share by its id alone, so this order would take it from the pool that it has since gone to.
      if (wanted && (wanted.backend !== backend || wanted.pool !== pool)) return;
      await ensure(context, { host, kind: 'share', id }, null, order);
    },
    pools: async (host, backend, signal) => [
      ...((await ask(context, host, { type: 'pools', backend }, signal)).pools ?? []),
    ],
    volumes: async (host, backend, signal) => [
      ...((await ask(context, host, { type: 'volumes', backend }, signal)).volumes ?? []),
    ],
  };
}
