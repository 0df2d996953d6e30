// Makes the snapshot's servers, and says what had to be assumed of them.
import type { Consumer } from '../../placement-client/index.ts';
import type { Snapshot, SnapshotFlavor, SnapshotImage, SnapshotServer } from '../format.ts';
import { gapAbout } from '../gaps.ts';
import { schedulingProperties } from '../privacy.ts';
import type { BerthFacts } from './berth.ts';
import { FlavorCatalogue, ImageCatalogue } from './catalogue.ts';
import { amountOf, type ClaimMap } from './claims.ts';
import type { PortDemands } from './neutron.ts';
import type { Group } from './nova.ts';
import type { Holdings, NovaServer } from './servers.ts';

export interface Ingredients extends Holdings {
  readonly claims: ClaimMap;
  readonly hostNames: ReadonlySet<string>;
  readonly flavors: readonly SnapshotFlavor[];
  readonly images: readonly SnapshotImage[];
  /** As for `schedulingProperties`. */
  readonly namedProperties: ReadonlySet<string>;
  readonly groups: readonly Group[];
  readonly ports: PortDemands | undefined;
  readonly berth: BerthFacts | undefined;
}

const ASSUMPTIONS = {
  zone: [
    'Servers whose requested zone is not shown, as before compute 2.96',
    'Each is taken to be pinned to the zone that it is in.',
  ],
  hints: ['Servers whose scheduler hints are not shown, as before compute 2.100', 'They are taken to have none.'],
  image: [
    'Servers whose stored image properties are not shown, as before compute 2.98',
    "Their images' present properties are used.",
  ],
  volume: ['Servers that boot from a volume', 'Their image properties are unknown, and taken to ask for nothing.'],
  host: ['Servers on a host that is not in the snapshot', 'They count as having no host.'],
  claims: ['Servers that have a host and no claim in Placement', 'They take no room.'],
} as const;

/** Nova also names an image for some that boot from a volume. Their claim then has no room for a root disk. */
function bootsFromVolume({ imageId, hasVolumes, flavor }: NovaServer, consumer: Consumer | undefined): boolean {
  if (imageId === undefined) return true;
  if (!hasVolumes || !consumer || flavor.extra_specs?.['resources:DISK_GB'] !== undefined) return false;
  return amountOf(consumer, 'DISK_GB') < flavor.root_gb + flavor.ephemeral_gb;
}

/** Nova keeps an image's format among its properties. */
const storedImageOf = ({ imageProperties: properties }: NovaServer) =>
  properties && {
    properties,
    ...(typeof properties.disk_format === 'string' && { disk_format: properties.disk_format }),
  };

export function entriesOf(given: Ingredients): Pick<Snapshot, 'servers' | 'flavors' | 'images' | 'gaps'> {
  const { claims, consumers, berth } = given;
  const [flavors, images] = [new FlavorCatalogue(given.flavors), new ImageCatalogue(given.images)];
  const groupOf = new Map(given.groups.flatMap(({ id, members }) => members.map((member) => [member, id] as const)));
  const assumed = new Map(Object.values(ASSUMPTIONS).map((assumption) => [assumption, [] as string[]]));

  const servers = [...given.servers.values()].map((server): SnapshotServer => {
    const { id, name, project, status } = server;
    const [consumer, told] = [consumers.get(id), berth?.servers.get(id)];
    const host = claims.hostOf(server, consumer);
    const imageId = bootsFromVolume(server, consumer) ? undefined : server.imageId;
    const copy = told?.image ?? storedImageOf(server);
    const stored = copy && { ...copy, properties: schedulingProperties(copy.properties, given.namedProperties) };
    const pinned = told ? told.zone : server.pinnedZone;
    const [hints, ports] = [told ? told.hints : server.hints, given.ports?.get(id)];

    const assume = (what: keyof typeof ASSUMPTIONS, holds: boolean) =>
      holds && assumed.get(ASSUMPTIONS[what])?.push(id);
    assume('host', !host && Boolean(server.service));
    if (host) {
      assume('zone', pinned === undefined);
      assume('hints', !told && !server.showsHints);
      assume('image', imageId !== undefined && !stored);
      assume('volume', imageId === undefined);
      assume('claims', !consumer);
    }
    return {
      id,
      name,
      project,
      status,
      host: host?.name ?? null,
      flavor: flavors.idOf(server.flavor),
      image: imageId === undefined ? null : images.idOf(imageId, stored),
      group: groupOf.get(id) ?? null,
      zone: pinned === undefined ? (host?.zone ?? server.presentZone) : pinned || null,
      ...(hints && { hints }),
      ...(ports && { ports }),
      allocations: claims.allocationsOf(consumer),
      ...(told?.needs_plugging && { needs_plugging: true }),
      ...(told?.other_host && given.hostNames.has(told.other_host) && { other_host: told.other_host }),
    };
  });

  const gaps = [
    ...[...assumed].flatMap(([[subject, effect], ids]) => gapAbout(subject, ids, effect)),
    ...gapAbout(
      'Images that servers have and that are not listed',
      [...images.lost],
      'They are taken to ask for nothing.',
    ),
  ];
  return { servers, flavors: flavors.all, images: images.all, gaps };
}
