// Writes the package's types as one file. Unjoined, they would lead a user's compiler to the types of all our libraries.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';

rmSync('build/types', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.declarations.json'], {
  stdio: 'inherit',
});
const joined = await rollup({
  input: 'build/types/index.d.ts',
  plugins: [dts()],
  external: (name, importer) => importer !== undefined && /^[\w@]/.test(name),
  treeshake: { moduleSideEffects: false },
});
await joined.write({ file: 'dist/index.d.ts' });
