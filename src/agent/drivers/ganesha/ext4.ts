// The file system of a share, in an image file or on the loop device over one.
import { chmodSync, mkdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sparseFile } from '../../files.ts';
import { runProgram } from '../../programs.ts';

export const GIB = 2 ** 30;
/** What clients see. It is not there while the image is not mounted, so Ganesha can export no empty mount point. */
export const DATA = 'data';

const BLOCK_BYTES = 4096;
const JOURNAL_MB = 32;
/** An image is larger than its share by the inode tables, the journal and the blocks that ext4 holds back. */
const BYTES_PER_GB = GIB + GIB / 64;
const FIXED_BYTES = (JOURNAL_MB + 16) * 2 ** 20;

export const imageBytes = (sizeGb: number): number => sizeGb * BYTES_PER_GB + FIXED_BYTES;

/** The size of share that it was last made or resized for. */
export async function sizeOf(imageOrDevice: string): Promise<number> {
  const [, blocks] = /^Block count: +(\d+)$/m.exec(await runProgram('dumpe2fs', ['-h', imageOrDevice])) ?? [];
  if (blocks === undefined) throw new Error(`dumpe2fs gives no size for ${imageOrDevice}.`);
  return Math.round((Number(blocks) * BLOCK_BYTES - FIXED_BYTES) / BYTES_PER_GB);
}

export async function format(image: string, sizeGb: number, signal: AbortSignal): Promise<void> {
  const content = `${image}.content`;
  mkdirSync(join(content, DATA), { recursive: true });
  chmodSync(join(content, DATA), 0o777);
  const layout = ['-T', 'default', '-m', '0', '-b', String(BLOCK_BYTES), '-i', '16384', '-I', '256'];
  sparseFile(image, imageBytes(sizeGb));
  await runProgram('mkfs.ext4', ['-q', ...layout, '-J', `size=${JOURNAL_MB}`, '-d', content, image], signal);
  rmSync(content, { recursive: true });
}

/** Takes the pool's blocks for all of the image. It changes no data. */
export async function reserve(image: string, sizeGb: number, signal: AbortSignal): Promise<void> {
  await runProgram('fallocate', ['--length', String(imageBytes(sizeGb)), image], signal);
}

/** `cp` is quicker, but of a thick image it would also copy deleted files and all that is only reserved. */
export async function copyUsedBlocks(image: string, copy: string, thin: boolean, signal: AbortSignal): Promise<void> {
  if (thin) await runProgram('cp', ['--reflink=auto', image, copy], signal);
  else await runProgram('e2image', ['-r', '-a', image, copy], signal);
}

/** If this is cut short, the image may be beyond repair. */
export async function resizeUnmounted(image: string, sizeGb: number, signal: AbortSignal): Promise<void> {
  const check = (): Promise<string> => runProgram('e2fsck', ['-f', '-p', image], signal);
  // It also fails when it has mended something, and then a second run passes.
  await check().catch(check);
  // Without -f it refuses by an estimate, which turns down data that would fit.
  await runProgram('resize2fs', ['-f', image, `${imageBytes(sizeGb) / 1024}K`], signal);
  truncateSync(image, imageBytes(sizeGb));
  await runProgram('e2fsck', ['-f', '-n', image], signal);
}

/** The kernel journals this, so it may be cut short. The image must be long enough already. */
export async function growMounted(device: string, sizeGb: number, signal: AbortSignal): Promise<void> {
  await runProgram('losetup', ['--set-capacity', device]);
  await runProgram('resize2fs', [device, `${imageBytes(sizeGb) / 1024}K`], signal);
}
