import type { SagaDefinition } from '../../../saga/index.ts';
import type { Change } from '../backends/outcomes.ts';
import { DATA_PLANE } from '../db/marks.ts';
import { takeBack, type Addition } from '../routing/additions.ts';
import { requireApplied, type SagaWorld } from './backend-verdict.ts';

export interface AdditionInput {
  readonly change: Change;
  readonly addition: Addition;
}

/** The request has stored a router, a port or a floating IP. It stays only if the router's backend takes it. */
export const confirmAddition = (world: SagaWorld): SagaDefinition<AdditionInput> => ({
  name: 'router-addition',
  version: 1,
  pointOfNoReturn: 'keep',
  steps: [
    {
      name: 'ask-backend',
      run: ({ signal }, { change }) => requireApplied(world, change, change.lane === DATA_PLANE, signal),
      undo: ({ finish }, { change, addition }) => finish((tx) => takeBack(world, tx, change.routerId, addition)),
    },
    { name: 'keep', run: () => Promise.resolve() },
  ],
});
