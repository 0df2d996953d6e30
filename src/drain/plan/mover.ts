import { isRefusal } from '../../base/errors.ts';
import { flavorOf, type Guest, type Rehearsal } from '../../rehearsal/index.ts';
import type { Flavor, HostRequest, RequestSpec } from '../../services/compute/index.ts';
import type { Allocations } from '../../services/placement/index.ts';
import type { Snapshot, SnapshotFlavor } from '../../snapshot/index.ts';

/** What every stage of planning works on. */
export interface Drain {
  readonly snapshot: Snapshot;
  /** Its sources are disabled. */
  readonly rehearsal: Rehearsal;
  readonly sources: ReadonlySet<string>;
  /** Any other cloud is taken to be Nova, which refuses a few moves that Berth makes. */
  readonly isBerth: boolean;
  readonly staysInCell: boolean;
  readonly hasPlugin: boolean;
}

/** A server on a source. */
export interface Mover {
  readonly guest: Guest;
  readonly newFlavor: SnapshotFlavor | undefined;
  /** What the scheduler is asked, with the new flavor. */
  readonly spec: RequestSpec;
  /** The same for movers that the scheduler treats alike, their groups and hints aside. */
  readonly likeness: string;
}

export interface Step {
  readonly mover: Mover;
  readonly target: string;
  readonly claims: Allocations;
}

export const takeStep = ({ rehearsal }: Drain, { mover, target, claims }: Step): void =>
  rehearsal.move(mover.guest, target, claims, mover.spec.flavor);

/** Its request without what ties it to other servers. */
export const aloneSpec = ({ spec }: Mover): RequestSpec => ({ ...spec, group: undefined, hints: {} });

/** Gives the message of a refusal in place of throwing it. */
export function orRefusal<T extends object | undefined>(work: () => T): T | string {
  try {
    return work();
  } catch (error) {
    if (isRefusal(error)) return error.message;
    throw error;
  }
}

/** Asks the real scheduler. Gives nothing if the host cannot take the server now. */
export function stepTo({ rehearsal }: Drain, mover: Mover, target: string): Step | undefined {
  const answer = orRefusal(() => rehearsal.tryHost(rehearsal.read(mover.spec), target));
  const way = typeof answer === 'object' && 'ways' in answer ? answer.ways[0] : undefined;
  return way && { mover, target, claims: way.allocations };
}

export function demandsOf({ query }: HostRequest): Map<string, number> {
  const sums = new Map<string, number>();
  for (const { resources } of query.groups.values()) {
    for (const [name, amount] of Object.entries(resources)) sums.set(name, (sums.get(name) ?? 0) + amount);
  }
  return sums;
}

/** In the order of their ids, so that the order of a snapshot's servers does not matter. */
export function moversOf(drain: Drain, flavorMap: ReadonlyMap<string, SnapshotFlavor>): Mover[] {
  const { snapshot, rehearsal, sources, hasPlugin } = drain;
  const onVolumes = new Set(snapshot.servers.filter(({ image }) => image === null).map(({ id }) => id));
  // A project matters only to a plug-in, or where an aggregate names it.
  const namedProjects = new Set(
    snapshot.aggregates.flatMap(({ metadata }) =>
      Object.values(metadata).flatMap((list) => list.trim().split(/\s*,\s*/)),
    ),
  );
  const guests = [...sources].flatMap((name) => rehearsal.guestsOn(name)).sort((a, b) => (a.id < b.id ? -1 : 1));
  return guests.map((guest) => {
    const newFlavor = flavorMap.get(guest.spec.flavor.id);
    const flavor: Flavor | undefined = newFlavor && {
      ...flavorOf(newFlavor),
      ...(onVolumes.has(guest.id) && { rootGb: 0 }),
    };
    const open = rehearsal.specToMove(guest, flavor);
    const isConfined = drain.staysInCell || (!drain.isBerth && Boolean(open.ports?.length));
    const spec =
      isConfined && open.departure ? { ...open, departure: { ...open.departure, gate: 'policy' as const } } : open;
    const { image, projectId } = spec;
    const likeness = JSON.stringify([
      [spec.flavor.id, spec.flavor.rootGb, image.diskFormat, image.properties, spec.zone, spec.needsPlugging],
      spec.ports?.map(({ resources, traits }) => [resources, traits]),
      [spec.departure?.cell, rehearsal.host(guest.host)?.report.hypervisor.type],
      hasPlugin ? [projectId, image.id] : namedProjects.has(projectId) && projectId,
    ]);
    return { guest, newFlavor, spec, likeness };
  });
}
