import { newUuid } from '../../../base/ids.ts';
import type { WriteTx } from '../../../store/index.ts';
import { tables } from './tables.ts';

export async function cloudIdIn(tx: WriteTx): Promise<string> {
  const known = await tables(tx).selectFrom('share_cloud').select('id').executeTakeFirst();
  if (known) return known.id;
  const id = newUuid();
  await tables(tx).insertInto('share_cloud').values({ id }).execute();
  return id;
}
