import { CANCELLED, type SagaDefinition, type StepContext } from '../../../saga/index.ts';
import { storableFault } from '../backends/monitor.ts';
import { changeClaim, claimOfShare, claimOfVolume, releaseClaim } from '../db/claims.ts';
import { deleteShare, findShare, setShare } from '../db/shares.ts';
import type { ClaimRow } from '../db/tables.ts';
import { partsOfPool } from '../model/pool.ts';
import { ASK_AN_ADMIN, askBackend, type ShareInput, type ShareWorld } from './world.ts';

export interface DeleteInput extends ShareInput {
  /** The record goes at once, and the volume when its backend can remove it. */
  readonly force: boolean;
}

async function removeVolume(world: ShareWorld, context: StepContext, claim: ClaimRow): Promise<void> {
  const volume = { id: claim.volume_id, pool: partsOfPool(claim.pool).pool };
  const { error } = await askBackend(world, context, claim, (backend, fenced) => backend.remove(volume, fenced));
  if (error) throw new Error(storableFault(error));
}

export const deleteSaga = (world: ShareWorld): SagaDefinition<DeleteInput> => ({
  name: 'share.delete',
  version: 1,
  pointOfNoReturn: 'forget',
  steps: [
    {
      name: 'remove-volume',

      async run(context, { shareId, force }) {
        const claim = await context.write(async (tx) => {
          const held = await claimOfShare(tx, shareId);
          if (held) await (force ? world.abandon(tx, held) : changeClaim(tx, held, { settled_gb: 0 }));
          return held;
        });
        if (claim && !force) await removeVolume(world, context, claim);
      },

      undo: ({ finish }, { shareId }, { kind, message }) =>
        finish(async (tx) => {
          const share = await findShare(tx, shareId);
          if (share?.status !== 'deleting' || kind === CANCELLED) return;
          await setShare(tx, shareId, { status: 'error_deleting', backend_fault: message });
          const text = `The storage could not remove the share. Delete it again later. ${ASK_AN_ADMIN}`;
          await world.complain(tx, share, { action: 'delete', detail: 'unknown', text });
          await world.followUp(tx, shareId);
        }),
    },
    {
      name: 'forget',
      run: ({ finish }, { shareId }) =>
        finish(async (tx) => {
          const claim = await claimOfShare(tx, shareId);
          if (claim) await releaseClaim(tx, claim);
          await deleteShare(tx, shareId);
        }),
    },
  ],
});

export interface DiscardInput {
  readonly volumeId: string;
}

/** Removes a volume that no share has any more, however long its backend takes to come back. */
export const discardSaga = (world: ShareWorld): SagaDefinition<DiscardInput> => ({
  name: 'share.discard-volume',
  version: 1,
  pointOfNoReturn: 'discard',
  steps: [
    {
      name: 'discard',
      async run(context, { volumeId }) {
        const claim = await world.db.read((tx) => claimOfVolume(tx, volumeId));
        // If a backend that has been taken away comes back, the audit finds what it still has.
        if (claim && (await world.backends.find(partsOfPool(claim.pool).service)))
          await removeVolume(world, context, claim);
        await context.finish(async (tx) => {
          const held = await claimOfVolume(tx, volumeId);
          if (held) await releaseClaim(tx, held);
        });
      },
    },
  ],
});
