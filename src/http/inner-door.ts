import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Where Berth reaches its own APIs. With a socket, the URL's host means nothing. */
export interface OwnAddress {
  readonly url: string;
  readonly socketPath?: string;
}

/**
 * Serves plain HTTP while `work` runs, on a socket that only this user can open. A certificate seldom names the address
 * that its server listens on, and the server may not know who signed it.
 */
export async function withInnerDoor<T>(answer: RequestListener, work: (own: OwnAddress) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(tmpdir(), 'berth-'));
  const socketPath = join(directory, 'http');
  const door = createServer(answer);
  try {
    await once(door.listen(socketPath), 'listening');
    return await work({ url: 'http://localhost', socketPath });
  } finally {
    door.close().closeAllConnections();
    await rm(directory, { recursive: true, force: true });
  }
}
