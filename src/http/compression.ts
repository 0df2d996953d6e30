import type { IncomingHttpHeaders } from 'node:http';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Reply } from './route.ts';

export const takesGzip = (headers: IncomingHttpHeaders): boolean =>
  /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(headers['accept-encoding'] ?? '');

/** JSON that is gzipped if the client accepts that. It is for large replies with no secret, whose size gives nothing away. */
export async function compressed<T>(request: { headers: IncomingHttpHeaders }, body: T): Promise<Reply<T>> {
  const headers = { vary: 'Accept-Encoding' };
  if (!takesGzip(request.headers)) return new Reply({ headers, body });
  const bytes = await promisify(gzip)(JSON.stringify(body));
  return new Reply({ headers: { ...headers, 'content-encoding': 'gzip' }, body: bytes });
}
