import { sql } from 'kysely';
import { chunks } from '../../../base/collections.ts';
import type { PoolReport } from '../../../protocol/share.ts';
import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { tables, type PoolRow } from './tables.ts';

/** Every write to a pool sets this. There is one writer at a time, so revisions commit in order. */
export const nextRevision = sql<number>`(select coalesce(max(revision), 0) + 1 from share_pools)`;

const selectChanged = prepared((tx, { revision }: { revision: number }) =>
  tables(tx)
    .selectFrom('share_pools as p')
    .innerJoin('share_services as s', 's.name', 'p.service')
    .selectAll('p')
    .select(['s.zone', 's.simulated', 's.up', 's.disabled'])
    .where('p.revision', '>', revision),
);

export const poolsChangedSince = async (tx: ReadTx, revision: number) => (await selectChanged(tx, { revision })).rows;

export type ChangedPool = Awaited<ReturnType<typeof poolsChangedSince>>[number];

export const poolsOfService = (tx: ReadTx, service: string): Promise<PoolRow[]> =>
  tables(tx).selectFrom('share_pools').selectAll().where('service', '=', service).execute();

/** For a change of their service. */
export async function revisePools(tx: WriteTx, service: string, columns: Partial<PoolRow> = {}): Promise<void> {
  await tables(tx)
    .updateTable('share_pools')
    .set({ ...columns, revision: nextRevision })
    .where('service', '=', service)
    .execute();
}

const UNUSED = { shares: 0, allocated_gb: 0, thick_gb: 0, grown_gb: 0, shed_gb: 0 };

/**
 * Stores what a backend has said of its pools. `asked` are their rows from just before it was asked. A volume that
 * changed size in between may or may not be in its figures, and counts in the way that leaves less room.
 */
export async function storeReports(
  tx: WriteTx,
  service: string,
  reports: readonly PoolReport[],
  asked: readonly PoolRow[],
): Promise<void> {
  const grown = new Map(asked.map(({ name, grown_gb }) => [name, grown_gb]));
  const known = new Map((await poolsOfService(tx, service)).map((row) => [row.name, row]));
  const reported = new Map(reports.map((report) => [`${service}#${report.name}`, report]));
  const changed: Omit<PoolRow, 'revision'>[] = [];
  for (const [name, { totalGb: total_gb, freeGb, capabilities: given }] of reported) {
    const row = known.get(name);
    const surelyThere = Math.max(0, (grown.get(name) ?? 0) - (row?.shed_gb ?? 0));
    const [room_gb, capabilities] = [freeGb === null ? null : freeGb + surelyThere, JSON.stringify(given)];
    const isSame = row?.total_gb === total_gb && row.room_gb === room_gb && row.capabilities === capabilities;
    if (isSame && row.present === 1) continue;
    changed.push({ ...UNUSED, name, service, present: 1, total_gb, room_gb, capabilities, reported_at: tx.now });
  }
  for (const row of known.values())
    if (row.present === 1 && !reported.has(row.name)) changed.push({ ...row, present: 0 });
  for (const some of chunks(changed)) {
    await tables(tx)
      .insertInto('share_pools')
      .values(some.map((row) => ({ ...row, revision: 0 })))
      .onConflict((existing) =>
        existing.column('name').doUpdateSet((eb) => ({
          present: eb.ref('excluded.present'),
          total_gb: eb.ref('excluded.total_gb'),
          room_gb: eb.ref('excluded.room_gb'),
          capabilities: eb.ref('excluded.capabilities'),
          reported_at: eb.ref('excluded.reported_at'),
        })),
      )
      .execute();
    await tables(tx)
      .updateTable('share_pools')
      .set({ revision: nextRevision })
      .where(
        'name',
        'in',
        some.map(({ name }) => name),
      )
      .execute();
  }
}
