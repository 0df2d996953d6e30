import { option, type OptionTable, type Settings } from '../base/options.ts';
import type { Route } from '../http/index.ts';
import type { Reschedule } from '../scheduling/index.ts';
import { DAY_MS, migrate, type Database, type Purge, type WriteTx } from '../store/index.ts';
import { appendReschedule, insertDecisions, pruneDecisions, type DecisionRecord } from './decision-table.ts';
import { decisionGuard, decisionRoutes } from './routes.ts';
import { decisionSchema } from './schema.ts';

export { decisionSchema };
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
  readonly purges: readonly Purge[];
}

export interface DecisionDeps {
  readonly db: Database;
  readonly settings: Settings<typeof decisionOptions>;
}

export async function startDecisions({ db, settings }: DecisionDeps): Promise<Decisions> {
  await migrate(db, decisionSchema);
  const { max_records, max_age_days } = settings.decisions;
  return {
    berthRoutes: decisionRoutes(db),
    guard: decisionGuard(db),
    record: insertDecisions,
    addReschedule: appendReschedule,
    purges: [
      { what: 'decisions', batch: () => db.write((tx) => pruneDecisions(tx, max_records, max_age_days * DAY_MS)) },
    ],
  };
}
