import type { Clock } from '../../../base/clock.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareOperations } from '../operations.ts';
import type { ShareApiSettings } from './options.ts';

export interface ShareApiDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly settings: ShareApiSettings;
  readonly operations: ShareOperations;
  readonly pools: { current(): Promise<readonly Pool[]> };
  readonly projectExists: (tx: ReadTx, id: string) => Promise<boolean>;
}
