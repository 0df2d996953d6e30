import { sql, type Generated, type Selectable } from 'kysely';
import { chunks } from '../base/collections.ts';
import {
  prepared,
  purgeOf,
  tablesOf,
  type Database,
  type Flag,
  type Purge,
  type ReadTx,
  type Schema,
  type WriteTx,
} from '../store/index.ts';

/** `waiting` follows a saga that it has cancelled. `stuck` is an undo that kept failing, and is now tried seldom. */
export type SagaStatus = 'waiting' | 'running' | 'undoing' | 'stuck' | 'done' | 'undone';

/** Where a saga stands. */
export interface Position {
  status: SagaStatus;
  /** The step to run, or to undo, next. */
  step: string;
  /** Rises whenever an earlier run of a step may still be alive somewhere. */
  epoch: number;
  /** Failures of this step so far. */
  attempts: number;
  /** A JSON `Failure`. */
  failure: string | null;
  last_error: string | null;
}

interface SagaTable extends Position {
  id: Generated<number>;
  name: string;
  version: number;
  resource_id: string;
  input: string;
  /** Of the request that it follows from, if any. */
  request_id: string | null;
  /** When each step and undo ended, a line for each. A retry adds none, so it is at most twice as long as the saga. */
  trail: string;
  cancelled: Flag;
  lease_until: number;
  created_at: number;
  updated_at: number;
  finished_at: number | null;
}

export type SagaRow = Selectable<SagaTable>;

export const journalSchema: Schema = {
  owner: 'saga',
  migrations: [
    ({ serial }) => `create table sagas (
      id ${serial},
      name ctext not null,
      version integer not null,
      resource_id ctext not null,
      input ctext not null,
      status ctext not null,
      step ctext not null,
      epoch integer not null,
      attempts integer not null,
      failure ctext,
      last_error ctext,
      cancelled integer not null,
      lease_until bigint not null,
      created_at bigint not null,
      updated_at bigint not null,
      finished_at bigint
    );
    create unique index sagas_one_active on sagas (resource_id) where finished_at is null and status <> 'waiting';
    create index sagas_unfinished on sagas (resource_id, id) where finished_at is null;
    create index sagas_finished on sagas (finished_at) where finished_at is not null;`,
    `alter table sagas add column trail ctext not null default '';
    create index sagas_history on sagas (resource_id, id);`,
    'alter table sagas add column request_id ctext;',
  ],
};

export const LEASE_MS = 10_000;

const tables = tablesOf<{ sagas: SagaTable }>();
export const allSagas = (tx: ReadTx) => tables(tx).selectFrom('sagas');
export const unfinished = (tx: ReadTx) => allSagas(tx).where('finished_at', 'is', null);
const update = (tx: ReadTx) => tables(tx).updateTable('sagas');

export const isFinished = ({ status }: Position): boolean => status === 'done' || status === 'undone';

export const WAIT = 'wait';

/** Names what a saga is at, for its trail. */
export function legOf({ status, step }: Pick<Position, 'status' | 'step'>): string {
  if (status === 'waiting') return WAIT;
  return `${status === 'running' || status === 'done' ? 'run' : 'undo'} ${step}`;
}

const trailLine = (leg: string, endedAt: number): string => `${leg}\t${endedAt}\n`;
const trailWith = (line: string) => sql<string>`trail || ${line}`;

export const endsIn = (trail: string): Map<string, number> =>
  new Map(Array.from(trail.matchAll(/^(.*)\t(\d+)$/gm), ([, leg = '', endedAt]) => [leg, Number(endedAt)]));

type NewSaga = Pick<SagaRow, 'name' | 'version' | 'resource_id' | 'input' | 'status' | 'step'>;

const insertUnlessBusy = prepared((tx, row: Omit<SagaRow, 'id'>) =>
  tables(tx)
    .insertInto('sagas')
    .values(row)
    .onConflict((active) => active.doNothing())
    .returning('id'),
);

/** Gives nothing if another saga is active on the resource. */
export async function insertSaga(tx: WriteTx, saga: NewSaga): Promise<SagaRow | undefined> {
  const row = {
    ...saga,
    request_id: tx.requestId ?? null,
    epoch: 0,
    attempts: 0,
    failure: null,
    last_error: null,
    trail: '',
    cancelled: 0 as const,
    lease_until: tx.now + LEASE_MS,
    created_at: tx.now,
    updated_at: tx.now,
    finished_at: null,
  };
  const [inserted] = (await insertUnlessBusy(tx, row)).rows;
  return inserted && { ...row, id: inserted.id };
}

type Move = Position &
  Pick<SagaRow, 'id' | 'updated_at' | 'finished_at'> & {
    oldEpoch: number;
    oldStep: string;
    oldStatus: SagaStatus;
    line: string;
  };

const moveIfUnmoved = prepared((tx, { id, oldEpoch, oldStep, oldStatus, line, ...changes }: Move) =>
  update(tx)
    .set({ ...changes, trail: trailWith(line) })
    .where((eb) => eb.and({ id, epoch: oldEpoch, step: oldStep, status: oldStatus }))
    .returning('cancelled'),
);

/** Moves a saga on, if it still stands where its runner thinks. Gives nothing if it does not. */
export async function moveSaga(tx: WriteTx, from: SagaRow, to: Position): Promise<{ cancelled: Flag } | undefined> {
  const old = { id: from.id, oldEpoch: from.epoch, oldStep: from.step, oldStatus: from.status };
  const line = isFinished(to) || legOf(to) !== legOf(from) ? trailLine(legOf(from), tx.now) : '';
  const times = { updated_at: tx.now, finished_at: isFinished(to) ? tx.now : null };
  return (await moveIfUnmoved(tx, { ...old, ...to, ...times, line })).rows[0];
}

/** Marks every unfinished saga of a resource as cancelled, and gives their ids. */
export async function cancelSagas(tx: WriteTx, resourceId: string): Promise<number[]> {
  const rows = await update(tx)
    .set({ cancelled: 1 })
    .where('resource_id', '=', resourceId)
    .where('finished_at', 'is', null)
    .returning('id')
    .execute();
  return rows.map(({ id }) => id);
}

/** Lets the oldest waiting saga of a resource be taken. */
export async function promoteWaiting(tx: WriteTx, resourceId: string): Promise<void> {
  const next = unfinished(tx).select('id').where('resource_id', '=', resourceId).orderBy('id').limit(1);
  const trail = trailLine(WAIT, tx.now);
  await update(tx).set({ status: 'running', lease_until: 0, trail }).where('id', '=', next).execute();
}

/** Has a stuck saga taken over at once, and gives whether it was stuck. */
export async function unstick(tx: WriteTx, id: number): Promise<boolean> {
  const { numUpdatedRows } = await update(tx)
    .set((eb) => ({ status: 'undoing', epoch: eb('epoch', '+', 1), attempts: 0, lease_until: 0, updated_at: tx.now }))
    .where('id', '=', id)
    .where('status', '=', 'stuck')
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0n;
}

/** Has a saga whose last try failed taken over at once, with no pause, and gives whether there was such a saga. */
export async function hasten(tx: WriteTx, id: number): Promise<boolean> {
  if (await unstick(tx, id)) return true;
  const { numUpdatedRows } = await update(tx)
    .set((eb) => ({ epoch: eb('epoch', '+', 1), attempts: 0, lease_until: 0, updated_at: tx.now }))
    .where('id', '=', id)
    .where('finished_at', 'is', null)
    .where('attempts', '>', 0)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0n;
}

/** Sets when the leases end that the runners of `held` still have, and gives the ids of those that are cancelled. */
export async function setLeases(tx: WriteTx, held: readonly SagaRow[], until: number): Promise<number[]> {
  const cancelled = [];
  for (const some of chunks(held)) {
    const epochs = new Map(some.map(({ id, epoch }) => [id, epoch]));
    const stored = await unfinished(tx)
      .select(['id', 'epoch', 'cancelled'])
      .where('id', 'in', [...epochs.keys()])
      .execute();
    const ours = stored.filter(({ id, epoch }) => epochs.get(id) === epoch);
    if (ours.length === 0) continue;
    await update(tx)
      .set({ lease_until: until })
      .where(
        'id',
        'in',
        ours.map(({ id }) => id),
      )
      .execute();
    cancelled.push(...ours.filter((row) => row.cancelled).map(({ id }) => id));
  }
  return cancelled;
}

export async function voidLeases(tx: WriteTx): Promise<void> {
  await update(tx).set({ lease_until: 0 }).where('finished_at', 'is', null).execute();
}

/** Takes over sagas whose lease has run out. The raised epoch shuts out the runner that had them. */
export async function takeOrphans(
  tx: WriteTx,
  known: readonly { name: string; version: number }[],
  limit: number,
): Promise<SagaRow[]> {
  const orphans = unfinished(tx)
    .select('id')
    .where('status', '<>', 'waiting')
    .where('lease_until', '<', tx.now)
    .where((eb) => eb.or(known.map(({ name, version }) => eb.and({ name, version }))))
    .limit(limit);
  return update(tx)
    .set((eb) => ({ epoch: eb('epoch', '+', 1), lease_until: tx.now + LEASE_MS }))
    .where('id', 'in', orphans)
    .returningAll()
    .execute();
}

export async function unfinishedSagas(tx: ReadTx): Promise<SagaRow[]> {
  // Sorted here, since ORDER BY id would tempt the planner to walk the finished ones too.
  return (await unfinished(tx).selectAll().execute()).sort((a, b) => a.id - b.id);
}

export async function lastSagaId(tx: ReadTx): Promise<number> {
  const last = await allSagas(tx).select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
  return last?.id ?? 0;
}

/** These sagas and all that came after `lastId`, finished or not, oldest first. */
export async function sagasSince(tx: ReadTx, ids: readonly number[], lastId: number): Promise<SagaRow[]> {
  const all = allSagas(tx).selectAll().orderBy('id');
  const rows = [];
  for (const some of chunks(ids)) rows.push(await all.where('id', 'in', some).execute());
  return [...rows.flat(), ...(await all.where('id', '>', lastId).execute())];
}

export const sagaPurge = (db: Database): Purge =>
  purgeOf(db, 'sagas', (before) => sql`finished_at < ${before.operation_days}`);
