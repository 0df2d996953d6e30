import { tableNames } from '../../../src/store/index.ts';
import { testStore } from '../../support/store.ts';

/** Stops a cloud, and runs `work(tx, table, database)` for each table of each of its databases. */
export async function forEachTable(cloud, work) {
  await cloud.stop();
  const store = await testStore({ directory: cloud.directory, connection: cloud.connection });
  const databases = { api: store.api, cell1: await store.cell('cell1'), cell2: await store.cell('cell2') };
  for (const [name, db] of Object.entries(databases)) {
    await db.write(async (tx) => {
      for (const table of await tableNames(tx)) await work(tx, table, name);
    });
  }
  await store.close();
}
