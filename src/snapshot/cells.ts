// Nova's API does not show cells, so the operator tells them.
import { groupBy, own } from '../base/collections.ts';
import type { CellMap } from './cell-map.ts';
import type { Snapshot, SnapshotHost } from './format.ts';
import { gapAbout } from './gaps.ts';

/** A map, or the key of the aggregate metadata that names a cell. */
export type CellSource = { readonly map: CellMap } | { readonly key: string };

const SUBJECTS = {
  unknown: 'Hosts that the cell map names and the cloud lacks',
  missed: 'Hosts that were given no cell',
  torn: 'Hosts that were given more than one cell',
};

/** Without its domain. An address stays whole. */
export const shortName = (name: string): string =>
  /^[\d.]+$/.test(name) ? name : name.toLowerCase().replace(/\..*/s, '');

type Told = readonly [host: SnapshotHost, cell: string];

/** A name stands for a host, for all of a service's, or for the one service that differs only in case or domain. */
function toldByMap({ hosts }: Snapshot, map: CellMap): { told: Told[]; unknown: string[] } {
  const [byName, byService] = [groupBy(hosts, ({ name }) => name), groupBy(hosts, ({ service }) => service)];
  const unnamed = hosts.filter(({ name, service }) => !map.has(name) && !map.has(service));
  const byShortName = groupBy(unnamed, ({ service }) => shortName(service));
  function alike(name: string): SnapshotHost[] {
    const isLike = ({ service }: SnapshotHost): boolean =>
      service.toLowerCase() === name.toLowerCase() || !service.includes('.') || !name.includes('.');
    const found = byShortName.get(shortName(name))?.filter(isLike) ?? [];
    return found.every(({ service }) => service === found[0]?.service) ? found : [];
  }
  const found = [...map].map(([name, cell]) => ({
    name,
    cell,
    hosts: byService.get(name) ?? byName.get(name) ?? alike(name),
  }));
  return {
    told: found.flatMap(({ hosts, cell }) => hosts.map((host) => [host, cell] as const)),
    unknown: found.filter(({ hosts }) => hosts.length === 0).map(({ name }) => name),
  };
}

function toldByKey({ hosts, aggregates }: Snapshot, key: string): { told: Told[]; unknown: string[] } {
  const byName = groupBy(hosts, ({ name }) => name);
  const told = aggregates.flatMap(({ metadata, hosts: names }) => {
    const cell = own(metadata, key)?.trim();
    return cell ? names.flatMap((name) => byName.get(name) ?? []).map((host) => [host, cell] as const) : [];
  });
  return { told, unknown: [] };
}

/** Replaces every host's cell, and the gaps about cells. */
export function withCells(snapshot: Snapshot, source: CellSource): Snapshot {
  const { told, unknown } = 'map' in source ? toldByMap(snapshot, source.map) : toldByKey(snapshot, source.key);
  const byHost = groupBy(told, ([host]) => host);
  const [missed, torn] = [[] as string[], [] as string[]];
  const hosts = snapshot.hosts.map((host) => {
    const [cell, other] = new Set(byHost.get(host)?.map(([, each]) => each));
    if (cell === undefined) missed.push(host.name);
    if (other !== undefined) torn.push(host.name);
    return { ...host, cell: other === undefined ? (cell ?? null) : null };
  });
  const gaps = [
    ...snapshot.gaps.filter((gap) => !Object.values(SUBJECTS).some((subject) => gap.startsWith(subject))),
    ...gapAbout(SUBJECTS.unknown, unknown, 'They are ignored.'),
    ...gapAbout(SUBJECTS.missed, missed, 'They are in no known cell.'),
    ...gapAbout(SUBJECTS.torn, torn, 'They are in no known cell.'),
  ];
  return { ...snapshot, hosts, gaps };
}
