import { pino } from 'pino';
import { systemClock } from '../src/base/clock.ts';
import { newUuid } from '../src/base/ids.ts';
import { insertDecisions, type DecisionRecord } from '../src/decisions/decision-table.ts';
import { decisionSchema } from '../src/decisions/schema.ts';
import { searchDecisions, type DecisionSearch } from '../src/decisions/search.ts';
import { migrate, openStore, type Database } from '../src/store/index.ts';
import { inScratch, percentile, report } from './rig.ts';

const RECORDS = 100_000;
const BATCH = 1000;
const PROJECTS = 10;
const RUNS = 15;

const FIRST_PAGE: DecisionSearch = {
  projectId: undefined,
  type: undefined,
  outcome: undefined,
  text: '',
  inDestinations: true,
  before: undefined,
  limit: 26,
};

/** A search that finds nothing reads the most. */
const SEARCHES: Record<string, Partial<DecisionSearch>> = {
  'the first page': {},
  'a vain search of all projects': { text: 'deadbeef' },
  'a vain search of one project': { text: 'deadbeef', projectId: 'project-1', inDestinations: false },
};

const recordOf = (at: number): DecisionRecord => ({
  resourceType: 'server',
  resourceId: newUuid(),
  resourceName: `application-server-${at}`,
  projectId: `project-${at % PROJECTS}`,
  operation: 'create',
  explanation: {
    candidate_kind: 'host',
    candidates: 10_000,
    steps: [],
    chosen: { name: `compute-${at % 10_000}`, simulated: true },
    notes: ['As long as a usual explanation. '.repeat(32)],
  },
});

async function timeSearches(db: Database): Promise<void> {
  await migrate(db, decisionSchema);
  for (let made = 0; made < RECORDS; made += BATCH) {
    const records = Array.from({ length: BATCH }, (_, at) => recordOf(made + at));
    await db.write((tx) => insertDecisions(tx, records));
  }
  for (const [name, search] of Object.entries(SEARCHES)) {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      const began = performance.now();
      await db.read((tx) => searchDecisions(tx, { ...FIRST_PAGE, ...search }));
      times.push(performance.now() - began);
    }
    report(`${RECORDS} decisions, ${name}`, `${percentile(times, 0.5).toFixed(1)} ms median`);
  }
}

export const measureDecisionSearch = (): Promise<void> =>
  inScratch(async (directory) => {
    const store = await openStore({ directory, clock: systemClock, log: pino({ level: 'error' }) });
    await timeSearches(store.api).finally(() => store.close());
  });
