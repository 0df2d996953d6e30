// Whether a data directory and a database may be served together.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '../../base/errors.ts';
import { writeSecretFile } from '../../base/secret-file.ts';
import {
  cloudIdOf,
  hasEmbeddedCloud,
  refuseNewer,
  storedCloudId,
  storedVersions,
  type Database,
} from '../../store/index.ts';
import { claimForMode, type Mode } from '../mode.ts';
import { allSchemas } from './schemas.ts';

const CLOUD_ID = 'cloud-id';

/** Each of these files is in a data directory while a command has left it half changed. */
export const UNFINISHED = { restore: 'restore-unfinished', move: 'move-unfinished' } as const;

const COMMANDS = { restore: 'berth restore', move: 'berth database move' };

export function refuseUnfinished(
  directory: string,
  kinds = Object.keys(UNFINISHED) as (keyof typeof UNFINISHED)[],
): void {
  const kind = kinds.find((each) => existsSync(join(directory, UNFINISHED[each])));
  if (kind) throw new OperatorError(`\`${COMMANDS[kind]}\` was cut short in ${directory}. Run it again to finish.`);
}

/** Nothing if no cloud has started there. */
export function cloudOfDirectory(directory: string): string | undefined {
  const path = join(directory, CLOUD_ID);
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;
}

function adviceFor(directory: string, db: Database): string {
  if (db.engine === 'sqlite')
    return 'If it is in PostgreSQL, give the configuration that names that database. If its files are lost, restore a backup.';
  return hasEmbeddedCloud(directory)
    ? 'It is in SQLite: leave out [database] connection, or move it with `berth database move`.'
    : 'Check [database] connection.';
}

/** Refuses a database that a newer Berth has written, or that is not the directory's. It changes neither. */
export async function checkData(directory: string, db: Database): Promise<void> {
  refuseUnfinished(directory);
  refuseNewer(await db.read(storedVersions), allSchemas);
  const [own, found] = [cloudOfDirectory(directory), await db.read(storedCloudId)];
  if (own === undefined || own === found) return;
  const engine = db.engine === 'sqlite' ? 'its SQLite database' : 'the PostgreSQL database';
  throw new OperatorError(
    `The data directory ${directory} belongs to cloud ${own}, but ${engine} ${found ? `holds cloud ${found}` : 'is empty'}. ` +
      `${adviceFor(directory, db)} For another cloud, choose another directory with --data.`,
  );
}

/** Has no effect on a directory that belongs to a cloud already. */
export function tieToCloud(directory: string, id: string): void {
  if (cloudOfDirectory(directory) === undefined) writeSecretFile(join(directory, CLOUD_ID), `${id}\n`);
}

/** Checks the two, and on a first start ties them together. Call before any module touches the database. */
export async function admitData(mode: Mode, directory: string, db: Database): Promise<void> {
  await checkData(directory, db);
  await claimForMode(mode, directory, db);
  tieToCloud(directory, await cloudIdOf(db));
}
