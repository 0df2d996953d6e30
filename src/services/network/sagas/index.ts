import type { Sagas } from '../../../saga/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { Change } from '../backends/outcomes.ts';
import type { Addition } from '../routing/additions.ts';
import type { Move } from '../routing/relinking.ts';
import type { RoutingWorld } from '../routing/world.ts';
import { confirmationOf, outcomeOf, type Confirmation, type SagaWorld } from './backend-verdict.ts';
import { confirmAddition } from './confirm-addition.ts';
import { moveRouter } from './move-router.ts';

export type { Confirmation };

/** All that the API needs to change routers. */
export interface Routing extends RoutingWorld {
  /** An addition is undone if the backend does not take it. Any other change stands, and the status tells. */
  confirm(tx: WriteTx, change: Change | undefined, addition?: Addition): Promise<Confirmation | undefined>;
  move(tx: WriteTx, move: Move): Promise<Confirmation>;
}

export function registerRouterSagas(sagas: Pick<Sagas, 'register'>, world: SagaWorld): Routing {
  const [adding, moving] = [sagas.register(confirmAddition(world)), sagas.register(moveRouter(world))];
  return {
    ...world,
    async confirm(tx, change, addition) {
      if (!change) return undefined;
      if (addition) return confirmationOf(await adding.start(tx, addition.id, { change, addition }), addition.id);
      return async () => {
        await outcomeOf(world, change);
      };
    },
    move: async (tx, move) => confirmationOf(await moving.start(tx, move.routerId, move), move.routerId),
  };
}
