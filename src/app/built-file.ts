import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path below `dist`. It is the same from the source and from the bundle. */
export const builtFile = (...names: string[]): string =>
  join(dirname(createRequire(import.meta.url).resolve('berth/package.json')), 'dist', ...names);
