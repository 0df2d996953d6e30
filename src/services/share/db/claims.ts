// Every change of a claim passes through `account`, which keeps its pool's sums.
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { nextRevision } from './pools.ts';
import { tables, type ClaimRow } from './tables.ts';

const claims = (tx: ReadTx) => tables(tx).selectFrom('share_claims').selectAll();

/** That of the volume which the share has, or is being given. */
export const claimOfShare = (tx: ReadTx, shareId: string): Promise<ClaimRow | undefined> =>
  claims(tx).where('share_id', '=', shareId).where('abandoned', '=', 0).executeTakeFirst();

export const claimOfVolume = (tx: ReadTx, volumeId: string): Promise<ClaimRow | undefined> =>
  claims(tx).where('volume_id', '=', volumeId).executeTakeFirst();

export const allClaims = (tx: ReadTx): Promise<ClaimRow[]> => claims(tx).execute();

async function account(tx: WriteTx, { pool, thin }: ClaimRow, shares: number, size: number, settled: number) {
  const [thick, thickSettled] = thin === 1 ? [0, 0] : [size, settled];
  await tables(tx)
    .updateTable('share_pools')
    .set((eb) => ({
      revision: nextRevision,
      shares: eb('shares', '+', shares),
      allocated_gb: eb('allocated_gb', '+', size),
      thick_gb: eb('thick_gb', '+', thick),
      grown_gb: eb('grown_gb', '+', Math.max(0, thickSettled)),
      shed_gb: eb('shed_gb', '+', Math.max(0, -thickSettled)),
    }))
    .where('name', '=', pool)
    .execute();
}

export async function addClaim(tx: WriteTx, fields: Omit<ClaimRow, 'settled_gb' | 'abandoned'>): Promise<void> {
  const claim = { ...fields, settled_gb: 0, abandoned: 0 } as const;
  await tables(tx).insertInto('share_claims').values(claim).execute();
  await account(tx, claim, 1, claim.size_gb, 0);
}

/** `claim` is as this transaction has read it. Lower `settled_gb` before the backend is asked, and raise it after. */
export async function changeClaim(
  tx: WriteTx,
  claim: ClaimRow,
  change: Partial<Pick<ClaimRow, 'size_gb' | 'settled_gb' | 'abandoned'>>,
): Promise<void> {
  const { size_gb, settled_gb } = { ...claim, ...change };
  await tables(tx).updateTable('share_claims').set(change).where('volume_id', '=', claim.volume_id).execute();
  await account(tx, claim, 0, size_gb - claim.size_gb, settled_gb - claim.settled_gb);
}

export async function releaseClaim(tx: WriteTx, claim: ClaimRow): Promise<void> {
  await tables(tx).deleteFrom('share_claims').where('volume_id', '=', claim.volume_id).execute();
  await account(tx, claim, -1, -claim.size_gb, -claim.settled_gb);
}
