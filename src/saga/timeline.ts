import { CANCELLED, type Failure, type SagaDefinition } from './definition.ts';
import { endsIn, legOf, WAIT, type SagaRow } from './journal.ts';

/** `skipped` was never reached, since the saga turned back. Only an undo can be `stuck`. */
export type LegState = 'pending' | 'running' | 'stuck' | 'done' | 'failed' | 'cancelled' | 'skipped';

/** A step, or its undo. A time is null until it comes, and in a saga from before the journal kept times. */
export interface Leg {
  readonly name: string;
  readonly state: LegState;
  readonly startedAt: number | null;
  readonly finishedAt: number | null;
}

export interface Timeline {
  readonly saga: SagaRow;
  readonly failure: Failure | undefined;
  readonly steps: readonly Leg[];
  /** In the order in which they run. A step with nothing to undo has none. */
  readonly undos: readonly Leg[];
  readonly pointOfNoReturn: string | undefined;
}

/** A saga is linear: it runs up to some step, and may then undo back to the first. So its position says all but the times. */
export function timelineOf(saga: SagaRow, definition: SagaDefinition<never> | undefined): Timeline {
  const failure = saga.failure === null ? undefined : (JSON.parse(saga.failure) as Failure);
  const steps = definition?.steps ?? [];
  const reached = steps.findIndex(({ name }) => name === (failure?.step ?? saga.step)) + 1;
  const path = [
    ...steps.slice(0, reached).map((step) => ({ step, isUndo: false })),
    ...(failure ? steps.slice(0, reached).reverse() : []).map((step) => ({ step, isUndo: true })),
  ];
  const keys = path.map(({ step, isUndo }) => legOf({ status: isUndo ? 'undoing' : 'running', step: step.name }));
  const current = saga.finished_at === null ? keys.indexOf(legOf(saga)) : path.length;
  const ends = endsIn(saga.trail);

  function stateAt(at: number): LegState {
    if (at > current) return 'pending';
    if (at === current) return saga.status === 'stuck' ? 'stuck' : 'running';
    if (!failure || at !== reached - 1) return 'done';
    return failure.kind === CANCELLED ? 'cancelled' : 'failed';
  }

  const startOf = (at: number) => (at === 0 ? (ends.get(WAIT) ?? saga.created_at) : ends.get(keys[at - 1] ?? ''));
  const legs = path.map(({ step: { name } }, at) => ({
    name,
    state: stateAt(at),
    startedAt: at > current ? null : (startOf(at) ?? null),
    finishedAt: ends.get(keys[at] ?? '') ?? null,
  }));
  const ahead = steps
    .slice(reached)
    .map(({ name }): Leg => ({ name, state: failure ? 'skipped' : 'pending', startedAt: null, finishedAt: null }));
  return {
    saga,
    failure,
    steps: [...legs.slice(0, reached), ...ahead],
    undos: legs.filter((_, at) => path[at]?.isUndo && path[at].step.undo !== undefined),
    pointOfNoReturn: definition?.pointOfNoReturn,
  };
}
