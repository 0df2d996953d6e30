// No name holds text that a user chose.
import { ownerFor, type Ref } from '../rows.ts';

/** Stands in for a security group: it owns the port group that drops whatever no group allows. */
export const DEFAULT_DENY = 'default-deny';

export const switchOf = (networkId: string): Ref => ({
  table: 'Logical_Switch',
  key: networkId,
  owner: ownerFor('network', networkId),
});

export const dhcpOf = (subnet: { id: string; network_id: string }): Ref => ({
  table: 'DHCP_Options',
  key: subnet.id,
  owner: ownerFor('network', subnet.network_id),
});

export const groupOf = (groupId: string): Ref => ({
  table: 'Port_Group',
  key: groupId,
  owner: ownerFor('security-group', groupId),
});

/** It goes into matches, where a name may have no hyphen. */
export const groupName = (id: string): string => `berth_${id.replaceAll(/[^\da-z]/gi, '_')}`;
