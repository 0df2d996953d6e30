import { own } from '../base/collections.ts';
import { parseJson } from '../client/cloud-error.ts';
import { mapValues, settingRenamers } from './anonymise-settings.ts';
import type { Snapshot, SnapshotNode, SnapshotServer } from './format.ts';
import { CAUSE } from './gaps.ts';
import { newPseudonyms, type Names, type Rename } from './pseudonyms.ts';

const orNull = (name: string | null, rename: Rename): string | null => (name === null ? null : rename(name));

function renamedGap(gap: string, names: Names): string {
  const [sentences = ''] = gap.split(CAUSE);
  return sentences.replace(/"(?:[^"\\]|\\.)*"|[\w@#.-]*\w/g, (word) => {
    if (word.startsWith('"')) {
      const name = String(parseJson(word));
      return `"${names.find(name) ?? names.other(name)}"`;
    }
    // A plain word or number is more likely the sentence's own.
    return /^([a-z]+|[\d.]+)$/i.test(word) ? word : (names.find(word) ?? word);
  });
}

const renamedClaims = (allocations: SnapshotServer['allocations'], names: Names) =>
  Object.fromEntries(Object.entries(allocations).map(([provider, amounts]) => [names.id(provider), amounts]));

function renamedServer(server: SnapshotServer, names: Names): SnapshotServer {
  const { hints, ports, other_host: otherHost } = server;
  return {
    ...server,
    id: names.id(server.id),
    name: names.server(server.name),
    project: names.project(server.project),
    host: orNull(server.host, names.host),
    flavor: names.id(server.flavor),
    image: orNull(server.image, names.id),
    group: orNull(server.group, names.id),
    zone: orNull(server.zone, names.zone),
    allocations: renamedClaims(server.allocations, names),
    ...(hints && { hints: mapValues(hints, (ids) => ids.map(names.id)) }),
    ...(ports && { ports: ports.map((port) => ({ ...port, id: names.id(port.id) })) }),
    ...(otherHost !== undefined && { other_host: names.host(otherHost) }),
  };
}

const renamedNode = (node: SnapshotNode, names: Names): SnapshotNode => ({
  ...node,
  uuid: names.id(node.uuid),
  name: orNull(node.name, names.node),
  ports: node.ports.map((port) => ({ ...port, id: names.id(port.id), group: orNull(port.group, names.id) })),
  port_groups: node.port_groups.map((group) => ({ ...group, id: names.id(group.id) })),
});

/** The capabilities that say what kind of thing a pool is, and not whose. */
const POOL_KIND = /(^|:)(storage_protocol|vendor_name|driver_version|replication_type|\w+_capacity_gb)$/;

function renamedShares({ share_types, pools }: Snapshot, names: Names, settings: ReturnType<typeof settingRenamers>) {
  const value = (text: string): string => names.value(text.toLowerCase());
  const offered = (key: string): string[] =>
    (pools ?? []).flatMap(({ capabilities }) => own(capabilities, key) ?? []).map((each) => String(each).toLowerCase());
  return {
    ...(share_types && {
      share_types: share_types.map((type) => {
        const specs = settings.shareSpecs(type.extra_specs, offered, value);
        const extra_specs = mapValues(type.extra_specs, (kept, key) =>
          POOL_KIND.test(key) ? kept : (specs[key] ?? ''),
        );
        return { ...type, id: names.id(type.id), name: names.shareType(type.name), extra_specs };
      }),
    }),
    ...(pools && {
      pools: pools.map(({ name, capabilities }) => ({
        // The parts of `host@backend#pool` still say which pools belong together.
        name: name.replace(/[^@#]+/g, (part) => names.pool(part)),
        capabilities: mapValues(capabilities, (given, key) => {
          const one = (each: string | number | boolean) =>
            typeof each === 'string' && !POOL_KIND.test(key) ? value(each) : each;
          return Array.isArray(given) ? given.map(one) : one(given);
        }),
      })),
    }),
  };
}

function renamed(snapshot: Snapshot, names: Names): Snapshot {
  const { id } = names;
  const { nodes, networks, scheduler_options: options } = snapshot;
  const settings = settingRenamers(snapshot, names);
  const hostOfRoot = new Map(snapshot.hosts.map(({ provider, name }) => [provider, name]));
  const pathsOut = (text: string, name: string) => (name === 'plugins' ? text.replace(/[^,]+/g, names.other) : text);
  const result = {
    ...snapshot,
    anonymised: true,
    providers: snapshot.providers.map((provider) => {
      const host = hostOfRoot.get(provider.uuid);
      return {
        ...provider,
        uuid: id(provider.uuid),
        name: host === undefined ? names.provider(provider.name) : names.host(host),
        parent: orNull(provider.parent, id),
        aggregates: provider.aggregates.map(id),
      };
    }),
    other_claims: snapshot.other_claims.map(({ consumer, allocations }) => ({
      consumer: id(consumer),
      allocations: renamedClaims(allocations, names),
    })),
    hosts: snapshot.hosts.map((host) => ({
      ...host,
      name: names.host(host.name),
      service: names.host(host.service),
      provider: id(host.provider),
      cell: orNull(host.cell, names.cell),
      zone: names.zone(host.zone),
    })),
    aggregates: snapshot.aggregates.map((aggregate) => ({
      ...aggregate,
      uuid: id(aggregate.uuid),
      name: names.aggregate(aggregate.name),
      metadata: settings.metadata(aggregate.metadata),
      hosts: aggregate.hosts.map(names.host),
    })),
    flavors: snapshot.flavors.map((flavor) => ({
      ...flavor,
      id: id(flavor.id),
      name: names.flavor(flavor.name),
      extra_specs: settings.extraSpecs(flavor.extra_specs),
    })),
    images: snapshot.images.map((image) => ({
      ...image,
      id: id(image.id),
      name: orNull(image.name, names.image),
      properties: settings.properties(image.properties),
    })),
    groups: snapshot.groups.map((group) => ({ ...group, id: id(group.id), project: names.project(group.project) })),
    servers: snapshot.servers.map((server) => renamedServer(server, names)),
    ...(nodes && { nodes: nodes.map((node) => renamedNode(node, names)) }),
    ...(networks && {
      networks: networks.map((network) => ({
        ...network,
        id: id(network.id),
        name: orNull(network.name, names.network),
        tags: network.tags.map(names.value),
      })),
    }),
    ...renamedShares(snapshot, names, settings),
    ...(options && { scheduler_options: mapValues(options, (section) => mapValues(section, pathsOut)) }),
  };
  // Last, when every name is known.
  return { ...result, gaps: snapshot.gaps.map((gap) => renamedGap(gap, names)) };
}

/** Replaces names and ids, so that the scheduler gives the same answers. Keys, traits and classes stay. */
export function anonymise(snapshot: Snapshot): Snapshot {
  const names = newPseudonyms();
  renamed(snapshot, names);
  names.settle();
  return renamed(snapshot, names);
}
