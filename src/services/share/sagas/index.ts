import { conflict } from '../../../base/errors.ts';
import type { Sagas } from '../../../saga/index.ts';
import { refusalMessage } from '../../../scheduling/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { hasQueuedRules, sharesWithStaleAccess } from '../db/access-states.ts';
import { changeClaim, claimOfShare, claimOfVolume } from '../db/claims.ts';
import { complain } from '../db/complaints.ts';
import { findShare, setShare } from '../db/shares.ts';
import type { ShareRow } from '../db/tables.ts';
import { COMING_OR_GOING, RESIZING } from '../model/share.ts';
import type { ShareOperations } from '../operations.ts';
import { adjustSaga } from './adjust.ts';
import { createSaga } from './create.ts';
import { deleteSaga, discardSaga } from './delete.ts';
import type { ShareWorld } from './world.ts';

export interface ShareSagaDeps extends Omit<ShareWorld, 'complain' | 'abandon' | 'followUp'> {
  readonly sagas: Pick<Sagas, 'register'>;
  readonly messagesKeptMs: number;
}

/** Apart from the share's own id, so that clearing up holds up nothing that the share's owner asks for. */
const volumeResource = (volumeId: string): string => `volume:${volumeId}`;

export interface ShareSagas {
  readonly operations: ShareOperations;
  /** Tries again the access rules that a backend has not taken, and drops old user messages. */
  readonly keepUp: (tx: WriteTx) => Promise<void>;
}

export function registerShareSagas(deps: ShareSagaDeps): ShareSagas {
  const { sagas, placer } = deps;
  const world: ShareWorld = {
    ...deps,
    complain: (tx, share, complaint) => complain(tx, share, complaint, deps.messagesKeptMs),
    async abandon(tx, { volume_id: volumeId }) {
      const claim = await claimOfVolume(tx, volumeId);
      if (claim?.abandoned !== 0) return;
      await changeClaim(tx, claim, { settled_gb: 0, abandoned: 1 });
      await discarding.start(tx, volumeResource(volumeId), { volumeId });
    },
    async followUp(tx, shareId) {
      const share = await findShare(tx, shareId);
      if (!share || COMING_OR_GOING.includes(share.status)) return;
      if (RESIZING.includes(share.status) || (await hasQueuedRules(tx, shareId))) await adjust(tx, shareId);
    },
  };
  const creating = sagas.register(createSaga(world));
  const adjusting = sagas.register(adjustSaga(world));
  const deleting = sagas.register(deleteSaga(world));
  const discarding = sagas.register(discardSaga(world));

  /** If the share is busy, the saga that has it follows up. */
  async function adjust(tx: WriteTx, shareId: string): Promise<void> {
    await adjusting.start(tx, shareId, { shareId });
  }

  async function resize(tx: WriteTx, share: ShareRow, sizeGb: number): Promise<void> {
    const claim = await claimOfShare(tx, share.id);
    if (!claim) throw conflict(`Share ${share.id} has no volume to resize.`);
    const refusal = sizeGb > claim.size_gb && (await placer.refusalToExtend(tx, share, claim, sizeGb));
    if (refusal) {
      await setShare(tx, share.id, { wanted_gb: claim.size_gb });
      return world.complain(tx, share, { action: 'extend', detail: 'noValidHost', text: refusalMessage(refusal) });
    }
    await changeClaim(tx, claim, {
      size_gb: Math.max(claim.size_gb, sizeGb),
      settled_gb: Math.min(claim.settled_gb, sizeGb),
    });
    await setShare(tx, share.id, { wanted_gb: sizeGb, status: sizeGb > share.size_gb ? 'extending' : 'shrinking' });
    await adjust(tx, share.id);
  }

  async function keepUp(tx: WriteTx): Promise<void> {
    for (const id of await sharesWithStaleAccess(tx)) await adjust(tx, id);
  }

  const operations: ShareOperations = {
    async create(tx, { id, request_id }) {
      tx.requestId = request_id;
      await creating.start(tx, id, { shareId: id });
    },
    async resize(tx, share, sizeGb, request_id) {
      tx.requestId = request_id;
      await setShare(tx, share.id, { request_id });
      await resize(tx, { ...share, request_id }, sizeGb);
    },
    async updateAccess(tx, { id }, request_id) {
      tx.requestId = request_id;
      await setShare(tx, id, { request_id });
      await adjust(tx, id);
    },
    async delete(tx, { id }, { force, requestId: request_id }) {
      tx.requestId = request_id;
      await setShare(tx, id, { status: 'deleting', request_id });
      await deleting.preempt(tx, id, { shareId: id, force });
    },
  };
  return { operations, keepUp };
}
