import { conflict } from '../../../../base/errors.ts';
import type { Step } from '../../../../saga/index.ts';
import { setMoveStatus } from '../../db/moves.ts';
import { requireState } from '../../model/guest-change.ts';
import type { Move } from '../../model/move.ts';
import type { Server } from '../../model/server.ts';
import { beginAction, failBegun, type Happening } from '../actions.ts';
import { faultOf } from '../faults.ts';
import { standingOf, type MoveInput, type MoveWorld } from './world.ts';

interface Verdict {
  readonly status: 'confirming' | 'reverting';
  readonly fields: Partial<Server>;
  readonly events: (move: Move) => readonly Happening[];
}

/** The first step of a confirm or a revert. Its undo leaves the move waiting for another verdict. */
export const beginVerdict = (world: MoveWorld, { status, fields, events }: Verdict): Step<MoveInput> => ({
  name: 'begin',

  async run(context, input) {
    const { action, moveId } = input;
    function check(server: Server): void {
      requireState(server, action.name, ['resized']);
      if (server.move_id !== moveId)
        throw conflict(`Instance ${server.id} has moved again since this request was made.`);
    }
    const standing = await standingOf(world, input);
    await beginAction(world, context, input, standing, { check, fields, events: events(standing.move) });
    await context.finish((tx) => setMoveStatus(tx, moveId, status));
  },

  async undo(context, input, failure) {
    await context.write((tx) => setMoveStatus(tx, input.moveId, 'finished'));
    const fault = faultOf(failure, world.clock.now());
    await failBegun(world, context, input, await standingOf(world, input), fault, () => ({ task_state: null }));
  },
});
