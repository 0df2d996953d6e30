import type { Finding } from '../../../audit/index.ts';
import { fullMessageOf } from '../../../base/errors.ts';
import type { Database } from '../../../store/index.ts';
import { listLoose, listOwnedData } from '../db/loose-data.ts';
import type { DataStore } from './data-store.ts';

const REPLACE = 'Restore the file from a backup, or delete the image and upload it again.';

async function compare(db: Database, store: DataStore): Promise<Finding[]> {
  const { owned, loose } = await db.read(async (tx) => ({
    owned: await listOwnedData(tx),
    loose: await listLoose(tx),
  }));
  let sizes: Map<string, number>;
  try {
    sizes = await store.sizes();
  } catch (error) {
    const message = `The image store is out of reach, so it was not checked. ${fullMessageOf(error)}`;
    const advice = 'Bring the store back, or mend [glance_store].';
    return [{ kind: 'image-store-unreachable', resource: 'images', message, advice }];
  }
  const recorded = new Set([...owned, ...loose].map(({ data_key }) => data_key));
  const findings: Finding[] = [...sizes.keys()]
    .filter((key) => !recorded.has(key))
    .map((key) => ({
      kind: 'orphan-image-data',
      resource: key,
      message: `The image store holds ${key}, which no image owns.`,
      advice: 'If no other cloud shares this store, and no backup of the database needs the file, remove it.',
    }));
  for (const { id, data_key, size } of owned) {
    const stored = sizes.get(data_key);
    if (size === null || stored === size) continue;
    findings.push(
      stored === undefined
        ? {
            kind: 'missing-image-data',
            resource: id,
            message: `The data of image ${id} is not in the store.`,
            advice: REPLACE,
          }
        : {
            kind: 'damaged-image-data',
            resource: id,
            message: `The data of image ${id} has ${stored} bytes, not ${size}.`,
            advice: REPLACE,
          },
    );
  }
  return findings;
}

/** An upload or delete can fall between reading the records and the store, so a finding must show twice. */
export async function auditData(db: Database, store: DataStore): Promise<Finding[]> {
  const suspected = new Set((await compare(db, store)).map(({ message }) => message));
  return suspected.size === 0 ? [] : (await compare(db, store)).filter(({ message }) => suspected.has(message));
}
