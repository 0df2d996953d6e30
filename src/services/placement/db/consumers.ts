import { chunks } from '../../../base/collections.ts';
import { among, prepared, type Keys, type ReadTx } from '../../../store/index.ts';
import type { Allocations } from '../model/query.ts';
import { tables } from './tables.ts';

export interface Holding {
  readonly uuid: string;
  /** Null for a consumer that was written before types existed. */
  readonly type: string | null;
  readonly projectId: string;
  readonly userId: string;
  readonly allocations: Allocations;
}

/** Exists only while it has allocations. */
export interface Consumer extends Holding {
  readonly generation: number;
  readonly updatedAt: number;
}

const joined = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('placement_consumers')
    .innerJoin('placement_allocations', 'consumer_uuid', 'placement_consumers.uuid');

type Key = 'uuid' | 'provider_uuid';

const selectBy = (column: Key) =>
  prepared((tx, values: string[]) => joined(tx).selectAll().where(column, 'in', values));

const select = { uuid: selectBy('uuid'), provider_uuid: selectBy('provider_uuid') };

/** The consumers whose `column` holds one of `values`, by UUID. By provider, they come with only what they hold there. */
export async function findConsumers(
  tx: ReadTx,
  values: readonly string[],
  column: Key = 'uuid',
): Promise<Map<string, Consumer>> {
  const found = new Map<string, Consumer & { allocations: Record<string, Record<string, number>> }>();
  for (const some of chunks(values)) {
    for (const row of (await select[column](tx, some)).rows) {
      const { uuid, type, generation, project_id: projectId, user_id: userId, updated_at: updatedAt } = row;
      const consumer = found.get(uuid) ?? { uuid, type, generation, projectId, userId, updatedAt, allocations: {} };
      found.set(uuid, consumer);
      (consumer.allocations[row.provider_uuid] ??= {})[row.resource_class] = row.amount;
    }
  }
  return found;
}

export async function consumersOfType(tx: ReadTx, type: string, uuids?: Keys): Promise<Map<string, Consumer>> {
  const ofType = tables(tx).selectFrom('placement_consumers').select('uuid').where('type', '=', type);
  return findConsumers(
    tx,
    (await ofType.where(among('uuid', uuids)).execute()).map(({ uuid }) => uuid),
  );
}

/** In the order of their UUIDs. */
export async function consumersAfter(tx: ReadTx, marker: string, limit: number): Promise<Consumer[]> {
  const page = tables(tx).selectFrom('placement_consumers').select('uuid').where('uuid', '>', marker);
  const uuids = (await page.orderBy('uuid').limit(limit).execute()).map(({ uuid }) => uuid);
  const found = await findConsumers(tx, uuids);
  return uuids.flatMap((uuid) => found.get(uuid) ?? []);
}

export interface TypeUsage {
  readonly type: string | null;
  readonly consumers: number;
  readonly resources: Record<string, number>;
}

/** What a project, or one of its users, holds, for each type of consumer. */
export async function usageByType(tx: ReadTx, projectId: string, userId?: string): Promise<TypeUsage[]> {
  const ofProject = joined(tx).where('project_id', '=', projectId).select('type').groupBy('type');
  const owned = userId === undefined ? ofProject : ofProject.where('user_id', '=', userId);
  const counts = await owned.select(({ fn }) => fn.count<number>('uuid').distinct().as('consumers')).execute();
  const sums = await owned
    .select(({ fn }) => ['resource_class', fn.sum<number>('amount').as('amount')])
    .groupBy('resource_class')
    .execute();
  return counts.map(({ type, consumers }) => ({
    type,
    consumers,
    resources: Object.fromEntries(sums.filter((sum) => sum.type === type).map((s) => [s.resource_class, s.amount])),
  }));
}
