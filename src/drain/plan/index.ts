import { groupBy } from '../../base/collections.ts';
import { Rehearsal, stageOf, type RehearsalSettings } from '../../rehearsal/index.ts';
import type { Snapshot, SnapshotFlavor, SnapshotHost } from '../../snapshot/index.ts';
import { PLAN_FORMAT, PLAN_VERSION, type Plan, type PlanFlavor, type PlanHost } from '../plan-format.ts';
import type { PlannedMove } from '../plan-format.ts';
import { assign } from './assign.ts';
import { dependenciesOf } from './dependencies.ts';
import { flavorMapOf, type FlavorPair } from './flavor-map.ts';
import { moversOf, type Drain, type Step } from './mover.ts';
import { notesOn } from './notes.ts';
import { obstacleOf } from './obstacles.ts';
import { sourcesOf, type Scope } from './scope.ts';
import { strandedOf } from './stranded.ts';
import { Ties } from './ties.ts';

export { parseFlavorPair, readFlavorPairs } from './flavor-map.ts';
export type { Scope } from './scope.ts';

export interface DrainOptions {
  readonly scope: Scope;
  readonly flavorMap?: readonly FlavorPair[] | undefined;
  /** For a cloud that does not let a move change cell. */
  readonly staysInCell?: boolean | undefined;
  /** To be repeated in the plan. */
  readonly notes?: readonly string[] | undefined;
}

const planHost = ({ name, service, provider, cell, zone }: SnapshotHost): PlanHost => ({
  name,
  service,
  provider,
  cell,
  zone,
});

function planFlavor({ id, name, vcpus, ram_mb, root_gb, ephemeral_gb, swap_mb }: SnapshotFlavor): PlanFlavor {
  return { id, name, vcpus, ram_mb, root_gb, ephemeral_gb, swap_mb };
}

function plannedMoves({ snapshot, rehearsal }: Drain, steps: readonly Step[]): PlannedMove[] {
  const flavors = new Map(snapshot.flavors.map((flavor) => [flavor.id, planFlavor(flavor)]));
  // A migration names a service, which does not tell its hypervisors apart.
  const services = [...groupBy(snapshot.hosts, ({ service }) => service).values()];
  const nameable = new Set(services.flatMap((hosts) => (hosts.length === 1 ? hosts.map(({ name }) => name) : [])));
  const dependencies = dependenciesOf(steps, rehearsal.index);
  return steps.map(({ mover: { guest, newFlavor }, target, claims }, at) => {
    const { group, flavor, projectId } = guest.spec;
    return {
      server: guest.id,
      name: guest.name,
      project: projectId,
      status: guest.status as PlannedMove['status'],
      source: guest.host,
      flavor: flavors.get(flavor.id) as PlanFlavor,
      group: group ? { id: group.id, policy: group.policy, max_per_host: group.maxPerHost } : null,
      target,
      new_flavor: newFlavor ? planFlavor(newFlavor) : null,
      steered: !newFlavor && nameable.has(target),
      claims,
      after: dependencies[at] ?? [],
    };
  });
}

/** The same input gives the same plan. Throws an `OperatorError` for a name that the cloud does not have. */
export function planDrain(snapshot: Snapshot, settings: RehearsalSettings, options: DrainOptions): Plan {
  const { hosts: sources, label } = sourcesOf(snapshot, options.scope);
  const flavorMap = flavorMapOf(snapshot.flavors, options.flavorMap ?? []);
  const drain: Drain = {
    snapshot,
    rehearsal: new Rehearsal(stageOf(snapshot), settings),
    sources: new Set(sources.map(({ name }) => name)),
    isBerth: sources.every(({ capabilities }) => capabilities !== undefined),
    staysInCell: options.staysInCell ?? false,
    hasPlugin: Boolean(settings.plugin?.filters?.length),
  };
  for (const name of drain.sources) drain.rehearsal.setHost(name, { disabled: true });

  const judged = moversOf(drain, flavorMap).map((mover) => ({ mover, obstacle: obstacleOf(drain, mover) }));
  const held = judged.flatMap(({ mover, obstacle }) => (obstacle ? { ...obstacle, mover } : []));
  const movable = judged.flatMap(({ mover, obstacle }) => (obstacle ? [] : mover));
  const ties = new Ties(drain);
  const assignment = assign(drain, ties, movable);
  const { steps } = assignment;
  const [moved, targets] = [new Set(steps.map(({ mover }) => mover)), new Set(steps.map(({ target }) => target))];
  return {
    format: PLAN_FORMAT,
    version: PLAN_VERSION,
    snapshot: { taken_at: snapshot.taken_at, anonymised: snapshot.anonymised },
    scope: label,
    notes: [...snapshot.gaps, ...(options.notes ?? []), ...notesOn(drain, ties, assignment)],
    sources: sources.map(planHost),
    targets: snapshot.hosts.filter(({ name }) => targets.has(name)).map(planHost),
    moves: plannedMoves(drain, steps),
    stranded: strandedOf(
      drain,
      held,
      movable.filter((mover) => !moved.has(mover)),
    ),
  };
}
