import type { GuestSpec, Power } from '../../../protocol/guest.ts';
import { configDriveOf } from '../model/config-drive.ts';
import { guestOf, type Server } from '../model/server.ts';
import type { ServerWorld } from './world.ts';

/** The guest that a host should hold for a server. Only one with a config drive or with real NICs costs a read. */
export async function guestFor(
  { db, networks, hosts }: Pick<ServerWorld, 'db' | 'networks' | 'hosts'>,
  hostName: string,
  server: Server,
  power: Power,
  shutdownSeconds = 0,
): Promise<GuestSpec> {
  // Another replica may have chosen a host that this one has not heard of yet.
  if (!hosts.named(hostName)) await hosts.catchUp();
  const host = hosts.named(hostName);
  const hasDrive = server.config_drive !== 0;
  const isPlugged = networks.isReal && host?.report.plugsGuests === true;
  // cloud-init fails on a link that it cannot find. A simulated guest's cards are as simulated as the rest of it.
  const hasPorts = isPlugged || (hasDrive && host?.simulated);
  const ports = hasPorts ? await db.read((tx) => networks.addressingOf(tx, server.id)) : [];
  return {
    ...guestOf(server, power, shutdownSeconds),
    ...(hasDrive && { configDrive: configDriveOf(server, ports) }),
    ...(isPlugged && { nics: ports.map(({ id, mac, mtu }) => ({ portId: id, mac, mtu })) }),
  };
}
