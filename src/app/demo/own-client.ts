import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { OperatorError } from '../../base/errors.ts';
import type { OwnAddress } from '../../http/index.ts';

/** Sends JSON, or a Buffer as it is, and gives the reply's JSON. */
export type Call = <Answer>(method: string, path: string, body?: object) => Promise<Answer>;

/** A client for this process's own port. `fetch` would keep ten megabytes of client in memory for good. */
export const ownClient =
  ({ url, socketPath }: OwnAddress, token: string): Call =>
  async <Answer>(method: string, path: string, body?: object) => {
    const isData = Buffer.isBuffer(body);
    const headers = {
      'x-auth-token': token,
      'openstack-api-version': path.startsWith('/baremetal') ? 'baremetal 1.111' : 'compute 2.87',
      'content-type': isData ? 'application/octet-stream' : 'application/json',
    };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url + path, { method, headers, socketPath, agent: false }, resolve)
        .on('error', reject)
        .end(isData ? body : JSON.stringify(body));
    });
    const answer = await text(reply);
    if ((reply.statusCode ?? 0) >= 300) throw new OperatorError(`The demo's ${method} ${path} was refused: ${answer}`);
    return JSON.parse(answer || 'null') as Answer;
  };
