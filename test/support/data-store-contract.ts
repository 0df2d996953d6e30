import { randomBytes, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';

/** The smallest part that S3 takes. */
export const PART = 5 * 2 ** 20;

/** In chunks that do not divide a part. */
export function* chunksOf(data) {
  for (let at = 0; at < data.length; at += 70_001) yield data.subarray(at, at + 70_001);
}

/** What every store of image data must do. `open` gives one, and may give the same again. */
export function dataStoreContract(open) {
  it.each([0, 1, PART, 2 * PART + 1])('keeps %i bytes until they are removed', async (size) => {
    const [store, key, data] = [await open(), randomUUID(), randomBytes(size)];
    await store.write(key, Readable.from(chunksOf(data)));
    expect((await buffer(await store.read(key))).equals(data)).toBe(true);
    expect((await store.sizes()).get(key)).toBe(size);

    await store.remove(key);
    await store.remove(key);
    expect((await store.sizes()).has(key)).toBe(false);
    await expect(store.read(key)).rejects.toMatchObject({ status: 503, message: expect.stringContaining('missing') });
  });

  it('reads a range, and removes no key that only starts alike', async () => {
    const [store, key] = [await open(), randomUUID()];
    await store.write(`${key}.1`, Readable.from([Buffer.from('0123456789')]));
    await store.remove(key);
    expect(String(await buffer(await store.read(`${key}.1`, { start: 2, end: 4 })))).toBe('234');
  });

  it.each([1, PART + 1])("passes on the source's fault after %i bytes, and can then be cleared", async (size) => {
    const [store, key, fault] = [await open(), randomUUID(), new Error('cut')];
    async function* broken() {
      yield* chunksOf(Buffer.alloc(size));
      throw fault;
    }
    await expect(store.write(key, broken())).rejects.toBe(fault);
    // What takes room must show in the audit.
    if (size > PART) expect((await store.sizes()).has(key)).toBe(true);
    await store.remove(key);
    expect((await store.sizes()).has(key)).toBe(false);
  });
}
