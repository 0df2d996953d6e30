import { newUuid } from '../../../base/ids.ts';
import type { WriteTx } from '../../../store/index.ts';
import { ACTIONS, DETAILS, type Complaint } from '../model/share.ts';
import { tables, type ShareRow } from './tables.ts';

/** Tells a share's owner why something failed, as a user message. */
export async function complain(tx: WriteTx, share: ShareRow, complaint: Complaint, keptMs: number): Promise<void> {
  const action = ACTIONS[complaint.action];
  await tables(tx)
    .insertInto('share_messages')
    .values({
      id: newUuid(),
      project_id: share.project_id,
      resource_id: share.id,
      action_id: action.id,
      detail_id: DETAILS[complaint.detail],
      user_message: `${action.text}: ${complaint.text}`,
      request_id: share.request_id,
      created_at: tx.now,
      expires_at: tx.now + keptMs,
    })
    .execute();
}

export async function forgetOldComplaints(tx: WriteTx): Promise<void> {
  await tables(tx).deleteFrom('share_messages').where('expires_at', '<=', tx.now).execute();
}
