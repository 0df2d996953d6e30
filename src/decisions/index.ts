import { Registry } from 'prom-client';
import { option, type OptionTable, type Settings } from '../base/options.ts';
import type { Route } from '../http/index.ts';
import { outcomeOf, type Reschedule } from '../scheduling/index.ts';
import { DAY_MS, migrate, type Database, type Purge, type WriteTx } from '../store/index.ts';
import { appendReschedule, insertDecisions, pruneDecisions, type DecisionRecord } from './decision-table.ts';
import { decisionMeter, type DecisionMeter } from './metrics.ts';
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
export interface Decisions extends Pick<DecisionMeter, 'timed'> {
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
  readonly metrics?: Registry;
}

export async function startDecisions({ db, settings, metrics = new Registry() }: DecisionDeps): Promise<Decisions> {
  await migrate(db, decisionSchema);
  const { max_records, max_age_days } = settings.decisions;
  const { count, timed } = decisionMeter(metrics);
  return {
    berthRoutes: decisionRoutes(db),
    guard: decisionGuard(db),
    timed,
    async record(tx, records) {
      await insertDecisions(tx, records);
      tx.afterCommit(() => {
        for (const { resourceType, explanation } of records) count(resourceType, outcomeOf(explanation));
      });
    },
    async addReschedule(tx, resourceId, reschedule) {
      const amended = await appendReschedule(tx, resourceId, reschedule);
      if (amended) tx.afterCommit(() => count(amended.resourceType, outcomeOf(amended.explanation)));
    },
    purges: [
      { what: 'decisions', batch: () => db.write((tx) => pruneDecisions(tx, max_records, max_age_days * DAY_MS)) },
    ],
  };
}
