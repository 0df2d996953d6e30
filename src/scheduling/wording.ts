import { own } from '../base/collections.ts';
import { plural } from '../base/text.ts';
import {
  condense,
  destinationOf,
  survivorsOf,
  withoutDetail,
  type Destination,
  type Explanation,
  type Step,
} from './explanation.ts';

const MOST_CLAUSES = 8;

const SINGULAR: Readonly<Record<string, string>> = {
  are: 'is',
  were: 'was',
  have: 'has',
  do: 'does',
  lack: 'lacks',
  hold: 'holds',
  fail: 'fails',
  fit: 'fits',
};

/** Makes a reason's verb agree with how many it is said of. */
export const agree = (reason: string, count: number): string =>
  count === 1 ? reason.replace(/^\w+/, (verb) => own(SINGULAR, verb) ?? verb) : reason;

function subject(removed: number, left: number, all: number): string {
  if (removed < left) return String(removed);
  if (left === all) return ['it', 'both'][removed - 1] ?? `all ${removed}`;
  return removed === 1 ? 'the other one' : `the other ${removed}`;
}

export const describeStep = ({ reason, removed, origin }: Step): string =>
  agree(reason, removed) + (origin === undefined ? '' : ` (${origin})`);

/** `28 lack X (image property ...); the other 12 have under 65536 MB free` */
function removals({ candidates, steps }: Explanation): string {
  const clauses: string[] = [];
  let left = candidates;
  for (const step of condense(withoutDetail(steps), MOST_CLAUSES)) {
    if (step.removed > 0) clauses.push(`${subject(step.removed, left, candidates)} ${describeStep(step)}`);
    left -= step.removed;
  }
  return clauses.join('; ');
}

interface Phrases {
  /** These two come before the destination, in a report and in a summary. */
  readonly placed: string;
  readonly at: string;
  readonly unplaced: string;
  /** Whether a request fails when it finds no place. */
  readonly refuses: boolean;
}

/** Clients look for Nova's words in a fault. */
const USUAL_PHRASES: Phrases = { placed: 'Placed on', at: 'On', unplaced: 'No valid host was found.', refuses: true };

const PHRASES: Readonly<Record<string, Phrases>> = {
  driver: { ...USUAL_PHRASES, placed: 'Given to the driver', at: 'With the driver' },
  gateway: { ...USUAL_PHRASES, unplaced: 'No gateway could take it.', refuses: false },
  pool: { ...USUAL_PHRASES, unplaced: 'No valid pool was found.' },
};

export const phrasesFor = (kind: string): Phrases => own(PHRASES, kind) ?? USUAL_PHRASES;

/** The fault of a resource that found no place. It names no host. */
export function refusalMessage(explanation: Explanation): string {
  const { batch, because, candidates, candidate_kind: kind } = explanation;
  if (because) return `Left without a ${kind}: ${because}.`;
  const partly = batch?.fitted ? `Only ${batch.fitted} of the ${batch.requested} requested would fit. ` : '';
  const cause = candidates === 0 ? `There are no ${kind}s` : `${plural(candidates, kind)}; ${removals(explanation)}`;
  return `${phrasesFor(kind).unplaced} ${partly}${cause}.`;
}

/** `40 hosts; 28 lack X (required=X); the other 12 fit.`, for a search that chooses none of them. */
export function summarizeSearch(explanation: Explanation): string {
  const { candidates, candidate_kind: kind, undecided = 0 } = explanation;
  if (candidates === 0) return `There are no ${kind}s.`;
  const left = survivorsOf(explanation);
  const fitting = left - undecided;
  const clauses = [
    plural(candidates, kind),
    left < candidates && removals(explanation),
    fitting > 0 && `${subject(fitting, left, candidates)} ${agree('fit', fitting)}`,
    undecided > 0 && `the search was given up on ${subject(undecided, undecided, candidates)}`,
  ];
  return `${clauses.filter(Boolean).join('; ')}.`;
}

/** `new-1 (simulated, cell2, zone az1)`, or `a host (zone az1)` for a tenant. */
export function describeDestination({ name, label, cell, zone, simulated }: Destination, kind: string): string {
  const facts = [simulated && 'simulated', cell && `cell ${cell}`, zone && `zone ${zone}`].filter(Boolean);
  return (name ?? label ?? `a ${kind}`) + (facts.length > 0 ? ` (${facts.join(', ')})` : '');
}

/** Why the chosen one beat the other survivors. */
export function describeChoice(explanation: Explanation): string {
  const { chosen, because, ranking = [], weighers = [] } = explanation;
  if (because) return because;
  const survivors = survivorsOf(explanation);
  if (survivors === 1) return 'the only one that fits';
  const ofAll = `of the ${survivors} that fit`;
  const [first, second] = ranking;
  if (!first || !second) return `the best ${ofAll}`;
  if (first.name !== chosen?.name || first.total === second.total) return `drawn by lot from the best ${ofAll}`;
  const leads = weighers.flatMap((weigher) =>
    'points' in weigher ? { name: weigher.name, by: (weigher.points[0] ?? 0) - (weigher.points[1] ?? 0) } : [],
  );
  const [widest] = leads.sort((a, b) => b.by - a.by);
  return `the best ${ofAll}${widest ? `, chiefly on ${widest.name}` : ''}`;
}

/** One line that says where a resource went and why, or why it went nowhere. */
export function summarize(explanation: Explanation): string {
  const { chosen, candidates, candidate_kind: kind, reschedules = [] } = explanation;
  if (!chosen) return refusalMessage(explanation);
  const others =
    survivorsOf(explanation) < candidates ? ` Of ${plural(candidates, kind)}, ${removals(explanation)}.` : '';
  const first = `${describeDestination(chosen, kind)}: ${describeChoice(explanation)}.${others}`;
  if (reschedules.length === 0) return `${phrasesFor(kind).at} ${first}`;
  const last = destinationOf(explanation);
  const end = last
    ? `On ${describeDestination(last, kind)} after ${plural(reschedules.length, 'reschedule')}`
    : `Failed on ${plural(reschedules.length, kind)}, with no alternate left`;
  return `${end}. The first choice was ${first}`;
}
