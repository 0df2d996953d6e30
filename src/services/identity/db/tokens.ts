import { sql } from 'kysely';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { tables, type TokenRow } from './schema.ts';

export const TOKENS_CHANGED = 'identity-tokens';

/** Makes every replica forget what it knows of tokens. Due whenever a write changes what a token proves. */
export async function announceTokenChange(tx: WriteTx): Promise<void> {
  await tables(tx)
    .updateTable('identity_revision')
    .set((row) => ({ revision: row('revision', '+', 1) }))
    .execute();
  tx.notify(TOKENS_CHANGED);
}

export async function tokenRevision(tx: ReadTx): Promise<number | undefined> {
  return (await tx.query<{ revision: number }>('select revision from identity_revision', [])).rows[0]?.revision;
}

export function findToken(tx: ReadTx, digest: string): Promise<TokenRow | undefined> {
  return tables(tx).selectFrom('identity_tokens').selectAll().where('digest', '=', digest).executeTakeFirst();
}

/** Also clears out the expired tokens, so the table never holds more than one lifetime's worth. */
export async function insertToken(tx: WriteTx, token: TokenRow): Promise<void> {
  await tables(tx).deleteFrom('identity_tokens').where('expires_at', '<=', token.issued_at).execute();
  await tables(tx).insertInto('identity_tokens').values(token).execute();
}

const deleteTokens = (tx: WriteTx) => tables(tx).deleteFrom('identity_tokens');

async function revoke(tx: WriteTx, deletion: { execute(): Promise<unknown> }): Promise<void> {
  await deletion.execute();
  await announceTokenChange(tx);
}

/** Revokes a token and all that were made from it, however indirectly. */
export async function revokeLineage(tx: WriteTx, { user_id, lineage }: TokenRow): Promise<void> {
  await revoke(
    tx,
    deleteTokens(tx)
      .where('user_id', '=', user_id)
      .where(sql`substr(lineage, 1, ${sql.lit(lineage.length)})`, '=', lineage),
  );
}

export async function revokeUserTokens(tx: WriteTx, userId: string): Promise<void> {
  await revoke(tx, deleteTokens(tx).where('user_id', '=', userId));
}

export async function revokeProjectTokens(tx: WriteTx, projectId: string): Promise<void> {
  await revoke(tx, deleteTokens(tx).where('scope_kind', '=', 'project').where('scope_id', '=', projectId));
}

/** Revokes each token whose user has no role left on its scope, so that a later grant does not revive it. */
export async function revokeRolelessTokens(tx: WriteTx, userId?: string): Promise<void> {
  const scoped = deleteTokens(tx).where('scope_kind', 'is not', null);
  await revoke(
    tx,
    (userId === undefined ? scoped : scoped.where('user_id', '=', userId)).where((token) =>
      token.not(
        token.exists(
          token
            .selectFrom('identity_assignments as held')
            .select('held.role_id')
            .whereRef('held.user_id', '=', 'identity_tokens.user_id')
            .whereRef('held.scope_kind', '=', 'identity_tokens.scope_kind')
            .whereRef('held.scope_id', '=', 'identity_tokens.scope_id'),
        ),
      ),
    ),
  );
}
