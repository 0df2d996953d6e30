// The orders that a move gives to the hosts at its two ends.
import { HostFailure, type Fenced } from '../../../../fleet/index.ts';
import type { ByDisk, GuestSpec, Power } from '../../../../protocol/guest.ts';
import type { StepContext } from '../../../../saga/index.ts';
import { endOf, otherSide, staysOnHost, type Side } from '../../model/move.ts';
import { shutdownSecondsOf } from '../../model/server.ts';
import { hostFailureOf } from '../faults.ts';
import { guestFor } from '../guest-order.ts';
import type { MoveWorld, Scene } from './world.ts';

const RESTORE_MS = 1_800_000;

/** Each order has its own deadline, in place of one for the step, so that a host that hangs leaves time for another. */
async function order(
  world: MoveWorld,
  { fence, signal }: StepContext,
  host: string,
  give: (fenced: Fenced) => Promise<unknown>,
): Promise<HostFailure | undefined> {
  signal.throwIfAborted();
  const waiting = new AbortController();
  const interrupt = (): void => waiting.abort(signal.reason);
  const expire = (): void =>
    waiting.abort(new HostFailure('timed-out', `Host ${host} took more than ${world.hostTimeoutMs / 1000} s.`));
  const deadline = setTimeout(expire, world.hostTimeoutMs);
  signal.addEventListener('abort', interrupt);
  const endIo = world.hosts.beginIo(host);
  try {
    return await hostFailureOf(give({ fence, signal: waiting.signal }));
  } finally {
    endIo();
    clearTimeout(deadline);
    signal.removeEventListener('abort', interrupt);
  }
}

async function ensure(
  world: MoveWorld,
  context: StepContext,
  { move, server }: Scene,
  side: Side,
  power: Power,
  more: Partial<GuestSpec>,
) {
  const { host, zone, flavor, diskId } = endOf(move, side);
  const there = await guestFor(world, host, { ...server, zone, flavor, disk_id: diskId }, power);
  const guest = { ...there, disksFrom: 'host', ...more } as const;
  return order(world, context, host, (fenced) => world.fleet.ensureGuest(host, guest, fenced));
}

/** Shuts the guest down at one end, and keeps its disks. */
export const park = (world: MoveWorld, context: StepContext, scene: Scene, side: Side, uploads: ByDisk<string> = {}) =>
  ensure(world, context, scene, side, 'stopped', {
    parked: uploads,
    shutdownSeconds: shutdownSecondsOf(scene.server, world),
  });

/** Puts the guest in service at one end, in a way that still lets it go back to the other. */
export function bringUp(
  world: MoveWorld,
  context: StepContext,
  scene: Scene,
  side: Side,
  power: Power,
  disksFrom: GuestSpec['disksFrom'] = 'host',
) {
  const kept = staysOnHost(scene.move) ? { keptDiskId: endOf(scene.move, otherSide(side)).diskId } : {};
  return ensure(world, context, scene, side, power, { ...kept, disksFrom });
}

/** Leaves the guest at one end with only that end's disks. */
export const keepOnly = (world: MoveWorld, context: StepContext, scene: Scene, side: Side, power: Power) =>
  ensure(world, context, scene, side, power, {});

/** Removes the guest and its disks from one end, which must be a host of its own. The order stands if the host is slow. */
export async function remove(world: MoveWorld, context: StepContext, { move }: Pick<Scene, 'move'>, side: Side) {
  const { host } = endOf(move, side);
  const failure = await order(world, context, host, (fenced) =>
    world.fleet.ensureGuestGone(host, move.serverId, fenced),
  );
  return failure?.kind === 'timed-out' ? undefined : failure;
}

/** For restoring a guest. With the usual deadline, a host that is always a little too slow would start afresh for ever. */
export const patient = (world: MoveWorld): MoveWorld => ({
  ...world,
  hostTimeoutMs: Math.max(world.hostTimeoutMs, RESTORE_MS),
});

/** For an undo, which must be tried again until it works. */
export async function insist(ordered: Promise<HostFailure | undefined>): Promise<void> {
  const failure = await ordered;
  if (failure) throw failure;
}
