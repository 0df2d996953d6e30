import { newUuid } from '../base/ids.ts';
import { tableNames } from './catalogue.ts';
import { tablesOf, type Database, type ReadTx } from './database.ts';
import { migrate, type Schema } from './migrations.ts';

const tables = tablesOf<{ cloud_id: { id: string } }>();

export const cloudIdSchema: Schema = {
  owner: 'cloud-id',
  migrations: ['create table cloud_id (id ctext primary key)'],
};

/** Marks what this cloud makes in a system that others use too, such as OVN or a filer. It never changes. */
export async function cloudIdOf(db: Database): Promise<string> {
  await migrate(db, cloudIdSchema);
  return db.write(async (tx) => {
    const known = await tables(tx).selectFrom('cloud_id').select('id').executeTakeFirst();
    const cloud = known ?? { id: newUuid() };
    if (!known) await tables(tx).insertInto('cloud_id').values(cloud).execute();
    return cloud.id;
  });
}

/** Nothing if the database holds no cloud. */
export async function storedCloudId(tx: ReadTx): Promise<string | undefined> {
  if (!(await tableNames(tx)).includes('cloud_id')) return undefined;
  return (await tables(tx).selectFrom('cloud_id').select('id').executeTakeFirst())?.id;
}
