// A server keeps its flavor and image as they were. These find the listed one that is the same, or add one.
import { namedUuid } from '../../base/ids.ts';
import type { SnapshotFlavor, SnapshotImage } from '../format.ts';
import type { OwnFlavor } from './servers.ts';

const NAMESPACE = '0c5f6e0a-7d0b-4a55-b1c3-5e2a9d48f716';

const sorted = (pairs: Readonly<Record<string, string>>) => Object.entries(pairs).sort(([a], [b]) => (a < b ? -1 : 1));

const flavorKey = (flavor: OwnFlavor): string =>
  JSON.stringify([
    [flavor.name, flavor.vcpus, flavor.ram_mb, flavor.root_gb, flavor.ephemeral_gb, flavor.swap_mb],
    flavor.extra_specs && sorted(flavor.extra_specs),
  ]);

export class FlavorCatalogue {
  readonly all: SnapshotFlavor[];
  readonly #ids = new Map<string, string>();

  constructor(listed: readonly SnapshotFlavor[]) {
    this.all = [...listed];
    for (const flavor of listed) {
      // The second key serves a server whose extra specs are hidden.
      for (const each of [flavor, { ...flavor, extra_specs: undefined }]) this.#ids.set(flavorKey(each), flavor.id);
    }
  }

  idOf(own: OwnFlavor): string {
    const key = flavorKey(own);
    const known = this.#ids.get(key);
    if (known !== undefined) return known;
    const id = namedUuid(NAMESPACE, key);
    this.#ids.set(key, id);
    this.all.push({ id, ...own, extra_specs: own.extra_specs ?? {}, is_public: false, listed: false });
    return id;
  }
}

export type ImageFacts = Pick<SnapshotImage, 'disk_format' | 'min_ram_mb' | 'min_disk_gb' | 'properties'>;

const ASKS_NOTHING: ImageFacts = { disk_format: 'raw', min_ram_mb: 0, min_disk_gb: 0, properties: {} };

const imageKey = (id: string, { disk_format, min_ram_mb, min_disk_gb, properties }: ImageFacts): string =>
  JSON.stringify([id, disk_format, min_ram_mb, min_disk_gb, sorted(properties)]);

export class ImageCatalogue {
  readonly all: SnapshotImage[];
  /** The ids of those of which nothing is known. */
  readonly lost = new Set<string>();
  readonly #listed: ReadonlyMap<string, SnapshotImage>;
  readonly #ids: Map<string, string>;
  readonly #taken: Set<string>;

  constructor(listed: readonly SnapshotImage[]) {
    this.all = [...listed];
    this.#listed = new Map(listed.map((image) => [image.id, image]));
    this.#ids = new Map(listed.map((image) => [imageKey(image.id, image), image.id]));
    this.#taken = new Set(this.#listed.keys());
  }

  /** `stored` is as much as the cloud tells of the server's own copy. */
  idOf(id: string, stored: Partial<ImageFacts> | undefined): string {
    const listed = this.#listed.get(id);
    if (listed && !stored) return id;
    if (!listed && !stored) this.lost.add(id);
    const { disk_format, min_ram_mb, min_disk_gb, properties } = { ...ASKS_NOTHING, ...listed, ...stored };
    const facts = { disk_format, min_ram_mb, min_disk_gb, properties };
    const key = imageKey(id, facts);
    const known = this.#ids.get(key);
    if (known !== undefined) return known;
    const own = this.#taken.has(id) ? namedUuid(NAMESPACE, key) : id;
    this.#taken.add(own);
    this.#ids.set(key, own);
    this.all.push({ id: own, name: listed?.name ?? null, ...facts, listed: false });
    return own;
  }
}
