import { isoSeconds } from '../base/clock.ts';
import {
  describeChoice,
  destinationOf,
  outcomeOf,
  summarize,
  withoutDetail,
  type Decision,
  type Destination,
  type Explanation,
  type Outcome,
} from '../scheduling/index.ts';
import type { StoredDecision } from './decision-table.ts';

interface Heading extends Pick<Decision, 'resource_type' | 'resource_id' | 'operation' | 'decided_at'> {
  /** Rises with time. In a list, it is the marker of the page that follows. */
  readonly id: number;
  /** As it was when the decision was made. */
  readonly resource_name: string | null;
  readonly outcome: Outcome;
  readonly summary: string;
  /** Why the first choice beat the others that were left. */
  readonly choice: string | undefined;
}

export interface DecisionView extends Heading, Explanation {}

export interface ListedDecision extends Heading, Pick<Explanation, 'candidate_kind' | 'node_names'> {
  readonly project_id: string;
  /** Where it ended up. */
  readonly destination: Destination | undefined;
}

export interface DecisionList {
  readonly decisions: readonly ListedDecision[];
  readonly next_marker: number | null;
}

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

const visiblePart = ({ explanation }: StoredDecision, withHosts: boolean): Explanation =>
  withHosts ? explanation : forTenant(explanation);

const headingOf = (stored: StoredDecision, visible: Explanation): Heading => ({
  id: stored.id,
  resource_type: stored.resourceType,
  resource_id: stored.resourceId,
  resource_name: stored.resourceName,
  operation: stored.operation,
  decided_at: isoSeconds(stored.decidedAt),
  outcome: outcomeOf(visible),
  summary: summarize(visible),
  choice: visible.chosen && describeChoice(visible),
});

export function decisionView(stored: StoredDecision, withHosts: boolean): DecisionView {
  const visible = visiblePart(stored, withHosts);
  return { ...headingOf(stored, visible), ...visible };
}

export function listedView(stored: StoredDecision, withHosts: boolean): ListedDecision {
  const visible = visiblePart(stored, withHosts);
  return {
    project_id: stored.projectId,
    ...headingOf(stored, visible),
    candidate_kind: visible.candidate_kind,
    destination: destinationOf(visible),
    node_names: visible.node_names,
  };
}
