import { sql } from 'kysely';
import {
  among,
  tablesOf,
  type KeyRange,
  type Keys,
  type ReadTx,
  type Schema,
  type WriteTx,
} from '../../../store/index.ts';
import type { Amounts, QuotaResource } from '../model/quota.ts';

/** The `user_id` of a row that is about the project as a whole. */
export const WHOLE_PROJECT = '';
/** The one class that has any effect. */
export const DEFAULT_CLASS = 'default';

export interface QuotaRow {
  project_id: string;
  user_id: string;
  resource: QuotaResource;
  amount: number;
}

const tables = tablesOf<{
  quota_class_limits: { class_name: string; resource: QuotaResource; amount: number };
  quota_limits: QuotaRow;
  quota_usage: QuotaRow;
}>();

export const quotaSchema: Schema = {
  owner: 'compute.quotas',
  migrations: [
    `create table quota_class_limits (
      class_name ctext not null,
      resource ctext not null,
      amount bigint not null,
      primary key (class_name, resource)
    );
    create table quota_limits (
      project_id ctext not null,
      user_id ctext not null,
      resource ctext not null,
      amount bigint not null,
      primary key (project_id, user_id, resource)
    );
    create table quota_usage (
      project_id ctext not null,
      user_id ctext not null,
      resource ctext not null,
      amount bigint not null,
      primary key (project_id, user_id, resource)
    );`,
  ],
};

export interface Owner {
  readonly projectId: string;
  readonly userId: string;
}

type Part = 'classLimits' | 'projectLimits' | 'userLimits' | 'projectUsage' | 'userUsage';

const rowsOf = (amounts: Amounts) =>
  Object.entries(amounts).map(([resource, amount]) => ({ resource: resource as QuotaResource, amount }));

/** All that is stored about one user in one project, in one statement, since every boot reads it. */
export async function readQuota(tx: ReadTx, { projectId, userId }: Owner): Promise<Record<Part, Amounts>> {
  const { rows } = await sql<{ part: Part; resource: QuotaResource; amount: number }>`
    select 'classLimits' as part, resource, amount from quota_class_limits where class_name = ${DEFAULT_CLASS}
    union all
    select case user_id when '' then 'projectLimits' else 'userLimits' end, resource, amount
      from quota_limits where project_id = ${projectId} and user_id in ('', ${userId})
    union all
    select case user_id when '' then 'projectUsage' else 'userUsage' end, resource, amount
      from quota_usage where project_id = ${projectId} and user_id in ('', ${userId})`.execute(tx.kysely);
  const parts: Record<Part, Amounts> = {
    classLimits: {},
    projectLimits: {},
    userLimits: {},
    projectUsage: {},
    userUsage: {},
  };
  for (const { part, resource, amount } of rows) parts[part][resource] = amount;
  return parts;
}

/** Changes the user's counters and the project's together. */
export async function addUsage(tx: WriteTx, { projectId, userId }: Owner, changes: Amounts): Promise<void> {
  const rows = [WHOLE_PROJECT, userId].flatMap((user) =>
    rowsOf(changes).map(({ resource, amount }) => sql`(${projectId}, ${user}, ${resource}, ${amount})`),
  );
  await sql`insert into quota_usage (project_id, user_id, resource, amount) values ${sql.join(rows)}
    on conflict (project_id, user_id, resource) do update set amount = quota_usage.amount + excluded.amount`.execute(
    tx.kysely,
  );
}

export async function setUsage(tx: WriteTx, { project_id, user_id, resource, amount }: QuotaRow): Promise<void> {
  await tables(tx)
    .insertInto('quota_usage')
    .values({ project_id, user_id, resource, amount })
    .onConflict((existing) => existing.columns(['project_id', 'user_id', 'resource']).doUpdateSet({ amount }))
    .execute();
}

export const usageAmong = (tx: ReadTx, projects: Keys | undefined): Promise<QuotaRow[]> =>
  tables(tx).selectFrom('quota_usage').selectAll().where(among('project_id', projects)).execute();

/** Ranges that between them hold every project id, each with at most one project that has counters. */
export async function projectRanges(tx: ReadTx): Promise<KeyRange[]> {
  const counted = tables(tx).selectFrom('quota_usage').select('project_id').distinct().orderBy('project_id');
  const ends = (await counted.execute()).map(({ project_id }) => project_id);
  return ['', ...ends].map((after, at) => ({ after, upTo: ends[at] }));
}

export async function setLimits(tx: WriteTx, { projectId, userId }: Owner, limits: Amounts): Promise<void> {
  const rows = rowsOf(limits).map((row) => ({ ...row, project_id: projectId, user_id: userId }));
  if (rows.length === 0) return;
  await tables(tx)
    .insertInto('quota_limits')
    .values(rows)
    .onConflict((existing) =>
      existing.columns(['project_id', 'user_id', 'resource']).doUpdateSet({ amount: sql`excluded.amount` }),
    )
    .execute();
}

/** Clearing a project's limits clears those of its users too. */
export async function clearLimits(tx: WriteTx, { projectId, userId }: Owner): Promise<void> {
  const all = tables(tx).deleteFrom('quota_limits').where('project_id', '=', projectId);
  await (userId === WHOLE_PROJECT ? all : all.where('user_id', '=', userId)).execute();
}

export async function readClassLimits(tx: ReadTx, className: string): Promise<Amounts> {
  const rows = await tables(tx)
    .selectFrom('quota_class_limits')
    .selectAll()
    .where('class_name', '=', className)
    .execute();
  return Object.fromEntries(rows.map(({ resource, amount }) => [resource, amount]));
}

export async function setClassLimits(tx: WriteTx, className: string, limits: Amounts): Promise<void> {
  const rows = rowsOf(limits).map((row) => ({ ...row, class_name: className }));
  if (rows.length === 0) return;
  await tables(tx)
    .insertInto('quota_class_limits')
    .values(rows)
    .onConflict((existing) =>
      existing.columns(['class_name', 'resource']).doUpdateSet({ amount: sql`excluded.amount` }),
    )
    .execute();
}
