import { sql, type RawBuilder } from 'kysely';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { option, type OptionTable, type Settings } from '../base/options.ts';
import { periodically, type Periodic } from '../base/periodic.ts';
import type { Database, WriteTx } from './database.ts';

export const DAY_MS = 86_400_000;
/** Few enough that a request which queues behind a batch hardly notices. */
export const PURGED_AT_ONCE = 200;
const PAUSE_MS = 60_000;

const days = (fallback: number, help: string) => option.number(fallback, help, { min: 0.001, max: 36_500 });

export const retentionOptions = {
  retention: {
    deleted_server_days: days(30, 'How long a deleted server can be listed, with its actions and migrations.'),
    history_days: days(365, "How long a server's actions and ended migrations are kept."),
    operation_days: days(7, 'How long the timeline of a finished operation is kept.'),
    notification_days: days(30, 'How long a notification waits for its broker before it is dropped.'),
    tombstone_days: days(
      7,
      'How long a mark is kept of what was deleted, which shuts out late writes. No replica may be paused for longer.',
    ),
  },
} satisfies OptionTable;

export type RetentionSettings = Settings<typeof retentionOptions>;

/** For each age, the time before which a row has outlived it. */
export type Cutoffs = RetentionSettings['retention'] & { readonly now: number };

/** Removes rows that have had their time. Every replica runs it, so a batch must be safe to repeat and to cut short. */
export interface Purge {
  /** In the plural, for the log. */
  readonly what: string;
  /** Gives how many it removed. With `PURGED_AT_ONCE` or more, another batch follows. */
  batch(before: Cutoffs): Promise<number>;
}

/** Deletes a batch of the rows that meet `condition`, which an index should serve unless the table is small. */
export async function deleteBatch(tx: WriteTx, table: string, condition: RawBuilder<unknown>): Promise<number> {
  const from = sql.table(table);
  const matching = sql`from ${from} where ${condition} limit ${sql.lit(PURGED_AT_ONCE)}`;
  const batch =
    tx.engine === 'sqlite' ? sql`rowid in (select rowid ${matching})` : sql`ctid = any(array(select ctid ${matching}))`;
  return Number((await sql`delete from ${from} where ${batch}`.execute(tx.kysely)).numAffectedRows);
}

/** The usual purge: the rows of one table that meet a condition. */
export const purgeOf = (db: Database, table: string, isSpent: (before: Cutoffs) => RawBuilder<unknown>): Purge => ({
  what: `rows of ${table}`,
  batch: (before) => db.write((tx) => deleteBatch(tx, table, isSpent(before))),
});

interface Dependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: RetentionSettings;
}

/** By the database's clock, so that a replica whose own is years ahead removes nothing early. */
async function cutoffsOf({ db, settings }: Dependencies): Promise<Cutoffs> {
  const now = await db.write((tx) => Promise.resolve(tx.now));
  const times = Object.entries(settings.retention).map(
    ([age, kept]) => [age, Math.floor(now - kept * DAY_MS)] as const,
  );
  return { ...settings.retention, ...Object.fromEntries(times), now };
}

/** Runs the purges now and each minute. They take turns, so that neither a backlog nor a fault in one starves another. */
export function startPurging(deps: Dependencies, purges: readonly Purge[]): Pick<Periodic, 'stop'> {
  const { log } = deps;
  let stopped = false;
  const rounds = periodically(deps, 'purging old rows', PAUSE_MS, async () => {
    const before = await cutoffsOf(deps);
    const waiting = [...purges];
    for (let purge = waiting.shift(); purge && !stopped; purge = waiting.shift()) {
      try {
        const count = await purge.batch(before);
        if (count > 0) log.debug({ count }, `purged ${purge.what}`);
        if (count >= PURGED_AT_ONCE) waiting.push(purge);
      } catch (err) {
        log.warn({ err }, `purging ${purge.what} failed and will be tried again`);
      }
    }
    log.debug({}, 'nothing more to purge');
  });
  return {
    stop() {
      stopped = true;
      return rounds.stop();
    },
  };
}
