import { sql, type Generated } from 'kysely';
import { groupBy } from '../base/collections.ts';
import { flag, prepared, tablesOf, type Flag, type ReadTx, type Schema, type WriteTx } from '../store/index.ts';
import { LEASE_MS } from './journal.ts';

export interface NewEvent {
  readonly topic: string;
  /** The part of a topic that goes to one destination. */
  readonly lane: string;
  readonly subject: string;
  readonly payload: string;
}

export type StoredEvent = Pick<NewEvent, 'subject' | 'payload'> & { readonly id: number };

export type Lane = Pick<NewEvent, 'topic' | 'lane'>;

const tables = tablesOf<{
  /** A `held` event waits for an earlier one of its subject in another lane. The flag keeps it out of every scan. */
  outbox: NewEvent & { id: Generated<number>; held: Flag; created_at: number };
  outbox_leases: { topic: string; owner: string; lease_until: number };
}>();

export const outboxSchema: Schema = {
  owner: 'outbox',
  migrations: [
    ({ serial }) => `create table outbox (
      id ${serial},
      topic ctext not null,
      subject ctext not null,
      payload ctext not null
    );
    create index outbox_by_topic on outbox (topic, id);
    create table outbox_leases (topic ctext primary key, owner ctext not null, lease_until bigint not null);`,
    `alter table outbox add column lane ctext not null default '';
    alter table outbox add column held integer not null default 0;
    alter table outbox add column created_at bigint not null default 0;
    drop index outbox_by_topic;
    create index outbox_by_lane on outbox (topic, lane, held, id, created_at);
    create index outbox_by_subject on outbox (subject, topic, id);`,
  ],
};

/** Also the name of the lane's lease. */
export const channelOf = ({ topic, lane }: Lane): string => `outbox.${topic}${lane === '' ? '' : `.${lane}`}`;

const selectLatest = prepared((tx, { topic, subject }: Pick<NewEvent, 'topic' | 'subject'>) =>
  tables(tx)
    .selectFrom('outbox')
    .select(['lane', 'held'])
    .where('subject', '=', subject)
    .where('topic', '=', topic)
    .orderBy('id', 'desc')
    .limit(1),
);
const insert = prepared((tx, row: NewEvent & { held: Flag; created_at: number }) =>
  tables(tx).insertInto('outbox').values(row),
);

export async function appendEvent(tx: WriteTx, event: NewEvent): Promise<void> {
  const [latest] = (await selectLatest(tx, { topic: event.topic, subject: event.subject })).rows;
  const held = latest !== undefined && (latest.held === 1 || latest.lane !== event.lane);
  await insert(tx, { ...event, held: flag(held), created_at: tx.now });
  if (!held) tx.notify(channelOf(event));
}

const selectReady = prepared((tx, { topic, lane, after, limit }: Lane & { after: number; limit: number }) =>
  tables(tx)
    .selectFrom('outbox')
    .select(['id', 'subject', 'payload'])
    .where((eb) => eb.and({ topic, lane, held: 0 }))
    .where('id', '>', after)
    .orderBy('id')
    .limit(limit),
);

/** Oldest first. */
export const readyEvents = async (tx: ReadTx, lane: Lane, limit: number, after = 0): Promise<StoredEvent[]> =>
  (await selectReady(tx, { ...lane, after, limit })).rows;

/** Deletes events that have been delivered, and frees those that waited for them. */
export async function removeEvents(tx: WriteTx, topic: string, events: readonly StoredEvent[]): Promise<void> {
  const [ids, subjects] = [events.map(({ id }) => id), [...new Set(events.map(({ subject }) => subject))]];
  await tables(tx).deleteFrom('outbox').where('id', 'in', ids).execute();
  // Without statistics, a planner given `topic` and `held` as plain columns may walk the whole backlog by lane.
  const freed = await tables(tx)
    .updateTable('outbox')
    .set({ held: 0 })
    .where('subject', 'in', subjects)
    .where(sql<boolean>`topic || '' = ${topic} and held + 0 = 1`)
    .where(
      sql<boolean>`(
        select earlier.id from outbox earlier
        where earlier.subject = outbox.subject and earlier.topic || '' = outbox.topic
          and earlier.id < outbox.id and earlier.lane <> outbox.lane
        limit 1
      ) is null`,
    )
    .returning('lane')
    .execute();
  for (const lane of new Set(freed.map((row) => row.lane))) tx.notify(channelOf({ topic, lane }));
}

/** Drops the oldest events of some topics that were stored before `time`, and gives how many. */
export async function dropEvents(tx: WriteTx, topics: readonly string[], time: number, limit: number): Promise<number> {
  // Ids rise with time, so the head of the table has them all. Asking by age or by topic would read a whole backlog.
  const head = tables(tx).selectFrom('outbox').select(['id', 'topic', 'subject', 'payload', 'created_at']);
  const oldest = await head
    .where(sql<string>`topic || ''`, 'in', topics)
    .orderBy('id')
    .limit(limit)
    .execute();
  const spent = oldest.filter(({ created_at }) => created_at < time);
  for (const [topic, events] of groupBy(spent, (event) => event.topic)) await removeEvents(tx, topic, events);
  return spent.length;
}

/** Gives the events of lanes that no longer exist to the unnamed one. */
export async function adoptStrays(tx: WriteTx, topic: string, lanes: readonly string[]): Promise<void> {
  await tables(tx)
    .updateTable('outbox')
    .set({ lane: '' })
    .where('topic', '=', topic)
    .where('lane', 'not in', lanes)
    .execute();
}

export interface Backlog extends Lane {
  readonly waiting: number;
  readonly oldestAt: number;
}

export function backlogOf(tx: ReadTx, topics: readonly string[]): Promise<Backlog[]> {
  return tables(tx)
    .selectFrom('outbox')
    .select(['topic', 'lane'])
    .select(({ fn }) => [fn.countAll<number>().as('waiting'), fn.min('created_at').as('oldestAt')])
    .where('topic', 'in', topics)
    .groupBy(['topic', 'lane'])
    .execute();
}

/** Takes or renews a lease. One replica at a time delivers a lane, so that events are seldom repeated. */
export async function takeLease(tx: WriteTx, lane: Lane, owner: string): Promise<boolean> {
  const lease = { owner, lease_until: tx.now + LEASE_MS };
  const taken = await tables(tx)
    .insertInto('outbox_leases')
    .values({ topic: channelOf(lane), ...lease })
    .onConflict((existing) =>
      existing
        .column('topic')
        .doUpdateSet(lease)
        .where((eb) => eb('outbox_leases.owner', '=', owner).or('outbox_leases.lease_until', '<=', tx.now)),
    )
    .returning('owner')
    .execute();
  return taken.length > 0;
}

export async function dropLease(tx: WriteTx, lane: Lane, owner: string): Promise<void> {
  await tables(tx)
    .deleteFrom('outbox_leases')
    .where('topic', '=', channelOf(lane))
    .where('owner', '=', owner)
    .execute();
}
