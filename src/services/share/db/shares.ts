import type { Updateable } from 'kysely';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { Pairs, ShareHints, ShareRequest } from '../model/share.ts';
import { tables, type ShareRow } from './tables.ts';

export const findShare = (tx: ReadTx, id: string): Promise<ShareRow | undefined> =>
  tables(tx).selectFrom('shares').selectAll().where('id', '=', id).executeTakeFirst();

export async function setShare(tx: WriteTx, id: string, columns: Updateable<ShareRow>): Promise<void> {
  await tables(tx)
    .updateTable('shares')
    .set({ ...columns, updated_at: tx.now })
    .where('id', '=', id)
    .execute();
}

/** Its access rules go with it. */
export async function deleteShare(tx: WriteTx, id: string): Promise<void> {
  await tables(tx).deleteFrom('shares').where('id', '=', id).execute();
}

async function poolsOf(tx: ReadTx, shareIds: readonly string[]): Promise<Map<string, string>> {
  if (shareIds.length === 0) return new Map();
  const rows = await tables(tx).selectFrom('shares').select(['id', 'pool']).where('id', 'in', shareIds).execute();
  return new Map(rows.flatMap(({ id, pool }) => (pool === null ? [] : [[id, pool] as const])));
}

export async function requestOf(tx: ReadTx, share: ShareRow): Promise<ShareRequest> {
  const hints = JSON.parse(share.hints) as ShareHints;
  const types = tables(tx).selectFrom('share_types').select('name');
  return {
    id: share.id,
    name: share.name,
    projectId: share.project_id,
    userId: share.user_id,
    protocol: share.protocol,
    sizeGb: share.size_gb,
    zone: share.zone,
    typeName: (await types.where('id', '=', share.type_id).executeTakeFirstOrThrow()).name,
    extraSpecs: JSON.parse(share.extra_specs) as Pairs,
    metadata: JSON.parse(share.metadata) as Pairs,
    hints,
    poolOfHinted: await poolsOf(tx, [...(hints.same_host ?? []), ...(hints.different_host ?? [])]),
  };
}
