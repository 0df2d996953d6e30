import { parseNumber } from '../../base/text.ts';
import { HOST_NAME } from '../../protocol/names.ts';
import { partsOfPool } from '../../services/share/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { simulatedPools, type SimulatedPool } from '../simulator/pools.ts';
import type { Differences } from './differences.ts';

function amountOf(value: unknown): number | 'unknown' {
  return (typeof value === 'string' || typeof value === 'number' ? parseNumber(String(value)) : undefined) ?? 'unknown';
}

/** The original's shares are not copied, and count as volumes that are not Berth's. */
export function poolsOf({ pools = [] }: Snapshot, differences: Differences): SimulatedPool[] {
  return pools.flatMap(({ name, capabilities }) => {
    const { host, backend, pool } = partsOfPool(name);
    if (!HOST_NAME.test(host) || backend === '' || pool === '') {
      differences.add('A pool whose name is not of the form host@backend#pool is left out', name);
      return [];
    }
    const {
      total_capacity_gb: total,
      free_capacity_gb: free,
      allocated_capacity_gb: allocated = 0,
      ...rest
    } = capabilities;
    const given = { provisioned_capacity_gb: allocated, ...rest };
    return simulatedPools([{ name, total_gb: amountOf(total), free_gb: amountOf(free), capabilities: given }]);
  });
}
