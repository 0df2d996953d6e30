import { existsSync, realpathSync } from 'node:fs';
import { mkdtemp, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import { syncPath } from '../../agent/files.ts';
import { isoSeconds } from '../../base/clock.ts';
import { OperatorError } from '../../base/errors.ts';
import { SqliteFile, cellOfFile, hasEmbeddedCloud } from '../../store/index.ts';
import { refuseUnfinished } from './admission.ts';
import { writeArchive, type Manifest, type Part } from './archive.ts';
import { Cut } from './cut.ts';
import { withFileFaults, type Place } from './place.ts';

const USE_POSTGRESQL = "Back that up with PostgreSQL's own tools; docs/backup.md says how.";

function refuseTaken(output: string): void {
  if (existsSync(output)) throw new OperatorError(`${output} exists already, and a backup replaces nothing.`);
}

function refuseUnfit({ directory, connection, cellConnections }: Place, output: string): void {
  refuseUnfinished(directory);
  if (connection !== undefined || cellConnections.size > 0)
    throw new OperatorError(
      `The configuration puts ${connection ? 'the cloud' : 'a cell'} in PostgreSQL. ${USE_POSTGRESQL}`,
    );
  if (!hasEmbeddedCloud(directory))
    throw new OperatorError(`There is no embedded cloud in ${directory}. Name its data directory with --data.`);
  refuseTaken(output);
  if (!existsSync(dirname(output))) throw new OperatorError(`There is no directory ${dirname(output)} for the backup.`);
  if (realpathSync(dirname(output)) === realpathSync(directory))
    throw new OperatorError('A backup in the data directory would become part of the next one. Put it elsewhere.');
}

/** Without its configuration, a cell with a database of its own shows only as a file that is not there. */
function refuseAbsentCells({ api, databases }: Cut): void {
  if (api.rows("select 1 from sqlite_master where name = 'server_mappings'").length === 0) return;
  const present = [...databases.keys()].map(cellOfFile);
  const homes = api.rows<{ home: string }>('select distinct home from server_mappings where home is not null');
  const absent = homes.find(({ home }) => !present.includes(home));
  if (absent)
    throw new OperatorError(
      `Cell ${absent.home} has servers, but no file here. It may be in PostgreSQL. ${USE_POSTGRESQL}`,
    );
}

/** Copies the frozen databases, and lets go of them, since a server's log of writes grows while one is frozen. */
async function copyDatabases({ databases }: Cut, scratch: string, parts: Part[]): Promise<void> {
  for (const [name, database] of databases) {
    await database.copyTo(join(scratch, name));
    database.close();
  }
  for (const [name, { path }] of databases) {
    const copy = new SqliteFile(scratch, name);
    try {
      copy.check(path);
    } finally {
      copy.close();
    }
    const file = await open(join(scratch, name), 'r');
    parts.push({ name, bytes: (await file.stat()).size, file });
  }
}

/** Writes a running or stopped embedded cloud to one file, which gets its name only once it is whole. */
export function backUp(
  place: Place,
  { output, withImages }: { output: string; withImages: boolean },
): Promise<Manifest> {
  return withFileFaults('The backup failed', async () => {
    const target = resolve(output);
    refuseUnfit(place, target);
    if (withImages && place.imageDirectory === undefined)
      throw new OperatorError('Image data is in S3. Back the bucket up by itself, and add --no-images.');
    const scratch = await mkdtemp(join(dirname(target), `.${basename(target)}.partial-`));
    const cut = new Cut(place.directory, withImages ? place.imageDirectory : undefined);
    const copies: Part[] = [];
    try {
      const files = await cut.take();
      const id = cut.api.rows<{ id: string }>('select id from cloud_id')[0]?.id ?? '';
      const about = {
        berth_version: manifest.version,
        cloud_id: id,
        taken_at: isoSeconds(Date.now()),
        has_images: withImages,
      };
      refuseAbsentCells(cut);
      await copyDatabases(cut, scratch, copies);
      const draft = await open(join(scratch, 'archive'), 'wx', 0o600);
      const written = await writeArchive(draft, about, [...copies, ...files])
        .then((whole) => draft.sync().then(() => whole))
        .finally(() => draft.close());
      refuseTaken(target);
      await rename(join(scratch, 'archive'), target);
      syncPath(dirname(target));
      return written;
    } finally {
      await Promise.all([cut.close(), ...copies.map(({ file }) => file.close())]);
      await rm(scratch, { recursive: true, force: true });
    }
  });
}
