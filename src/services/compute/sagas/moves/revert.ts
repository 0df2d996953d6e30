import type { HostFailure } from '../../../../fleet/index.ts';
import type { SagaDefinition, Step, StepContext } from '../../../../saga/index.ts';
import { endOf, eventsOf, recordAt, staysOnHost } from '../../model/move.ts';
import { atRest, powerOf } from '../../model/server.ts';
import type { Happening } from '../actions.ts';
import { HOST_REFUSED, HostRefused, faultOfHost } from '../faults.ts';
import { clearOtherEnd } from './ending.ts';
import { bringUp, park, patient } from './guests.ts';
import { SWITCH, copyRecords, switchOver } from './records.ts';
import { beginVerdict } from './verdict.ts';
import { report, sceneOf, standingOf, type MoveInput, type MoveWorld, type Scene } from './world.ts';

/**
 * Takes the server back to its old host, flavor and disks. The target's disks go only once the guest runs at the source
 * again, so a revert that fails leaves the server in VERIFY_RESIZE with nothing lost.
 */
export const revertSaga = (world: MoveWorld): SagaDefinition<MoveInput> => ({
  name: 'server.revert-move',
  version: 1,
  steps: [
    begin(world),
    leaveTarget(world),
    enterSource(world),
    copyRecords(world, 'source'),
    switchOver(world, 'source'),
    clearTarget(world),
    settle(world),
  ],
  pointOfNoReturn: SWITCH,
});

async function refuse(
  world: MoveWorld,
  context: StepContext,
  { action }: MoveInput,
  { mapping }: Scene,
  event: Happening,
  failure: HostFailure,
): Promise<never> {
  const fault = faultOfHost(failure, world.clock.now());
  await report(world, context, { action, mapping }, {}, { ...event, outcome: fault });
  throw new HostRefused(fault.message);
}

const leaving = ({ move }: Pick<Scene, 'move'>): Happening => ({
  name: eventsOf(move).leaveTarget,
  host: endOf(move, 'target').host,
});
const entering = ({ move }: Pick<Scene, 'move'>): Happening => ({
  name: eventsOf(move).enterSource,
  host: move.source.host,
});

const begin = (world: MoveWorld): Step<MoveInput> =>
  beginVerdict(world, {
    status: 'reverting',
    fields: { task_state: 'resize_reverting' },
    events: (move) => [{ name: eventsOf(move).revert }, leaving({ move })],
  });

/** Whether the target, once it has caught up with its orders, has the guest as it had before the revert. */
async function isOrderedIntoService({ db, fleet }: MoveWorld, { move }: Scene): Promise<boolean> {
  const target = endOf(move, 'target');
  const guests = await db.read((tx) => fleet.desiredGuests(tx, move.serverId));
  return guests.some(({ host, spec }) => host === target.host && spec.diskId === target.diskId && !spec.parked);
}

const leaveTarget = (world: MoveWorld): Step<MoveInput> => ({
  name: 'leave-target',

  async run(context, input) {
    const scene = await sceneOf(world, input);
    const failure = await park(world, context, scene, 'target');
    // A target that has died is a good reason to revert. It loses its ports now, and its guest when it returns.
    if (failure && failure.kind !== 'host-down') await refuse(world, context, input, scene, leaving(scene), failure);
    await context.finish((tx) => world.networks.activateBindings(tx, scene.move.serverId, scene.move.source));
  },

  async undo(context, input) {
    const scene = await sceneOf(world, input);
    const { move, mapping, server } = scene;
    await context.write((tx) => world.networks.activateBindings(tx, move.serverId, endOf(move, 'target')));
    if (mapping.deleting) return;
    const failure = await bringUp(patient(world), context, scene, 'target', powerOf(server));
    // To wait for a target that may never return would rule out a second try at the revert.
    if (failure && !(failure.kind === 'host-down' && (await isOrderedIntoService(world, scene)))) throw failure;
  },
});

const enterSource = (world: MoveWorld): Step<MoveInput> => ({
  name: 'enter-source',

  async run(context, input) {
    const scene = await sceneOf(world, input);
    const { move, mapping } = scene;
    await report(
      world,
      context,
      { action: input.action, mapping },
      {},
      { ...leaving(scene), outcome: 'success' },
      entering(scene),
    );
    const failure = await bringUp(world, context, scene, 'source', move.power);
    if (failure) await refuse(world, context, input, scene, entering(scene), failure);
  },

  async undo(context, input, { kind, step }) {
    const scene = await sceneOf(world, input);
    if (staysOnHost(scene.move) || scene.mapping.deleting) return;
    // After a host's own refusal the fleet has gone back to the parked guest by itself, and a late order still stands.
    const wasRefused = step === 'enter-source' && kind === HOST_REFUSED;
    const failure = await park(wasRefused ? world : patient(world), context, scene, 'source');
    if (failure && !wasRefused) throw failure;
  },
});

const clearTarget = (world: MoveWorld): Step<MoveInput> => ({
  name: 'clear-target',
  run: async (context, input) =>
    clearOtherEnd(world, context, input, await sceneOf(world, input), { kept: 'source', commit: context.finish }),
});

const settle = (world: MoveWorld): Step<MoveInput> => ({
  name: 'settle',
  async run(context, input) {
    const { move, mapping } = await standingOf(world, input);
    const back = recordAt(move.source, world.clock.now());
    const ended = move.status === 'error' ? [] : [entering({ move }), { name: eventsOf(move).revert }];
    await report(
      world,
      context,
      { action: input.action, mapping },
      { ...back, ...atRest(move.power), move_id: null },
      ...ended.map((event) => ({ ...event, outcome: 'success' }) as const),
    );
  },
});
