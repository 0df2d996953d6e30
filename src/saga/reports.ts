// What people ask the journal. No saga's progress depends on any of it.
import { sql } from 'kysely';
import type { ReadTx } from '../store/index.ts';
import { allSagas, unfinished, type SagaRow } from './journal.ts';

/** `failing` counts those that are not stuck, and whose last try failed. */
export interface Tally {
  readonly unfinished: number;
  readonly stuck: number;
  readonly failing: number;
}

export interface UnfinishedPage {
  /** `urgency` puts the stuck first, and then the failing. Within each, and otherwise, the oldest come first. */
  readonly order: 'id' | 'urgency';
  readonly limit: number;
  readonly offset: number;
}

export interface HistoryPage {
  readonly limit: number;
  readonly before?: number | undefined;
}

const URGENCY = sql<number>`case when status = 'stuck' then 0 when attempts > 0 then 1 else 2 end`;

export function unfinishedPage(tx: ReadTx, { order, limit, offset }: UnfinishedPage): Promise<SagaRow[]> {
  const rows = unfinished(tx).selectAll();
  // A plain ORDER BY id would tempt the planner to walk the finished ones too.
  return (order === 'urgency' ? rows.orderBy(URGENCY) : rows)
    .orderBy(sql`id + 0`)
    .limit(limit)
    .offset(offset)
    .execute();
}

export async function tally(tx: ReadTx): Promise<Tally> {
  const groups = await unfinished(tx)
    .select((eb) => [URGENCY.as('urgency'), eb.fn.countAll<number>().as('count')])
    .groupBy('urgency')
    .execute();
  const [stuck = 0, failing = 0, sound = 0] = [0, 1, 2].map(
    (at) => groups.find(({ urgency }) => urgency === at)?.count,
  );
  return { unfinished: stuck + failing + sound, stuck, failing };
}

export const findSaga = (tx: ReadTx, id: number): Promise<SagaRow | undefined> =>
  allSagas(tx).selectAll().where('id', '=', id).executeTakeFirst();

/** Newest first. */
export function sagasOf(tx: ReadTx, resourceId: string, { limit, before }: HistoryPage): Promise<SagaRow[]> {
  const rows = allSagas(tx).selectAll().where('resource_id', '=', resourceId).orderBy('id', 'desc').limit(limit);
  return (before === undefined ? rows : rows.where('id', '<', before)).execute();
}
