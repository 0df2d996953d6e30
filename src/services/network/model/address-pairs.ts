import { badRequest } from '../../../base/errors.ts';
import { canonicalMac } from './mac.ts';
import { addressOrCidr } from './security-rule.ts';

/** What a filtered port may send from, beyond its own addresses. */
export interface AddressPair {
  /** An address or a CIDR. */
  readonly ip_address: string;
  readonly mac_address: string;
}

/** A pair without a MAC gets the port's. Throws a 400 refusal. */
export function readPairs(given: readonly Partial<AddressPair>[], portMac: string, most: number): AddressPair[] {
  if (given.length > most) {
    throw badRequest(`A port may have at most ${most} allowed address pairs.`, 'AllowedAddressPairExhausted');
  }
  const seen = new Set<string>();
  return given.map(({ ip_address, mac_address }) => {
    if (!ip_address) throw badRequest('An allowed address pair needs an ip_address.', 'AllowedAddressPairsMissingIP');
    const pair = { ip_address: addressOrCidr(ip_address), mac_address: canonicalMac(mac_address || portMac) };
    const label = `${pair.ip_address} with ${pair.mac_address}`;
    if (seen.has(label)) throw badRequest(`The address pair ${label} is given twice.`, 'DuplicateAddressPairInRequest');
    seen.add(label);
    return pair;
  });
}
