import type { Clock } from '../../../base/clock.ts';
import { isUuid } from '../../../base/ids.ts';
import { clip, didYouMean } from '../../../base/text.ts';
import type { Pool } from '../model/pool.ts';
import type { Pairs, ShareRequest } from '../model/share.ts';
import { keyFinder, membersOf, type FindKey, type Member } from './aggregates.ts';
import type { ActiveIqClient } from './client.ts';
import { Directory } from './directory.ts';
import { poolScores } from './scores.ts';
import { Skip } from './skip.ts';

const LEVEL_UUID = 'netapp:aiq_performance_level';
const LEVEL_NAME = 'netapp:performance_service_level_name';

/** Gives each pool's score, or nothing for one that Active IQ does not know. At least one has a score. */
export type Advise = (
  request: ShareRequest,
  pools: readonly Pool[],
  signal: AbortSignal,
) => Promise<(number | undefined)[]>;

export interface AdviserDeps {
  readonly client: ActiveIqClient;
  readonly clock: Clock;
  readonly keepMs: number;
  /** Limits a reading that several shares wait for, and that none of them may cancel. */
  readonly inTime: <T>(work: (signal: AbortSignal) => Promise<T>) => Promise<T>;
}

export function adviser({ client, clock, keepMs, inTime }: AdviserDeps): Advise {
  const levels = new Directory(clock, keepMs, () => inTime((signal) => client.levels(signal)));
  const aggregates = new Directory(clock, keepMs, () => inTime((signal) => client.aggregates(signal).then(keyFinder)));

  async function levelKeyOf(extraSpecs: Pairs): Promise<string | undefined> {
    const uuid = extraSpecs[LEVEL_UUID]?.trim();
    if (uuid && isUuid(uuid)) return uuid;
    if (uuid) throw new Skip('unknown_level', `${LEVEL_UUID} must be a UUID. A name belongs in ${LEVEL_NAME}.`);
    const name = extraSpecs[LEVEL_NAME]?.trim();
    if (!name) return undefined;
    const known = await levels.get((listed) => listed.has(name));
    if (known.has(name)) return known.get(name);
    const message = `Active IQ has no performance service level named ${clip(name)}.`;
    throw new Skip('unknown_level', message + didYouMean(name, known.keys()));
  }

  async function keysOf(pools: readonly Member[][]): Promise<(string | undefined)[][]> {
    const keyless = pools.flat().filter(({ key }) => key === undefined);
    const hasAll = (find: FindKey): boolean => keyless.every((member) => find(member) !== undefined);
    const find = keyless.length > 0 ? await aggregates.get(hasAll) : undefined;
    return pools.map((members) => members.map((member) => member.key ?? find?.(member)));
  }

  return async ({ sizeGb, extraSpecs }, pools, signal) => {
    const [levelKey, poolKeys] = await Promise.all([levelKeyOf(extraSpecs), keysOf(pools.map(membersOf))]);
    const keys = [...new Set(poolKeys.flat().filter((key) => key !== undefined))];
    if (keys.length === 0) throw new Skip('unknown_pools', 'Active IQ knows none of the pools.');
    signal.throwIfAborted();
    const byKey = await client.balance({ sizeGb, keys, levelKey }, signal);
    const scores = poolScores(poolKeys.map((members) => members.map((key) => byKey.get(key?.toLowerCase() ?? ''))));
    if (scores.some((score) => score !== undefined)) return scores;
    throw new Skip('unknown_pools', 'Active IQ scored none of the pools.');
  };
}
