import type { Clock } from '../../base/clock.ts';
import { notFound } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { periodically } from '../../base/periodic.ts';
import { migrate, type Database } from '../../store/index.ts';
import { adoptImages } from './adoption.ts';
import { findSighting } from './api/access.ts';
import { imageApi } from './api/api.ts';
import { auditData } from './data/audit.ts';
import { Custodian } from './data/custodian.ts';
import { openDataStore } from './data/open-store.ts';
import { writerIdOf } from './data/writer-id.ts';
import { getImage } from './db/images.ts';
import { expireLeasesOf } from './db/loose-data.ts';
import { imageSchema } from './db/schema.ts';
import type { Images } from './images.ts';
import { hasData } from './model/image.ts';
import type { ImageSettings } from './options.ts';
import { summaryOf } from './summary.ts';
import { temporaryImages } from './temporary.ts';

export { imageSchema };
export { STORED_DATA, type StoredData } from './db/loose-data.ts';
export type { CopiedImage, ImageSummary, Images, TemporaryImages } from './images.ts';
export { imageOptions } from './options.ts';
export { imageRules } from './rules.ts';

export interface ImageDependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: ImageSettings;
  /** This process's own data directory. */
  readonly directory: string;
}

/** Well inside an upload's lease. */
const UPKEEP_PAUSE_MS = 10_000;

export async function startImages({ db, clock, log, settings, directory }: ImageDependencies): Promise<Images> {
  await migrate(db, imageSchema);
  const store = await openDataStore(settings.glance_store, directory, log);
  const writer = await writerIdOf(directory);
  const custodian = new Custodian({ db, clock, log, store, writer });
  await db.write((tx) => expireLeasesOf(tx, writer));
  await custodian.sweep();
  // Apart, so that removing a large file cannot delay a renewal.
  const upkeep = [
    periodically({ clock, log }, 'renewing image uploads', UPKEEP_PAUSE_MS, () => custodian.renewLeases()),
    periodically({ clock, log }, 'sweeping image data', UPKEEP_PAUSE_MS, () => custodian.sweep()),
  ];

  return {
    ...temporaryImages(custodian),
    api: imageApi({ db, clock, settings, store, custodian }),
    async findVisible(caller, id) {
      const sighting = await db.read((tx) => findSighting(tx, caller, id));
      return sighting && summaryOf(sighting.image);
    },
    async openData(id) {
      const image = await db.read((tx) => getImage(tx, id));
      if (!hasData(image)) throw notFound(`Image ${image.id} has no data.`);
      return store.read(image.data_key);
    },
    adoptImages: (copies) => adoptImages(db, store, copies),
    audit: () => auditData(db, store),
    async stop() {
      await Promise.all([custodian.stop(), ...upkeep.map((work) => work.stop())]);
      store.close?.();
    },
  };
}
