import type { SagaDefinition } from '../../../saga/index.ts';
import { DATA_PLANE } from '../db/marks.ts';
import { completeMove, undoMove, type Move } from '../routing/relinking.ts';
import { requireApplied, type SagaWorld } from './backend-verdict.ts';

/**
 * The request has handed the router's record to the new driver. The old backend lets go only once the new one has the
 * router, so an undo has nothing to build again. The router is down meanwhile, so the two never answer for one address.
 */
export const moveRouter = (world: SagaWorld): SagaDefinition<Move> => ({
  name: 'router-move',
  version: 1,
  pointOfNoReturn: 'leave-old-driver',
  steps: [
    {
      name: 'reach-new-driver',
      async run({ signal }, { change, formerLane }) {
        const staysInDataPlane = change?.lane === DATA_PLANE && formerLane === DATA_PLANE;
        if (change) await requireApplied(world, change, staysInDataPlane, signal);
      },
      undo: ({ finish }, move) => finish((tx) => undoMove(world, tx, move)),
    },
    { name: 'leave-old-driver', run: ({ finish }, move) => finish((tx) => completeMove(tx, move)) },
  ],
});
