import { groupBy } from '../../base/collections.ts';
import { clip, plural } from '../../base/text.ts';
import { OUTCOMES, type MoveReport, type Remainder, type Report, type Survey } from '../../drain/run/index.ts';
import { oneLine, table, type Columns } from '../output.ts';
import type { RunFlags } from './run-flags.ts';

const MAX_ROWS = 20;
const MAX_NAMES = 5;

const shown = (text: string | null): string => clip(oneLine(text ?? '-'), 60);
const more = (count: number, limit: number): string[] => (count > limit ? [`and ${count - limit} more`] : []);
const some = (names: readonly string[]): string =>
  [...names.slice(0, MAX_NAMES).map(shown), ...more(names.length, MAX_NAMES)].join(', ');
const bullets = (lines: readonly string[]): string[] =>
  [...lines.slice(0, MAX_ROWS), ...more(lines.length, MAX_ROWS)].map((line) => `  ${oneLine(line)}`);
const shortTable = <Item>(columns: Columns<Item>, items: readonly Item[]): string[] =>
  items.length === 0 ? [] : [[table(columns, items.slice(0, MAX_ROWS)), ...more(items.length, MAX_ROWS)].join('\n')];

export const stalenessOf = ({ stale }: Survey): string =>
  [
    'The plan is stale, and nothing was changed:',
    ...bullets(stale),
    'Plan again, or add --allow-stale to make the moves that still hold.',
  ].join('\n');

function simulationLines(simulated: number, sources: number): string[] {
  if (simulated === 0) return [];
  return simulated === sources
    ? ['The hosts to empty are simulated, as in a twin or the demo: no real server will move.']
    : [`Simulated: ${simulated} of the ${sources} hosts to empty. The rest are real.`];
}

/** What a run is about to do. `simulated` counts sources. */
export function intentOf(
  survey: Survey,
  { url, simulated }: { url: string; simulated: number },
  flags: RunFlags,
): string {
  const { parallel, perHost, maxFailures, check } = flags;
  const { plan, planId, mark, pending, open, landed, passedOver, newcomers, stale } = survey;
  const resizes = pending.filter(({ move }) => move.new_flavor).length;
  const targets = new Set(pending.map(({ slot }) => slot.host.name));
  const stranded = plan.stranded.flatMap(({ servers }) => servers.map(({ name }) => name));
  const passed = groupBy(passedOver, ([, { reason }]) => reason);
  const listed = (label: string, names: readonly string[]): string[] =>
    names.length === 0 ? [] : [`${label}: ${plural(names.length, 'server')} (${some(names)}).`];
  return [
    `Plan ${planId} empties ${shown(plan.scope)} of ${url}, as it was at ${shown(plan.snapshot.taken_at)}.`,
    ...simulationLines(simulated, plan.sources.length),
    ...(mark
      ? [`It has run before: ${landed.size} moved, ${open.size} under way. If that run is still going, it will stop.`]
      : []),
    `Disable ${plural(plan.sources.length, 'host')}: ${some(plan.sources.map(({ name }) => name))}.`,
    `Move ${plural(pending.length, 'server')} to ${plural(targets.size, 'host')}, ${resizes} with a new flavor. A running server is shut down for its move.`,
    `Make ${plural(parallel, 'move')} at a time, ${perHost} for each host, and stop after ${plural(maxFailures, 'failure')}.`,
    `Confirm each move if the server comes up as it was${check === undefined ? '' : ' and passes the check'}, and else revert it.`,
    ...[...passed].flatMap(([reason = '', each]) =>
      listed(
        `Pass over, since ${reason}`,
        each.map(([{ move }]) => move.name),
      ),
    ),
    ...listed('Leave, since the plan has no place for them', stranded),
    ...listed(
      'Leave, since they came after the plan',
      newcomers.map(({ name }) => name),
    ),
    ...(stale.length > 0 ? ['The plan is stale, so some moves may fail:', ...bullets(stale)] : []),
  ].join('\n');
}

const WHY: Readonly<Record<Remainder['why'], string>> = {
  'not-moved': 'not moved',
  stranded: 'the plan has no place for it',
  arrived: 'came after the plan',
};

function verdictOf({ scope, empty, remaining, unconfirmed }: Report): string {
  if (empty) return `The hosts of ${shown(scope)} are empty, and stay disabled.`;
  if (!remaining) return 'The cloud would not say whether the hosts are empty.';
  const waiting = unconfirmed.length > 0 ? ` Moves from them are not confirmed for: ${some(unconfirmed)}.` : '';
  return `The hosts are not empty, and stay disabled. They hold ${plural(remaining.length, 'server')}.${waiting}`;
}

export function summaryOf(report: Report): string {
  const { counts, moves, remaining, stopped } = report;
  const words = (outcome: string): string => outcome.replace('-', ' ');
  const notable: Columns<MoveReport> = {
    Server: ({ name }) => shown(name),
    From: ({ source }) => shown(source),
    Outcome: ({ outcome }) => words(outcome),
    Reason: ({ reason }) => oneLine(reason ?? ''),
  };
  const unplanned: Columns<Remainder> = {
    'Still there': ({ name }) => shown(name),
    Host: ({ host }) => shown(host),
    Status: ({ status }) => shown(status),
    Why: ({ why }) => WHY[why],
  };
  return [
    ...shortTable(
      { Outcome: words, Servers: (outcome) => counts[outcome] },
      OUTCOMES.filter((outcome) => counts[outcome] > 0),
    ),
    ...shortTable(
      notable,
      moves.filter(({ outcome, reason }) => reason !== null && outcome !== 'moved'),
    ),
    ...shortTable(unplanned, remaining?.filter(({ why }) => why !== 'not-moved') ?? []),
    [...(stopped ? [oneLine(stopped.message)] : []), verdictOf(report)].join('\n'),
  ].join('\n\n');
}
