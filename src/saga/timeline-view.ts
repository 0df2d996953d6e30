import type { Leg, Timeline } from './timeline.ts';

const time = (at: number | null): string | null => (at === null ? null : new Date(at).toISOString());

const legView = ({ name, state, startedAt, finishedAt }: Leg) => ({
  name,
  state,
  started_at: time(startedAt),
  finished_at: time(finishedAt),
});

/** Errors may name a host or a cell. Nothing else in it can. */
export const timelineView = ({ saga, failure, steps, undos, pointOfNoReturn }: Timeline, withErrors: boolean) => ({
  id: saga.id,
  name: saga.name,
  resource_id: saga.resource_id,
  status: saga.status,
  attempts: saga.attempts,
  created_at: new Date(saga.created_at).toISOString(),
  finished_at: time(saga.finished_at),
  point_of_no_return: pointOfNoReturn ?? null,
  steps: steps.map(legView),
  undos: undos.map(legView),
  /** Why it turned back. */
  error: withErrors ? (failure?.message ?? null) : null,
  /** Why the step or undo at which it stands last failed. */
  last_error: withErrors && saga.attempts > 0 ? saga.last_error : null,
});

export type TimelineView = ReturnType<typeof timelineView>;
