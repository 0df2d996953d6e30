import { groupBy } from '../../base/collections.ts';
import { clip, plural } from '../../base/text.ts';
import type { Plan, PlannedMove, Stranded } from '../../drain/plan-format.ts';
import { oneLine, table } from '../output.ts';

const MOST_ROWS = 20;
const MOST_CASES = 20;
const MOST_NAMES = 4;

const strandedCount = (cases: readonly Stranded[]): number =>
  cases.reduce((sum, { servers }) => sum + servers.length, 0);

export const planSummary = ({ scope, sources, targets, moves, stranded, notes }: Plan, file: string) => ({
  file,
  scope,
  counts: {
    sources: sources.length,
    targets: targets.length,
    moves: moves.length,
    unsteered: moves.filter(({ steered }) => !steered).length,
    stranded: strandedCount(stranded),
  },
  stranded,
  notes,
});

const shown = (name: string): string => clip(oneLine(name), 40);

function movesTable(moves: readonly PlannedMove[]): string {
  const flavorOf = ({ flavor, new_flavor }: PlannedMove): string =>
    shown(flavor.name) + (new_flavor ? ` -> ${shown(new_flavor.name)}` : '');
  if (moves.length <= MOST_ROWS) {
    const To = ({ target, steered }: PlannedMove): string => oneLine(target) + (steered ? '' : ' (not steered)');
    return table<PlannedMove>(
      { Server: ({ name }) => shown(name), Flavor: flavorOf, From: ({ source }) => oneLine(source), To },
      moves,
    );
  }
  const rows = [...groupBy(moves, flavorOf)].sort(([, a], [, b]) => b.length - a.length);
  const hosts = (like: readonly PlannedMove[], end: 'source' | 'target'): string =>
    plural(new Set(like.map((move) => move[end])).size, 'host');
  const text = table<(typeof rows)[number]>(
    {
      Flavor: ([flavor]) => flavor,
      Servers: ([, like]) => like.length,
      From: ([, like]) => hosts(like, 'source'),
      To: ([, like]) => hosts(like, 'target'),
    },
    rows.slice(0, MOST_ROWS),
  );
  return rows.length > MOST_ROWS ? `${text}\nand ${plural(rows.length - MOST_ROWS, 'more flavor')}` : text;
}

function caseLines({ servers, reason, fixes, advice }: Stranded): string {
  const names = servers.slice(0, MOST_NAMES).map(({ name }) => shown(name));
  const more = servers.length > MOST_NAMES ? ` and ${servers.length - MOST_NAMES} more` : '';
  const first = servers.length > 1 ? `Fix for ${names[0]}` : 'Fix';
  return [
    `${plural(servers.length, 'server')} cannot move: ${names.join(', ')}${more}`,
    `  ${oneLine(reason)}`,
    ...fixes.map(({ summary }, at) => `  ${at === 0 ? first : 'Or'}: ${oneLine(summary)}`),
    ...(advice === null ? [] : [`  Fix: ${oneLine(advice)}`]),
  ].join('\n');
}

export function planReport({ scope, sources, targets, moves, stranded, notes }: Plan, file: string): string {
  const all = moves.length + strandedCount(stranded);
  const rest = stranded.slice(MOST_CASES);
  const outcome =
    all === 0
      ? 'there is no server to move'
      : `${moves.length} of ${plural(all, 'server')} can move, from ${plural(sources.length, 'host')} to ${targets.length}`;
  return [
    `To empty ${oneLine(scope)}: ${outcome}.`,
    moves.length > 0 && movesTable(moves),
    ...stranded.slice(0, MOST_CASES).map(caseLines),
    rest.length > 0 && `The plan lists ${plural(strandedCount(rest), 'more server')} that cannot move.`,
    notes.map((note) => `Note: ${oneLine(note)}`).join('\n'),
    `Wrote ${file}. Nothing has changed yet: berth drain run carries it out.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
