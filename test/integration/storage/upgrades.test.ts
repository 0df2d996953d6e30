import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { allSchemas } from '../../../src/app/storage/schemas.ts';
import { storedVersions } from '../../../src/store/index.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testStore } from '../../support/store.ts';

it('has every schema in allSchemas, or a second start would take it for a newer one', () => {
  const source = fileURLToPath(new URL('../../../src', import.meta.url));
  const files = readdirSync(source, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const owners = files.flatMap((name) =>
    Array.from(
      readFileSync(join(source, name), 'utf8').matchAll(/: Schema = \{\s*owner: '(.+?)'/g),
      ([, owner]) => owner,
    ),
  );
  expect(allSchemas.map(({ owner }) => owner).sort()).toEqual(owners.sort());
});

it("refuses a newer Berth's database, and migrates nothing in it", async () => {
  const cloud = await startTestCloud();
  await cloud.admin.boot();
  await cloud.stop();
  async function inDatabase(cell, work) {
    const store = await testStore({ directory: cloud.directory, connection: cloud.connection });
    const result = await (cell ? await store.cell(cell) : store.api).write(work);
    await store.close();
    return result;
  }
  const run = (cell, statement) => inDatabase(cell, (tx) => tx.query(statement, []));

  await run('cell1', "insert into schema_versions values ('volumes', 1)");
  await expect(cloud.restart()).rejects.toThrow(
    'The volumes tables are at version 1, and this Berth knows no such tables',
  );
  await run('cell1', "delete from schema_versions where owner = 'volumes'");

  await run(undefined, "insert into schema_versions values ('volumes', 1)");
  await expect(cloud.restart()).rejects.toThrow('this Berth knows no such tables. A newer Berth wrote them');

  // Shares start last, and identity first.
  await run(undefined, "delete from schema_versions where owner in ('volumes', 'identity')");
  await run(undefined, "update schema_versions set version = 999 where owner = 'share'");
  const before = await inDatabase(undefined, storedVersions);
  await expect(cloud.restart()).rejects.toThrow('The share tables are at version 999');
  expect(await inDatabase(undefined, storedVersions)).toEqual(before);
});
