import { isoSeconds, type Clock } from '../../base/clock.ts';
import { conflict, notFound } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import { route, type Query, type Route, type RuleTable } from '../../http/index.ts';
import { timelineView, type SagaRow, type Sagas } from '../../saga/index.ts';
import type { Database } from '../../store/index.ts';

export const operatorRules: RuleTable = {
  'berth:operations:list': 'rule:context_is_admin',
  'berth:operations:retry': 'rule:context_is_admin',
};

const MAX_PAGE = 1000;

const operationView = (saga: SagaRow, now: number) => ({
  id: saga.id,
  name: saga.name,
  resource_id: saga.resource_id,
  status: saga.status,
  step: saga.step,
  attempts: saga.attempts,
  last_error: saga.last_error,
  age_seconds: Math.max(0, Math.floor((now - saga.created_at) / 1000)),
  created_at: isoSeconds(saga.created_at),
  updated_at: isoSeconds(saga.updated_at),
});

export type OperationView = ReturnType<typeof operationView>;

function pageOf(query: Query) {
  if (query.names().length === 0) return undefined;
  return {
    order: query.choice('sort_key', ['id', 'urgency']) ?? 'id',
    limit: Math.min(query.integer('limit', 1) ?? MAX_PAGE, MAX_PAGE),
    offset: query.integer('offset') ?? 0,
  };
}

const isId = (text: string): boolean => /^\d{1,15}$/.test(text);

/** Operations of every kind. */
export function operatorRoutes({ db, clock, sagas }: { db: Database; clock: Clock; sagas: Sagas }): Route[] {
  const timelineOf = async (id: string) => (isId(id) ? db.read((tx) => sagas.timeline(tx, Number(id))) : undefined);
  return [
    route({
      method: 'GET',
      path: '/v1/operations',
      summary: 'List the unfinished operations',
      policy: 'berth:operations:list',
      query: ['sort_key', 'limit', 'offset'],
      async handle({ query }) {
        const page = pageOf(query);
        const unfinished = await db.read((tx) => sagas.unfinished(tx, page));
        return { operations: unfinished.map((saga) => operationView(saga, clock.now())) };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/operations/summary',
      summary: 'Count the unfinished operations',
      policy: 'berth:operations:list',
      query: [],
      handle: async () => ({ summary: await db.read((tx) => sagas.tally(tx)) }),
    }),
    route({
      method: 'GET',
      path: '/v1/operations/:id',
      summary: "An operation's timeline",
      policy: 'berth:operations:list',
      query: [],
      async handle({ params: { id } }) {
        const timeline = await timelineOf(id);
        if (!timeline) throw notFound(`There is no operation ${clip(id)}. One that has finished is kept for a week.`);
        return { operation: timelineView(timeline, true) };
      },
    }),
    route({
      method: 'POST',
      path: '/v1/operations/:id/retry',
      summary: 'Try a step that has failed again now',
      policy: 'berth:operations:retry',
      status: 202,
      async handle({ params: { id } }) {
        if (isId(id) && (await sagas.retry(Number(id)))) return;
        const saga = (await timelineOf(id))?.saga;
        if (saga?.finished_at !== null) throw notFound(`There is no unfinished operation ${clip(id)}.`);
        throw conflict(`Operation ${id} is ${saga.status} at its step ${saga.step}, and has no failure to retry.`);
      },
    }),
  ];
}
