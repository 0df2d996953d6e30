// Gives a snapshot more hosts, all of them empty, enabled and up.
import { groupBy } from '../../base/collections.ts';
import { badRequest } from '../../base/errors.ts';
import { namedUuid } from '../../base/ids.ts';
import { DISABLED_TRAIT, providerOf } from '../../services/compute/index.ts';
import type { Snapshot, SnapshotHost, SnapshotProvider } from '../../snapshot/index.ts';
import { isNodeHost } from '../snapshot-nodes.ts';
import type { DeclaredHost } from './question.ts';

const NAMESPACE = '5a0f3c1e-92b4-4d7a-8c65-1e7b9d2f4a08';
const DEFAULT_ZONE = 'nova';

interface Addition {
  readonly host: SnapshotHost;
  readonly providers: readonly SnapshotProvider[];
  /** By UUID. */
  readonly aggregates: readonly string[];
}

const identityOf = (name: string) => ({
  name,
  service: name,
  provider: namedUuid(NAMESPACE, name),
  disabled: false,
  up: true,
  failed_builds: 0,
  io_ops: 0,
  has_unlisted_servers: false,
});

function withAdditions(snapshot: Snapshot, additions: readonly Addition[]): Snapshot {
  return {
    ...snapshot,
    hosts: [...snapshot.hosts, ...additions.map(({ host }) => host)],
    providers: [...snapshot.providers, ...additions.flatMap(({ providers }) => providers)],
    aggregates: snapshot.aggregates.map((aggregate) => {
      const joining = additions.filter(({ aggregates }) => aggregates.includes(aggregate.uuid));
      return { ...aggregate, hosts: [...aggregate.hosts, ...joining.map(({ host }) => host.name)] };
    }),
  };
}

/** Gives the providers at and below a root. */
export function treesOf({ providers }: Snapshot): (root: string) => SnapshotProvider[] {
  const byUuid = new Map(providers.map((provider) => [provider.uuid, provider]));
  const children = groupBy(providers, ({ parent }) => parent);
  const treeOf = (uuid: string): SnapshotProvider[] => {
    const provider = byUuid.get(uuid);
    return provider ? [provider, ...(children.get(uuid) ?? []).flatMap((child) => treeOf(child.uuid))] : [];
  };
  return treeOf;
}

/** A copy has the original's cell, zone, aggregates, traits and nested providers, and shares what it shares. */
export function withCopies(snapshot: Snapshot, original: SnapshotHost, count: number): Snapshot {
  if (isNodeHost(original))
    throw badRequest(`${original.name} is a bare-metal node, and only a hypervisor can be copied.`);
  const tree = treesOf(snapshot)(original.provider);
  const aggregates = snapshot.aggregates.filter(({ hosts }) => hosts.includes(original.name)).map(({ uuid }) => uuid);
  const taken = new Set(snapshot.hosts.map(({ name }) => name));
  const additions: Addition[] = [];
  for (let serial = 1; additions.length < count; serial++) {
    const host = { ...original, ...identityOf(`${original.name}-copy-${serial}`) };
    if (taken.has(host.name)) continue;
    const uuidFor = (uuid: string): string =>
      uuid === original.provider ? host.provider : namedUuid(host.provider, uuid);
    const providers = tree.map((provider) => ({
      ...provider,
      uuid: uuidFor(provider.uuid),
      name: provider.parent === null ? host.name : `${host.name}:${provider.name}`,
      parent: provider.parent && uuidFor(provider.parent),
      traits: provider.traits.filter((trait) => trait !== DISABLED_TRAIT),
    }));
    additions.push({ host, providers, aggregates });
  }
  return withAdditions(snapshot, additions);
}

function providersFor(name: string, uuid: string, { report }: DeclaredHost, aggregates: string[]): SnapshotProvider[] {
  const { descendants = [], ...root } = providerOf({ uuid, name, report });
  return [{ ...root, parentUuid: null }, ...descendants].map((provider) => ({
    uuid: provider.uuid,
    name: provider.name,
    parent: provider.parentUuid,
    traits: [...provider.traits],
    aggregates: provider.parentUuid === null ? aggregates : [],
    inventories: Object.fromEntries(
      Object.entries(provider.inventories)
        .filter(([, { total }]) => total > 0)
        .map(([resourceClass, { total, reserved, allocationRatio: allocation_ratio }]) => [
          resourceClass,
          { total, reserved, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio },
        ]),
    ),
  }));
}

/** They stand for machines that are yet to be bought, so they run the cloud's usual hypervisor and can take its servers. */
export function withDeclared(snapshot: Snapshot, declared: readonly DeclaredHost[]): Snapshot {
  const taken = new Set(snapshot.hosts.map(({ name }) => name));
  const kinds = groupBy(
    snapshot.hosts.filter((host) => !isNodeHost(host)),
    ({ hypervisor }) => `${hypervisor.type} ${hypervisor.version}`,
  );
  const [[usual] = []] = [...kinds.values()].sort((a, b) => b.length - a.length);
  const additions = declared.map((each) => {
    const { name, cell, zone = DEFAULT_ZONE, report } = each;
    if (taken.has(name)) throw badRequest(`The cloud already has a host named ${name}.`);
    taken.add(name);
    const aggregates = snapshot.aggregates
      .filter((aggregate) => aggregate.name === zone && aggregate.metadata.availability_zone === zone)
      .map(({ uuid }) => uuid);
    const host: SnapshotHost = {
      ...identityOf(name),
      cell,
      zone,
      simulated: usual?.simulated ?? true,
      hypervisor: usual?.hypervisor ?? report.hypervisor,
      plugs_guests: true,
      capabilities: report.capabilities as SnapshotHost['capabilities'],
      image_formats: [...report.imageFormats],
    };
    return { host, providers: providersFor(name, host.provider, each, aggregates), aggregates };
  });
  return withAdditions(snapshot, additions);
}
