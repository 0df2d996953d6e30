// Puts a snapshot into the scheduler's terms.
import { groupBy } from '../base/collections.ts';
import { CAPABILITIES, DEVICE_KINDS, type Capabilities } from '../protocol/device-models.ts';
import type { HostReport } from '../protocol/host-report.ts';
import { DEFAULT_CELL } from '../protocol/names.ts';
import { capabilitiesOfNode, deviceTrait, imageTypeTrait } from '../services/compute/index.ts';
import type { ComputeHost, Flavor, ImageMeta, RequestSpec } from '../services/compute/index.ts';
import { isStandardTrait, type IndexedProvider } from '../services/placement/index.ts';
import type { Snapshot, SnapshotFlavor, SnapshotHost, SnapshotImage, SnapshotProvider } from '../snapshot/index.ts';
import { withAssumedTraits } from './assumed-traits.ts';
import { factsOfNode, factsOfProvider, isNodeHost, withoutVirtualRoom } from './snapshot-nodes.ts';
import type { Guest, Stage } from './stage.ts';

const DISK_FORMATS = ['aki', 'ami', 'ari', 'iso', 'ploop', 'qcow2', 'raw', 'vdi', 'vhd', 'vhdx', 'vmdk'];

/** Where only some hosts have a cell, the rest must not pass for members of a real one. */
const UNKNOWN_CELL = '(unknown)';

/** For a request that names no image. It asks for nothing. */
export const PLAIN_IMAGE: ImageMeta = { id: '', diskFormat: 'raw', bytes: 0, sha512: '', properties: {} };

export const flavorOf = (flavor: SnapshotFlavor): Flavor => ({
  id: flavor.id,
  name: flavor.name,
  description: null,
  vcpus: flavor.vcpus,
  ramMb: flavor.ram_mb,
  rootGb: flavor.root_gb,
  ephemeralGb: flavor.ephemeral_gb,
  swapMb: flavor.swap_mb,
  rxtxFactor: 1,
  isPublic: flavor.is_public,
  extraSpecs: flavor.extra_specs,
});

export const imageOf = ({ id, disk_format, min_ram_mb, min_disk_gb, properties }: SnapshotImage): ImageMeta => ({
  ...PLAIN_IMAGE,
  id,
  diskFormat: disk_format,
  minRamMb: min_ram_mb,
  minDiskGb: min_disk_gb,
  properties,
});

function usagesOf({ servers, other_claims }: Snapshot): Map<string, Record<string, number>> {
  const usages = new Map<string, Record<string, number>>();
  for (const { allocations } of [...servers, ...other_claims]) {
    for (const [provider, resources] of Object.entries(allocations)) {
      const usage = usages.get(provider) ?? {};
      for (const [name, amount] of Object.entries(resources)) usage[name] = (usage[name] ?? 0) + amount;
      usages.set(provider, usage);
    }
  }
  return usages;
}

function providersOf(snapshot: Snapshot): IndexedProvider[] {
  const usages = usagesOf(snapshot);
  const children = groupBy(snapshot.providers, ({ parent }) => parent);
  const treeOf = (provider: SnapshotProvider, rootUuid: string): IndexedProvider[] => [
    {
      uuid: provider.uuid,
      name: provider.name,
      parentUuid: provider.parent,
      rootUuid,
      generation: 0,
      updatedAt: 0,
      traits: provider.traits.toSorted(),
      aggregates: provider.aggregates.toSorted(),
      usage: usages.get(provider.uuid) ?? {},
      inventories: Object.fromEntries(
        Object.entries(provider.inventories).map(([name, { total, reserved, ...units }]) => {
          const {
            min_unit: minUnit,
            max_unit: maxUnit,
            step_size: stepSize,
            allocation_ratio: allocationRatio,
          } = units;
          return [name, { total, reserved, minUnit, maxUnit, stepSize, allocationRatio }];
        }),
      ),
    },
    ...(children.get(provider.uuid) ?? []).flatMap((child) => treeOf(child, rootUuid)),
  ];
  const nodes = new Set(snapshot.hosts.filter(isNodeHost).map(({ provider }) => provider));
  return (children.get(null) ?? [])
    .flatMap((root) => treeOf(root, root.uuid))
    .map((provider) => (nodes.has(provider.uuid) ? withoutVirtualRoom(provider) : provider));
}

/** A host that has no trait of a kind says nothing about it, and is taken to offer all. */
function offered(values: readonly string[], traitOf: (value: string) => string, traits: ReadonlySet<string>) {
  const reported = values.filter((value) => traits.has(traitOf(value)));
  return reported.length > 0 ? reported : values;
}

/** What a host offers a guest: as Berth told it, or else as its traits do. */
export function offersOf(
  host: SnapshotHost,
  traits: readonly string[],
): Pick<HostReport, 'capabilities' | 'imageFormats'> {
  const known = new Set(traits);
  const lists = CAPABILITIES.map((kind) => [
    kind,
    host.capabilities?.[kind] ??
      offered(DEVICE_KINDS[kind].values, (value) => deviceTrait(kind, value, isStandardTrait), known),
  ]);
  return {
    capabilities: Object.fromEntries(lists) as Capabilities,
    imageFormats: host.image_formats ?? offered(DISK_FORMATS, (each) => imageTypeTrait(each, isStandardTrait), known),
  };
}

function hostsOf(snapshot: Snapshot, providers: readonly IndexedProvider[]): ComputeHost[] {
  const roots = new Map(providers.map((provider) => [provider.uuid, provider]));
  const memberships = groupBy(
    snapshot.aggregates.flatMap((aggregate) => aggregate.hosts.map((name) => ({ name, aggregate }))),
    ({ name }) => name,
  );
  const servers = groupBy(snapshot.servers, ({ host }) => host);
  // Most hosts are alike.
  const offers = new Map<string, ReturnType<typeof offersOf>>();
  const nodes = new Map(snapshot.nodes?.map((node) => [node.uuid, node]));
  const noCell = snapshot.hosts.some(({ cell }) => cell !== null) ? UNKNOWN_CELL : DEFAULT_CELL;
  return snapshot.hosts.map((host) => {
    const [root, node] = [roots.get(host.provider), nodes.get(host.provider)];
    const { inventories = {}, traits = [] } = root ?? {};
    const kind = JSON.stringify([traits, host.capabilities, host.image_formats]);
    const offer = offers.get(kind) ?? offersOf(host, traits);
    offers.set(kind, offer);
    const totalOf = (resourceClass: string): number => inventories[resourceClass]?.total ?? 0;
    const ratios = Object.entries(inventories).map(([name, { allocationRatio }]) => [name, allocationRatio] as const);
    return {
      name: host.name,
      uuid: host.provider,
      cell: host.cell ?? noCell,
      zone: host.zone,
      simulated: host.simulated,
      report: {
        ...offer,
        ...(node && { capabilities: capabilitiesOfNode(node.architecture) }),
        vcpus: totalOf('VCPU'),
        memoryMb: totalOf('MEMORY_MB'),
        diskGb: totalOf('DISK_GB'),
        allocationRatio: Object.fromEntries(ratios),
        reserved: {},
        traits: [],
        hypervisor: host.hypervisor,
        gateway: false,
        plugsGuests: host.plugs_guests ?? false,
      },
      node: node ? factsOfNode(node) : root && isNodeHost(host) ? factsOfProvider(root) : undefined,
      aggregates: memberships.get(host.name)?.map(({ aggregate }) => aggregate) ?? [],
      disabled: host.disabled,
      forcedDown: false,
      up: host.up,
      failedBuilds: host.failed_builds ?? 0,
      servers: servers.get(host.name)?.length ?? 0,
      ioOps: host.io_ops ?? 0,
      diskShortfallGb: host.disk_shortfall_gb,
    };
  });
}

function guestsOf({ servers, flavors, images, groups }: Snapshot): Guest[] {
  const flavorsById = new Map(flavors.map((flavor) => [flavor.id, flavorOf(flavor)]));
  // Its root disk is a volume, and takes nothing from its host.
  const diskless = new Map([...flavorsById].map(([id, flavor]) => [id, { ...flavor, rootGb: 0 }]));
  const imagesById = new Map(images.map((image) => [image.id, imageOf(image)]));
  const rules = new Map(groups.map(({ id, policy, max_per_host }) => [id, { id, policy, maxPerHost: max_per_host }]));
  const noHints = {};
  return servers.flatMap(({ id, name, status, host, allocations, ...server }) => {
    const flavor = (server.image === null ? diskless : flavorsById).get(server.flavor);
    if (host === null || !flavor) return [];
    const spec: RequestSpec = {
      projectId: server.project,
      userId: '',
      flavor,
      image: imagesById.get(server.image ?? '') ?? PLAIN_IMAGE,
      zone: server.zone ?? undefined,
      group: rules.get(server.group ?? ''),
      ports: server.ports?.map(({ id, ...needs }, slot) => ({ ...needs, slot, label: `port ${id}` })),
      hints: server.hints ?? noHints,
      needsPlugging: server.needs_plugging,
    };
    return { id, name, status, host, otherHost: server.other_host, spec, allocations };
  });
}

export function stageOf(snapshot: Snapshot): Stage {
  const providers = providersOf(snapshot);
  return {
    providers: withAssumedTraits(snapshot, providers),
    hosts: hostsOf(snapshot, providers),
    aggregates: snapshot.aggregates,
    guests: guestsOf(snapshot),
  };
}
