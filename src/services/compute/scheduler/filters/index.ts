import type { Rejection } from '../../../../scheduling/index.ts';
import type { BuiltInFilter } from '../host-request.ts';
import { OPTIONAL_FILTERS, className, type SchedulerSettings } from '../options.ts';
import { DISABLED } from '../placement-query.ts';
import { isTenantKey } from '../prefilters.ts';
import { affinity } from './affinity.ts';
import { aggregateExtraSpecs, computeCapabilities } from './extra-specs.ts';
import { aggregateImageIsolation, imageProperties } from './image.ts';
import { ableToReceive } from './moves.ts';
import { portPlan, type PortRules } from './nodes.ts';
import { ableToPlug } from './plugging.ts';
import { roomAfterOthers, roomForGroup } from './room.ts';

const DOWN: Rejection = { code: 'down', reason: 'are down', source: 'operator' };
const CELL_DOWN: Rejection = { code: 'cell-down', reason: 'are in a cell that cannot be reached', source: 'operator' };
const RESERVED: Rejection = { code: 'other-projects', reason: 'are kept for other projects', source: 'operator' };

const compute: BuiltInFilter = {
  name: 'ComputeFilter',
  prepare:
    () =>
    ({ host }) =>
      host.disabled ? DISABLED : host.up ? undefined : DOWN,
};

const multiTenancyIsolation: BuiltInFilter = {
  name: 'AggregateMultiTenancyIsolation',
  prepare: ({ spec, table }) =>
    table.byProfile(({ metadata }) => {
      const lists = [...metadata].filter(([key]) => isTenantKey(key));
      return lists.length === 0 || lists.some(([, projects]) => projects.has(spec.projectId)) ? undefined : RESERVED;
    }),
};

const reachableCell = (cellIsUp: (cell: string) => boolean): BuiltInFilter => ({
  name: 'reachable-cell',
  prepare({ table }) {
    const down = new Set(table.cells.filter((cell) => !cellIsUp(cell)));
    return down.size > 0 ? table.byProfile(({ sample }) => (down.has(sample.cell) ? CELL_DOWN : undefined)) : undefined;
  },
});

export interface FilterSets {
  readonly usual: readonly BuiltInFilter[];
  /** A forced host skips the operator's filters, but not what the request itself asks for. */
  readonly forced: readonly BuiltInFilter[];
  /** Those that look at the image. */
  readonly rebuild: readonly BuiltInFilter[];
}

export function filterSets(
  { filter_scheduler: options }: SchedulerSettings,
  ofPlugins: readonly BuiltInFilter[],
  cellIsUp: (cell: string) => boolean,
  portRules: PortRules,
): FilterSets {
  const optional: Record<(typeof OPTIONAL_FILTERS)[number], BuiltInFilter> = {
    ComputeFilter: compute,
    ComputeCapabilitiesFilter: computeCapabilities,
    ImagePropertiesFilter: imageProperties(options),
    AggregateInstanceExtraSpecsFilter: aggregateExtraSpecs,
    AggregateMultiTenancyIsolation: multiTenancyIsolation,
    AggregateImagePropertiesIsolation: aggregateImageIsolation(options),
  };
  const enabled = [...new Set(options.enabled_filters.map(className))].flatMap((listed) =>
    OPTIONAL_FILTERS.filter((name) => name === listed).map((name) => optional[name]),
  );
  const cells = reachableCell(cellIsUp);
  const ports = portPlan(portRules);
  const ofImage = [optional.ImagePropertiesFilter, optional.AggregateImagePropertiesIsolation];
  return {
    usual: [cells, ...enabled, ableToReceive, ableToPlug, affinity, roomAfterOthers, roomForGroup, ports, ...ofPlugins],
    forced: [cells, ableToPlug, affinity, roomAfterOthers, ports],
    rebuild: enabled.filter((filter) => ofImage.includes(filter)),
  };
}
