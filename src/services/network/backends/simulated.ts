import { periodically } from '../../../base/periodic.ts';
import type { Fleet, FleetHost } from '../../../fleet/index.ts';
import { gatewayHosts } from '../db/agents.ts';
import { DATA_PLANE, closeLane } from '../db/marks.ts';
import { showPortsAsSimulated } from '../db/port-status.ts';
import type { HostRegistry, HostSighting } from './backend.ts';
import type { LaneWorld } from './lane.ts';

const HEARTBEAT_MS = 30_000;

export interface SimulatedWorld extends Omit<LaneWorld, 'leases'> {
  readonly fleet: Pick<Fleet, 'hosts' | 'listen' | 'isUp' | 'onLivenessChange'>;
  readonly hosts: HostRegistry;
}

/** Also on a real host, since no packet passes. */
const sighting = (host: string, zones: readonly string[], alive: boolean): HostSighting => ({
  host,
  chassis: null,
  simulated: true,
  gateway: true,
  zones,
  physicalNetworks: null,
  alive,
});

const gatewaysAmong = (hosts: readonly FleetHost[], isUp: (host: string) => boolean): HostSighting[] =>
  hosts.filter(({ report }) => report.gateway).map(({ name, zone }) => sighting(name, zone ? [zone] : [], isUp(name)));

const namesOf = (hosts: readonly FleetHost[]): string[] => hosts.map(({ name }) => name);

/** The data plane of a cloud without OVN. It takes every change at once, and its gateways are those of the fleet. */
export async function startSimulatedPlane(world: SimulatedWorld): Promise<{ stop(): Promise<void> }> {
  const { db, fleet, hosts } = world;
  await db.write(async (tx) => {
    await closeLane(tx, DATA_PLANE);
    await showPortsAsSimulated(tx);
    await hosts.reportAll(
      tx,
      gatewaysAmong(await fleet.hosts(tx), (host) => fleet.isUp(host)),
    );
  });
  fleet.listen({
    async hostsReported(tx, reported) {
      await hosts.report(
        tx,
        gatewaysAmong(reported, () => true),
      );
      await hosts.forget(tx, namesOf(reported.filter(({ report }) => !report.gateway)));
    },
    hostsRemoved: (tx, removed) => hosts.forget(tx, namesOf(removed)),
  });
  const cameUp = new Set<string>();
  const heartbeats = periodically(world, 'checking gateway hosts', HEARTBEAT_MS, async () => {
    const risen = new Set(cameUp);
    await db.write(async (tx) => {
      const known = (await gatewayHosts(tx)).map(({ name, zones }) => sighting(name, zones, fleet.isUp(name)));
      // An operator may have deleted a gateway's agent while it was down.
      const back = await fleet.hosts(tx, [...risen]);
      await hosts.report(tx, [...known, ...gatewaysAmong(back, (host) => fleet.isUp(host))]);
    });
    for (const host of risen) cameUp.delete(host);
  });
  fleet.onLivenessChange((host, isUp) => {
    if (isUp) cameUp.add(host);
    heartbeats.wake();
  });
  return heartbeats;
}
