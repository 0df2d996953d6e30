// Counts in several databases and files, always in the same order, so that any instant shows in their numbers.
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';

const [directory, ...names] = process.argv.slice(2);
const imagePath = (count) => join(directory, 'images', String(count));
mkdirSync(join(directory, 'images'));
const databases = names.map((name) => {
  const db = new Sqlite(join(directory, name));
  db.exec('pragma journal_mode = wal; pragma synchronous = off; create table images (id, data_key, size)');
  db.exec('insert into images values (0, null, null)');
  return db;
});

for (let count = 1; ; count++) {
  writeFileSync(imagePath(count), 'x');
  for (const db of databases) db.exec(`update images set id = ${count}, data_key = '${count}', size = 1`);
  appendFileSync(join(directory, 'tally'), 'x');
  rmSync(imagePath(count - 1), { force: true });
  if (count === 1) console.log('counting');
  await delay(1);
}
