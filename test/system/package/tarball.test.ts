import { existsSync, mkdirSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { CHECKOUT, installedPackageContract } from '../../support/installed-package.ts';
import { succeed } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

/** `npm run test:system` makes only the bundle, since the types take much longer. */
async function declareIfStale() {
  const [types, source] = ['dist/index.d.ts', 'src'].map((path) => join(CHECKOUT, path));
  const isNewer = (name) => statSync(join(source, name)).mtimeMs > statSync(types).mtimeMs;
  if (!existsSync(types) || readdirSync(source, { recursive: true }).some(isNewer))
    await succeed(process.execPath, ['scripts/declare.js'], { cwd: CHECKOUT });
}

let project;

// What npm would make of the tarball, without compiling SQLite again. install.thorough.test.ts does it for real.
beforeAll(async () => {
  await declareIfStale();
  project = scratchDirectory();
  const tarball = await succeed('npm', ['pack', '-s', '--ignore-scripts', '--pack-destination', project], {
    cwd: CHECKOUT,
  });
  const modules = join(project, 'node_modules');
  mkdirSync(join(modules, 'berth'), { recursive: true });
  await succeed('tar', ['-xzf', join(project, tarball), '--strip-components=1', '-C', join(modules, 'berth')]);

  function link(name, target) {
    mkdirSync(dirname(join(modules, name)), { recursive: true });
    symlinkSync(target, join(modules, name));
  }
  const { bin, dependencies } = JSON.parse(readFileSync(join(modules, 'berth/package.json'), 'utf8'));
  link('.bin/berth', join(modules, 'berth', bin.berth));
  for (const name of Object.keys(dependencies)) link(name, join(CHECKOUT, 'node_modules', name));
});

installedPackageContract(() => project);

it('builds nothing when npm installs into the checkout itself', async () => {
  const cwd = scratchDirectory();
  const env = { npm_command: 'ci', npm_config_local_prefix: cwd };
  // In an empty directory, a build would fail.
  expect(await succeed(process.execPath, [join(CHECKOUT, 'scripts/prepare.js')], { cwd, env })).toBe('');
});
