import { badRequest, isRefusal } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { formatAddress, parseAddress, parseCidr } from '../../../network/index.ts';

const fullLength = (text: string): number => (text.includes(':') ? 128 : 32);

function parse(text: string) {
  const [start = ''] = text.split('/');
  try {
    return { ...parseCidr(start === text ? `${text}/${fullLength(text)}` : text), start: parseAddress(start).value };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    throw badRequest(`Invalid access_to: "${clip(text)}" is not an IP address or a CIDR, such as 192.0.2.0/24.`);
  }
}

/** The one spelling of the clients that an `ip` rule names. A single address has no prefix length. */
export function canonicalClient(text: string): string {
  const { version, prefix, first, start } = parse(text);
  const address = formatAddress(version, first);
  const refuse = (cause: string) => badRequest(`Invalid access_to: ${text} ${cause}.`);
  // Clearing the host bits would let in more clients than the user may have meant.
  if (start !== first) throw refuse(`has host bits set. Give the address alone, or ${address}/${prefix}`);
  if (version === 6 && first >> 32n === 0xffffn) throw refuse('is IPv4 within IPv6. Give the IPv4 form');
  if (prefix < fullLength(text)) return `${address}/${prefix}`;
  // Some NFS servers read it as everyone.
  if (first === 0n) throw refuse(`is no client's address. For every client, give ${address}/0`);
  return address;
}
