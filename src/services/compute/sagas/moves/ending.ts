// What every end of a move shares: a confirm, a revert, a delete, and the undo of a move that failed.
import type { StepContext } from '../../../../saga/index.ts';
import type { WriteTx } from '../../../../store/index.ts';
import { specOf, updateMapping } from '../../db/mappings.ts';
import { setMoveStatus } from '../../db/moves.ts';
import { endOf, otherSide, staysOnHost, type MoveStatus, type Side } from '../../model/move.ts';
import { failBegun } from '../actions.ts';
import { faultOfHost } from '../faults.ts';
import { keepOnly, remove } from './guests.ts';
import { buryCopy } from './records.ts';
import { standingIn, type MoveInput, type MoveWorld, type Scene } from './world.ts';

/** Gives back all that the move holds beside the end that is kept. Safe to repeat. */
export async function closeMove(
  world: MoveWorld,
  tx: WriteTx,
  input: MoveInput,
  kept: Side,
  status: MoveStatus,
): Promise<void> {
  const { move, mapping } = await standingIn(tx, input);
  if (mapping.move_id !== move.id) return;
  await world.scheduler.settleMove(tx, specOf(mapping), move, kept);
  await world.networks.dropInactiveBindings(tx, move.serverId);
  await world.quotas.recharge(tx, mapping, endOf(move, kept).flavor);
  await updateMapping(tx, move.serverId, { move_id: null });
  await setMoveStatus(tx, move.id, status);
}

async function removeDisks(world: MoveWorld, context: StepContext, scene: Scene, kept: Side) {
  const { move, mapping } = scene;
  if (!staysOnHost(move)) return remove(world, context, scene, otherSide(kept));
  if (mapping.deleting) return undefined;
  // The guest may have shut itself down since the record was written.
  const power = await world.db.read((tx) => world.fleet.desiredPower(tx, move.source.host, move.serverId));
  return keepOnly(world, context, scene, kept, power ?? move.power);
}

/**
 * Clears the end that is not kept, and closes the move in a transaction that `commit` runs. A host that fails to clear
 * up fails the action and the migration, but not the server, and holds no claim back. The audit reports what it left.
 */
export async function clearOtherEnd(
  world: MoveWorld,
  context: StepContext,
  input: MoveInput,
  scene: Scene,
  { kept, commit }: { kept: Side; commit: (body: (tx: WriteTx) => Promise<void>) => Promise<void> },
): Promise<void> {
  const { move, mapping } = scene;
  if (mapping.move_id !== move.id) return;
  const failure = await removeDisks(world, context, scene, kept);
  if (failure) await failBegun(world, context, input, scene, faultOfHost(failure, world.clock.now()), () => ({}));
  await buryCopy(world, context, move, otherSide(kept));
  const status = kept === 'target' ? 'confirmed' : 'reverted';
  await commit((tx) => closeMove(world, tx, input, kept, failure ? 'error' : status));
}
