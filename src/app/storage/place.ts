// Where a cloud's data is, for the commands that work on it directly.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { systemClock } from '../../base/clock.ts';
import { OperatorError, fullMessageOf, isRefusal, systemCodeOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { openStore, type Store, type StoreSettings } from '../../store/index.ts';
import { loadConfiguration } from '../config/index.ts';
import { markerOf } from '../mode.ts';
import { UPSTREAM_PLACEMENT } from '../placement-only-options.ts';
import { allOptions } from '../tables.ts';

export interface Place {
  readonly directory: string;
  readonly connection: string | undefined;
  readonly cellConnections: ReadonlyMap<string, string>;
  /** Nothing if images are not in a directory. */
  readonly imageDirectory: string | undefined;
}

const isPlacementOnly = (directory: string): boolean => existsSync(markerOf(directory, 'placement-only'));

/** Reads the flags and the environment as `berth serve` does. */
export function placeOf({ data, config }: { data: string; config: readonly string[] }, env: NodeJS.ProcessEnv): Place {
  const directory = resolve(data);
  const { settings, cellConnections } = loadConfiguration(allOptions, { files: config, env });
  const own = isPlacementOnly(directory) ? settings.placement_database.connection : undefined;
  const { default_store, filesystem_store_datadir = join(directory, 'images') } = settings.glance_store;
  return {
    directory,
    connection: own ?? settings.database.connection,
    cellConnections,
    imageDirectory: default_store === 's3' ? undefined : filesystem_store_datadir,
  };
}

/** Whatever goes wrong for a command is thrown, and so reported once. */
const ignore = (): void => undefined;
const SILENCE: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Holds the directory's lock meanwhile, so it refuses one that is being served. */
export async function withStore<T>(
  place: Omit<StoreSettings, 'clock' | 'log'>,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  const foreign = isPlacementOnly(place.directory) ? UPSTREAM_PLACEMENT : undefined;
  const store = await openStore({ ...place, foreign, clock: systemClock, log: SILENCE });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** A full disk, a lack of rights or a lost database is for the operator to mend, and needs no stack. */
export async function withFileFaults<T>(what: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (systemCodeOf(error) === undefined && !isRefusal(error)) throw error;
    throw new OperatorError(`${what}: ${fullMessageOf(error)}`, { cause: error });
  }
}
