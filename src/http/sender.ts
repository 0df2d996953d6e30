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

/**
 * Gives the function that says who sent a request: the nearest hop that is not a trusted proxy. An IPv6 sender is its
 * /64, since one machine may use all of that.
 */
export function senderBehind(trustedProxies: readonly string[]): (message: IncomingMessage) => string {
  const networks = trustedProxies.map((network) => ipaddr.parseCIDR(network));
  const isTrusted = (address: Address): boolean =>
    networks.some((network) => network[0].kind() === address.kind() && address.match(network));

  return ({ socket, headers }) => {
    const hops = String(headers['x-forwarded-for'] ?? '').split(',');
    let sender = addressIn(socket.remoteAddress ?? '');
    while (sender && isTrusted(sender)) {
      const earlier = addressIn(hops.pop() ?? '');
      if (!earlier) break;
      sender = earlier;
    }
    if (sender?.kind() !== 'ipv6') return sender?.toString() ?? 'unknown';
    return `${ipaddr.IPv6.networkAddressFromCIDR(`${sender.toString()}/64`).toString()}/64`;
  };
}
