import { createHash } from 'node:crypto';

export interface Part {
  readonly body: Buffer;
  readonly sha256: string;
  /** Only the last part can be short, and only the first can be empty. */
  readonly isFull: boolean;
}

/**
 * S3 takes at most 10,000 parts, and an upload need not announce its size. So parts grow once 1,500 have been sent,
 * and even the smallest then reach past 2 TiB.
 */
export const partBytesAfter = (sent: number, least: number): number => Math.max(least, Math.ceil(sent / 1500));

/** Hashes as the data comes, since a whole part at once would stall other requests. */
export async function* partsOf(data: AsyncIterable<Buffer>, leastBytes: number): AsyncGenerator<Part, void> {
  let [sent, filled] = [0, 0];
  let [body, hash] = [Buffer.allocUnsafe(leastBytes), createHash('sha256')];
  for await (const chunk of data) {
    for (let at = 0; at < chunk.length;) {
      const copied = chunk.copy(body, filled, at);
      hash.update(chunk.subarray(at, at + copied));
      at += copied;
      filled += copied;
      if (filled < body.length) continue;
      yield { body, sha256: hash.digest('hex'), isFull: true };
      sent += filled;
      filled = 0;
      [body, hash] = [Buffer.allocUnsafe(partBytesAfter(sent, leastBytes)), createHash('sha256')];
    }
  }
  if (filled > 0 || sent === 0) yield { body: body.subarray(0, filled), sha256: hash.digest('hex'), isFull: false };
}
