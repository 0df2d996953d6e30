// Moving a stopped embedded cloud into PostgreSQL. Each database is one transaction there, and the API database is last.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { removeFile, syncPath } from '../../agent/files.ts';
import { OperatorError } from '../../base/errors.ts';
import { writeSecretFile } from '../../base/secret-file.ts';
import {
  API_FILE,
  SqliteFile,
  cellOfFile,
  databaseFilesIn,
  hasEmbeddedCloud,
  storedCloudId,
  tableNames,
} from '../../store/index.ts';
import { differenceOf, refuseNewer, transfer, versionsIn, type Database, type Store } from '../../store/index.ts';
import { UNFINISHED, cloudOfDirectory, refuseUnfinished, tieToCloud } from './admission.ts';
import { withFileFaults, withStore, type Place } from './place.ts';
import { allSchemas } from './schemas.ts';

/** Where the SQLite files go afterwards, out of a server's sight. */
export const RETIRED = 'moved-to-postgresql';

export interface Moved {
  readonly file: string;
  /** Null if an earlier run had copied it. */
  readonly rows: number | null;
}

interface Leg {
  readonly file: string;
  readonly source: SqliteFile;
  readonly target: Database;
}

/** False for an empty target. One that holds anything but an exact copy is refused. */
function isCopied({ file, source, target }: Leg): Promise<boolean> {
  return target.read(async (tx) => {
    if ((await tableNames(tx)).length === 0) return false;
    const table = await differenceOf(tx, source);
    if (table === undefined) return true;
    throw new OperatorError(
      `The schema berth_${file.replace('.sqlite', '')} in PostgreSQL holds another cloud, or this one at another time: its table ` +
        `${table} differs from that of ${file}. Nothing was moved. Name another database, or drop that schema if nobody needs it.`,
    );
  });
}

async function copyAll(directory: string, legs: readonly Leg[]): Promise<Moved[]> {
  const copied = new Set<Leg>();
  // The API database first, since it says best what is wrong.
  for (const leg of legs.toReversed()) {
    leg.source.check();
    refuseNewer(versionsIn(leg.source), allSchemas);
    if (await isCopied(leg)) copied.add(leg);
  }
  const moved = [];
  for (const leg of legs) {
    const rows = await leg.target.write(async (tx) => {
      const count = copied.has(leg) ? null : await transfer(tx, leg.source, allSchemas);
      // From this commit until the files are put away there are two whole clouds, and the old must not be served.
      if (leg === legs.at(-1)) writeSecretFile(join(directory, UNFINISHED.move), '');
      return count;
    });
    moved.push({ file: leg.file, rows });
  }
  return moved;
}

function putAway(directory: string, files: readonly string[]): void {
  mkdirSync(join(directory, RETIRED), { recursive: true, mode: 0o700 });
  for (const file of files) {
    // A log is left only if a backup had the file open.
    for (const name of [`${file}-wal`, `${file}-shm`, file].filter((each) => existsSync(join(directory, each))))
      renameSync(join(directory, name), join(directory, RETIRED, name));
    for (const folder of [join(directory, RETIRED), directory]) syncPath(folder);
  }
}

async function moveFiles(directory: string, store: Store): Promise<Moved[]> {
  const files = databaseFilesIn(directory);
  const legs: Leg[] = [];
  let moved;
  try {
    for (const file of files) {
      const cell = cellOfFile(file);
      const target = cell === undefined ? store.api : await store.cell(cell);
      legs.push({ file, target, source: new SqliteFile(directory, file) });
    }
    moved = await copyAll(directory, legs);
  } finally {
    for (const { source } of legs) source.close();
  }
  putAway(directory, files);
  return moved;
}

/** An older Berth kept the id only in the database. Without it, a start after the move could make a new, empty cloud. */
function tieToEmbeddedCloud(directory: string): void {
  if (!hasEmbeddedCloud(directory)) return;
  const api = new SqliteFile(directory, API_FILE);
  try {
    for (const { id } of api.rows<{ id: string }>('select id from cloud_id')) tieToCloud(directory, id);
  } finally {
    api.close();
  }
}

/** Gives nothing if the cloud is in that database already. */
export function moveToPostgres(place: Place): Promise<Moved[]> {
  const { directory } = place;
  return withFileFaults('The move stopped, and can be run again', async () => {
    if (place.connection === undefined)
      throw new OperatorError('Name the PostgreSQL database as [database] connection, in a file given with --config.');
    refuseUnfinished(directory, ['restore']);
    const none = new OperatorError(`There is no embedded cloud in ${directory}. Name its data directory with --data.`);
    tieToEmbeddedCloud(directory);
    const id = cloudOfDirectory(directory);
    if (id === undefined) throw none;
    return withStore(place, async (store) => {
      const isEmbedded = hasEmbeddedCloud(directory);
      if (!isEmbedded && (await store.api.read(storedCloudId)) !== id) throw none;
      const moved = isEmbedded ? await moveFiles(directory, store) : [];
      removeFile(join(directory, UNFINISHED.move));
      return moved;
    });
  });
}
