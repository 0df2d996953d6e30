import type { Amount, Measure } from '../../../../src/services/compute/index.ts';
import { path } from '../../api/http.ts';
import { count, gibibytes, mebibytes, percent } from '../../ui/format.ts';

export type {
  Amount,
  CapacityFilters,
  CapacityHost,
  CapacityMap,
  CapacityProvider,
  CapacityTotals,
  HostCapacity,
  Measure,
  Tiles,
} from '../../../../src/services/compute/index.ts';

export const POLL_MS = 15_000;

export const MEASURES: readonly Measure[] = ['cpu', 'memory', 'disk'];
export const LABELS: Readonly<Record<Measure, string>> = { cpu: 'CPU', memory: 'Memory', disk: 'Disk' };
export const FORMATS: Readonly<Record<Measure, (amount: number) => string>> = {
  cpu: count,
  memory: (amount) => (amount === 0 ? '0 GiB' : mebibytes(amount)),
  disk: gibibytes,
};

/** `12 GiB of 48 GiB`. */
export const usedOf = (measure: Measure, { used, capacity }: Amount): string =>
  `${FORMATS[measure](used)} of ${FORMATS[measure](capacity)}`;

/** As on the map, it is 0% only when nothing is used, and 100% only when nothing is left. */
export function fullness({ used, capacity }: Amount): string {
  const share = used / capacity;
  return percent(share > 0 && share < 1 ? Math.min(Math.max(share, 0.01), 0.99) : share);
}

export const hostHref = (name: string): string => path`/fleet/hosts/${name}`;
export const fleetHref = (filter: string, value: string): string =>
  `/fleet?${new URLSearchParams({ [filter]: value }).toString()}`;
