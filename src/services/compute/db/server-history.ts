import { sql } from 'kysely';
import { after, ordering, prepared, type ReadTx, type SortKey, type WriteTx } from '../../../store/index.ts';
import type { Fault } from '../model/server.ts';
import { serverTables, type ActionRow, type EventRow } from './server-tables.ts';

/** Who asked for what. A saga carries this in place of a token. */
export interface Action {
  readonly serverId: string;
  readonly requestId: string;
  readonly name: string;
  readonly userId: string;
  readonly projectId: string;
  readonly at: number;
}

export interface EventReport {
  readonly name: string;
  readonly host?: string | null;
  readonly at: number;
  /** Absent while the event is under way. */
  readonly outcome?: 'success' | Fault;
}

const insertAction = prepared((tx, row: ActionRow) =>
  serverTables(tx)
    .insertInto('server_actions')
    .values(row)
    .onConflict((existing) => existing.doNothing()),
);

/** Safe to repeat. */
export async function recordAction(tx: WriteTx, action: Action): Promise<void> {
  const { serverId, requestId, name, userId, projectId, at } = action;
  await insertAction(tx, {
    server_id: serverId,
    request_id: requestId,
    action: name,
    user_id: userId,
    project_id: projectId,
    message: null,
    started_at: at,
    updated_at: at,
  });
}

type NewEvent = Omit<EventRow, 'position'>;

const insertEvent = (tx: ReadTx, row: NewEvent) =>
  serverTables(tx)
    .insertInto('server_events')
    .values({
      ...row,
      position: sql<number>`(
        select count(*) from server_events where server_id = ${row.server_id} and request_id = ${row.request_id}
      )`,
    });
const startEvent = prepared((tx, row: NewEvent) => insertEvent(tx, row).onConflict((existing) => existing.doNothing()));
const endEvent = prepared((tx, row: NewEvent) => {
  const { finished_at, result, message, details } = row;
  return insertEvent(tx, row).onConflict((existing) =>
    existing
      .columns(['server_id', 'request_id', 'name', 'host'])
      .doUpdateSet({ finished_at, result, message, details }),
  );
});

/** Starts an event, or ends it. One that was never started begins with its action. Safe to repeat. */
export async function recordEvent(
  tx: WriteTx,
  action: Action,
  { name, host, at, outcome }: EventReport,
): Promise<void> {
  const key = { server_id: action.serverId, request_id: action.requestId, name, host: host ?? '' };
  const fault = typeof outcome === 'object' ? outcome : undefined;
  const row = { ...key, message: fault?.message ?? null, details: fault?.details ?? null };
  if (outcome)
    await endEvent(tx, { ...row, started_at: action.at, finished_at: at, result: fault ? 'Error' : 'Success' });
  else await startEvent(tx, { ...row, started_at: at, finished_at: null, result: null });
}

/** Marks the action as failed, with any event of it that is still open. */
export async function failAction(tx: WriteTx, { serverId, requestId }: Action, fault: Fault): Promise<void> {
  const key = { server_id: serverId, request_id: requestId };
  await serverTables(tx)
    .updateTable('server_actions')
    .set({ message: 'Error', updated_at: fault.at })
    .where((eb) => eb.and(key))
    .execute();
  await serverTables(tx)
    .updateTable('server_events')
    .set({ finished_at: fault.at, result: 'Error', message: fault.message, details: fault.details })
    .where((eb) => eb.and(key))
    .where('finished_at', 'is', null)
    .execute();
}

/** An action changes whenever one of its events ends. Working that out here saves each boot two writes. */
const lastChange = sql<number>`coalesce((
  select max(e.finished_at) from server_events e
  where e.server_id = a.server_id and e.request_id = a.request_id and e.finished_at > a.updated_at
), a.updated_at)`;

const actionsOf = (tx: ReadTx, serverId: string) =>
  serverTables(tx)
    .selectFrom('server_actions as a')
    .select(['server_id', 'request_id', 'action', 'user_id', 'project_id', 'message', 'started_at'])
    .select(lastChange.as('updated_at'))
    .where('server_id', '=', serverId);

export const findAction = (tx: ReadTx, serverId: string, requestId: string): Promise<ActionRow | undefined> =>
  actionsOf(tx, serverId).where('request_id', '=', requestId).executeTakeFirst();

const NEWEST_FIRST: SortKey<'started_at' | 'request_id'>[] = [
  { column: 'started_at', direction: 'desc', required: true },
  { column: 'request_id', direction: 'desc', required: true },
];

export interface ActionPage {
  readonly limit: number;
  readonly marker: ActionRow | undefined;
  readonly since: number | undefined;
  readonly before: number | undefined;
}

export function listActions(
  tx: ReadTx,
  serverId: string,
  { limit, marker, since, before }: ActionPage,
): Promise<ActionRow[]> {
  let query = actionsOf(tx, serverId).orderBy(ordering(NEWEST_FIRST)).limit(limit);
  if (marker) query = query.where(after(NEWEST_FIRST, marker));
  if (since !== undefined) query = query.where(lastChange, '>=', since);
  if (before !== undefined) query = query.where(lastChange, '<=', before);
  return query.execute();
}

/** Newest first. */
export function listEvents(tx: ReadTx, { server_id, request_id }: ActionRow): Promise<EventRow[]> {
  return serverTables(tx)
    .selectFrom('server_events')
    .selectAll()
    .where((eb) => eb.and({ server_id, request_id }))
    .orderBy('position', 'desc')
    .execute();
}

const deleteAction = (['server_events', 'server_actions'] as const).map((table) =>
  prepared((tx, { server_id, request_id }: Pick<ActionRow, 'server_id' | 'request_id'>) =>
    serverTables(tx).deleteFrom(table).where('server_id', '=', server_id).where('request_id', '=', request_id),
  ),
);

/** Deletes some actions that began before `time`, with their events, and gives how many. */
export async function deleteActionsBefore(tx: WriteTx, time: number, limit: number): Promise<number> {
  const old = serverTables(tx).selectFrom('server_actions').select(['server_id', 'request_id']);
  const keys = await old.where('started_at', '<', time).limit(limit).execute();
  await Promise.all(keys.flatMap((key) => deleteAction.map((statement) => statement(tx, key))));
  return keys.length;
}
