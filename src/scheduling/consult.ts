import { withDeadline, type Deadline } from '../base/deadline.ts';
import type { Candidate } from './filter.ts';
import type { Weigher, WeigherScale } from './weigh.ts';

/** A weigher that must ask something outside the process. One that is late or fails is left out, on the record. */
export interface AsyncWeigher<Request, C> extends WeigherScale {
  /** Gives one raw value for each candidate, in order. `signal` aborts at the deadline. */
  consult(request: Request, candidates: readonly C[], signal: AbortSignal): Promise<ArrayLike<number>>;
}

async function answerOf<Request, C>(
  weigher: AsyncWeigher<Request, C>,
  request: Request,
  candidates: readonly C[],
  deadline: Deadline,
): Promise<number[]> {
  const answer = await withDeadline(deadline, (signal) => weigher.consult(request, candidates, signal));
  const values = Array.from((answer as ArrayLike<number> | undefined) ?? []);
  if (values.length === candidates.length && values.every(Number.isFinite)) return values;
  throw new Error(`It must give ${candidates.length} finite numbers, one for each candidate.`);
}

/**
 * Asks a weigher ahead of the decision, and gives a synchronous one that holds its answer. The decision itself can
 * then run in one go, on fresh data. A candidate that has turned up in between gets the worst value.
 */
export async function consult<Request, C extends Candidate>(
  weigher: AsyncWeigher<Request, C>,
  request: Request,
  candidates: readonly C[],
  deadline: Deadline,
): Promise<Weigher<Request, C>> {
  const { name, multiplier = 1, fromZero = false } = weigher;
  const scale = { name, multiplier, fromZero };
  try {
    const values = await answerOf(weigher, request, candidates, deadline);
    const byName = new Map(candidates.map((candidate, at) => [candidate.name, values[at]]));
    const worst = values.reduce((a, b) => (multiplier < 0 ? Math.max(a, b) : Math.min(a, b)), values[0] ?? 0);
    return {
      ...scale,
      prepare: () => (present, raw) => {
        present.forEach((candidate, at) => (raw[at] = byName.get(candidate.name) ?? worst));
      },
    };
  } catch (error) {
    return {
      ...scale,
      prepare() {
        throw error;
      },
    };
  }
}
