import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

const LOOK_AGAIN_MS = 10;

/** A server's connections and the requests on them, so that it can stop without cutting one short. */
export class Traffic {
  /** Under TLS these are not the sockets that requests have, and one may never finish its handshake. */
  readonly #connections = new Set<Socket>();
  /** Replies on a connection go out in order, so only its latest matters. */
  readonly #latest = new Map<Socket, ServerResponse>();
  readonly #longPolls = new WeakMap<ServerResponse, () => void>();
  #isReleasing = false;

  watch(server: Server): void {
    server.on('connection', (socket) => {
      this.#connections.add(socket);
      socket.once('close', () => this.#connections.delete(socket));
    });
    server.prependListener('request', ({ socket }: IncomingMessage, response: ServerResponse) => {
      if (!this.#latest.has(socket)) socket.once('close', () => this.#latest.delete(socket));
      this.#latest.set(socket, response);
    });
  }

  /** `release` has a long poll answered now. */
  hold(response: ServerResponse, release: () => void): void {
    if (this.#isReleasing) release();
    else this.#longPolls.set(response, release);
  }

  /** Releases those that are held, and each that comes later. */
  releaseLongPolls(): void {
    this.#isReleasing = true;
    for (const response of this.#latest.values()) {
      this.#longPolls.get(response)?.();
      this.#longPolls.delete(response);
    }
  }

  /** Waits for the requests that are under way now, long polls apart. Gives how many were left at the deadline. */
  async finish(deadline: number): Promise<number> {
    const isUnderWay = ([socket, response]: [Socket, ServerResponse]): boolean =>
      !socket.destroyed && !response.writableFinished && !this.#longPolls.has(response);
    let left = [...this.#latest].filter(isUnderWay);
    while (left.length > 0 && performance.now() < deadline) {
      await delay(LOOK_AGAIN_MS);
      left = left.filter(isUnderWay);
    }
    return left.length;
  }

  cutConnections(): void {
    for (const socket of this.#connections) socket.destroy();
  }
}
