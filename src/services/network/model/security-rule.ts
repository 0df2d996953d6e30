import { own } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { ADDRESS_BITS, canonicalAddress, canonicalCidr, parseAddress, parseCidr, type IpVersion } from './address.ts';

/** A rule as it is stored and shown. */
export interface SecurityRule {
  direction: 'ingress' | 'egress';
  ethertype: 'IPv4' | 'IPv6';
  /** A name in lower case, or a number. */
  protocol: string | null;
  /** For ICMP, these two are the type and the code. */
  port_range_min: number | null;
  port_range_max: number | null;
  /** It may have host bits, which `matchOf` clears. */
  remote_ip_prefix: string | null;
  remote_group_id: string | null;
}

type Spelled = string | number | null;

/** A rule as a client may spell it. */
export interface RuleRequest {
  readonly direction: SecurityRule['direction'];
  readonly ethertype?: string;
  readonly protocol?: Spelled;
  readonly port_range_min?: Spelled;
  readonly port_range_max?: Spelled;
  readonly remote_ip_prefix?: string | null;
  readonly remote_group_id?: string | null;
}

/** The packets that a rule lets through. Null stands for any. Two rules that mean the same have equal matches. */
export interface RuleMatch {
  readonly direction: SecurityRule['direction'];
  readonly version: IpVersion;
  readonly protocol: number | null;
  /** Destination ports, with both ends included. */
  readonly ports: { readonly transport: Transport; readonly min: number; readonly max: number } | null;
  readonly icmp: { readonly type: number; readonly code: number | null } | null;
  /** A CIDR without host bits. */
  readonly remoteCidr: string | null;
  readonly remoteGroupId: string | null;
}

const [ICMP, ICMP6, MAX_PORT, MAX_OCTET] = [1, 58, 65_535, 255];

/** IANA's numbers, under the names that Neutron takes. */
export const PROTOCOLS: Readonly<Record<string, number>> = {
  hopopt: 0,
  icmp: ICMP,
  igmp: 2,
  ipip: 4,
  tcp: 6,
  egp: 8,
  udp: 17,
  dccp: 33,
  'ipv6-encap': 41,
  'ipv6-route': 43,
  'ipv6-frag': 44,
  rsvp: 46,
  gre: 47,
  esp: 50,
  ah: 51,
  'ipv6-icmp': ICMP6,
  icmpv6: ICMP6,
  'ipv6-nonxt': 59,
  'ipv6-opts': 60,
  ospf: 89,
  vrrp: 112,
  pgm: 113,
  sctp: 132,
  udplite: 136,
};

const EVERY_PROTOCOL = ['any', 'ip', '0'];
const ONLY_IN_IPV6 = [41, 43, 44, ICMP6, 59, 60];

/** DCCP and UDP-Lite have ports too, but OVN cannot match on them. */
const TRANSPORTS = ['tcp', 'udp', 'sctp'] as const;
type Transport = (typeof TRANSPORTS)[number];

const transportOf = (protocol: number | null) => TRANSPORTS.find((name) => PROTOCOLS[name] === protocol);

const versionOf = (ethertype: SecurityRule['ethertype']): IpVersion => (ethertype === 'IPv4' ? 4 : 6);

const isIcmp = (protocol: number | null): boolean => protocol === ICMP || protocol === ICMP6;

/** Null for every protocol. */
export const protocolNumber = (protocol: string | null): number | null =>
  protocol === null || EVERY_PROTOCOL.includes(protocol) ? null : (own(PROTOCOLS, protocol) ?? Number(protocol));

export function matchOf(rule: SecurityRule): RuleMatch {
  const { port_range_min: min, port_range_max: max, remote_ip_prefix: prefix } = rule;
  const protocol = protocolNumber(rule.protocol);
  const transport = transportOf(protocol);
  const hasPorts = transport && min !== null && max !== null && (min > 1 || max < MAX_PORT);
  return {
    direction: rule.direction,
    version: versionOf(rule.ethertype),
    protocol,
    ports: hasPorts ? { transport, min, max } : null,
    icmp: isIcmp(protocol) && min !== null ? { type: min, code: max } : null,
    remoteCidr: prefix === null || prefix.endsWith('/0') ? null : canonicalCidr(prefix),
    remoteGroupId: rule.remote_group_id,
  };
}

/** Equal for two rules that let the same packets through. */
export const meaningOf = (rule: SecurityRule): string => JSON.stringify(matchOf(rule));

export function readEthertype(text: string): SecurityRule['ethertype'] {
  const ethertype = (['IPv4', 'IPv6'] as const).find((name) => name.toLowerCase() === text.toLowerCase());
  if (ethertype) return ethertype;
  throw badRequest(`The ethertype must be IPv4 or IPv6, not '${clip(text)}'.`, 'SecurityGroupRuleInvalidEtherType');
}

function readProtocol(given: Spelled, ethertype: SecurityRule['ethertype']): string | null {
  if (given === null) return null;
  const text = String(given).toLowerCase();
  const protocol = /^\d{1,3}$/.test(text) && Number(text) <= MAX_OCTET ? String(Number(text)) : undefined;
  if (protocol === undefined && !EVERY_PROTOCOL.includes(text) && own(PROTOCOLS, text) === undefined) {
    throw badRequest(
      `The protocol '${clip(text)}' is not supported. Give a number from 0 to 255, any, or one of ${Object.keys(PROTOCOLS).join(', ')}.`,
      'SecurityGroupRuleInvalidProtocol',
    );
  }
  const number = protocolNumber(protocol ?? text);
  if (ethertype === 'IPv6' && isIcmp(number)) return protocol ? String(ICMP6) : 'ipv6-icmp';
  if (ethertype === 'IPv4' && number !== null && ONLY_IN_IPV6.includes(number)) {
    throw badRequest(`Invalid ethertype IPv4 for protocol ${text}.`, 'SecurityGroupEthertypeConflictWithProtocol');
  }
  return protocol ?? text;
}

const invalidPort = (port: string | number) =>
  badRequest(`Invalid value for port ${clip(String(port))}.`, 'SecurityGroupInvalidPortValue');

function readPort(given: Spelled): number | null {
  if (given === null) return null;
  if (!/^\d{1,5}$/.test(String(given)) || Number(given) > MAX_PORT) throw invalidPort(given);
  return Number(given);
}

function checkIcmp(type: number | null, code: number | null): void {
  for (const [field, value] of Object.entries({ type, code })) {
    if (value === null || value <= MAX_OCTET) continue;
    const message = `Invalid value for ICMP ${field}: ${value}. It must be from 0 to 255.`;
    throw badRequest(message, 'SecurityGroupInvalidIcmpValue');
  }
  if (type !== null) return;
  const message = 'An ICMP code (port-range-max) is given, but the ICMP type (port-range-min) is missing.';
  throw badRequest(message, 'SecurityGroupMissingIcmpType');
}

function checkPorts({ protocol: name, port_range_min: min, port_range_max: max }: SecurityRule): void {
  if (min === null && max === null) return;
  const protocol = protocolNumber(name);
  if (protocol === null) throw badRequest('A port range needs a protocol.', 'SecurityGroupProtocolRequiredWithPorts');
  if (isIcmp(protocol)) {
    checkIcmp(min, max);
    return;
  }
  if (!transportOf(protocol)) {
    const message = `Ports cannot be given for protocol ${name ?? ''}, only for ${TRANSPORTS.join(', ')}.`;
    throw badRequest(message, 'SecurityGroupInvalidProtocolForPort');
  }
  if (min === 0 || max === 0) throw invalidPort(0);
  if (min !== null && max !== null && min <= max) return;
  const message = 'A port range needs both ends, and port_range_min must be <= port_range_max.';
  throw badRequest(message, 'SecurityGroupInvalidPortRange');
}

/** An address or a CIDR in its usual spelling. Host bits stay, so that a client reads back what it wrote. */
export function addressOrCidr(text: string): string {
  const slash = text.indexOf('/');
  if (slash < 0) return canonicalAddress(text);
  const { prefix } = parseCidr(text);
  return `${canonicalAddress(text.slice(0, slash))}/${prefix}`;
}

function readPrefix(text: string, ethertype: SecurityRule['ethertype']): string {
  const prefix = addressOrCidr(text.includes('/') ? text : `${text}/${ADDRESS_BITS[parseAddress(text).version]}`);
  if (parseCidr(prefix).version === versionOf(ethertype)) return prefix;
  throw badRequest(
    `Conflicting value ethertype ${ethertype} for CIDR ${prefix}.`,
    'SecurityGroupRuleParameterConflict',
  );
}

/** Throws a 400 refusal with Neutron's error type. */
export function readRule(request: RuleRequest): SecurityRule {
  const ethertype = readEthertype(request.ethertype ?? 'IPv4');
  const rule = {
    direction: request.direction,
    ethertype,
    protocol: readProtocol(request.protocol ?? null, ethertype),
    port_range_min: readPort(request.port_range_min ?? null),
    port_range_max: readPort(request.port_range_max ?? null),
    remote_ip_prefix: request.remote_ip_prefix ? readPrefix(request.remote_ip_prefix, ethertype) : null,
    remote_group_id: request.remote_group_id || null,
  };
  checkPorts(rule);
  if (rule.remote_ip_prefix === null || rule.remote_group_id === null) return rule;
  // The spelling of the type is Neutron's.
  throw badRequest('Give remote_ip_prefix or remote_group_id, not both.', 'SecurityGroupMultipleRemoteEntites');
}
