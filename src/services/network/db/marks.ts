import { sql } from 'kysely';
import { clip } from '../../../base/text.ts';
import { flag, prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { MarkKind, MarkRow } from './mark-tables.ts';
import { tables } from './tables.ts';

/** The lane of the cloud's own data plane. It exists only while that is a real one. */
export const DATA_PLANE = 'data-plane';

/** The lane of a provider whose driver has a backend of its own. */
export const providerLane = (provider: string): string => `provider:${provider}`;

/** Notices on these carry the lane. */
export const MARKED_CHANNEL = 'network.marked';
export const SETTLED_CHANNEL = 'network.settled';

const FIRST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 60_000;

export type MarkKey = Pick<MarkRow, 'lane' | 'kind' | 'id'>;

export interface Fault {
  readonly message: string;
  readonly refused: boolean;
}

const RAISE_EXISTING = sql`on conflict (lane, kind, id) do update
  set serial = network_marks.serial + 1, due_at = 0, attempts = 0, fault = null, refused = 0`;

const upsert = prepared((tx, { lane, kind, id, now }: MarkKey & { now: number }) => ({
  compile: () =>
    sql<{ lane: string }>`
      insert into network_marks (lane, kind, id, serial, since, due_at, attempts, refused)
      select lane, cast(${kind} as text), cast(${id} as text), 1, cast(${now} as bigint), 0, 0, 0
      from network_lanes where lane = ${lane}
      ${RAISE_EXISTING}
      returning lane`.compile(tx.kysely),
}));

/** Call in the transaction that makes, changes or deletes a resource. Gives whether a backend will hear of it. */
export async function mark(tx: WriteTx, kind: MarkKind, id: string, lane = DATA_PLANE): Promise<boolean> {
  const { rows } = await upsert(tx, { lane, kind, id, now: tx.now });
  if (rows.length > 0) tx.notify(MARKED_CHANNEL, lane);
  return rows.length > 0;
}

/** Marks every port of a network in one statement. Follows a `mark` that gave true. */
export async function markPortsOn(tx: WriteTx, networkId: string): Promise<void> {
  await sql`
    insert into network_marks (lane, kind, id, serial, since, due_at, attempts, refused)
    select cast(${DATA_PLANE} as text), 'port', id, 1, cast(${tx.now} as bigint), 0, 0, 0
    from network_ports where network_id = ${networkId} and role is null
    ${RAISE_EXISTING}`.execute(tx.kysely);
}

export async function openLane(tx: WriteTx, lane: string): Promise<void> {
  await tables(tx)
    .insertInto('network_lanes')
    .values({ lane, trouble: null })
    .onConflict((existing) => existing.doNothing())
    .execute();
}

/** Its marks go with it. */
export async function closeLane(tx: WriteTx, lane: string): Promise<void> {
  await tables(tx).deleteFrom('network_lanes').where('lane', '=', lane).execute();
}

const storable = (text: string): string => clip(text.replaceAll('\0', ''), 1000);

export async function setTrouble(tx: WriteTx, lane: string, trouble: string | null): Promise<void> {
  await tables(tx)
    .updateTable('network_lanes')
    .set({ trouble: trouble && storable(trouble) })
    .where('lane', '=', lane)
    .execute();
  tx.notify(SETTLED_CHANNEL, lane);
}

export async function troubleOf(tx: ReadTx, lane: string): Promise<string | undefined> {
  const row = await tables(tx).selectFrom('network_lanes').selectAll().where('lane', '=', lane).executeTakeFirst();
  return row?.trouble ?? undefined;
}

/** New changes come before retries, and the older before the newer. */
export const dueMarks = (tx: ReadTx, lane: string, now: number, limit: number): Promise<MarkRow[]> =>
  tables(tx)
    .selectFrom('network_marks')
    .selectAll()
    .where('lane', '=', lane)
    .where('due_at', '<=', now)
    .orderBy('due_at')
    .orderBy('since')
    .limit(limit)
    .execute();

export const findMark = (tx: ReadTx, { lane, kind, id }: MarkKey): Promise<MarkRow | undefined> =>
  tables(tx)
    .selectFrom('network_marks')
    .selectAll()
    .where((eb) => eb.and({ lane, kind, id }))
    .executeTakeFirst();

/** Records how a round that began at `begunAt` ended for one mark. A mark that was raised meanwhile stays due. */
export async function settleMark(tx: WriteTx, taken: MarkRow, begunAt: number, fault?: Fault): Promise<void> {
  const { lane, kind, id, serial, attempts } = taken;
  const marks = tables(tx).updateTable('network_marks');
  if (fault) {
    const due_at = tx.now + Math.min(FIRST_PAUSE_MS * 2 ** Math.min(attempts, 20), LONGEST_PAUSE_MS);
    await marks
      .set({ due_at, attempts: attempts + 1, fault: storable(fault.message), refused: flag(fault.refused) })
      .where((eb) => eb.and({ lane, kind, id, serial }))
      .execute();
    return;
  }
  const { numDeletedRows } = await tables(tx)
    .deleteFrom('network_marks')
    .where((eb) => eb.and({ lane, kind, id, serial }))
    .executeTakeFirstOrThrow();
  if (numDeletedRows > 0n) return;
  await marks
    .set({ since: begunAt })
    .where((eb) => eb.and({ lane, kind, id }))
    .execute();
}
