import { OperatorError } from '../../base/errors.ts';
import { clip, didYouMean, plural } from '../../base/text.ts';
import type { Snapshot, SnapshotHost } from '../../snapshot/index.ts';

/** What is to be emptied. */
export type Scope = { readonly cell: string } | { readonly aggregate: string } | { readonly hosts: readonly string[] };

const MOST_NAMED = 3;

function missing(noun: string, name: string, known: Iterable<string>, advice = ''): never {
  throw new OperatorError(`The cloud has no ${noun} ${clip(name)}.${didYouMean(name, known)}${advice}`);
}

function hostsOfCell({ hosts }: Snapshot, name: string): SnapshotHost[] {
  const found = hosts.filter(({ cell }) => cell === name);
  if (found.length > 0) return found;
  const advice = " Nova's API does not show cells: give --cell-map or --cell-key.";
  const cells = new Set(hosts.flatMap(({ cell }) => cell ?? []));
  return missing('host in cell', name, cells, hosts.some(({ cell }) => cell === null) ? advice : '');
}

function hostsOfAggregate({ aggregates, hosts }: Snapshot, name: string): SnapshotHost[] {
  const aggregate =
    aggregates.find((each) => each.name === name) ??
    aggregates.find(({ id, uuid }) => uuid === name || String(id) === name) ??
    missing(
      'aggregate',
      name,
      aggregates.map((each) => each.name),
    );
  const members = new Set(aggregate.hosts);
  const found = hosts.filter((host) => members.has(host.name));
  return found.length > 0 ? found : missing('host in aggregate', name, []);
}

function hostsNamed({ hosts }: Snapshot, names: readonly string[]): SnapshotHost[] {
  const [wanted, known] = [new Set(names), new Set(hosts.flatMap(({ name, service }) => [name, service]))];
  for (const name of names) if (!known.has(name)) missing('host', name, known);
  return hosts.filter(({ name, service }) => wanted.has(name) || wanted.has(service));
}

/** Throws an `OperatorError` for a name that is unknown, and never gives no host. */
export function sourcesOf(snapshot: Snapshot, scope: Scope): { hosts: SnapshotHost[]; label: string } {
  if ('cell' in scope) return { hosts: hostsOfCell(snapshot, scope.cell), label: `cell ${scope.cell}` };
  if ('aggregate' in scope) {
    return { hosts: hostsOfAggregate(snapshot, scope.aggregate), label: `aggregate ${scope.aggregate}` };
  }
  const hosts = hostsNamed(snapshot, scope.hosts);
  const names = hosts.map(({ name }) => name).join(', ');
  if (hosts.length > MOST_NAMED) return { hosts, label: plural(hosts.length, 'host') };
  return { hosts, label: `${hosts.length === 1 ? 'host' : 'hosts'} ${names}` };
}
