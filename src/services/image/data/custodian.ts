import type { Clock } from '../../../base/clock.ts';
import { chunks } from '../../../base/collections.ts';
import { Refusal, badRequest, conflict, forbidden, unavailable } from '../../../base/errors.ts';
import { newHexId } from '../../../base/ids.ts';
import type { Log } from '../../../base/log.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import { deleteImage, findImage, getImage, retireId, updateImage } from '../db/images.ts';
import { forgetLoose, listLoose, recordLoose, renewLease, type LooseData } from '../db/loose-data.ts';
import { Inspector } from '../model/formats/inspector.ts';
import { hasData, type Image } from '../model/image.ts';
import type { DataStore } from './data-store.ts';
import { refuseOversize, takeIn, type Upload } from './intake.ts';

const SWEPT_AT_ONCE = 64;

interface Dependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly store: DataStore;
  readonly writer: string;
}

interface LiveUpload {
  readonly data: LooseData;
  readonly abort: AbortController;
  readonly ended: Promise<unknown>;
}

const deletedMeanwhile = (): Refusal => new Refusal(410, 'The image was deleted during the upload.');

/** The image that an upload is for, or the reason why the upload may not go on. */
async function destinationOf(tx: WriteTx, { image_id, data_key }: LooseData): Promise<Image | Refusal> {
  const image = await findImage(tx, image_id);
  if (!image) return deletedMeanwhile();
  return image.data_key === data_key ? image : conflict('The upload was taken for dead. Send it again.');
}

/** Keeps records and stored data in step through uploads, deletes and crashes. */
export class Custodian {
  readonly #deps: Dependencies;
  readonly #live = new Set<LiveUpload>();
  readonly #removals = new Set<Promise<void>>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** With `replacingAs`, the image takes data of that format whatever it held. */
  async upload(id: string, upload: Upload, replacingAs?: string): Promise<void> {
    refuseOversize(upload.size ?? 0, upload.maxSize);
    const data = { image_id: id, data_key: `${id}.${newHexId()}` };
    const abort = new AbortController();
    const live = { data, abort, ended: this.#receive(data, upload, abort.signal, replacingAs) };
    this.#live.add(live);
    await live.ended.finally(() => this.#live.delete(live));
  }

  async delete(id: string): Promise<void> {
    await this.#deps.db.write(async (tx) => {
      const image = await getImage(tx, id);
      if (image.protected) throw forbidden(`Image ${id} is protected and cannot be deleted.`);
      await this.discard(tx, image);
      await retireId(tx, id);
    });
    await Promise.all(this.#removals);
  }

  /** Deletes the record. Once that has committed, it ends the image's uploads and removes its data. */
  async discard(tx: WriteTx, image: Image): Promise<void> {
    await deleteImage(tx, image.id);
    await this.#letGo(tx, image);
  }

  /** Keeps other replicas off this one's uploads, and ends those whose image is gone. */
  async renewLeases(): Promise<void> {
    await Promise.all(
      [...this.#live].map(async ({ data, abort }) => {
        const destination = await this.#deps.db.write(async (tx) => {
          await renewLease(tx, data.data_key);
          return destinationOf(tx, data);
        });
        if (destination instanceof Refusal) abort.abort(destination);
      }),
    );
  }

  /** Clears up after uploads and deletes whose process died. */
  async sweep(): Promise<void> {
    const { db } = this.#deps;
    if ((await db.read(listLoose)).length === 0) return;
    const dead = await db.write(async (tx) => {
      const expired = (await listLoose(tx)).filter(({ lease_until }) => lease_until < tx.now);
      for (const data of expired) await this.#disown(tx, data);
      return expired;
    });
    // Together, or a silent store would make a start wait for each in turn.
    for (const some of chunks(dead, SWEPT_AT_ONCE))
      await Promise.all(some.map((data) => this.#orLater(this.#remove(data))));
  }

  async stop(): Promise<void> {
    await this.#interrupt([...this.#live], unavailable('Berth is stopping. Send the upload again.'));
    await Promise.all(this.#removals);
  }

  async #letGo(tx: WriteTx, image: Image): Promise<void> {
    const { id: image_id, data_key } = image;
    if (data_key === null) return;
    // An upload under way has a record already, and its writer removes the data.
    const loose = hasData(image) ? { image_id, data_key } : undefined;
    if (loose) await recordLoose(tx, loose, null);
    tx.afterCommit(() => {
      const uploads = [...this.#live].filter(({ data }) => data.data_key === data_key);
      const removal = loose ? this.#orLater(this.#remove(loose)) : this.#interrupt(uploads, deletedMeanwhile());
      this.#removals.add(removal);
      void removal.finally(() => this.#removals.delete(removal));
    });
  }

  async #receive(data: LooseData, upload: Upload, signal: AbortSignal, replacingAs?: string): Promise<void> {
    const { db, clock } = this.#deps;
    const inspector = await db.write((tx) => this.#begin(tx, data, replacingAs));
    try {
      const measured = await takeIn(upload, inspector, signal, (bytes) => this.#store(data, bytes));
      await db.write(async (tx) => {
        const image = await destinationOf(tx, data);
        if (image instanceof Refusal) throw image;
        await updateImage(tx, { ...image, ...measured, status: 'active', updated_at: clock.now() });
        await forgetLoose(tx, data.data_key);
      });
    } catch (error) {
      await this.#orLater(this.#abandon(data));
      throw error;
    }
  }

  async #store({ data_key }: LooseData, bytes: AsyncIterable<Buffer>): Promise<void> {
    const { store } = this.#deps;
    try {
      await store.write(data_key, bytes);
    } catch (error) {
      // On a full disk the database cannot record the failure until this has made room.
      await this.#orLater(store.remove(data_key));
      throw error;
    }
  }

  async #begin(tx: WriteTx, data: LooseData, replacingAs?: string): Promise<Inspector> {
    let image = await getImage(tx, data.image_id);
    if (replacingAs !== undefined) {
      await this.#letGo(tx, image);
      image = { ...image, status: 'queued', disk_format: replacingAs, size: null };
    }
    if (image.status !== 'queued') throw conflict(`The image is ${image.status}, and only a queued image takes data.`);
    if (image.disk_format === null || image.container_format === null) {
      throw badRequest('Properties disk_format, container_format must be set prior to saving data.');
    }
    await updateImage(tx, { ...image, status: 'saving', data_key: data.data_key, updated_at: this.#deps.clock.now() });
    await recordLoose(tx, data, this.#deps.writer);
    return new Inspector(image.disk_format, image.container_format);
  }

  async #abandon(data: LooseData): Promise<void> {
    if (await this.#deps.db.write((tx) => this.#disown(tx, data))) await this.#remove(data);
  }

  /** Makes sure that no image can come to use the data. False if one does: a commit may succeed and yet report failure. */
  async #disown(tx: WriteTx, data: LooseData): Promise<boolean> {
    const image = await findImage(tx, data.image_id);
    if (image?.data_key !== data.data_key) return true;
    if (hasData(image)) return false;
    await updateImage(tx, { ...image, status: 'queued', data_key: null, updated_at: this.#deps.clock.now() });
    return true;
  }

  async #remove({ data_key }: LooseData): Promise<void> {
    await this.#deps.store.remove(data_key);
    await this.#deps.db.write((tx) => forgetLoose(tx, data_key));
  }

  #orLater(cleanup: Promise<void>): Promise<void> {
    return cleanup.catch((err: unknown) => {
      this.#deps.log.warn({ err }, 'removing image data failed and will be tried again');
    });
  }

  async #interrupt(uploads: readonly LiveUpload[], reason: Refusal): Promise<void> {
    for (const { abort } of uploads) abort.abort(reason);
    await Promise.allSettled(uploads.map(({ ended }) => ended));
  }
}
