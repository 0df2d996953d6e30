import { isRefusal } from '../../base/errors.ts';
import { PLAIN_IMAGE, flavorOf, imageOf } from '../../rehearsal/index.ts';
import {
  deviceDemands,
  needsOf,
  totalOf,
  type CopiedServer,
  type Flavor,
  type ImageMeta,
  type RequestSpec,
} from '../../services/compute/index.ts';
import type { IndexedProvider } from '../../services/placement/index.ts';
import { MOVING_STATUSES, type Snapshot, type SnapshotImage, type SnapshotServer } from '../../snapshot/index.ts';
import type { Differences } from './differences.ts';
import type { Hardware } from './hosts.ts';

/** A snapshot names no users, so all that has one belongs to this one, who cannot log in. */
export const TWIN_USER = 'simulated';

const PASSING = ['BUILD', 'REBOOT', 'HARD_REBOOT', 'REBUILD', 'PASSWORD'];

function isReadable([key, value]: [string, string]): boolean {
  try {
    deviceDemands({ [key]: value });
    return true;
  } catch (error) {
    if (isRefusal(error, 400)) return false;
    throw error;
  }
}

/** No host could be told to stop or start a guest with a device that Berth does not know. */
function withKnownDevices(image: SnapshotImage, differences: Differences): ImageMeta {
  const properties = Object.entries(image.properties).filter((property) => {
    if (isReadable(property)) return true;
    differences.add(
      'Servers do without a device model that Berth does not know',
      `${property.join('=')} of image ${image.name ?? image.id}`,
    );
    return false;
  });
  return { ...imageOf(image), properties: Object.fromEntries(properties) };
}

function stateOf(
  { name, status, host }: SnapshotServer,
  differences: Differences,
): Pick<CopiedServer, 'isRunning' | 'fault'> {
  const example = `${name} (${status})`;
  const failed = { isRunning: false, fault: `This server was ${status} in the snapshot.` };
  if (status === 'ERROR') return failed;
  if (host === null) {
    differences.add('A server that has no host is in ERROR', example);
    return failed;
  }
  if (status === 'ACTIVE' || status === 'SHUTOFF') return { isRunning: status === 'ACTIVE' };
  if (MOVING_STATUSES.has(status)) {
    differences.add('A server in the midst of a move is ACTIVE on the host that holds its claim', example);
    return { isRunning: true };
  }
  if (PASSING.includes(status)) {
    differences.add('A server that was busy is ACTIVE', example);
    return { isRunning: true };
  }
  differences.add('A server with a status that Berth lacks is in ERROR, so it cannot be moved here either', example);
  return failed;
}

function noteWrongClaims(servers: readonly CopiedServer[], differences: Differences): void {
  const needsByKind = new Map<string, Map<string, number>>();
  for (const { name, host, spec, allocations } of servers) {
    if (host === null) continue;
    const kind = JSON.stringify([spec.flavor.id, spec.image.id, spec.rootOnVolume, spec.ports]);
    const needs = needsByKind.get(kind) ?? needsOf(spec);
    needsByKind.set(kind, needs);
    if ([...needs].some(([resourceClass, amount]) => totalOf(allocations, resourceClass) !== amount))
      differences.add('A claim that does not match its flavor is kept so, and berth audit reports its server', name);
  }
}

export function serversOf(
  snapshot: Snapshot,
  providers: ReadonlyMap<string, IndexedProvider>,
  { services, hostName, zoneName }: Hardware,
  differences: Differences,
): CopiedServer[] {
  const flavors = new Map(snapshot.flavors.map((flavor) => [flavor.id, flavorOf(flavor)]));
  const images = new Map(snapshot.images.map((image) => [image.id, withKnownDevices(image, differences)]));
  const rules = new Map(
    snapshot.groups.map(({ id, policy, max_per_host }) => [id, { id, policy, maxPerHost: max_per_host }]),
  );
  const hostsByRoot = new Map(services.map(({ uuid, name }) => [uuid, name]));
  const takenAt = Date.parse(snapshot.taken_at) || 0;
  const noHints = {};

  function specOf({ name, project, flavor, image, group, zone, hints = noHints, ports }: SnapshotServer): RequestSpec {
    if (image === null)
      differences.add('A server that boots from a volume has no volume, and still claims no root disk', name);
    if (ports?.length)
      differences.add('A server whose ports need resources has no ports, and still claims for them', name);
    return {
      projectId: project,
      userId: TWIN_USER,
      flavor: flavors.get(flavor) as Flavor,
      image: images.get(image ?? '') ?? PLAIN_IMAGE,
      rootOnVolume: image === null || undefined,
      zone: zone === null ? undefined : zoneName(zone),
      group: rules.get(group ?? ''),
      ports: ports?.length
        ? ports.map(({ id, ...needs }, slot) => ({ ...needs, slot, label: `port ${id}` }))
        : undefined,
      hints,
    };
  }

  function hostOf({ host, status, allocations }: SnapshotServer): string | null {
    if (host === null) return null;
    const holders = MOVING_STATUSES.has(status) ? Object.keys(allocations) : [];
    return holders.flatMap((uuid) => hostsByRoot.get(providers.get(uuid)?.rootUuid ?? '') ?? [])[0] ?? hostName(host);
  }

  const servers = snapshot.servers.map((server) => ({
    id: server.id,
    name: server.name,
    spec: specOf(server),
    host: hostOf(server),
    ...stateOf(server, differences),
    allocations: server.host === null ? {} : server.allocations,
    createdAt: takenAt,
  }));
  noteWrongClaims(servers, differences);
  return servers;
}
