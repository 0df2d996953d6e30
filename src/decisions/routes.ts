import { notFound } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { invalidParameter, route, type CallerRequest, type Route, type RuleTable, type Target } from '../http/index.ts';
import { OUTCOMES } from '../scheduling/index.ts';
import type { Database } from '../store/index.ts';
import { decisionsAbout } from './decision-table.ts';
import { DECISION_TYPES, searchDecisions, type DecisionSearch } from './search.ts';
import { decisionView, listedView, type DecisionList } from './views.ts';

const SHOW = 'berth:decisions:show';
const SHOW_HOSTS = 'berth:decisions:show:hosts';
const LIST = 'berth:decisions:list';
const LIST_ALL = 'berth:decisions:list:all_projects';

export const decisionRules: RuleTable = {
  [SHOW]: 'rule:project_reader_or_admin',
  [SHOW_HOSTS]: 'rule:context_is_admin',
  [LIST]: `rule:${SHOW}`,
  [LIST_ALL]: 'rule:context_is_admin',
};

const USUALLY_LISTED = 50;
const MOST_LISTED = 200;
const LONGEST_SEARCH = 255;

/** The policy, `load` and `target` of a route below `/decisions/:id`. */
export const decisionGuard = (db: Database) => ({
  policy: SHOW,
  load: async ({ params: { id }, caller }: CallerRequest<':id'>) => {
    const found = await db.read((tx) => decisionsAbout(tx, id));
    const [newest] = found;
    const isOwn = newest?.projectId === caller.credentials.project?.id;
    if (newest && (isOwn || caller.can(SHOW, { project_id: newest.projectId }))) {
      return { found, newest, target: { project_id: newest.projectId } };
    }
    throw notFound(`No decision about ${clip(id)} is on record. It may not be made yet, or may have expired.`);
  },
  target: ({ target }: { target: Target }) => target,
});

function searchOf({ query, caller }: CallerRequest): DecisionSearch {
  const limit = query.integer('limit', 1) ?? USUALLY_LISTED;
  if (limit > MOST_LISTED) throw invalidParameter('limit', String(limit), `at most ${MOST_LISTED}`);
  const text = query.text('search')?.trim() ?? '';
  if (Array.from(text).length > LONGEST_SEARCH)
    throw invalidParameter('search', text, `at most ${LONGEST_SEARCH} characters`);
  const projectId = query.text('project_id') ?? (caller.can(LIST_ALL) ? undefined : caller.projectId);
  if (projectId !== caller.credentials.project?.id) caller.enforce(LIST_ALL);
  return {
    projectId,
    type: query.choice('type', DECISION_TYPES),
    outcome: query.choice('outcome', OUTCOMES),
    text,
    // Or which rows a search finds would give away the names that the rows leave out.
    inDestinations: caller.can(SHOW_HOSTS, { project_id: projectId }),
    before: query.integer('marker', 1),
    limit,
  };
}

export const decisionRoutes = (db: Database): Route[] => [
  route({
    method: 'GET',
    path: '/v1/decisions',
    summary: 'Search the decisions, newest first',
    policy: LIST,
    query: ['search', 'type', 'outcome', 'project_id', 'limit', 'marker'],
    async handle(request): Promise<DecisionList> {
      const { limit, ...search } = searchOf(request);
      const found = await db.read((tx) => searchDecisions(tx, { ...search, limit: limit + 1 }));
      const decisions = found
        .slice(0, limit)
        .map((stored) => listedView(stored, request.caller.can(SHOW_HOSTS, { project_id: stored.projectId })));
      return { decisions, next_marker: found.length > limit ? (decisions.at(-1)?.id ?? null) : null };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/decisions/:id',
    summary: 'Why a resource was placed as it was, or was not',
    query: [],
    ...decisionGuard(db),
    handle: ({ resource: { found, target }, caller }) => ({
      decisions: found.map((stored) => decisionView(stored, caller.can(SHOW_HOSTS, target))),
    }),
  }),
];
