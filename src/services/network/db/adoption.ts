import type { WriteTx } from '../../../store/index.ts';
import { checkSegment, chooseMtu, type Segment } from '../model/segment.ts';
import { planSubnet, type SubnetLimits } from '../model/subnet.ts';
import { reserveSegment } from './networks.ts';
import { newStandardRow, setTags } from './standard.ts';
import { createSubnet } from './subnets.ts';
import { tables, type NetworkRow } from './tables.ts';

export interface CopiedNetwork {
  readonly id: string;
  readonly projectId: string;
  readonly name: string;
  readonly tags: readonly string[];
  readonly segment: Segment;
  /** IPv4. */
  readonly cidr: string;
}

export async function adoptNetworks(
  tx: WriteTx,
  copies: readonly CopiedNetwork[],
  settings: SubnetLimits & { readonly global_physnet_mtu: number },
): Promise<void> {
  for (const { id, projectId, name, tags, segment, cidr } of copies) {
    checkSegment(segment);
    const network: NetworkRow = {
      ...newStandardRow(tx, projectId, { name }),
      ...(await reserveSegment(tx, segment)),
      id,
      shared: 1,
      external: 0,
      admin_state_up: 1,
      port_security_enabled: 1,
      qos_policy_id: null,
      mtu: chooseMtu(segment.network_type, settings.global_physnet_mtu, undefined),
    };
    await tables(tx).insertInto('networks').values(network).execute();
    await setTags(tx, id, [...new Set(tags)]);
    await createSubnet(tx, network, newStandardRow(tx, projectId), planSubnet({ ip_version: 4, cidr }, settings));
  }
}
