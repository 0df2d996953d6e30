import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { option, type OptionTable, type Settings } from '../../base/options.ts';
import type { Route, RuleTable } from '../../http/index.ts';
import { migrate, type Database } from '../../store/index.ts';
import type { NodeListener } from '../baremetal/index.ts';
import type { Placement } from '../placement/index.ts';
import { aggregateRoutes, aggregateRules } from './api/aggregates.ts';
import { capacityRoutes, capacityRules } from './api/capacity.ts';
import type { Heartbeats } from './api/host-views.ts';
import { hypervisorRoutes, hypervisorRules } from './api/hypervisors.ts';
import { serviceRoutes, serviceRules } from './api/services.ts';
import { zoneRoutes, zoneRules } from './api/zones.ts';
import type { Cells } from './db/cells.ts';
import { hostSchema } from './db/hosts.ts';
import { mappingSchema } from './db/mapping-table.ts';
import { nodeGuestSchema } from './db/node-guests.ts';
import { AggregateEditor } from './hosts/aggregate-editor.ts';
import type { HostDirectory } from './hosts/host-directory.ts';
import { LiveDirectory, type Liveness } from './hosts/live-directory.ts';
import { nodeListener } from './hosts/node-registration.ts';
import { keepProvidersIntact } from './hosts/provider-upkeep.ts';
import { hostListener, type HostListener } from './hosts/registration.ts';

export const hostOptions = {
  DEFAULT: {
    default_availability_zone: option.text('nova', 'The zone of a host that is in no aggregate with a zone.'),
  },
} satisfies OptionTable;

export const hostRules: RuleTable = {
  ...aggregateRules,
  ...zoneRules,
  ...serviceRules,
  ...hypervisorRules,
  ...capacityRules,
};

export interface HostDependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof hostOptions>;
  readonly fleet: Liveness & Heartbeats;
  readonly placement: Placement;
  readonly cells: Pick<Cells, 'add' | 'isUp'>;
  readonly downCells: () => Promise<readonly string[]>;
}

export interface Hosts extends HostListener {
  readonly directory: HostDirectory & Pick<LiveDirectory, 'publish'>;
  readonly nodeChanged: NodeListener;
  readonly routes: readonly Route[];
  readonly berthRoutes: readonly Route[];
  readonly stop: () => Promise<void>;
}

/** The fleet's hosts and the bare-metal nodes as the compute service knows them: services, hypervisors, aggregates and zones. */
export async function startHosts(deps: HostDependencies): Promise<Hosts> {
  const { db, fleet, settings } = deps;
  await Promise.all([mappingSchema, hostSchema, nodeGuestSchema].map((schema) => migrate(db, schema)));
  const defaultZone = settings.DEFAULT.default_availability_zone;
  const directory = await LiveDirectory.load(db, fleet, defaultZone);
  const parts = { ...deps, directory, defaultZone };
  const [stopFollowing, upkeep] = [directory.follow(deps), keepProvidersIntact(parts)];
  return {
    directory,
    ...hostListener(parts),
    nodeChanged: nodeListener(parts),
    routes: [
      ...aggregateRoutes({ db, editor: new AggregateEditor(parts) }),
      ...zoneRoutes(parts),
      ...serviceRoutes(parts),
      ...hypervisorRoutes(parts),
    ],
    berthRoutes: capacityRoutes(parts),
    async stop() {
      await Promise.all([stopFollowing(), upkeep.stop()]);
    },
  };
}
