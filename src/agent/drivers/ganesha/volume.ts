// A share's folder in its pool. It appears and disappears by one rename, and so does a resized image.
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  statfsSync,
  truncateSync,
  utimesSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Clock } from '../../../base/clock.ts';
import { messageOf } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import type { ShareSpec } from '../../../protocol/share.ts';
import { BelowUsedSpace } from '../../driver.ts';
import { ifThere, replaceFile, syncPath } from '../../files.ts';
import { runProgram } from '../../programs.ts';
import {
  DATA,
  GIB,
  copyUsedBlocks,
  format,
  growMounted,
  imageBytes,
  reserve,
  resizeUnmounted,
  sizeOf,
} from './ext4.ts';
import { waitFor } from './wait.ts';

/** Starts the name of whatever is half made or half deleted. No share's id starts so. */
export const SCRATCH = '.scratch-';
const IMAGE = 'image.ext4';

/** What it takes to serve a share again without the control plane. */
export interface ShareRecord extends Pick<ShareSpec, 'thin' | 'clients'> {
  readonly exportId: number;
}

type Size = Pick<ShareSpec, 'sizeGb' | 'thin'>;

export class Volume {
  readonly id: string;
  readonly pool: string;
  readonly #folder: string;
  readonly #image: string;
  readonly #mountPoint: string;
  readonly #recordFile: string;
  readonly #clock: Clock;

  constructor(id: string, pool: { name: string; directory: string }, clock: Clock) {
    this.id = id;
    this.pool = pool.name;
    this.#folder = join(pool.directory, id);
    this.#image = join(this.#folder, IMAGE);
    this.#mountPoint = join(this.#folder, 'mount');
    this.#recordFile = join(this.#folder, 'share.json');
    this.#clock = clock;
  }

  get dataPath(): string {
    return join(this.#mountPoint, DATA);
  }

  hasFolder(): boolean {
    return existsSync(this.#folder);
  }

  hasImage(): boolean {
    return existsSync(this.#image);
  }

  isMounted(): boolean {
    return ifThere(() => statSync(this.#mountPoint).dev !== statSync(this.#folder).dev) ?? false;
  }

  allocatedBytes(): number {
    return ifThere(() => statSync(this.#image).blocks * 512) ?? 0;
  }

  /** Nothing if it is missing or damaged: the share's next order writes it anew. */
  record(): ShareRecord | undefined {
    const text = ifThere(() => readFileSync(this.#recordFile, 'utf8'));
    try {
      return JSON.parse(text ?? '') as ShareRecord;
    } catch {
      return undefined;
    }
  }

  remember(record: ShareRecord): void {
    replaceFile(this.#recordFile, JSON.stringify(record));
  }

  create({ sizeGb, thin }: Size, signal: AbortSignal): Promise<void> {
    return this.#withScratch(async (draft) => {
      mkdirSync(draft);
      await format(join(draft, IMAGE), sizeGb, signal);
      if (!thin) await reserve(join(draft, IMAGE), sizeGb, signal);
      syncPath(draft);
      renameSync(draft, this.#folder);
      syncPath(dirname(this.#folder));
    });
  }

  async destroy(): Promise<void> {
    await this.unmount();
    await this.#withScratch((doomed) => {
      renameSync(this.#folder, doomed);
      syncPath(dirname(this.#folder));
    });
  }

  async mount(thin: boolean): Promise<void> {
    if (this.isMounted()) return;
    mkdirSync(this.#mountPoint, { recursive: true });
    // Both discarding and the zeroing of inode tables punch holes in the image, which give space back to the pool.
    const options = `loop,nosuid,nodev,${thin ? 'discard' : 'nodiscard,noinit_itable'}`;
    await runProgram('mount', ['-t', 'ext4', '-o', options, this.#image, this.#mountPoint]);
    // File handles hold the file system's UUID. Unless the device looks changed, Ganesha's libblkid may give the UUID
    // of the share that had the device a moment ago.
    const now = new Date(this.#clock.now());
    utimesSync(await this.#device(), now, now);
  }

  /** Resolves once the kernel has let go of the image, in every mount namespace. */
  async unmount(): Promise<void> {
    await waitFor(this.#clock, `every process to let go of ${this.#mountPoint}`, async () => {
      if (this.isMounted()) await runProgram('umount', [this.#mountPoint]).catch(unlessBusy);
      return this.isMounted() || (await this.#device()) ? undefined : true;
    });
  }

  /** While it is mounted. A resize that was cut short may have left the file longer than its file system. */
  async hasSize(sizeGb: number): Promise<boolean> {
    return statSync(this.#image).size === imageBytes(sizeGb) && (await this.sizeGb()) === sizeGb;
  }

  /** While it is mounted, when the image's own superblock may be out of date. */
  async sizeGb(): Promise<number> {
    return sizeOf(await this.#device());
  }

  /** While it is mounted. */
  usedBytes(): number {
    const { blocks, bfree, bsize } = statfsSync(this.#mountPoint);
    return (blocks - bfree) * bsize;
  }

  async reserve({ sizeGb, thin }: Size, signal: AbortSignal): Promise<void> {
    if (!thin) await reserve(this.#image, sizeGb, signal);
  }

  /** Makes the file long enough, or else leaves it as it was. */
  async lengthen(size: Size, signal: AbortSignal): Promise<void> {
    const before = statSync(this.#image).size;
    try {
      truncateSync(this.#image, Math.max(before, imageBytes(size.sizeGb)));
      await this.reserve(size, signal);
      syncPath(this.#image);
    } catch (error) {
      truncateSync(this.#image, before);
      throw error;
    }
  }

  async growMounted(sizeGb: number, signal: AbortSignal): Promise<void> {
    await growMounted(await this.#device(), sizeGb, signal);
  }

  /** While it is mounted, so that a refusal disturbs no client. */
  checkRoomForCopy(): void {
    const { bavail, bsize } = statfsSync(this.#folder);
    const used = this.usedBytes();
    if (bavail * bsize > used) return;
    throw new Error(`Pool ${this.pool} has no room for the ${(used / GIB).toFixed(1)} GiB that this resize must copy.`);
  }

  /** It works on a copy, since resize2fs cannot be cut short safely. */
  async resizeUnmounted(size: Size, signal: AbortSignal): Promise<void> {
    const { sizeGb } = size;
    const before = await sizeOf(this.#image);
    try {
      if (before !== sizeGb) await this.#replaceByResizedCopy(size, signal);
    } catch (error) {
      if (sizeGb > before || !/^resize2fs: .*(No space left|not enough inodes)/i.test(messageOf(error))) throw error;
      throw new BelowUsedSpace(`The files of share ${this.id} do not fit in ${sizeGb} GiB.`);
    } finally {
      truncateSync(this.#image, imageBytes(await sizeOf(this.#image)));
    }
  }

  #replaceByResizedCopy({ sizeGb, thin }: Size, signal: AbortSignal): Promise<void> {
    return this.#withScratch(async (copy) => {
      await copyUsedBlocks(this.#image, copy, thin, signal);
      await resizeUnmounted(copy, sizeGb, signal);
      await runProgram('sync', [copy], signal);
      renameSync(copy, this.#image);
      syncPath(this.#folder);
    });
  }

  /** Empty if there is none. */
  async #device(): Promise<string> {
    return (await runProgram('losetup', ['--noheadings', '--output', 'NAME', '--associated', this.#image])).trim();
  }

  /** The name is new each time, since a program that a killed agent started may still be writing to the last. */
  async #withScratch(work: (path: string) => Promise<void> | void): Promise<void> {
    const path = join(dirname(this.#folder), SCRATCH + newUuid());
    try {
      await work(path);
    } finally {
      await rm(path, { recursive: true, force: true });
    }
  }
}

function unlessBusy(error: unknown): void {
  if (!messageOf(error).includes('target is busy')) throw error;
}
