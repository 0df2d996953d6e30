import type { SecurityGroupRow } from '../../../db/security-tables.ts';
import { matchOf, type RuleMatch, type SecurityRule } from '../../../model/security-rule.ts';
import type { Ref, WantedRow } from '../rows.ts';
import { DEFAULT_DENY, groupName, groupOf } from './names.ts';

export interface GroupFacts extends Pick<SecurityGroupRow, 'id' | 'name' | 'stateful'> {
  readonly rules: readonly SecurityRule[];
}

type Action = 'drop' | 'allow' | 'allow-related' | 'allow-stateless';

/** Neutron's, so that an operator's own ACLs rank as they would there. */
const [DROP_PRIORITY, ALLOW_PRIORITY] = [1001, 1002];

export const acl = (holder: Ref, direction: 'from-lport' | 'to-lport', match: string, action: Action): WantedRow => ({
  table: 'ACL',
  key: `${holder.key} ${direction} ${match}`,
  owner: holder.owner,
  cells: { direction, match, action, priority: action === 'drop' ? DROP_PRIORITY : ALLOW_PRIORITY },
  heldBy: [[holder, 'acls']],
});

/** Every port with port security is in this group. Its name has the cloud's id, since another cloud may share OVN. */
export function defaultDenyRows(cloud: string): WantedRow[] {
  const [self, name] = [groupOf(DEFAULT_DENY), groupName(`deny-${cloud}`)];
  return [
    { ...self, cells: { name }, heldBy: [] },
    acl(self, 'from-lport', `inport == @${name} && ip`, 'drop'),
    acl(self, 'to-lport', `outport == @${name} && ip`, 'drop'),
    acl(self, 'from-lport', `inport == @${name} && (nd || nd_rs || mldv1 || mldv2)`, 'allow'),
    acl(self, 'to-lport', `outport == @${name} && (nd || nd_ra || mldv1 || mldv2)`, 'allow'),
  ];
}

function protocolTerms({ version, protocol, ports, icmp }: RuleMatch): string[] {
  if (ports) {
    const field = `${ports.transport}.dst`;
    return [ports.min === ports.max ? `${field} == ${ports.min}` : `${ports.min} <= ${field} <= ${ports.max}`];
  }
  if (icmp) {
    const type = `icmp${version}.type == ${icmp.type}`;
    return icmp.code === null ? [type] : [type, `icmp${version}.code == ${icmp.code}`];
  }
  return protocol === null ? [] : [`ip.proto == ${protocol}`];
}

function matchText(groupId: string, rule: RuleMatch): string {
  const ip = `ip${rule.version}`;
  const [port, remote] = rule.direction === 'ingress' ? ['outport', `${ip}.src`] : ['inport', `${ip}.dst`];
  return [
    `${port} == @${groupName(groupId)}`,
    ip,
    ...(rule.remoteCidr === null ? [] : [`${remote} == ${rule.remoteCidr}`]),
    // ovn-northd keeps an address set of this name for each port group.
    ...(rule.remoteGroupId === null ? [] : [`${remote} == $${groupName(rule.remoteGroupId)}_${ip}`]),
    ...protocolTerms(rule),
  ].join(' && ');
}

export function groupRows({ id, name, stateful, rules }: GroupFacts): WantedRow[] {
  const self = groupOf(id);
  const action = stateful === 1 ? 'allow-related' : 'allow-stateless';
  return [
    { ...self, label: name, cells: { name: groupName(id) }, heldBy: [] },
    ...rules
      .map(matchOf)
      .map((rule) => acl(self, rule.direction === 'ingress' ? 'to-lport' : 'from-lport', matchText(id, rule), action)),
  ];
}
