import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { OperatorError } from '../../base/errors.ts';
import { readPlanFile } from '../../drain/plan-file.ts';
import { USUAL_PACE, carryOut, cloudOf, refuseAnonymised, simulatedSources, surveyFor } from '../../drain/run/index.ts';
import { connectToCloud } from '../cloud-client/index.ts';
import { show } from '../output.ts';
import { checkWith } from './run-check.ts';
import { runProgress } from './run-progress.ts';
import { intentOf, stalenessOf, summaryOf } from './run-report.ts';
import type { RunFlags } from './run-flags.ts';

const INTERRUPTED = 130;
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

async function agrees(): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question('Go ahead? [y/N] ').catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** The first signal lets the moves under way end. The second leaves them to the next run. */
async function untilInterrupted<T>(say: (line: string) => void, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interruption = new AbortController();
  function interrupt(): void {
    if (interruption.signal.aborted) {
      say('Left the moves that are under way. Run the same command to finish them.');
      process.exit(INTERRUPTED);
    }
    say('Finishing the moves that are under way. Interrupt again to leave them to the next run.');
    interruption.abort();
  }
  for (const name of SIGNALS) process.on(name, interrupt);
  return work(interruption.signal).finally(() => SIGNALS.forEach((name) => process.off(name, interrupt)));
}

export async function runDrain(file: string, flags: RunFlags, command: Command): Promise<void> {
  const plan = readPlanFile(file);
  refuseAnonymised(plan);
  const login = await connectToCloud(flags);
  if (login.userId === undefined) throw new OperatorError('The identity service did not say whose login this is.');
  const cloud = cloudOf(login, USUAL_PACE.retryPausesMs);

  async function freshSurvey(userId: string) {
    const survey = await surveyFor(cloud, plan, userId);
    if (survey.stale.length > 0 && !flags.allowStale) throw new OperatorError(stalenessOf(survey));
    return survey;
  }

  let survey = await freshSurvey(login.userId);
  const simulated = login.isBerth ? await simulatedSources(cloud, plan) : 0;
  console.error(intentOf(survey, { url: login.urlOf('compute'), simulated }, flags));
  if (!flags.yes) {
    if (!process.stdin.isTTY)
      command.error('berth: There is no terminal to ask on. Nothing was changed. To go ahead, add --yes.');
    if (!(await agrees())) throw new OperatorError('Nothing was changed.');
    // The question may have stood for hours.
    survey = await freshSurvey(login.userId);
  }

  const progress = runProgress(process.stderr, survey);
  const timeoutMs = flags.timeout * 1000;
  const check = flags.check === undefined ? undefined : checkWith(flags.check, timeoutMs);
  const options = { ...flags, timeoutMs, check, pace: USUAL_PACE, ended: progress.ended };
  const report = await untilInterrupted(progress.say, (signal) =>
    carryOut(cloud, survey, { ...options, signal }),
  ).finally(progress.end);
  show(flags, report, () => summaryOf(report));
  if (!report.empty) process.exitCode = report.stopped?.code === 'interrupted' ? INTERRUPTED : 1;
}
