import type { SimulatedStorage } from '../../agent/drivers/simulated-shares.ts';
import { groupBy } from '../../base/collections.ts';
import type { HostDeclaration } from '../../fleet/index.ts';
import { DEFAULT_CELL } from '../../protocol/names.ts';
import type { PoolReport } from '../../protocol/share.ts';
import { partsOfPool } from '../../services/share/index.ts';
import { numbered, type SimulatedHost } from './hosts.ts';

export interface SimulatedPool extends SimulatedStorage {
  /** `host@backend#pool` */
  readonly name: string;
  readonly host: string;
  readonly zone: string | undefined;
}

/** One entry of the fleet file's `pools`, under the same names. */
export interface PoolGroup {
  /** `host@backend#pool` */
  readonly name: string;
  /** With a count, the pools are `name-1`, `name-2` and so on. */
  readonly count?: number;
  readonly zone?: string;
  readonly total_gb: number | 'unknown';
  /** Without Berth's shares. */
  readonly free_gb?: number | 'unknown';
  readonly capabilities?: PoolReport['capabilities'];
  readonly delay_ms?: number;
}

const USUAL: PoolReport['capabilities'] = {
  vendor_name: 'Berth',
  driver_version: 'simulated',
  storage_protocol: 'NFS',
  driver_handles_share_servers: false,
  snapshot_support: false,
  create_share_from_snapshot_support: false,
  revert_to_snapshot_support: false,
  mount_snapshot_support: false,
  thin_provisioning: false,
  dedupe: false,
  compression: false,
  qos: false,
  ipv4_support: true,
  ipv6_support: true,
  reserved_percentage: 0,
};

const amountOf = (given: number | 'unknown'): number | null => (given === 'unknown' ? null : given);

/** The pools that groups stand for. It checks nothing: `readFleetFile` does that for what people write. */
export function simulatedPools(groups: readonly PoolGroup[]): SimulatedPool[] {
  return groups.flatMap((group) => {
    const { count, zone, total_gb: total, free_gb: free = total, delay_ms: delayMs = 0 } = group;
    const { host, backend, service, pool } = partsOfPool(group.name);
    const capabilities = { ...USUAL, share_backend_name: backend, ...group.capabilities };
    return numbered(pool, count).map((name) => {
      const report = { name, totalGb: amountOf(total), freeGb: amountOf(free), capabilities };
      return { name: `${service}#${name}`, host, backend, zone, report, delayMs };
    });
  });
}

/** Gives each host the backends of its pools. A host that only pools name has no hypervisor. */
export function withBackends(hosts: readonly SimulatedHost[], pools: readonly SimulatedPool[]): HostDeclaration[] {
  const declared = new Map<string, HostDeclaration>(hosts.map((host) => [host.name, host]));
  for (const [name, own] of groupBy(pools, ({ host }) => host)) {
    const shareBackends = [...groupBy(own, ({ backend }) => backend)]
      .map(([backend, [first]]) => ({ name: backend, zone: first?.zone }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const host = declared.get(name);
    const zones = new Set(shareBackends.map(({ zone }) => zone));
    const place = host ?? { name, cell: DEFAULT_CELL, zone: zones.size === 1 ? shareBackends[0]?.zone : undefined };
    declared.set(name, { ...place, report: { ...host?.report, shareBackends } });
  }
  return [...declared.values()];
}
