import type { Clock } from '../../../../base/clock.ts';
import type { Fleet } from '../../../../fleet/index.ts';
import type { Saga } from '../../../../saga/index.ts';
import type { Database } from '../../../../store/index.ts';
import type { Images } from '../../../image/index.ts';
import type { Networks } from '../../../network/index.ts';
import type { Placement } from '../../../placement/index.ts';
import type { Cells } from '../../db/cells.ts';
import type { Quotas } from '../../db/quotas.ts';
import type { Action } from '../../db/server-history.ts';
import type { HostDirectory } from '../../hosts/host-directory.ts';
import type { ChangeInput } from '../../sagas/change-guest.ts';
import type { MoveSagas } from '../../sagas/moves/index.ts';
import type { BootInput } from '../../sagas/place.ts';
import type { Runner } from '../../sagas/runners/runner.ts';
import type { Scheduler } from '../../scheduler/scheduler.ts';
import type { ServerSettings } from '../../server-options.ts';
import type { ServerLookup } from './lookup.ts';

interface Everything {
  readonly db: Database;
  readonly cells: Cells;
  readonly clock: Clock;
  readonly settings: ServerSettings;
  readonly lookup: ServerLookup;
  readonly hosts: HostDirectory;
  readonly quotas: Quotas;
  readonly scheduler: Scheduler;
  readonly images: Images;
  readonly networks: Networks;
  readonly fleet: Fleet;
  readonly placement: Placement;
  readonly runner: Runner;
  readonly moves: MoveSagas;
  readonly boot: Saga<BootInput>;
  readonly changeGuest: Saga<ChangeInput>;
  readonly deletion: Saga<Action>;
}

/** Each group of routes names what it uses. */
export type Needs<Name extends keyof Everything> = Pick<Everything, Name>;
