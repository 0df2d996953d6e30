import { guestFor } from '../guest-order.ts';
import type { ServerWorld } from '../world.ts';
import type { Runner } from './runner.ts';

/** Runs virtual servers, through the agents of the fleet. */
export function hypervisorRunner(world: Pick<ServerWorld, 'db' | 'fleet' | 'networks' | 'hosts'>): Runner {
  const { db, fleet } = world;
  return {
    async ensure(host, { server, power, shutdownSeconds }, authority) {
      await fleet.ensureGuest(host, await guestFor(world, host, server, power, shutdownSeconds), authority);
    },
    ensureGone: (...given) => fleet.ensureGuestGone(...given),
    powerOf: (host, serverId) => db.read((tx) => fleet.desiredPower(tx, host, serverId)),
    has: (...given) => fleet.hasGuest(...given),
    guests: (...given) => fleet.desiredGuests(...given),
  };
}
