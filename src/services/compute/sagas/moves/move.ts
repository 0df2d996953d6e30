import { conflict } from '../../../../base/errors.ts';
import type { HostFailure } from '../../../../fleet/index.ts';
import type { ByDisk, GuestImage } from '../../../../protocol/guest.ts';
import type { SagaDefinition, Step, StepContext } from '../../../../saga/index.ts';
import type { ReadTx, WriteTx } from '../../../../store/index.ts';
import { specOf } from '../../db/mappings.ts';
import { getMove, setMoveStatus } from '../../db/moves.ts';
import { requireState } from '../../model/guest-change.ts';
import {
  requestToMove,
  MOVE_EVENTS,
  endOf,
  eventsOf,
  recordAt,
  staysOnHost,
  type Move,
  type MoveTerms,
} from '../../model/move.ts';
import type { RequestSpec } from '../../model/request-spec.ts';
import type { Server } from '../../model/server.ts';
import { targetFailed } from '../../notifications/moves.ts';
import { NoValidHost } from '../../scheduler/scheduler.ts';
import { beginAction, failBegun } from '../actions.ts';
import { HostRefused, faultOf, faultOfHost } from '../faults.ts';
import { closeMove } from './ending.ts';
import { bringUp, insist, keepOnly, park, patient, remove } from './guests.ts';
import { SWITCH, copyRecords, switchOver } from './records.ts';
import {
  report,
  sceneOf,
  standingIn,
  standingOf,
  type MoveInput,
  type MoveWorld,
  type Scene,
  type Standing,
} from './world.ts';

export interface StartInput extends MoveInput, MoveTerms {
  readonly diskConfig?: Server['disk_config'] | undefined;
  /** The record from which the migration was made. */
  readonly seen: Pick<Server, 'fence' | 'power_state'>;
}

/**
 * A resize or a cold migration, up to VERIFY_RESIZE. The source keeps its disks and its claim throughout, so any step
 * before the switch can be undone. The records are copied last, since until then an alternate may be in another cell.
 */
export const moveSaga = (world: MoveWorld): SagaDefinition<StartInput> => ({
  name: 'server.move',
  version: 1,
  steps: [
    begin(world),
    claim(world),
    leaveSource(world),
    enterTarget(world),
    copyRecords(world, 'target'),
    switchOver(world, 'target'),
    settle(world),
  ],
  pointOfNoReturn: SWITCH,
});

const requestOf = ({ move, mapping }: Standing, input: StartInput): RequestSpec =>
  requestToMove(specOf(mapping), move.wanted.flavor, input);

async function discardImages({ images }: MoveWorld, tx: WriteTx, move: Move): Promise<void> {
  for (const id of Object.values(move.images)) await images.discardTemporary(tx, id);
}

const begin = (world: MoveWorld): Step<StartInput> => ({
  name: 'begin',

  async run(context, input) {
    const { action, moveId, seen } = input;
    function check(server: Server): void {
      requireState(server, action.name, ['active', 'stopped']);
      if (server.fence !== seen.fence || server.power_state !== seen.power_state)
        throw conflict(`Instance ${server.id} changed while the ${action.name} was being requested. Try again.`);
    }
    await beginAction(world, context, input, await standingOf(world, input), {
      check,
      fields: { task_state: 'resize_prep', move_id: moveId },
      events: MOVE_EVENTS.map((name) => ({ name })),
    });
  },

  // The claims go first, so that whoever sees the server at rest can count on their being free.
  async undo(context, input, failure) {
    await context.write((tx) => closeMove(world, tx, input, 'source', 'error'));
    const fault = faultOf(failure, world.clock.now());
    await failBegun(world, context, input, await standingOf(world, input), fault, () => ({
      task_state: null,
      move_id: null,
    }));
  },
});

const claim = (world: MoveWorld): Step<StartInput> => ({
  name: 'claim',

  async run({ finish }, input) {
    const scene = await sceneOf(world, input);
    const { move, server } = scene;
    if (move.destination) return;
    await world.scheduler.placeMove(requestOf(scene, input), move, (claimHost) =>
      finish(async (tx) => {
        const [placed] = await claimHost(tx);
        if (!placed) return;
        await world.networks.addBindings(tx, server.id, placed);
        for (const [disk, id] of Object.entries(move.images)) {
          await world.images.reserveTemporary(tx, id, `${server.name}-resize-temp${disk === 'root' ? '' : `-${disk}`}`);
        }
        await setMoveStatus(tx, move.id, 'migrating');
      }),
    );
  },

  // The claims and the bindings go when the move is closed, which the first step's undo does.
  undo: ({ write }, { moveId }) => write(async (tx) => discardImages(world, tx, await getMove(tx, moveId))),
});

const leaveSource = (world: MoveWorld): Step<StartInput> => ({
  name: 'leave-source',

  async run(context, input) {
    const scene = await sceneOf(world, input);
    const { move, mapping } = scene;
    const real = { action: input.action, mapping };
    const events = eventsOf(move);
    const prepared = { name: events.prepareTarget, host: endOf(move, 'target').host };
    const leaving = { name: events.leaveSource, host: move.source.host };
    await report(
      world,
      context,
      real,
      { task_state: 'resize_migrating' },
      prepared,
      { ...prepared, outcome: 'success' },
      leaving,
    );
    const failure = await park(world, context, scene, 'source', move.images);
    if (failure) {
      const fault = faultOfHost(failure, world.clock.now());
      await report(world, context, real, {}, { ...leaving, outcome: fault });
      throw new HostRefused(fault.message);
    }
    await report(world, context, real, { task_state: 'resize_migrated' }, { ...leaving, outcome: 'success' });
    await context.finish(async (tx) => {
      await world.networks.activateBindings(tx, move.serverId, endOf(move, 'target'));
      await setMoveStatus(tx, move.id, 'post-migrating');
    });
  },

  async undo(context, input) {
    const scene = await sceneOf(world, input);
    const { move, mapping } = scene;
    await context.write((tx) => world.networks.activateBindings(tx, move.serverId, move.source));
    if (!mapping.deleting) await insist(keepOnly(patient(world), context, scene, 'source', move.power));
  },
});

async function uploadedDisks({ images }: MoveWorld, tx: ReadTx, move: Move): Promise<ByDisk<GuestImage> | undefined> {
  const disks: Record<string, GuestImage> = {};
  for (const [disk, id] of Object.entries(move.images)) {
    const { diskFormat: format = null, bytes = null, sha512 = null } = (await images.findTemporary(tx, id)) ?? {};
    if (format === null || bytes === null || sha512 === null) return undefined;
    disks[disk] = { id, format, bytes, sha512 };
  }
  return disks;
}

/** On the server's own host, the disks that it came with must stay. */
const vacateTarget = (world: MoveWorld, context: StepContext, scene: Scene) =>
  staysOnHost(scene.move) ? park(world, context, scene, 'source') : remove(world, context, scene, 'target');

/** Cleans up after a target that failed, and moves the claim and the bindings to an alternate. */
async function redirect(
  world: MoveWorld,
  context: StepContext,
  input: StartInput,
  scene: Scene,
  failure: HostFailure,
): Promise<void> {
  const { scheduler, networks, hosts, clock } = world;
  const { move, mapping } = scene;
  const { host } = endOf(move, 'target');
  const fault = faultOfHost(failure, clock.now());
  await report(
    world,
    context,
    { action: input.action, mapping },
    {},
    { name: eventsOf(move).enterTarget, host, outcome: fault },
  );
  // A guest that may still be running there must not get a twin.
  if (await vacateTarget(world, context, scene)) throw new HostRefused(fault.message);
  const announce = await world.herald.prepare(input);
  const next = await context.write(async (tx) => {
    const latest = await standingIn(tx, input);
    await hosts.recordBuild(tx, host, 'failed');
    const placed = await scheduler.redirectMove(tx, requestOf(latest, input), latest.move, fault.message);
    // With no alternate the bindings stay, since after a crash the same host is tried again, and may work.
    if (placed) {
      await networks.activateBindings(tx, move.serverId, move.source);
      await networks.dropInactiveBindings(tx, move.serverId);
      await networks.activateBindings(tx, move.serverId, placed);
    }
    await announce(tx, targetFailed(endOf(move, 'target'), fault, Boolean(placed)));
    return placed;
  });
  if (next) return;
  throw new NoValidHost(
    `No valid host was found. Each host that was tried failed to take the server. The last said: ${fault.message}`,
  );
}

const enterTarget = (world: MoveWorld): Step<StartInput> => ({
  name: 'enter-target',

  // The migration says which host is being tried, so after a crash this carries on with the same one.
  async run(context, input) {
    for (;;) {
      const scene = await sceneOf(world, input);
      const { move, mapping } = scene;
      const { host } = endOf(move, 'target');
      await report(
        world,
        context,
        { action: input.action, mapping },
        { task_state: 'resize_finish' },
        { name: eventsOf(move).enterTarget, host },
      );
      // The images are gone only if this step has passed before, and the host then has the disks.
      const disks = await world.db.read((tx) => uploadedDisks(world, tx, move));
      const failure = await bringUp(world, context, scene, 'target', move.power, disks);
      if (!failure) {
        return context.finish(async (tx) => {
          await discardImages(world, tx, move);
          await world.hosts.recordBuild(tx, host, 'succeeded');
        });
      }
      await redirect(world, context, input, scene, failure);
    }
  },

  // On the server's own host, the undo of the step before drops the new disks as it starts the guest.
  async undo(context, input) {
    const standing = await standingOf(world, input);
    if (!staysOnHost(standing.move)) await insist(remove(world, context, standing, 'target'));
  },
});

const settle = (world: MoveWorld): Step<StartInput> => ({
  name: 'settle',

  async run(context, input) {
    const { move, mapping } = await standingOf(world, input);
    const arrived = recordAt(endOf(move, 'target'), world.clock.now());
    await report(
      world,
      context,
      { action: input.action, mapping },
      { ...arrived, ...(input.diskConfig && { disk_config: input.diskConfig }), vm_state: 'resized', task_state: null },
      { name: eventsOf(move).enterTarget, host: arrived.host, outcome: 'success' },
      ...MOVE_EVENTS.map((name) => ({ name, outcome: 'success' }) as const),
    );
  },
});
