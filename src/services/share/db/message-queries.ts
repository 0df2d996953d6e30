import { ordering, type ReadTx, type SortKey, type WriteTx } from '../../../store/index.ts';
import { tables, type MessageRow } from './tables.ts';

export const MESSAGE_FILTERS = ['project_id', 'resource_id', 'request_id', 'action_id', 'detail_id'] as const;

export interface MessageSearch {
  readonly equal: Readonly<Partial<Record<(typeof MESSAGE_FILTERS)[number], string | undefined>>>;
  /** Both ends are included. */
  readonly since: number | undefined;
  readonly before: number | undefined;
  readonly order: SortKey<keyof MessageRow>;
  readonly limit: number;
  readonly offset: number;
}

/** One that has expired is never shown, whether or not it has been purged yet. */
const liveMessages = (tx: ReadTx, now: number) =>
  tables(tx).selectFrom('share_messages').selectAll().where('expires_at', '>', now);

export const findMessage = (tx: ReadTx, now: number, id: string): Promise<MessageRow | undefined> =>
  liveMessages(tx, now).where('id', '=', id).executeTakeFirst();

export function listMessages(tx: ReadTx, now: number, search: MessageSearch): Promise<MessageRow[]> {
  const { equal, since, before, order, limit, offset } = search;
  let messages = liveMessages(tx, now);
  for (const column of MESSAGE_FILTERS) {
    const value = equal[column];
    if (value !== undefined) messages = messages.where(column, '=', value);
  }
  if (since !== undefined) messages = messages.where('created_at', '>=', since);
  if (before !== undefined) messages = messages.where('created_at', '<=', before);
  return messages
    .orderBy(ordering([order, { ...order, column: 'id' }]))
    .limit(limit)
    .offset(offset)
    .execute();
}

export async function deleteMessage(tx: WriteTx, id: string): Promise<void> {
  await tables(tx).deleteFrom('share_messages').where('id', '=', id).execute();
}
