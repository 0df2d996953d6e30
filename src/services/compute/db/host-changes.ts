import { sql } from 'kysely';
import { groupBy } from '../../../base/collections.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { Aggregate } from '../model/host.ts';
import { toAggregate } from './aggregates.ts';
import { hostTables, inChunks, type HostRow } from './hosts.ts';

/** What a transaction has changed, made or removed. A change of membership is a change of the host. */
export interface Touched {
  readonly hosts?: readonly string[];
  readonly aggregates?: readonly Pick<Aggregate, 'uuid'>[];
}

/** The present state of all that changed after some revision. Nothing in place of a state means that it is gone. */
export interface HostChanges {
  readonly revision: number;
  readonly aggregates: ReadonlyMap<string, Aggregate | undefined>;
  readonly hosts: ReadonlyMap<string, HostRow | undefined>;
  /** The ids of each changed host's aggregates, lowest first. */
  readonly memberships: ReadonlyMap<string, readonly number[]>;
}

async function headRevision(tx: ReadTx): Promise<number> {
  const { head } = await hostTables(tx)
    .selectFrom('host_changes')
    .select(({ fn }) => fn.max<number | null>('revision').as('head'))
    .executeTakeFirstOrThrow();
  return head ?? 0;
}

const isGone = sql<boolean>`case kind
  when 'host' then (select 1 from compute_hosts where name = subject)
  else (select 1 from host_aggregates where uuid = subject)
end is null`;

/** There is one writer at a time, so revisions commit in order and a reader can miss none. */
export async function recordChanges(tx: WriteTx, { hosts = [], aggregates = [] }: Touched): Promise<void> {
  const revision = (await headRevision(tx)) + 1;
  const rows = [
    ...hosts.map((name) => ({ kind: 'host' as const, subject: name, revision })),
    ...aggregates.map(({ uuid }) => ({ kind: 'aggregate' as const, subject: uuid, revision })),
  ];
  await inChunks(rows, (some) =>
    hostTables(tx)
      .insertInto('host_changes')
      .values(some)
      .onConflict((existing) => existing.columns(['kind', 'subject']).doUpdateSet({ revision, gone_at: null })),
  );
  await hostTables(tx)
    .updateTable('host_changes')
    .set({ gone_at: tx.now })
    .where('revision', '=', revision)
    .where(isGone)
    .execute();
}

/** Since revision 0, that is everything. With no changes it costs one statement. */
export async function changesSince(tx: ReadTx, revision: number): Promise<HostChanges | undefined> {
  const tables = hostTables(tx);
  const later = tables.selectFrom('host_changes').where('revision', '>', revision);
  const changes = await later.selectAll().execute();
  if (changes.length === 0) return undefined;
  // Of both kinds: asked for one, SQLite would go through every row of that kind.
  const subjects = later.select('subject');
  const [hostRows, aggregateRows, members] = [
    await tables.selectFrom('compute_hosts').selectAll().where('name', 'in', subjects).execute(),
    await tables.selectFrom('host_aggregates').selectAll().where('uuid', 'in', subjects).execute(),
    await tables
      .selectFrom('host_aggregate_members')
      .selectAll()
      .where('host', 'in', subjects)
      .orderBy('aggregate_id')
      .execute(),
  ];
  const hosts = new Map<string, HostRow | undefined>();
  const aggregates = new Map<string, Aggregate | undefined>();
  for (const { kind, subject } of changes) (kind === 'host' ? hosts : aggregates).set(subject, undefined);
  for (const row of hostRows) hosts.set(row.name, row);
  for (const row of aggregateRows) aggregates.set(row.uuid, toAggregate(row));
  const byHost = [...groupBy(members, (member) => member.host)];
  return {
    revision: changes.reduce((head, change) => Math.max(head, change.revision), revision),
    aggregates,
    hosts,
    memberships: new Map(byHost.map(([host, group]) => [host, group.map((member) => member.aggregate_id)])),
  };
}
