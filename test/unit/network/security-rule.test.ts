import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isRefusal } from '../../../src/base/errors.ts';
import { PROTOCOLS, matchOf, meaningOf, readRule } from '../../../src/services/network/model/security-rule.ts';

const read = (fields) => readRule({ direction: 'ingress', ...fields });
const ranged = (protocol, port_range_min, port_range_max) => ({ protocol, port_range_min, port_range_max });

function attempt(fields) {
  try {
    return { rule: read(fields) };
  } catch (error) {
    if (!isRefusal(error, 400)) throw error;
    return { code: error.code };
  }
}

it.each([
  [{}, { version: 4, protocol: null, ports: null, icmp: null, remoteCidr: null }],
  [{ protocol: 0 }, { protocol: null }],
  [{ protocol: 'hopopt' }, { protocol: 0 }],
  [ranged('017', '53', 53), { protocol: 17, ports: { transport: 'udp', min: 53, max: 53 } }],
  [ranged('SCTP', 1, 65535), { protocol: 132, ports: null }],
  [ranged('icmp', 0, 0), { protocol: 1, ports: null, icmp: { type: 0, code: 0 } }],
  [
    { ...ranged('icmp', 128), ethertype: 'ipv6' },
    { version: 6, protocol: 58, icmp: { type: 128, code: null } },
  ],
  [{ remote_ip_prefix: '10.1.2.3' }, { remoteCidr: '10.1.2.3/32' }],
  [{ remote_ip_prefix: '2001:DB8::1/32', ethertype: 'IPv6' }, { remoteCidr: '2001:db8::/32' }],
])('%j matches %j', (fields, match) => {
  expect(matchOf(read(fields))).toMatchObject(match);
});

it.each([
  [{ ethertype: 'ARP' }, 'SecurityGroupRuleInvalidEtherType'],
  [{ protocol: 256 }, 'SecurityGroupRuleInvalidProtocol'],
  [{ protocol: 'constructor' }, 'SecurityGroupRuleInvalidProtocol'],
  [{ protocol: 'icmpv6' }, 'SecurityGroupEthertypeConflictWithProtocol'],
  [ranged(null, 80, 80), 'SecurityGroupProtocolRequiredWithPorts'],
  [ranged('dccp', 80, 80), 'SecurityGroupInvalidProtocolForPort'],
  [ranged('tcp', 0, 80), 'SecurityGroupInvalidPortValue'],
  [ranged('tcp', 80, 65536), 'SecurityGroupInvalidPortValue'],
  [ranged('tcp', 80, 79), 'SecurityGroupInvalidPortRange'],
  [ranged('tcp', 80), 'SecurityGroupInvalidPortRange'],
  [ranged('icmp', 1, 256), 'SecurityGroupInvalidIcmpValue'],
  [ranged('icmp', null, 0), 'SecurityGroupMissingIcmpType'],
  [{ remote_ip_prefix: '::/0' }, 'SecurityGroupRuleParameterConflict'],
  [{ remote_ip_prefix: '256' }, 'InvalidInput'],
  [{ remote_ip_prefix: '10.0.0.0/8', remote_group_id: 'a' }, 'SecurityGroupMultipleRemoteEntites'],
])('%j is refused as %s', (fields, code) => {
  expect(attempt(fields)).toEqual({ code });
});

const mostly = (usual) => fc.oneof({ weight: 9, arbitrary: usual }, { weight: 1, arbitrary: fc.string() });
const port = mostly(fc.constantFrom(null, null, -1, 0, 1, 8, '22', 255, 256, 65535, 65536));
const prefix = fc.tuple(fc.oneof(fc.ipV4(), fc.ipV6()), fc.constantFrom('', '/0', '/9', '/32', '/64', '/129'));
const request = fc.record(
  {
    ethertype: mostly(fc.constantFrom('IPv4', 'ipv6')),
    protocol: mostly(
      fc.oneof(fc.constantFrom('tcp', 'UDP', 1), fc.constantFrom(...Object.keys(PROTOCOLS)), fc.nat(300)),
    ),
    port_range_min: port,
    port_range_max: port,
    remote_ip_prefix: mostly(prefix.map((parts) => parts.join(''))),
  },
  { requiredKeys: [] },
);

it('refuses any request with 400, or gives a rule that is stable, loses no limit and is safe in a match', () => {
  let accepted = 0;
  const holds = (fields) => {
    const { rule } = attempt(fields);
    if (!rule) return;
    accepted++;
    expect(readRule(rule)).toEqual(rule);
    const { protocol, ports, icmp, remoteCidr, version } = matchOf(rule);
    expect(protocol === null || (Number.isInteger(protocol) && protocol >= 0 && protocol <= 255)).toBe(true);
    if (protocol) expect(meaningOf(readRule({ ...rule, protocol }))).toBe(meaningOf(rule));
    const [min, max] = [fields.port_range_min, fields.port_range_max].map((end) =>
      end === undefined || end === null ? null : Number(end),
    );
    if (min !== 1 || max !== 65535)
      expect([ports?.min ?? icmp?.type ?? null, ports?.max ?? icmp?.code ?? null]).toEqual([min, max]);
    if (!fields.remote_ip_prefix || fields.remote_ip_prefix.endsWith('/0')) expect(remoteCidr).toBeNull();
    else expect(remoteCidr).toMatch(version === 4 ? /^[\d.]+\/\d+$/ : /^[\da-f:]+\/\d+$/);
  };
  fc.assert(fc.property(request, holds), { seed: 1, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(100);
});
