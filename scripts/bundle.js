// Strips the types and joins the source into a few files, which Node loads much faster than hundreds. Then the console.
import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { build as buildConsole } from 'vite';

/** Each is hundreds of small modules, which cost start-up time and memory. Their licences are installed with them. */
const JOINED = ['kysely', 'typebox'];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const { metafile } = await build({
  entryPoints: { index: 'src/index.ts', cli: 'src/cli/main.ts', rehearser: 'src/app/rehearsal/rehearser.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !JOINED.includes(name)),
  platform: 'node',
  format: 'esm',
  target: 'node20',
  sourcemap: 'linked',
  metafile: true,
  logLevel: 'warning',
});

// A chunk's name changes with its contents.
for (const name of readdirSync('dist')) {
  if (/\.js(\.map)?$/.test(name) && !(`dist/${name}` in metafile.outputs)) rmSync(`dist/${name}`);
}

// Vite would otherwise follow the caller's setting, and ship React's slow build.
process.env.NODE_ENV = 'production';
await buildConsole({ configFile: 'console/vite.config.js', configLoader: 'native' });
