import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { OperatorError } from '../base/errors.ts';
import { clip } from '../base/text.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Some proxies add a port. A zone is dropped, since it names an interface and not a sender. */
function addressIn(hop: string): Address | undefined {
  const bare = hop
    .trim()
    .replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2')
    .replace(/%.*/s, '');
  return isIP(bare) && ipaddr.isValid(bare) ? ipaddr.process(bare) : undefined;
}

/** For an option: gives an address or a network as a network. */
export function parseNetwork(text: string): string {
  const [address = '', length = isIP(address) === 4 ? '32' : '128', ...rest] = text.split('/');
  const network = `${address}/${length}`;
  if (isIP(address) && rest.length === 0 && ipaddr.isValidCIDR(network)) return network;
  throw new OperatorError(`"${clip(text)}" is not an address or a network such as 10.0.0.0/24`);
}

/** The proxies whose word is taken for who sent a request. */
export class Proxies {
  readonly #networks: readonly [Address, number][];

  constructor(networks: readonly string[]) {
    this.#networks = networks.map((network) => ipaddr.parseCIDR(network));
  }

  sent({ socket }: IncomingMessage): boolean {
    return this.#includes(addressIn(socket.remoteAddress ?? ''));
  }

  /** The nearest hop that is not one of them. */
  clientOf({ socket, headers }: IncomingMessage): string {
    const peer = socket.remoteAddress?.replace(/^::ffff:/, '') ?? 'unknown';
    const hops = headers['x-forwarded-for']?.toString().split(',');
    if (!hops) return peer;
    let client = addressIn(peer);
    while (this.#includes(client)) {
      const earlier = addressIn(hops.pop() ?? '');
      if (!earlier) break;
      client = earlier;
    }
    return client?.toString() ?? peer;
  }

  #includes(address: Address | undefined): boolean {
    return this.#networks.some((network) => network[0].kind() === address?.kind() && address.match(network));
  }
}

/** Whom a limit counts a client as. An IPv6 client is its /64, since one machine may use all of that. */
export function senderOf(client: string): string {
  const address = addressIn(client);
  if (address?.kind() !== 'ipv6') return client;
  return `${ipaddr.IPv6.networkAddressFromCIDR(`${address.toString()}/64`).toString()}/64`;
}
