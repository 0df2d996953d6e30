import type { SagaDefinition, Step, StepContext } from '../../../../saga/index.ts';
import type { Action } from '../../db/server-history.ts';
import { changeServer, findServer } from '../../db/servers.ts';
import { eventsOf, type Move } from '../../model/move.ts';
import { atRest, powerOf, type Server } from '../../model/server.ts';
import { confirmedForDelete } from '../../notifications/moves.ts';
import { beginAction, recordAll, type Happening } from '../actions.ts';
import { clearOtherEnd } from './ending.ts';
import { beginVerdict } from './verdict.ts';
import { sceneOf, standingOf, type MoveInput, type MoveWorld } from './world.ts';

/** Keeps the server where it has moved to. Its status stays VERIFY_RESIZE until the source has been cleared. */
export const confirmSaga = (world: MoveWorld): SagaDefinition<MoveInput> => ({
  name: 'server.confirm-move',
  version: 1,
  steps: [begin(world), clearSource(world), settle(world)],
  pointOfNoReturn: 'clear-source',
});

const eventsOfConfirm = (move: Move): Happening[] => [
  { name: eventsOf(move).confirm },
  { name: eventsOf(move).clearSource, host: move.source.host },
];

const begin = (world: MoveWorld): Step<MoveInput> =>
  beginVerdict(world, { status: 'confirming', fields: {}, events: eventsOfConfirm });

const clearSource = (world: MoveWorld): Step<MoveInput> => ({
  name: 'clear-source',
  run: async (context, input) =>
    clearOtherEnd(world, context, input, await sceneOf(world, input), { kept: 'target', commit: context.finish }),
});

async function endConfirm(
  world: MoveWorld,
  { fence }: StepContext,
  input: MoveInput,
  fieldsFor: (server: Server) => Partial<Server>,
): Promise<void> {
  const { move, mapping } = await standingOf(world, input);
  const at = world.clock.now();
  const ended =
    move.status === 'error' ? [] : eventsOfConfirm(move).map((event) => ({ ...event, outcome: 'success' }) as const);
  await world.cells.write(mapping.home, async (tx) => {
    const server = await findServer(tx, mapping.id);
    if (server && (await changeServer(tx, server.id, fence, { ...fieldsFor(server), move_id: null, updated_at: at })))
      await recordAll(tx, input.action, at, ended);
  });
}

const settle = (world: MoveWorld): Step<MoveInput> => ({
  name: 'settle',
  run: (context, input) => endConfirm(world, context, input, (server) => atRest(powerOf(server))),
});

/** A delete in VERIFY_RESIZE confirms first, as in Nova. It is one step of the delete, and safe to repeat. */
export async function confirmForDelete(
  world: MoveWorld,
  context: StepContext,
  deletion: Action,
  moveId: string,
): Promise<void> {
  // An action is known by its request, and the delete has taken its own.
  const input = {
    moveId,
    action: { ...deletion, name: 'confirmResize', requestId: `req-${moveId}`, at: deletion.at - 1 },
  };
  const scene = await sceneOf(world, input);
  await beginAction(world, context, input, scene, {
    check: () => undefined,
    fields: {},
    events: eventsOfConfirm(scene.move),
  });
  const commit = world.herald.announcing(context.write, input, confirmedForDelete);
  await clearOtherEnd(world, context, input, scene, { kept: 'target', commit });
  await endConfirm(world, context, input, () => ({}));
}
