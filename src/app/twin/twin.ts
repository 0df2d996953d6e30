import type { Fleet } from '../../fleet/index.ts';
import type { RuleTable } from '../../http/index.ts';
import type { Baremetal } from '../../services/baremetal/index.ts';
import type { Compute } from '../../services/compute/index.ts';
import type { Identity } from '../../services/identity/index.ts';
import type { Images } from '../../services/image/index.ts';
import type { Networks } from '../../services/network/index.ts';
import type { Placement } from '../../services/placement/index.ts';
import type { Shares } from '../../services/share/index.ts';
import type { Database } from '../../store/index.ts';
import type { Configuration, Presets } from '../config/index.ts';
import type { Simulator } from '../simulator/index.ts';
import type { allOptions } from '../tables.ts';

/** The ways into a cloud that is not yet serving. */
export interface TwinParts {
  readonly db: Database;
  readonly identity: Pick<Identity, 'adoptProjects'>;
  readonly placement: Pick<Placement, 'adoptProviders' | 'claim'>;
  readonly images: Pick<Images, 'adoptImages'>;
  readonly fleet: Pick<Fleet, 'simulation' | 'hosts'>;
  readonly networks: Pick<Networks, 'adoptNetworks'>;
  readonly baremetal: Pick<Baremetal, 'adoption'>;
  readonly shares: Pick<Shares, 'adoptTypes'>;
  readonly compute: Pick<Compute, 'adoption'>;
  readonly simulator: Pick<Simulator, 'declare' | 'adoptGuests'>;
}

/** What makes a cloud the simulated copy of a snapshot. */
export interface Twin {
  readonly presets: Presets<typeof allOptions>;
  readonly rules: RuleTable;
  /** Refuses a configuration that names anything real. */
  checkConfiguration(configuration: Configuration<typeof allOptions>): void;
  /** Marks a new database as this snapshot's, and refuses another's. */
  claim(db: Database): Promise<void>;
  /** Puts in whatever an earlier start has not. */
  load(parts: TwinParts): Promise<void>;
  /** For people, once it has been loaded: what it holds, and how it differs from the original. */
  describe(configuration: Configuration<typeof allOptions>): string;
}
