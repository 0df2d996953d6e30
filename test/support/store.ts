import pg from 'pg';
import { inject } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { newHexId } from '../../src/base/ids.ts';
import { openStore } from '../../src/store/index.ts';
import { testLog } from './log.ts';
import { memoryOrDisk } from './memory.ts';
import { afterwards, scratchDirectory } from './scope.ts';

/** The engine of the Vitest project that is running. */
export const engine = inject('postgresUrl') === undefined ? 'sqlite' : 'postgresql';

/** Runs one statement as the owner of the test cluster. */
export async function administer(statement) {
  const client = new pg.Client(inject('postgresUrl'));
  await client.connect();
  try {
    return await client.query(statement);
  } finally {
    await client.end();
  }
}

/** The URL of a new, empty PostgreSQL database, or nothing on SQLite. */
export async function newConnection(wanted = engine) {
  if (wanted === 'sqlite') return undefined;
  const name = `test_${newHexId()}`;
  await administer(`create database ${name}`);
  afterwards(() => administer(`drop database ${name} with (force)`));
  return inject('postgresUrl').replace(/postgres$/, name);
}

/** An empty store on the project's engine. Pass its `settings` back in to open the same data again. */
export async function testStore(given = {}) {
  const settings = {
    clock: systemClock,
    log: testLog(),
    ...given,
    directory: given.directory ?? scratchDirectory(memoryOrDisk()),
    connection: given.connection ?? (await newConnection()),
  };
  const store = await openStore(settings);
  afterwards(() => store.close());
  return { ...store, settings };
}
