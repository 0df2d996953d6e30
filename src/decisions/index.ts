import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { option, type OptionTable, type Settings } from '../base/options.ts';
import { periodically } from '../base/periodic.ts';
import type { Route } from '../http/index.ts';
import type { Reschedule } from '../scheduling/index.ts';
import { migrate, type Database, type WriteTx } from '../store/index.ts';
import { appendReschedule, insertDecisions, pruneDecisions, type DecisionRecord } from './decision-table.ts';
import { decisionGuard, decisionRoutes } from './routes.ts';
import { decisionSchema } from './schema.ts';

export type { DecisionRecord } from './decision-table.ts';
export { decisionRules } from './routes.ts';
export type { DecisionList, DecisionView, ListedDecision } from './views.ts';

export const decisionOptions = {
  decisions: {
    max_records: option.integer(100_000, 'How many placement decisions are kept. The oldest go first.', { min: 1 }),
    max_age_days: option.integer(90, 'How long a placement decision is kept.', { min: 1 }),
  },
} satisfies OptionTable;

/** Keeps the reasons why things were placed as they were, or were not. A record outlives its resource. */
export interface Decisions {
  readonly berthRoutes: readonly Route[];
  readonly guard: ReturnType<typeof decisionGuard>;
  record(tx: WriteTx, records: readonly DecisionRecord[]): Promise<void>;
  /** Adds to the resource's newest decision, unless that has expired. */
  addReschedule(tx: WriteTx, resourceId: string, reschedule: Reschedule): Promise<void>;
  stop(): Promise<void>;
}

export interface DecisionDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof decisionOptions>;
}

const PRUNE_EVERY_MS = 60_000;
const DAY_MS = 86_400_000;

export async function startDecisions({ db, clock, log, settings }: DecisionDeps): Promise<Decisions> {
  await migrate(db, decisionSchema);
  const { max_records, max_age_days } = settings.decisions;
  const pruning = periodically({ clock, log }, 'pruning old decisions', PRUNE_EVERY_MS, async () => {
    let more = true;
    while (more) more = await db.write((tx) => pruneDecisions(tx, max_records, max_age_days * DAY_MS));
  });
  return {
    berthRoutes: decisionRoutes(db),
    guard: decisionGuard(db),
    record: insertDecisions,
    addReschedule: appendReschedule,
    stop: () => pruning.stop(),
  };
}
