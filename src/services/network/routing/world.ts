import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import type { Decisions } from '../../../decisions/index.ts';
import type { Database } from '../../../store/index.ts';
import type { Provider } from '../model/router-driver.ts';
import type { RouterSettings } from './options.ts';

export interface RoutingWorld {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly decisions: Pick<Decisions, 'record' | 'timed'>;
  readonly settings: RouterSettings;
  readonly providers: readonly Provider[];
}
