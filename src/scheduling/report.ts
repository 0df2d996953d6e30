import { plural } from '../base/text.ts';
import {
  destinationOf,
  type Decision,
  type EmptyQuery,
  type Explanation,
  type QueryExplanation,
  type Reschedule,
  type Step,
} from './explanation.ts';
import { agree, describeChoice, describeDestination, describeStep, phrasesFor, refusalMessage } from './wording.ts';

type Align = 'left' | 'right';

function table(rows: readonly (readonly string[])[], alignOf: (column: number) => Align): string[] {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number): string =>
    alignOf(column) === 'right' ? cell.padStart(widthOf(column)) : cell.padEnd(widthOf(column));
  return rows.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd());
}

function examplesOf({ examples = [], removed, detail }: Pick<Step, 'examples' | 'removed' | 'detail'>): string[] {
  const more = removed > examples.length ? ` and ${removed - examples.length} more` : '';
  return [...(examples.length > 0 ? [examples.join(', ') + more] : []), ...(detail === undefined ? [] : [detail])];
}

/** `sayMet` words the settings that removed none. */
function funnel(
  { candidates, candidate_kind: kind, steps }: Explanation,
  sayMet: (origins: string[]) => string[],
): string[] {
  const rows = [['Removed', 'Left', 'Why']];
  const met: string[] = [];
  let left = candidates;
  for (const step of steps) {
    const { removed, origin, source } = step;
    if (removed === 0) {
      if (left > 0 && origin !== undefined) met.push(origin);
      continue;
    }
    left -= removed;
    const why = describeStep(step) + (origin === undefined && source === 'flavor' ? ' (flavor)' : '');
    rows.push([String(removed), String(left), why], ...examplesOf(step).map((line) => ['', '', `  ${line}`]));
  }
  if (rows.length === 1) return [`${plural(candidates, kind)} considered, and none removed`, ...sayMet(met)];
  return [
    `${plural(candidates, kind)} considered`,
    ...table(rows, (at) => (at < 2 ? 'right' : 'left')),
    ...sayMet(met),
  ];
}

/** How many candidates each constraint removed. */
export const funnelLines = (explanation: Explanation): string[] => funnel(explanation, () => []);

const points = (value: number): string => (Math.abs(value) < 1000 ? value.toFixed(3) : value.toFixed(0));

function scores({ ranking = [], weighers = [], chosen, candidate_kind: kind }: Explanation): string[] {
  if (weighers.length === 0) return [];
  const ran = weighers.filter((weigher) => 'points' in weigher);
  const telling = ran.filter((weigher) => weigher.points.some((value) => value !== 0));
  const silent = ran.filter((weigher) => !telling.includes(weigher)).map(({ name }) => name);
  const rows = ranking.map(({ name, simulated, total }, at) => [
    `${name === chosen?.name ? '*' : ' '} ${name}${simulated ? ' (simulated)' : ''}`,
    points(total),
    ...telling.map((weigher) => points(weigher.points[at] ?? 0)),
  ]);
  return [
    `Best ${kind}s, in points`,
    ...table([['', 'total', ...telling.map(({ name }) => name)], ...rows], (column) => (column > 0 ? 'right' : 'left')),
    ...(silent.length > 0 ? [`  No points from ${silent.join(', ')}.`] : []),
    ...weighers.flatMap((each) =>
      'skipped' in each ? `  The weigher ${each.name} was left out: ${each.skipped}` : [],
    ),
  ];
}

function reschedule({ from, cause, to, passed_over = [] }: Reschedule, kind: string): string[] {
  return [
    `  Failed on ${from ?? `a ${kind}`}${cause === undefined ? '.' : `: ${cause}`}`,
    ...passed_over.map(({ name, reason }) => `    ${name} ${agree(reason, 1)}.`),
    to ? `    Moved to ${describeDestination(to, kind)}.` : '    No alternate was left.',
  ];
}

function verdict(explanation: Decision): string {
  const { operation, chosen, reschedules = [], candidate_kind: kind } = explanation;
  const { placed, refuses } = phrasesFor(kind);
  const refusal = refuses && operation !== 'create' ? `A ${operation} was refused. ` : '';
  if (!chosen) return refusal + refusalMessage(explanation);
  const first = `${describeDestination(chosen, kind)}: ${describeChoice(explanation)}.`;
  if (reschedules.length === 0) return `${placed} ${first}`;
  const last = destinationOf(explanation);
  const end = last ? `Placed on ${describeDestination(last, kind)}` : `Failed on every ${kind} that was tried`;
  return `${end}. The first choice was ${first}`;
}

const paragraphs = (sections: readonly string[][]): string[] =>
  sections.filter((lines) => lines.length > 0).flatMap((lines, at) => (at > 0 ? ['', ...lines] : lines));

/** A decision laid out for a person, as lines of plain text. */
export function reportLines(decision: Decision): string[] {
  const {
    reschedules = [],
    alternates = [],
    companions = [],
    notes = [],
    seed,
    revision,
    candidate_kind: kind,
  } = decision;
  const stamps = [
    `Decided at ${decision.decided_at}, on ${decision.operation}`,
    ...(revision === undefined ? [] : [`revision ${revision}`]),
    ...(seed === undefined ? [] : [`seed ${seed}`]),
  ];
  const sections = [
    [verdict(decision), ...(companions.length > 0 ? [`Also on ${companions.join(', ')}.`] : [])],
    decision.candidates === 0 && decision.because
      ? []
      : funnel(decision, (origins) => origins.map((origin) => `  The ${origin} removed none.`)),
    scores(decision),
    reschedules.length > 0 ? ['Reschedules', ...reschedules.flatMap((each) => reschedule(each, kind))] : [],
    [...notes, ...(alternates.length > 0 ? [`Alternates: ${alternates.join(', ')}.`] : []), `${stamps.join('; ')}.`],
  ];
  return paragraphs(sections);
}

function askedLines({ asked_at, request_id, global_request_id, occurrences }: EmptyQuery): string[] {
  const onBehalf = global_request_id === undefined ? '' : `, for ${global_request_id}`;
  const repeats = occurrences > 1 ? [`The same query is on record ${occurrences} times.`] : [];
  return [`Asked at ${asked_at} as ${request_id}${onBehalf}.`, ...repeats];
}

const verdictOn = (query: QueryExplanation | EmptyQuery): string[] => [
  ...('refusal' in query && query.refusal !== undefined ? [`Refused: ${query.refusal}`] : []),
  query.summary,
];

/** The explanation of a query, laid out for a person. */
export function queryReportLines(query: QueryExplanation | EmptyQuery): string[] {
  const { fitting, fitting_examples: examples, notes = [], microversion, revision } = query;
  return paragraphs([
    [query.query, ...verdictOn(query)],
    funnel(query, (origins) => (origins.length > 0 ? [`  Removed none: ${origins.join(', ')}.`] : [])),
    examplesOf({ examples, removed: fitting }).map((names) => `Fitting: ${names}.`),
    [
      ...notes,
      ...('asked_at' in query ? askedLines(query) : []),
      `Microversion ${microversion}; revision ${revision ?? 0}.`,
    ],
  ]);
}

/** A few lines for each query, under the id that an operator is most likely to know. */
export const emptyQueryLines = (queries: readonly EmptyQuery[]): string[] =>
  paragraphs(
    queries.map((each) => [
      `${each.asked_at}  ${each.global_request_id ?? each.request_id}` +
        (each.occurrences > 1 ? `  (the last of ${each.occurrences})` : ''),
      ...[each.query, ...verdictOn(each)].map((line) => `  ${line}`),
    ]),
  );
