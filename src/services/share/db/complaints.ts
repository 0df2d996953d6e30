import { sql } from 'kysely';
import { newUuid } from '../../../base/ids.ts';
import { purgeOf, type Database, type Purge, type WriteTx } from '../../../store/index.ts';
import { ACTIONS, DETAILS, type Complaint } from '../model/share.ts';
import { tables, type ShareRow } from './tables.ts';

/** A refused request costs its sender nothing, and may be repeated without end. */
const MOST_FOR_A_SHARE = 20;

/** Tells a share's owner why something failed, as a user message. */
export async function complain(tx: WriteTx, share: ShareRow, complaint: Complaint, keptMs: number): Promise<void> {
  const action = ACTIONS[complaint.action];
  const own = { project_id: share.project_id, resource_id: share.id };
  const newest = tables(tx)
    .selectFrom('share_messages')
    .select('id')
    .where((eb) => eb.and(own))
    .orderBy('created_at', 'desc')
    .limit(MOST_FOR_A_SHARE - 1);
  await tables(tx)
    .deleteFrom('share_messages')
    .where((eb) => eb.and(own))
    .where('id', 'not in', newest)
    .execute();
  await tables(tx)
    .insertInto('share_messages')
    .values({
      id: newUuid(),
      ...own,
      action_id: action.id,
      detail_id: DETAILS[complaint.detail],
      user_message: `${action.text}: ${complaint.text}`,
      request_id: share.request_id,
      created_at: tx.now,
      expires_at: tx.now + keptMs,
    })
    .execute();
}

export const complaintPurge = (db: Database): Purge =>
  purgeOf(db, 'share_messages', ({ now }) => sql`expires_at <= ${now}`);
