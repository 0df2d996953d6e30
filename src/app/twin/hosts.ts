import { groupBy } from '../../base/collections.ts';
import { namedUuid } from '../../base/ids.ts';
import type { CopiedAggregate, ComputeHost } from '../../services/compute/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import type { SimulatedHost } from '../simulator/hosts.ts';
import type { Differences } from './differences.ts';
import { renaming, type Rename } from './names.ts';

/** Of the UUIDs that a twin has to make up. */
export const NAMESPACE = 'b0c5a7de-52f1-4f0e-8a43-7d1e6c9b2f58';

export interface Hardware {
  /** Without the bare-metal nodes. */
  readonly hosts: readonly SimulatedHost[];
  /** With them. */
  readonly services: readonly ComputeHost[];
  readonly aggregates: readonly CopiedAggregate[];
  /** That of the hosts which no aggregate gives one. */
  readonly defaultZone: string | undefined;
  readonly hostName: Rename;
  readonly zoneName: Rename;
}

const zoneOf = ({ metadata }: Pick<CopiedAggregate, 'metadata'>): string | undefined => metadata.availability_zone;

/** Berth gives a host the zone of its first aggregate that has one, so a host in another cannot be in that aggregate. */
function withoutOtherZones(snapshot: Snapshot, differences: Differences): CopiedAggregate[] {
  const zones = new Map(snapshot.hosts.map(({ name, zone }) => [name, zone]));
  return snapshot.aggregates.map((aggregate) => ({
    ...aggregate,
    hosts: [...new Set(aggregate.hosts)].filter((name) => {
      const zone = zones.get(name);
      const stays = zone === (zoneOf(aggregate) ?? zone);
      if (!stays)
        differences.add('A host is left out of an aggregate that names another zone', `${name} of ${aggregate.name}`);
      return stays;
    }),
  }));
}

/** Of the hosts that no aggregate gives a zone, the largest lot get the default one, and the others an aggregate. */
function withEveryZone(snapshot: Snapshot, differences: Differences): Pick<Hardware, 'aggregates' | 'defaultZone'> {
  const aggregates = withoutOtherZones(snapshot, differences);
  const zoned = new Set(aggregates.flatMap((aggregate) => (zoneOf(aggregate) === undefined ? [] : aggregate.hosts)));
  const loose = groupBy(
    snapshot.hosts.filter(({ name }) => !zoned.has(name)),
    ({ zone }) => zone,
  );
  const [largest, ...others] = [...loose].sort(([, a], [, b]) => b.length - a.length);
  let id = aggregates.reduce((highest, aggregate) => Math.max(highest, aggregate.id), 0);
  for (const [zone, hosts] of others) {
    const uuid = namedUuid(NAMESPACE, `zone ${zone}`);
    const name = aggregates.some((aggregate) => aggregate.name === zone) ? `zone-${uuid}` : zone;
    aggregates.push({
      id: ++id,
      uuid,
      name,
      metadata: { availability_zone: zone },
      hosts: hosts.map((host) => host.name),
    });
    differences.add('An aggregate is added for a zone that has hosts outside any', zone);
  }
  return { aggregates, defaultZone: largest?.[0] };
}

/** `staged` are the snapshot's hosts as a rehearsal has them, so that the two cannot disagree. */
export function hardwareOf(snapshot: Snapshot, staged: readonly ComputeHost[], differences: Differences): Hardware {
  const { aggregates, defaultZone } = withEveryZone(snapshot, differences);
  const allowedName = renaming(
    'host',
    staged.map(({ name }) => name),
    differences,
  );
  const cellName = renaming(
    'cell',
    staged.map(({ cell }) => cell),
    differences,
  );
  const zoneName = renaming(
    'zone',
    [...staged.map(({ zone }) => zone), ...aggregates.flatMap((each) => zoneOf(each) ?? [])],
    differences,
  );
  const nodes = new Set(snapshot.nodes?.filter((node) => node.resource_class).map(({ uuid }) => uuid));
  const nodeNames = new Map(staged.filter(({ uuid }) => nodes.has(uuid)).map(({ name, uuid }) => [name, uuid]));
  const hostName: Rename = (name) => nodeNames.get(name) ?? allowedName(name);
  for (const { name, service, cell, hypervisor, provider, plugs_guests } of snapshot.hosts) {
    if (service !== name) differences.add('A hypervisor that shares its compute service has one of its own', name);
    if (cell === null) differences.add('Hosts whose cell is unknown share one', name);
    if (name !== (nodeNames.get(name) ?? name)) differences.add('The host of a node is named by its UUID', name);
    if (hypervisor.type === 'ironic' && !nodes.has(provider))
      differences.add('A bare-metal host whose node is unknown, or has no resource class, takes no new server', name);
    else if (snapshot.real_networks && !plugs_guests && !nodes.has(provider))
      differences.add('A host that cannot plug guests into the network may take any server', name);
  }
  return {
    hosts: staged
      .filter(({ uuid }) => !nodes.has(uuid))
      .map(({ name, uuid, cell, report }) => ({
        name: hostName(name),
        uuid,
        cell: cellName(cell),
        zone: undefined,
        report: { ...report, isCopy: true },
        delayMs: 0,
      })),
    services: staged.map((host) => ({ ...host, name: hostName(host.name), cell: cellName(host.cell) })),
    aggregates: aggregates.map((aggregate) => {
      const zone = zoneOf(aggregate);
      const metadata = { ...aggregate.metadata, ...(zone !== undefined && { availability_zone: zoneName(zone) }) };
      return { ...aggregate, metadata, hosts: aggregate.hosts.map(hostName) };
    }),
    defaultZone: defaultZone === undefined ? undefined : zoneName(defaultZone),
    hostName,
    zoneName,
  };
}
