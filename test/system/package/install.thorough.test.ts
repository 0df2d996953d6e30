// Installs what is committed, with npm and its registry. Each install compiles SQLite.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { CHECKOUT, installedPackageContract } from '../../support/installed-package.ts';
import { succeed } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const PATIENCE_MS = 3_600_000;
/** better-sqlite3 would first ask GitHub for a binary. */
const env = { npm_config_build_from_source: 'true', CFLAGS: '-O0', CXXFLAGS: '-O0' };
const npm = (cwd, ...args) => succeed('npm', args, { cwd, env });

async function clone() {
  const directory = scratchDirectory();
  await succeed('git', ['clone', '--quiet', CHECKOUT, directory]);
  return directory;
}

describe.each([
  ['a git URL', async () => `git+${pathToFileURL(await clone())}`],
  [
    'npm pack in a fresh clone',
    async () => {
      const directory = await clone();
      return join(directory, await npm(directory, 'pack', '--silent'));
    },
  ],
])('installed from %s', (_, source) => {
  let project;
  beforeAll(async () => {
    project = scratchDirectory();
    writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true }));
    await npm(project, 'install', await source());
  }, PATIENCE_MS);

  installedPackageContract(() => project);
});

it('lets a checkout install without the tools that build it', { timeout: PATIENCE_MS }, async () => {
  const directory = await clone();
  await npm(directory, 'ci', '--omit=dev');
  const has = (path) => existsSync(join(directory, path));
  expect(['node_modules/fastify', 'node_modules/esbuild', 'dist'].map(has)).toEqual([true, false, false]);
});
