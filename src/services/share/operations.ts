import type { WriteTx } from '../../store/index.ts';
import type { ShareRow } from './db/tables.ts';

/** What the API sets going. Each joins the transaction that accepts the request, which has checked status and quota. */
export interface ShareOperations {
  /** For a share that has just been stored as `creating`, with no pool. */
  create(tx: WriteTx, share: ShareRow): Promise<void>;
  /** For a share that is at rest. If its pool has no room it stays as it is, and a user message says why. */
  resize(tx: WriteTx, share: ShareRow, sizeGb: number, requestId: string): Promise<void>;
  /** Call after storing a rule as `queued_to_apply`, or marking one `queued_to_deny` and `is_leaving`. */
  updateAccess(tx: WriteTx, share: ShareRow, requestId: string): Promise<void>;
  /** Cancels whatever is under way. With `force` the record goes even if the backend fails, which is tried again later. */
  delete(tx: WriteTx, share: ShareRow, options: { force: boolean; requestId: string }): Promise<void>;
}
