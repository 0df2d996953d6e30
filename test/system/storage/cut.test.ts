// Recovery hides a small skew between a cloud's databases, so this holds the cut to a writer in which any skew shows.
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { Cut } from '../../../src/app/storage/cut.ts';
import { SqliteFile } from '../../../src/store/index.ts';
import { spawnProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const WRITER = fileURLToPath(new URL('counting-writer.js', import.meta.url));
const NAMES = ['cell_a.sqlite', 'simulator.sqlite', 'api.sqlite', 'cell_b.sqlite'];

it('gives every database, file and image as they were at one instant, while a writer carries on', async () => {
  const directory = scratchDirectory();
  await spawnProgram(process.execPath, [WRITER, directory, ...NAMES]).printed(/counting/);
  const seen = new Set();
  while (seen.size < 10) {
    const [cut, copies] = [new Cut(directory, join(directory, 'images')), scratchDirectory()];
    const [tally, image] = await cut.take();
    const counts = [];
    for (const name of NAMES) {
      await delay(2);
      await cut.databases.get(name).copyTo(join(copies, name));
      const copy = new SqliteFile(copies, name);
      counts.push(copy.rows('select id from images')[0].id);
      copy.close();
    }
    counts.push(tally.bytes);
    expect(counts).toEqual(counts.toSorted((a, b) => b - a));
    expect(counts[0] - tally.bytes).toBeLessThanOrEqual(1);
    expect([image.name, await image.file.readFile('utf8')]).toEqual([`images/${counts[2]}`, 'x']);
    await cut.close();
    seen.add(counts[0]);
  }
});
