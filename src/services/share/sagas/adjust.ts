import { CANCELLED, type SagaDefinition, type Step } from '../../../saga/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { WouldLoseData } from '../backends/backend.ts';
import { storableFault } from '../backends/monitor.ts';
import { confirmRules, failRules, takeQueuedRules } from '../db/access-states.ts';
import { changeClaim } from '../db/claims.ts';
import { setShare } from '../db/shares.ts';
import { COMING_OR_GOING, RESIZING } from '../model/share.ts';
import { ASK_AN_ADMIN, askBackend, placedIn, specOf, type Placed, type ShareInput, type ShareWorld } from './world.ts';

/**
 * Gives a share the size and the access rules that its rows ask for. Requests that come while it runs only change the
 * rows, and the next run takes them all at once. A backend's failure ends a step, and is recorded on the share.
 */
export const adjustSaga = (world: ShareWorld): SagaDefinition<ShareInput> => ({
  name: 'share.adjust',
  version: 1,
  steps: [resize(world), setClients(world), conclude(world)],
  pointOfNoReturn: 'conclude',
});

async function resizing(tx: WriteTx, shareId: string): Promise<Placed | undefined> {
  const placed = await placedIn(tx, shareId);
  return placed && RESIZING.includes(placed.share.status) ? placed : undefined;
}

/** The volume may have either size, so the claim keeps the larger, and so does the quota. */
async function failResize(world: ShareWorld, tx: WriteTx, { share, claim }: Placed, fault: string): Promise<void> {
  const text = `The storage could not resize the share. Its data is as it was, and you may ask again. ${ASK_AN_ADMIN}`;
  const grows = share.status === 'extending';
  const status = grows ? 'extending_error' : 'shrinking_error';
  await setShare(tx, share.id, { status, wanted_gb: claim.size_gb, backend_fault: fault });
  await world.complain(tx, share, {
    action: grows ? 'extend' : 'shrink',
    detail: grows ? 'extendFailed' : 'unknown',
    text,
  });
}

async function endResize(world: ShareWorld, tx: WriteTx, placed: Placed, error: Error | undefined): Promise<void> {
  const { share, claim } = placed;
  if (error && !(error instanceof WouldLoseData)) return failResize(world, tx, placed, storableFault(error));
  const size = error ? share.size_gb : share.wanted_gb;
  await changeClaim(tx, claim, error ? { settled_gb: size } : { size_gb: size, settled_gb: size });
  // A refusal leaves the volume as it was, which after an extend that failed may be as large as its claim.
  const wanted_gb = error ? claim.size_gb : size;
  await setShare(tx, share.id, { status: 'available', size_gb: size, wanted_gb, backend_fault: null });
  if (!error) return;
  const text = `The share holds more than would fit in ${share.wanted_gb} GiB. It keeps its size and its data.`;
  await world.complain(tx, share, { action: 'shrink', detail: 'dataLoss', text });
}

async function failClients(world: ShareWorld, tx: WriteTx, { share }: Placed, fault: string): Promise<void> {
  await setShare(tx, share.id, { backend_fault: fault });
  if (!(await failRules(tx, share.id))) return;
  const text = `The storage did not take the access rules. A denial is tried until it works. ${ASK_AN_ADMIN}`;
  await world.complain(tx, share, { action: 'updateAccess', detail: 'unknown', text });
}

const resize = (world: ShareWorld): Step<ShareInput> => ({
  name: 'resize',

  async run(context, { shareId }) {
    const order = await context.write(async (tx) => {
      const placed = await resizing(tx, shareId);
      return placed && { ...placed, spec: await specOf(tx, placed.claim, placed.share.wanted_gb) };
    });
    if (!order) return;
    const { error } = await askBackend(world, context, order.claim, (backend, fenced) =>
      backend.resize(order.spec, fenced),
    );
    await context.finish(async (tx) => {
      const placed = await resizing(tx, shareId);
      if (placed) await endResize(world, tx, placed, error);
    });
  },

  undo: ({ finish }, { shareId }, { kind, message }) =>
    finish(async (tx) => {
      const placed = await placedIn(tx, shareId);
      if (!placed || kind === CANCELLED) return;
      if (RESIZING.includes(placed.share.status)) await failResize(world, tx, placed, message);
      if ((await takeQueuedRules(tx, shareId)) || placed.share.access_is_stale === 1) {
        await setShare(tx, shareId, { access_is_stale: 1 });
        await failClients(world, tx, placed, message);
      }
    }),
});

const setClients = (world: ShareWorld): Step<ShareInput> => ({
  name: 'set-clients',

  async run(context, { shareId }) {
    const order = await context.write(async (tx) => {
      const placed = await placedIn(tx, shareId);
      if (!placed || COMING_OR_GOING.includes(placed.share.status)) return undefined;
      if (!(await takeQueuedRules(tx, shareId)) && placed.share.access_is_stale === 0) return undefined;
      await setShare(tx, shareId, { access_is_stale: 1 });
      return { ...placed, spec: await specOf(tx, placed.claim, placed.share.size_gb) };
    });
    if (!order) return;
    const { claim, spec } = order;
    const { error } = await askBackend(world, context, claim, (backend, fenced) => backend.setClients(spec, fenced));
    await context.finish(async (tx) => {
      if (error) return failClients(world, tx, order, storableFault(error));
      await confirmRules(tx, shareId);
      await setShare(tx, shareId, {
        access_is_stale: 0,
        ...(order.share.status === 'available' && { backend_fault: null }),
      });
    });
  },
});

const conclude = (world: ShareWorld): Step<ShareInput> => ({
  name: 'conclude',
  run: ({ finish }, { shareId }) => finish((tx) => world.followUp(tx, shareId)),
});
