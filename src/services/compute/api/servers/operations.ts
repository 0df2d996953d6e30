import { conflict } from '../../../../base/errors.ts';
import type { CallerRequest } from '../../../../http/index.ts';
import { CANCELLED, type Started } from '../../../../saga/index.ts';
import type { WriteTx } from '../../../../store/index.ts';
import type { MappingRow } from '../../db/mapping-table.ts';
import { findMapping } from '../../db/mappings.ts';
import type { Needs } from './dependencies.ts';
import { noSuchServer, patiently, requireUnlocked, type Located, type ServerLookup } from './lookup.ts';

export const ACTION_PATH = '/v2.1/servers/:id/action';

/** What the routes of a server's actions share. */
export const serverAction = (lookup: ServerLookup, key: string, rule: string) =>
  ({
    method: 'POST',
    path: ACTION_PATH,
    action: key,
    policy: `os_compute_api:${rule}`,
    status: 202,
    ...lookup.guard,
  }) as const;

/** Starts a saga, in a transaction that is given the latest mapping. Gives nothing while the server is busy. */
export type Accept = (tx: WriteTx, mapping: MappingRow) => Promise<Started | undefined>;

/**
 * Starts an operation on a server that is not locked. `check` refuses what the server's state forbids. It returns once
 * the task state shows, so that a client's first poll does not take the old status for the new.
 */
export async function startOperation(
  { db, lookup }: Needs<'db' | 'lookup'>,
  { caller, params: { id }, requestId }: CallerRequest<':id'>,
  check: (located: Located) => Accept | Promise<Accept>,
): Promise<void> {
  // The last operation's saga stays active for a moment after the server looks idle.
  const started = await patiently(async () => {
    const located = await lookup.locate(caller, id);
    requireUnlocked(caller, located.server);
    const accept = await check(located);
    return db.write(async (tx) => {
      const mapping = await findMapping(tx, id);
      if (!mapping) throw noSuchServer(id);
      tx.requestId = requestId;
      return accept(tx, mapping);
    });
  });
  if (!started)
    throw conflict(`Instance ${id} has an operation that has not finished. An admin can see it with berth audit.`);
  await started.firstStep().catch((error: unknown) => {
    throw error instanceof Error && error.name === CANCELLED ? conflict(`Instance ${id} is being deleted.`) : error;
  });
}
