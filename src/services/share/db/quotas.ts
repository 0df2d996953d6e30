import { sql } from 'kysely';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { QuotaSettings } from '../admin-options.ts';
import { overQuota, wholeProject, type Account, type Amounts, type Holder } from '../model/quota.ts';
import { tables, type ShareRow } from './tables.ts';

/** The one class that has any effect. */
export const DEFAULT_CLASS = 'default';

const amountsOf = (rows: readonly { resource: string; most: number }[]): Partial<Amounts> =>
  Object.fromEntries(rows.map(({ resource, most }) => [resource, most]));

const rowsOf = (limits: Partial<Amounts>) => Object.entries(limits).map(([resource, most]) => ({ resource, most }));

export async function classLimits(tx: ReadTx, { quota }: QuotaSettings, name: string): Promise<Amounts> {
  const rows = await tables(tx).selectFrom('share_quota_classes').selectAll().where('name', '=', name).execute();
  const { shares, gigabytes, per_share_gigabytes } = quota;
  return { shares, gigabytes, per_share_gigabytes, ...amountsOf(rows) };
}

export async function setClassLimits(tx: WriteTx, name: string, limits: Partial<Amounts>): Promise<void> {
  for (const row of rowsOf(limits)) {
    await tables(tx)
      .insertInto('share_quota_classes')
      .values({ name, ...row })
      .onConflict((existing) => existing.columns(['name', 'resource']).doUpdateSet({ most: row.most }))
      .execute();
  }
}

/** Usage is summed from the shares themselves, so there is no counter to drift. A resize holds its larger size. */
function usageIn(tx: ReadTx, projectId: string) {
  return tables(tx)
    .selectFrom('shares')
    .select(({ fn }) => [
      'user_id',
      'type_id',
      fn.countAll<number>().as('shares'),
      fn.sum<number>('size_gb').as('settled'),
      fn.sum<number>(sql`case when wanted_gb > size_gb then wanted_gb - size_gb else 0 end`).as('reserved'),
    ])
    .where('project_id', '=', projectId)
    .groupBy(['user_id', 'type_id'])
    .execute();
}

/**
 * Reads a project once, and gives the account of any holder in it. The limit of a user or a type falls back to the
 * project's, that to the default class, and that to the configuration.
 */
export async function accountsIn(
  tx: ReadTx,
  settings: QuotaSettings,
  projectId: string,
): Promise<(holder: Holder) => Account> {
  const defaults = await classLimits(tx, settings, DEFAULT_CLASS);
  const stored = await tables(tx).selectFrom('share_quotas').selectAll().where('project_id', '=', projectId).execute();
  const usage = await usageIn(tx, projectId);
  const setFor = ({ user_id, type_id }: Holder) =>
    amountsOf(stored.filter((row) => row.user_id === user_id && row.type_id === type_id));

  return (holder) => {
    const held = usage.filter(
      ({ user_id, type_id }) => ['', user_id].includes(holder.user_id) && ['', type_id].includes(holder.type_id),
    );
    const total = (column: 'shares' | 'settled' | 'reserved') => held.reduce((sum, row) => sum + row[column], 0);
    return {
      holder,
      limits: { ...defaults, ...setFor(wholeProject(projectId)), ...setFor(holder) },
      used: { shares: total('shares'), gigabytes: total('settled') + total('reserved'), per_share_gigabytes: 0 },
      reservedGb: total('reserved'),
    };
  };
}

/** Call once the share's row has its new sizes. Only a new share and an extend can be refused. */
export async function checkQuota(tx: ReadTx, settings: QuotaSettings, share: ShareRow): Promise<void> {
  const isNew = share.status === 'creating';
  if (!isNew && share.wanted_gb <= share.size_gb) return;
  const accountOf = await accountsIn(tx, settings, share.project_id);
  const project = wholeProject(share.project_id);
  for (const holder of [project, { ...project, user_id: share.user_id }, { ...project, type_id: share.type_id }]) {
    const refusal = overQuota(accountOf(holder), share.wanted_gb, isNew);
    if (refusal) throw refusal;
  }
}

export async function setLimits(tx: WriteTx, holder: Holder, limits: Partial<Amounts>): Promise<void> {
  for (const row of rowsOf(limits)) {
    await tables(tx)
      .insertInto('share_quotas')
      .values({ ...holder, ...row })
      .onConflict((existing) =>
        existing.columns(['project_id', 'user_id', 'type_id', 'resource']).doUpdateSet({ most: row.most }),
      )
      .execute();
  }
}

/** Clearing a project's limits clears those of its users and its types too. */
export async function clearLimits(tx: WriteTx, { project_id, user_id, type_id }: Holder): Promise<void> {
  let rows = tables(tx).deleteFrom('share_quotas').where('project_id', '=', project_id);
  if (user_id !== '') rows = rows.where('user_id', '=', user_id);
  if (type_id !== '') rows = rows.where('type_id', '=', type_id);
  await rows.execute();
}
