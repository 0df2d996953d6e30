import { isoSeconds } from '../base/clock.ts';
import { notFound } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { route, type CallerRequest, type Route, type RuleTable, type Target } from '../http/index.ts';
import { summarize, withoutDetail, type Decision, type Destination, type Explanation } from '../scheduling/index.ts';
import type { Database } from '../store/index.ts';
import { decisionsAbout, type StoredDecision } from './decision-table.ts';

const SHOW = 'berth:decisions:show';
const SHOW_HOSTS = 'berth:decisions:show:hosts';

export const decisionRules: RuleTable = {
  [SHOW]: 'rule:project_reader_or_admin',
  [SHOW_HOSTS]: 'rule:context_is_admin',
};

const anonymous = (destination: Destination | undefined): Destination | undefined =>
  destination && { label: destination.label, zone: destination.zone, simulated: destination.simulated };

/** Picks what a tenant may see, so that a key added later stays hidden until it is named here. */
const forTenant = (whole: Explanation): Explanation => ({
  candidate_kind: whole.candidate_kind,
  candidates: whole.candidates,
  steps: withoutDetail(whole.steps),
  chosen: anonymous(whole.chosen),
  because: whole.because,
  reschedules: whole.reschedules?.map(({ to }) => ({ to: anonymous(to) })),
  batch: whole.batch,
  notes: whole.notes,
});

function view(stored: StoredDecision, withHosts: boolean): Decision & { summary: string } {
  const explanation = withHosts ? stored.explanation : forTenant(stored.explanation);
  return {
    resource_type: stored.resourceType,
    resource_id: stored.resourceId,
    operation: stored.operation,
    decided_at: isoSeconds(stored.decidedAt),
    summary: summarize(explanation),
    ...explanation,
  };
}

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

export const decisionRoutes = (db: Database): Route[] => [
  route({
    method: 'GET',
    path: '/v1/decisions/:id',
    query: [],
    ...decisionGuard(db),
    handle: ({ resource: { found, target }, caller }) => ({
      decisions: found.map((stored) => view(stored, caller.can(SHOW_HOSTS, target))),
    }),
  }),
];
