import { readFile } from 'node:fs/promises';
import { Reply, openRoute } from '../../http/index.ts';
import { builtFile } from '../built-file.ts';

/** The document needs the compiler, so `npm run generate` makes it, and a test keeps it current. */
export const openApiRoute = openRoute({
  method: 'GET',
  path: '/v1/openapi.json',
  summary: 'This document',
  open: 'It is the same in every cloud.',
  query: [],
  handle: async () => new Reply<object>({ body: await readFile(builtFile('..', 'etc', 'openapi.json')) }),
});
