// Opening the port, and closing it without cutting a request short.
import dns from 'node:dns/promises';
import { once } from 'node:events';
import { Server, type AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Server as TlsServer, type SecureContextOptions } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import { OperatorError, messageOf, systemCodeOf } from '../base/errors.ts';
import { withInnerDoor, type OwnAddress } from './inner-door.ts';
import type { Traffic } from './traffic.ts';

const CLOSE_GRACE_MS = 2_000;

export interface Address {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
}

export interface HttpServer {
  readonly url: string;
  /** For calling these APIs from this process or a child of it. The address holds until `work` ends. */
  readonly withOwnAddress: <T>(work: (own: OwnAddress) => Promise<T>) => Promise<T>;
  /** Shows another certificate to new connections. */
  renew(tls: SecureContextOptions): void;
  /** Serves on for the delay, and closes once no request is under way. Gives how many the time-out cut short. */
  drain(times: { delayMs: number; timeoutMs: number }): Promise<number>;
  /** Gives requests only a moment. */
  close(): Promise<void>;
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;

/** Gives all that listen. For localhost's second address Fastify would make a server of its own, out of our sight. */
async function bind(app: FastifyInstance, { host, port }: Address): Promise<Server[]> {
  const names = host === 'localhost' ? await dns.lookup(host, { all: true }) : [];
  const [first = host, ...others] = new Set(names.map(({ address }) => address));
  await app.listen({ host: first, port });
  const relays = others.map((address) =>
    new Server({ allowHalfOpen: true, noDelay: true }, (socket) => app.server.emit('connection', socket)).listen(
      portOf(app.server),
      address,
    ),
  );
  // A machine may list ::1 and have no IPv6.
  await Promise.allSettled(relays.map((relay) => once(relay, 'listening')));
  return [app.server, ...relays];
}

export async function listen(app: FastifyInstance, { host, port }: Address, traffic: Traffic): Promise<HttpServer> {
  traffic.watch(app.server);
  const listeners = await bind(app, { host, port }).catch(async (error: unknown) => {
    await app.close();
    const cause = systemCodeOf(error) === 'EADDRINUSE' ? 'another program is using it' : messageOf(error);
    throw new OperatorError(`Cannot listen on ${host}:${port}: ${cause}. Choose another address with --listen.`);
  });
  const secure = app.server instanceof TlsServer ? app.server : undefined;
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  const url = `${secure ? 'https' : 'http'}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${portOf(app.server)}`;

  async function closeBy(deadline: number): Promise<number> {
    // HTTP's own close would also cut each connection whose reply is complete and has yet to reach a slow client.
    for (const listener of listeners) Server.prototype.close.call(listener);
    const cut = await traffic.end(deadline);
    await app.close();
    return cut;
  }

  return {
    url,
    withOwnAddress: (work) => (secure ? withInnerDoor((...pair) => app.routing(...pair), work) : work({ url })),
    renew: (context) => secure?.setSecureContext(context),
    async drain({ delayMs, timeoutMs }) {
      const deadline = performance.now() + delayMs + timeoutMs;
      // The port stays open meanwhile, since a request may be waiting for what an agent has yet to send.
      await Promise.all([delay(delayMs), traffic.leave(deadline)]);
      return closeBy(deadline);
    },
    async close() {
      await closeBy(performance.now() + CLOSE_GRACE_MS);
    },
  };
}
