import { Refusal, conflict } from '../../../base/errors.ts';
import type { Started } from '../../../saga/index.ts';
import type { Change, Outcome, Outcomes } from '../backends/outcomes.ts';
import { DATA_PLANE } from '../db/marks.ts';
import type { RoutingWorld } from '../routing/world.ts';

/** OVN answers in milliseconds. Past this it counts as down, and the API goes on without it. */
const DATA_PLANE_PATIENCE_MS = 5_000;

export interface SagaWorld extends RoutingWorld {
  readonly outcomes: Outcomes;
}

/** Call after the commit. Resolves once the backend has answered, and rejects if the change was undone. */
export type Confirmation = () => Promise<void>;

/** Not a `Refusal`, because a step that fails with 503 is tried again, and the lane has done that already. */
class BackendFailure extends Error {
  override name = 'BackendFailure';
  readonly isRefused: boolean;

  constructor(outcome: Exclude<Outcome, { kind: 'applied' }>) {
    super(outcome.message);
    this.isRefused = outcome.kind === 'refused';
  }
}

export function outcomeOf({ outcomes, settings }: SagaWorld, change: Change, signal?: AbortSignal): Promise<Outcome> {
  // The router's last change may still be with the driver, ahead of this one.
  const patienceMs =
    change.lane === DATA_PLANE ? DATA_PLANE_PATIENCE_MS : (2 * settings.router_driver_timeout + 1) * 1000;
  return outcomes.of(change, patienceMs, signal);
}

/** Throws unless the backend takes the change. With `mayWait`, a backend that is out of reach may take it later. */
export async function requireApplied(world: SagaWorld, change: Change, mayWait: boolean, signal: AbortSignal) {
  const outcome = await outcomeOf(world, change, signal);
  if (outcome.kind !== 'applied' && !(mayWait && outcome.kind === 'unknown')) throw new BackendFailure(outcome);
}

/** For a saga whose first step asks the backend. */
export function confirmationOf(started: Started | undefined, resourceId: string): Confirmation {
  if (!started) throw conflict(`An earlier change of ${resourceId} is still with its backend. Try again.`, 'InUse');
  return async () => {
    const failure = await started.firstStep().then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    await started.ended();
    if (!failure) return;
    const { error } = failure;
    if (error instanceof BackendFailure && error.isRefused) {
      throw conflict(`The router's backend refused the change, so it was undone: ${error.message}`, 'RouterDriverVeto');
    }
    const message = "The router's backend failed or is out of reach, so the change was undone. The log has the cause.";
    throw new Refusal(503, message, 'RouterBackendFailure', { cause: error });
  };
}
