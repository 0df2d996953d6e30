import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

const LOOK_AGAIN_MS = 10;
/** For a client that has only just connected. A browser may connect and never ask. */
const FIRST_REQUEST_MS = 500;

type Turn = readonly [Socket, ServerResponse];

const isOver = ([socket, response]: Turn): boolean => response.writableFinished || socket.destroyed;

async function until(isDone: () => boolean, deadline: number): Promise<void> {
  while (!isDone() && performance.now() < deadline) await delay(LOOK_AGAIN_MS);
}

/** A server's connections and the requests on them, so that it can stop without cutting one short. */
export class Traffic {
  isLeaving = false;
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

  /** Waits for the requests that are under way now, long polls apart. */
  async leave(deadline: number): Promise<void> {
    this.isLeaving = true;
    const awaited = this.#underWay();
    await until(() => awaited.every((turn) => isOver(turn) || this.#longPolls.has(turn[1])), deadline);
  }

  /** Call once no connection can come. Waits for every request, and gives how many were left at the deadline. */
  async end(deadline: number): Promise<number> {
    this.isLeaving = this.#isReleasing = true;
    for (const [, response] of this.#underWay()) this.#longPolls.get(response)?.();
    const hasEachAsked = (): boolean => this.#connections.size <= this.#latest.size;
    await until(hasEachAsked, Math.min(deadline, performance.now() + FIRST_REQUEST_MS));
    await until(() => this.#underWay().length === 0, deadline);
    const left = this.#underWay().length;
    for (const socket of this.#connections) socket.destroy();
    return left;
  }

  #underWay(): Turn[] {
    return [...this.#latest].filter((turn) => !isOver(turn));
  }
}
