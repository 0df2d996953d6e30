import type { Clock } from '../../../base/clock.ts';
import { withDeadline } from '../../../base/deadline.ts';
import type { Log } from '../../../base/log.ts';
import type { Fenced } from '../../../fleet/index.ts';
import type { ShareSpec } from '../../../protocol/share.ts';
import type { StepContext } from '../../../saga/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import type { ShareBackend } from '../backends/backend.ts';
import type { BackendMonitor } from '../backends/monitor.ts';
import { clientsOf } from '../db/access-states.ts';
import { claimOfShare } from '../db/claims.ts';
import { findShare } from '../db/shares.ts';
import type { ClaimRow, ShareRow } from '../db/tables.ts';
import { partsOfPool } from '../model/pool.ts';
import type { Complaint } from '../model/share.ts';
import type { Placer } from '../scheduler/placer.ts';

const BACKEND_DEADLINE_MS = 600_000;

export interface ShareInput {
  readonly shareId: string;
}

export interface ShareWorld {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly placer: Placer;
  readonly backends: Pick<BackendMonitor, 'find'>;
  readonly complain: (tx: WriteTx, share: ShareRow, complaint: Complaint) => Promise<void>;
  /** Gives up a volume that may or may not exist. Its claim stays until the backend has removed it. */
  readonly abandon: (tx: WriteTx, claim: ClaimRow) => Promise<void>;
  /** Call as a saga ends: starts on whatever was asked of the share while it ran. */
  readonly followUp: (tx: WriteTx, shareId: string) => Promise<void>;
}

export interface Placed {
  readonly share: ShareRow;
  readonly claim: ClaimRow;
}

/** Nothing for a share that is gone or has no volume. */
export async function placedIn(tx: ReadTx, shareId: string): Promise<Placed | undefined> {
  const [share, claim] = [await findShare(tx, shareId), await claimOfShare(tx, shareId)];
  return share && claim && { share, claim };
}

export async function specOf(tx: ReadTx, claim: ClaimRow, sizeGb: number): Promise<ShareSpec> {
  const { backend, pool } = partsOfPool(claim.pool);
  const clients = await clientsOf(tx, claim.share_id);
  return { id: claim.volume_id, backend, pool, sizeGb, thin: claim.thin === 1, clients };
}

export type Reply<T> = { readonly value: T; readonly error?: never } | { readonly error: Error };

/** Makes one call to the backend of a claim, and gives its failure as a value. Throws only if the step is interrupted. */
export async function askBackend<T>(
  { backends, clock, log }: ShareWorld,
  context: StepContext,
  { pool, share_id }: ClaimRow,
  call: (backend: ShareBackend, order: Fenced) => Promise<T>,
): Promise<Reply<T>> {
  const { service } = partsOfPool(pool);
  const backend = await backends.find(service);
  if (!backend) return { error: new Error(`The backend ${service} is no longer in the configuration or the fleet.`) };
  try {
    const deadline = { clock, deadlineMs: BACKEND_DEADLINE_MS };
    const fenced = (signal: AbortSignal) => call(backend, { fence: context.fence, signal });
    return { value: await withDeadline(deadline, fenced, context.signal) };
  } catch (err) {
    context.signal.throwIfAborted();
    log.warn({ err, share: share_id, pool }, 'a share backend failed');
    return { error: err instanceof Error ? err : new Error(String(err)) };
  }
}

export const ASK_AN_ADMIN = 'An administrator can see the cause.';
