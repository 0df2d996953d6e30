import { own } from '../../../base/collections.ts';
import { parseNumber } from '../../../base/text.ts';
import { partsOfPool, type Pool } from './pool.ts';

export type Stat = Pool['capabilities'][string];

/** What holds for a pool that does not say. */
const ASSUMED: Pool['capabilities'] = {
  storage_protocol: 'NFS',
  driver_handles_share_servers: false,
  thin_provisioning: false,
  dedupe: false,
  compression: false,
  qos: false,
  snapshot_support: false,
  create_share_from_snapshot_support: false,
  revert_to_snapshot_support: false,
  mount_snapshot_support: false,
};

const DEFAULT_RATIO = 20;

/** The terms on which a pool gives out its space. */
export interface Terms {
  readonly offersThin: boolean;
  readonly ratio: number;
  readonly reservedPercent: number;
  readonly reservedExtendPercent: number;
  /** The sizes of the volumes that are not Berth's. */
  readonly foreignGb: number;
}

/** Works something out once for each report, however many claims follow it. */
export function perReport<T extends object>(derive: (capabilities: Pool['capabilities']) => T): (pool: Pool) => T {
  const derived = new WeakMap<Pool['capabilities'], T>();
  return ({ capabilities }) => {
    let value = derived.get(capabilities);
    if (!value) derived.set(capabilities, (value = derive(capabilities)));
    return value;
  };
}

export const termsOf = perReport((capabilities): Terms => {
  const figure = (name: string) => parseNumber(String(capabilities[name]));
  const reservedPercent = figure('reserved_percentage') ?? 0;
  return {
    offersThin: [capabilities.thin_provisioning].flat().some((value) => /^true$/i.test(String(value))),
    ratio: figure('max_over_subscription_ratio') ?? DEFAULT_RATIO,
    reservedPercent,
    reservedExtendPercent: figure('reserved_share_extend_percentage') ?? reservedPercent,
    foreignGb: figure('provisioned_capacity_gb') ?? 0,
  };
});

const WORKED_OUT = new Map<string, (pool: Pool) => Stat>([
  ['host', (pool) => pool.name],
  ['pool_name', (pool) => partsOfPool(pool.name).pool],
  ['share_backend_name', (pool) => pool.capabilities.share_backend_name ?? partsOfPool(pool.name).backend],
  ['total_capacity_gb', (pool) => pool.totalGb ?? 'unknown'],
  ['free_capacity_gb', (pool) => pool.freeGb ?? 'unknown'],
  ['allocated_capacity_gb', (pool) => pool.allocatedGb],
  ['provisioned_capacity_gb', (pool) => pool.allocatedGb + termsOf(pool).foreignGb],
  ['max_over_subscription_ratio', (pool) => termsOf(pool).ratio],
  ['reserved_percentage', (pool) => termsOf(pool).reservedPercent],
  ['reserved_share_extend_percentage', (pool) => termsOf(pool).reservedExtendPercent],
]);

/** Reads one entry of `statsOf`, without building the rest. */
export function statReader(name: string): (pool: Pool) => Stat | undefined {
  const assumed = own(ASSUMED, name);
  return WORKED_OUT.get(name) ?? ((pool) => own(pool.capabilities, name) ?? assumed);
}

/** A pool's figures and capabilities, under Manila's names. */
export const statsOf = (pool: Pool): Record<string, Stat> => ({
  ...ASSUMED,
  ...pool.capabilities,
  ...Object.fromEntries([...WORKED_OUT].map(([name, read]) => [name, read(pool)])),
});
