import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { own } from '../../base/collections.ts';
import { notFound, systemCodeOf } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import { Reply, openRoute, takesGzip, type Route } from '../../http/index.ts';
import { builtFile } from '../built-file.ts';

const OPEN = "the console's files hold nothing of the cloud";
const ASSET_NAME = /^[\w-][\w.-]{0,120}$/;
const TYPES = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.md': 'text/plain; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

const GUARDS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

const readIfThere = (file: string): Promise<Buffer | undefined> =>
  readFile(file).catch((error: unknown) => {
    if (systemCodeOf(error) === 'ENOENT') return undefined;
    throw error;
  });

async function page(): Promise<Reply> {
  const body = await readIfThere(builtFile('console', 'index.html'));
  if (!body) throw notFound('The console is not built. Run: npm run build');
  const headers = { ...GUARDS, 'content-type': 'text/html; charset=utf-8', 'cache-control': 'no-cache' };
  return new Reply({ headers, body });
}

async function asset(name: string, mayCompress: boolean): Promise<Reply> {
  const missing = () => notFound(`The console has no file ${clip(name)}.`);
  const type = own(TYPES, extname(name));
  if (type === undefined || !ASSET_NAME.test(name)) throw missing();
  const compressed = mayCompress ? await readIfThere(builtFile('console', 'assets', `${name}.gz`)) : undefined;
  const body = compressed ?? (await readIfThere(builtFile('console', 'assets', name)));
  if (!body) throw missing();
  const headers = {
    ...GUARDS,
    'content-type': type,
    // A name changes with the file's contents, except that of the licences.
    'cache-control': name.endsWith('.md') ? 'no-cache' : 'public, max-age=31536000, immutable',
    vary: 'Accept-Encoding',
    ...(compressed && { 'content-encoding': 'gzip' }),
  };
  return new Reply({ headers, body });
}

/** Every view's address gets the one page, which then routes in the browser. */
export const consoleRoutes: readonly Route[] = [
  ...['/', '/console', '/console/*'].map((path) => openRoute({ method: 'GET', path, open: OPEN, handle: page })),
  openRoute({
    method: 'GET',
    path: '/console/assets/:name',
    open: OPEN,
    handle: ({ params, headers }) => asset(params.name, takesGzip(headers)),
  }),
];
