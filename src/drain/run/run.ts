import { randomBytes } from 'node:crypto';
import { systemClock, type Clock } from '../../base/clock.ts';
import { forEachAtOnce } from '../../base/concurrency.ts';
import { OperatorError, isRefusal, messageOf } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { isTransient } from '../../placement-client/index.ts';
import type { Cloud } from './cloud.ts';
import { dispatch, type Limits } from './dispatch.ts';
import { momentOf, withMark } from './mark.ts';
import { Mover } from './mover.ts';
import { isFailure, type Ending, type Report, type Stop } from './report.ts';
import type { Task } from './standing.ts';
import { reportOn } from './stocktaking.ts';
import { sourceServicesOf, type Survey } from './survey.ts';
import type { Arrival, Pace, Road } from './trip.ts';

export const USUAL_PACE: Pace = {
  minPollMs: 50,
  maxPollMs: 5000,
  graceMs: 30_000,
  retryPausesMs: [250, 500, 1000, 2000, 4000, 8000, 15_000, 30_000],
};

export interface RunOptions extends Limits, Pick<Road, 'timeoutMs' | 'check' | 'pace'> {
  readonly maxFailures: number;
  /** Once it aborts, no move starts, and those under way are seen to their end. */
  readonly signal?: AbortSignal;
  readonly ended?: (task: Task, ending: Ending) => void;
  readonly clock?: Clock;
}

const CROSS_CELL_ADVICE =
  'Allow compute:servers:resize:cross_cell for this user in the policy file, see that no host is too old or pinned by ' +
  '[upgrade_levels] compute, and run the plan again.';

const crossesCells = ({ source, slot }: Task): boolean =>
  source.cell !== null && slot.host.cell !== null && source.cell !== slot.host.cell;

/** No API tells whether moves may leave a cell. Nova says of a host in another that it cannot be found. */
function cellBarrier({ move }: Task, { declined, reason = '' }: Arrival): string | undefined {
  if (isRefusal(declined, 400) && /^Compute host .* (could not be found|is in another cell)/.test(declined.message))
    return `The cloud forbids moves between cells. It said: ${declined.message}`;
  if (declined !== 'no-host' || move.steered || !/No ?valid ?host/i.test(reason)) return undefined;
  return `The cloud found no host for ${move.name}, though the plan's has room, so it seems to forbid moves between cells.`;
}

/** Disables the sources, and carries out what the survey found to be left of its plan. */
export async function carryOut(cloud: Cloud, survey: Survey, options: RunOptions): Promise<Report> {
  const { plan, planId, userId, bookings } = survey;
  const { maxFailures, signal, clock = systemClock } = options;
  const endings = new Map<Task, Ending>(survey.passedOver);
  for (const [task, host] of survey.landed) endings.set(task, { outcome: 'moved-earlier', host });
  const troubled = new Map<string, string>();
  const state: { stopped?: Stop; failures: number; hasCrossed: boolean } = {
    failures: 0,
    hasCrossed: [...survey.landed.keys()].some(crossesCells),
  };
  const stop = (why: Stop): void => void (state.stopped ??= why);
  function isStopped(): boolean {
    if (signal?.aborted) stop({ code: 'interrupted', message: 'Interrupted. Run the same command to carry on.' });
    return state.stopped !== undefined;
  }

  const since = survey.mark?.since ?? momentOf(await cloud.newestMigration());
  const mark = { plan: planId, run: randomBytes(4).toString('hex'), since };
  await forEachAtOnce(survey.sources, options.parallel, ({ id = '', disabled_reason }) =>
    cloud.disable(id, withMark(disabled_reason, mark)),
  );
  const mayStray = plan.moves.some(({ steered }) => !steered);
  const crew = { runId: mark.run, bookings, sources: new Set(sourceServicesOf(plan)), mayStray, isStopped, stop };
  const mover = new Mover({ ...options, cloud, clock, signature: { userId, since } }, crew);

  function note(task: Task, { declined, ...ending }: Arrival): void {
    endings.set(task, ending);
    if (ending.outcome === 'not-started') return;
    options.ended?.(task, ending);
    if (crossesCells(task) && ending.outcome === 'moved') state.hasCrossed = true;
    if (!isFailure(ending)) return;
    troubled.set(task.move.server, task.move.name);
    const barrier = crossesCells(task) && !state.hasCrossed && cellBarrier(task, { ...ending, declined });
    if (barrier) stop({ code: 'cross-cell-forbidden', message: `${barrier} ${CROSS_CELL_ADVICE}` });
    if (++state.failures >= maxFailures)
      stop({
        code: 'too-many-failures',
        message: `Stopped after ${plural(state.failures, 'failure')} (--max-failures).`,
      });
  }

  const faults: unknown[] = [];
  async function attempt(task: Task, work: () => Promise<Arrival | undefined>): Promise<void> {
    const arrival = await work().catch((error: unknown): Arrival => {
      if (!isRefusal(error) && !(error instanceof OperatorError)) faults.push(error);
      if (isTransient(error) || faults.length > 0)
        stop({ code: 'cloud-unreachable', message: `${messageOf(error)} Run the same command to carry on.` });
      return { outcome: 'failed', reason: messageOf(error) };
    });
    if (arrival) note(task, arrival);
  }

  // What an earlier run left comes first, since until it is settled the room on the targets is not what the plan says.
  const strays = new Map(survey.strays);
  await forEachAtOnce([...survey.open], options.parallel, async (task) => {
    await attempt(task, () => mover.finish(task));
    const host = endings.get(task)?.host ?? (await cloud.server(task.move.server).catch(() => undefined))?.host;
    if (host === undefined || crew.sources.has(host)) bookings.release(task);
    else if (!bookings.settle(task, host) && endings.get(task)?.outcome === 'moved') strays.set(task, host);
  });
  for (const [task, host] of strays) await attempt(task, () => mover.review(task, host));

  await dispatch(survey.pending, options, isStopped, async (task) => {
    const blocker = task.move.after.map((id) => troubled.get(id)).find((name) => name !== undefined);
    if (blocker === undefined) await attempt(task, () => mover.move(task));
    else {
      troubled.set(task.move.server, task.move.name);
      endings.set(task, { outcome: 'not-started', reason: `it must follow ${blocker}, which did not move` });
    }
    bookings.release(task);
  });
  if (faults.length > 0) throw faults[0];
  return reportOn(cloud, survey, endings, state.stopped);
}
