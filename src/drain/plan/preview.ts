// How the hosts of a plan stand before it, and after. Its keys are spelled for the wire.
import { groupBy } from '../../base/collections.ts';
import type { Snapshot, SnapshotServer } from '../../snapshot/index.ts';
import type { Plan, PlanHost } from '../plan-format.ts';

export interface Shift {
  readonly before: number;
  readonly after: number;
}

export interface HostPreview {
  readonly name: string;
  readonly cell: string | null;
  readonly simulated: boolean;
  readonly servers: Shift;
  /** By resource class, over the host's tree of providers. `capacity` has the reserve taken off and the ratio applied. */
  readonly resources: Readonly<Record<string, Shift & { readonly capacity: number }>>;
}

export interface DrainPreview {
  readonly plan: Plan;
  readonly sources: readonly HostPreview[];
  readonly targets: readonly HostPreview[];
}

type Claims = SnapshotServer['allocations'];

/** By provider and class. */
function sumOf(all: readonly Claims[]): (provider: string, resourceClass: string) => number {
  const sums = new Map<string, number>();
  for (const claims of all) {
    for (const [provider, resources] of Object.entries(claims)) {
      for (const [resourceClass, amount] of Object.entries(resources)) {
        const key = `${provider} ${resourceClass}`;
        sums.set(key, (sums.get(key) ?? 0) + amount);
      }
    }
  }
  return (provider, resourceClass) => sums.get(`${provider} ${resourceClass}`) ?? 0;
}

export function previewOf(snapshot: Snapshot, plan: Plan): DrainPreview {
  const moving = new Set(plan.moves.map(({ server }) => server));
  const claimsOf = (holders: readonly { allocations: Claims }[]) => holders.map(({ allocations }) => allocations);
  const held = sumOf(claimsOf([...snapshot.servers, ...snapshot.other_claims]));
  const freed = sumOf(claimsOf(snapshot.servers.filter(({ id }) => moving.has(id))));
  const taken = sumOf(plan.moves.map(({ claims }) => claims));
  const residents = groupBy(snapshot.servers, ({ host }) => host);
  const leaving = groupBy(plan.moves, ({ source }) => source);
  const arriving = groupBy(plan.moves, ({ target }) => target);
  const simulated = new Set(snapshot.hosts.flatMap((host) => (host.simulated ? host.name : [])));
  const providers = new Map(snapshot.providers.map((provider) => [provider.uuid, provider]));
  const children = groupBy(snapshot.providers, ({ parent }) => parent);
  const treeOf = (uuid: string): string[] => [uuid, ...(children.get(uuid) ?? []).flatMap((each) => treeOf(each.uuid))];

  function hostPreview({ name, cell, provider: root }: PlanHost): HostPreview {
    const resources = new Map<string, HostPreview['resources'][string]>();
    for (const uuid of treeOf(root)) {
      for (const [key, { total, reserved, allocation_ratio }] of Object.entries(
        providers.get(uuid)?.inventories ?? {},
      )) {
        const { capacity = 0, before = 0, after = 0 } = resources.get(key) ?? {};
        resources.set(key, {
          capacity: capacity + Math.floor((total - reserved) * allocation_ratio),
          before: before + held(uuid, key),
          after: after + held(uuid, key) - freed(uuid, key) + taken(uuid, key),
        });
      }
    }
    const before = residents.get(name)?.length ?? 0;
    const after = before - (leaving.get(name)?.length ?? 0) + (arriving.get(name)?.length ?? 0);
    return {
      name,
      cell,
      simulated: simulated.has(name),
      servers: { before, after },
      resources: Object.fromEntries(resources),
    };
  }
  return { plan, sources: plan.sources.map(hostPreview), targets: plan.targets.map(hostPreview) };
}
