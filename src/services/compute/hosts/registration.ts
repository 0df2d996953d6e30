import { badRequest, conflict } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import type { FleetHost, FleetListener } from '../../../fleet/fleet.ts';
import { flag, type WriteTx } from '../../../store/index.ts';
import type { Placement } from '../../placement/index.ts';
import { aggregatesByHost, insertAggregate, listAggregates } from '../db/aggregates.ts';
import { deleteHosts, findHosts, firstOccupied, saveHosts, type KnownHost, type ReportedHost } from '../db/hosts.ts';
import type { Aggregate } from '../model/host.ts';
import { ZONE_NAME_RULE, isZoneName, zoneOf } from '../model/zones.ts';
import type { LiveDirectory } from './live-directory.ts';
import { regroup, zoneObjection, type Regrouping } from './membership.ts';
import { providerOf } from './provider-upkeep.ts';

interface Dependencies {
  readonly directory: LiveDirectory;
  readonly placement: Pick<Placement, 'reportProviders' | 'removeProviderTree' | 'setAggregate'>;
  readonly defaultZone: string;
}

export type HostListener = Pick<FleetListener, 'hostsReported' | 'hostsRemoved'>;

const namesOf = (hosts: readonly FleetHost[]): string[] => hosts.map((host) => host.name);

const toRow = (host: FleetHost): ReportedHost => ({
  name: host.name,
  uuid: host.uuid,
  service_uuid: newUuid(),
  cell: host.cell,
  named_zone: host.zone ?? null,
  simulated: flag(host.simulated),
  report: JSON.stringify(host.report),
  node: null,
});

async function refuseOccupied(tx: WriteTx, hosts: readonly FleetHost[], change: string): Promise<void> {
  const occupied = await firstOccupied(tx, namesOf(hosts));
  if (occupied) throw conflict(`Host ${occupied.host} cannot ${change} while it has ${occupied.has}.`);
}

/**
 * Finds or makes the aggregate named for each zone. Another aggregate of that zone will not do: its metadata may
 * reserve its hosts for a project or a flavor.
 */
async function zoneAggregates(tx: WriteTx, zones: ReadonlySet<string>): Promise<Map<string, Aggregate>> {
  const byName = new Map<string, Aggregate>((await listAggregates(tx)).map((one) => [one.name, one]));
  const found = new Map<string, Aggregate>();
  for (const zone of zones) {
    for (let attempt = 1; !found.has(zone); attempt++) {
      const name = attempt === 1 ? zone : `${zone}-${attempt}`;
      const aggregate =
        byName.get(name) ?? (await insertAggregate(tx, { name, metadata: { availability_zone: zone } }));
      byName.set(name, aggregate);
      if (zoneOf(aggregate) === zone) found.set(zone, aggregate);
    }
  }
  return found;
}

/** What must change for each host to be in the zone that it now names, or out of the one that it no longer does. */
async function planZones(
  tx: WriteTx,
  hosts: readonly FleetHost[],
  known: ReadonlyMap<string, KnownHost>,
): Promise<{ regroupings: Regrouping[]; aggregates: Aggregate[] }> {
  const current = await aggregatesByHost(tx, namesOf(hosts));
  const plans = hosts.map((host) => {
    const before = current.get(host.name) ?? [];
    const kept = before.filter((aggregate) => {
      const zone = zoneOf(aggregate);
      if (zone === undefined || zone === host.zone) return true;
      return host.zone === undefined && zone !== known.get(host.name)?.named_zone;
    });
    const joins = kept.some((aggregate) => zoneOf(aggregate) === host.zone) ? undefined : host.zone;
    return { host, before, kept, joins };
  });
  const byZone = await zoneAggregates(tx, new Set(plans.flatMap(({ joins }) => joins ?? [])));
  const regroupings = plans.map(({ host, before, kept, joins }) => {
    const joined = joins === undefined ? undefined : byZone.get(joins);
    return { host, before, after: joined ? [...kept, joined] : kept };
  });
  return { regroupings, aggregates: [...byZone.values()] };
}

/** Turns what the fleet says of hosts into services, resource providers and zones. */
export function hostListener({ directory, placement, defaultZone }: Dependencies): HostListener {
  return {
    async hostsReported(tx, hosts) {
      const misnamed = hosts.find(({ zone }) => zone !== undefined && !isZoneName(zone));
      if (misnamed) throw badRequest(`Host ${misnamed.name} names a zone that cannot exist. ${ZONE_NAME_RULE}`);
      const known = new Map((await findHosts(tx, namesOf(hosts))).map((host) => [host.name, host]));
      const node = [...known.values()].find((host) => host.node !== null);
      if (node) throw conflict(`A host cannot be named ${node.name}: that is a bare-metal node.`);
      const changingCell = hosts.filter(({ name, cell }) => (known.get(name)?.cell ?? cell) !== cell);
      await refuseOccupied(tx, changingCell, 'change cell');

      // A report that names the same zone as before leaves alone whatever an operator has done since.
      const rezoned = hosts.filter(({ name, zone }) => (known.get(name)?.named_zone ?? undefined) !== zone);
      const { regroupings, aggregates } = await planZones(tx, rezoned, known);
      const objection = await zoneObjection(tx, regroupings, defaultZone);
      if (objection !== undefined) throw conflict(`${objection}.`);

      await saveHosts(tx, hosts.map(toRow));
      await placement.reportProviders(tx, hosts.filter(({ report }) => !report.isCopy).map(providerOf));
      await regroup(tx, placement, regroupings);
      await directory.publish(tx, { hosts: namesOf(hosts), aggregates });
    },

    async hostsRemoved(tx, hosts) {
      await refuseOccupied(tx, hosts, 'be removed');
      const roots = hosts.map((host) => host.uuid);
      await placement.removeProviderTree(tx, roots);
      await deleteHosts(tx, namesOf(hosts));
      await directory.publish(tx, { hosts: namesOf(hosts) });
    },
  };
}
