import { CANCELLED, type SagaDefinition, type Step } from '../../../saga/index.ts';
import { refusalMessage } from '../../../scheduling/index.ts';
import { storableFault } from '../backends/monitor.ts';
import { changeClaim, claimOfShare } from '../db/claims.ts';
import { findShare, setShare } from '../db/shares.ts';
import type { Complaint, Pairs } from '../model/share.ts';
import { ASK_AN_ADMIN, askBackend, placedIn, specOf, type ShareInput, type ShareWorld } from './world.ts';

const NO_VALID_POOL = 'NoValidPool';

/** Its message is for the share's owner. */
class NoValidPool extends Error {
  override name = NO_VALID_POOL;
}

/** The claim comes before the volume and outlasts it, so a crash can leave a claim to clear up but no unknown volume. */
export const createSaga = (world: ShareWorld): SagaDefinition<ShareInput> => ({
  name: 'share.create',
  version: 1,
  steps: [place(world), provision(world), publish(world)],
  pointOfNoReturn: 'publish',
});

const place = (world: ShareWorld): Step<ShareInput> => ({
  name: 'place',

  async run({ write }, { shareId }) {
    const asked = await world.db.read((tx) => findShare(tx, shareId));
    if (asked?.pool !== null) return;
    const advice = await world.placer.advice(asked);
    const explanation = await write(async (tx) => {
      const share = await findShare(tx, shareId);
      return share?.pool === null ? world.placer.place(tx, share, advice) : undefined;
    });
    if (explanation && !explanation.chosen) throw new NoValidPool(refusalMessage(explanation));
  },

  undo: ({ finish }, { shareId }, { kind, message }) =>
    finish(async (tx) => {
      const [share, claim] = [await findShare(tx, shareId), await claimOfShare(tx, shareId)];
      if (claim) await world.abandon(tx, claim);
      await setShare(tx, shareId, { pool: null, export_locations: '[]' });
      if (share?.status !== 'creating' || kind === CANCELLED) return;
      const isRefused = kind === NO_VALID_POOL;
      const complaint: Complaint = isRefused
        ? { action: 'allocate', detail: 'noValidHost', text: message }
        : { action: 'create', detail: 'unknown', text: `The storage could not make the share. ${ASK_AN_ADMIN}` };
      await setShare(tx, shareId, { status: 'error', backend_fault: isRefused ? null : message });
      await world.complain(tx, share, complaint);
    }),
});

const provision = (world: ShareWorld): Step<ShareInput> => ({
  name: 'provision',

  async run(context, { shareId }) {
    for (;;) {
      const order = await world.db.read(async (tx) => {
        const placed = await placedIn(tx, shareId);
        return placed && { ...placed, spec: await specOf(tx, placed.claim, placed.share.size_gb) };
      });
      if (!order) throw new Error('No pool is left to try.');
      const { share, claim, spec } = order;
      const extraSpecs = JSON.parse(share.extra_specs) as Pairs;
      const reply = await askBackend(world, context, claim, (backend, fenced) =>
        backend.create(spec, fenced, extraSpecs),
      );
      if (!reply.error) {
        const export_locations = JSON.stringify(reply.value.exportLocations);
        return context.finish((tx) => setShare(tx, shareId, { export_locations }));
      }
      const cause = storableFault(reply.error);
      const hasNext = await context.write(async (tx) => {
        await world.abandon(tx, claim);
        return world.placer.retry(tx, share, cause);
      });
      if (!hasNext) throw new Error(cause);
    }
  },
});

const publish = (world: ShareWorld): Step<ShareInput> => ({
  name: 'publish',

  run: ({ finish }, { shareId }) =>
    finish(async (tx) => {
      const placed = await placedIn(tx, shareId);
      if (placed?.share.status !== 'creating') return;
      await changeClaim(tx, placed.claim, { settled_gb: placed.claim.size_gb });
      await setShare(tx, shareId, { status: 'available' });
      await world.followUp(tx, shareId);
    }),
});
