import { statfs } from 'node:fs/promises';

/** The bytes of a directory's file system. One that tells no size has no end. */
export async function spaceAt(directory: string): Promise<{ free: number; total: number }> {
  const { bavail, blocks, bsize } = await statfs(directory);
  return blocks === 0 ? { free: Infinity, total: Infinity } : { free: bavail * bsize, total: blocks * bsize };
}
