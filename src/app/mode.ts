import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '../base/errors.ts';
import { migrate, tablesOf, type Database, type Schema } from '../store/index.ts';

/** Stored in the database, and part of a file's name. */
const MODES = ['cloud', 'placement-only', 'twin'] as const;

export type Mode = (typeof MODES)[number];

const tables = tablesOf<{ serving_mode: { mode: Mode } }>();

export const modeSchema: Schema = {
  owner: 'mode',
  migrations: [
    // Tables that are older than this one can only be a whole cloud's.
    `create table serving_mode (mode ctext primary key);
     insert into serving_mode select distinct 'cloud' from schema_versions;`,
  ],
};

export const markerOf = (directory: string, mode: Mode): string => join(directory, `${mode}.mode`);

function mismatch(owner: Mode, wanted: Mode): string {
  if (owner === 'placement-only') return 'belongs to berth serve --placement-only. Add that flag';
  if (owner === 'twin') return "belongs to a snapshot's twin. Give that snapshot with --snapshot";
  return `belongs to a whole cloud. Leave out ${wanted === 'twin' ? '--snapshot' : '--placement-only'}`;
}

/**
 * Marks new data with its mode, and refuses another's. A whole cloud would take another Nova's allocations for leaks,
 * and Placement alone would let them change behind the back of the cloud's own servers.
 */
export async function claimForMode(mode: Mode, directory: string, db: Database): Promise<void> {
  const marker = (of: Mode) => markerOf(directory, of);
  const owner = MODES.find((other) => other !== mode && existsSync(marker(other)));
  if (owner)
    throw new OperatorError(`The data directory ${directory} ${mismatch(owner, mode)}, or choose another with --data.`);

  await migrate(db, modeSchema);
  await db.write(async (tx) => {
    const stored = await tables(tx).selectFrom('serving_mode').select('mode').executeTakeFirst();
    if (!stored) await tables(tx).insertInto('serving_mode').values({ mode }).execute();
    else if (stored.mode !== mode)
      throw new OperatorError(`The database ${mismatch(stored.mode, mode)}, or choose another.`);
  });
  if (!existsSync(marker(mode))) writeFileSync(marker(mode), '');
}
