import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { tables, type AccessRow } from './tables.ts';

const allRules = (tx: ReadTx) => tables(tx).selectFrom('share_access_rules').selectAll();

export const findRule = (tx: ReadTx, id: string): Promise<AccessRow | undefined> =>
  allRules(tx).where('id', '=', id).executeTakeFirst();

export const rulesOfShare = (tx: ReadTx, shareId: string): Promise<AccessRow[]> =>
  allRules(tx).where('share_id', '=', shareId).orderBy('created_at').orderBy('id').execute();

export async function insertRule(tx: WriteTx, rule: AccessRow): Promise<void> {
  await tables(tx).insertInto('share_access_rules').values(rule).execute();
}

export async function setRule(tx: WriteTx, id: string, changes: Partial<AccessRow>): Promise<void> {
  await tables(tx).updateTable('share_access_rules').set(changes).where('id', '=', id).execute();
}
