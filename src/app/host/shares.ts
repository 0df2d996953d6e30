import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { GaneshaShares, Pool, checkPrerequisites } from '../../agent/drivers/ganesha/index.ts';
import type { Clock } from '../../base/clock.ts';
import { OperatorError } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { periodically } from '../../base/periodic.ts';
import { lockDirectory } from '../../store/directory-lock.ts';

const TEND_MS = 2_000;

export interface ShareOptions {
  /** Directories, by the pool's name. */
  readonly sharePool?: ReadonlyMap<string, string>;
  readonly shareAddress?: string;
  readonly shareOverSubscription?: number;
}

/** Serves the host's shares, if it has any pool. `atEnd` is given what to undo, which leaves them served. */
export async function serveShares(
  { sharePool, shareAddress: address, shareOverSubscription: overSubscription = 1 }: ShareOptions,
  { directory, clock, log }: { directory: string; clock: Clock; log: Log },
  atEnd: (undo: () => Promise<void> | void) => void,
): Promise<GaneshaShares | undefined> {
  if (sharePool === undefined || address === undefined) return undefined;
  await checkPrerequisites();
  const pools = [...sharePool].map(([name, parent]) => new Pool(name, parent, clock));
  for (const pool of pools) {
    const first = pools.find((other) => other.directory === pool.directory) ?? pool;
    if (first !== pool) throw new OperatorError(`Pools ${first.name} and ${pool.name} cannot share a directory.`);
    atEnd(lockDirectory(pool.directory, '--share-pool'));
  }
  // The running daemon is known by this path, however the state directory is spelt.
  const own = join(realpathSync(directory), 'ganesha');
  const shares = await GaneshaShares.open({ directory: own, address, pools, overSubscription, clock, log });
  const tending = periodically({ clock, log }, 'keeping NFS-Ganesha running', TEND_MS, () => shares.tend());
  atEnd(() => tending.stop());
  return shares;
}
