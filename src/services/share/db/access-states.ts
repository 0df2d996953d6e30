// How access rules go from being asked for to being in force.
import type { ShareClient } from '../../../protocol/share.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { AccessState } from '../model/share.ts';
import { tables } from './tables.ts';

const rulesOf = (tx: ReadTx, shareId: string) =>
  tables(tx).selectFrom('share_access_rules').selectAll().where('share_id', '=', shareId);

/** Gives whether any rule changed. */
async function move(tx: WriteTx, shareId: string, from: readonly AccessState[], to: AccessState): Promise<boolean> {
  const { numUpdatedRows } = await tables(tx)
    .updateTable('share_access_rules')
    .set({ state: to, updated_at: tx.now })
    .where('share_id', '=', shareId)
    .where('state', 'in', from)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0n;
}

export async function hasQueuedRules(tx: ReadTx, shareId: string): Promise<boolean> {
  const queued = rulesOf(tx, shareId).where('state', 'in', ['queued_to_apply', 'queued_to_deny']);
  return (await queued.limit(1).executeTakeFirst()) !== undefined;
}

/** Takes the queued rules into the next call to the backend. Gives whether there were any. */
export async function takeQueuedRules(tx: WriteTx, shareId: string): Promise<boolean> {
  const applying = await move(tx, shareId, ['queued_to_apply'], 'applying');
  return (await move(tx, shareId, ['queued_to_deny'], 'denying')) || applying;
}

/** A single address is more specific than any CIDR. */
const specificity = (address: string): number => Number(address.split('/')[1] ?? 129);

export async function clientsOf(tx: ReadTx, shareId: string): Promise<ShareClient[]> {
  const rules = await rulesOf(tx, shareId).where('state', 'in', ['active', 'applying']).orderBy('address').execute();
  return rules
    .map(({ address, access_level: level }) => ({ address, level }))
    .sort((a, b) => specificity(b.address) - specificity(a.address));
}

/** The backend has the clients that it was last given. */
export async function confirmRules(tx: WriteTx, shareId: string): Promise<void> {
  await move(tx, shareId, ['applying'], 'active');
  await tables(tx)
    .deleteFrom('share_access_rules')
    .where('share_id', '=', shareId)
    .where('is_leaving', '=', 1)
    .where('state', 'in', ['denying', 'error'])
    .execute();
}

/** Gives whether any rule was waiting for the call that failed. */
export const failRules = (tx: WriteTx, shareId: string): Promise<boolean> =>
  move(tx, shareId, ['applying', 'denying'], 'error');

export async function sharesWithStaleAccess(tx: ReadTx): Promise<string[]> {
  const rows = await tables(tx).selectFrom('shares').select('id').where('access_is_stale', '=', 1).execute();
  return rows.map(({ id }) => id);
}
