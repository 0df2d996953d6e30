// An answer of what-if, laid out for a person.
import type { WhatIfReport } from '../../app/rehearsal/what-if.ts';
import { groupBy } from '../../base/collections.ts';
import { plural } from '../../base/text.ts';
import type { Answer, Capacity, Displaced, Homeless, Landing, Named } from '../../rehearsal/index.ts';
import { funnelLines } from '../../scheduling/index.ts';
import { oneLine, table, type Columns } from '../output.ts';

/** Longer lists are cut. The JSON has them whole. */
const MOST_ROWS = 20;

const nameOf = ({ id, name }: Named): string => oneLine(name ?? id);
const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const section = (heading: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? [heading, ...indented(lines)] : [];

const moreOf = ({ length }: readonly unknown[]): string[] =>
  length > MOST_ROWS ? [`... and ${length - MOST_ROWS} more, which --json lists.`] : [];

const shortList = (lines: readonly string[]): string[] => [...lines.slice(0, MOST_ROWS), ...moreOf(lines)];

function hostTable(hosts: Landing['hosts']): string[] {
  const columns: Columns<Landing['hosts'][number]> = {
    Host: ({ name, simulated }) => oneLine(name) + (simulated ? ' (simulated)' : ''),
    Servers: ({ count }) => count,
    Zone: ({ zone }) => oneLine(zone),
    Cell: ({ cell }) => oneLine(cell),
  };
  return hosts.length > 0 ? [...table(columns, hosts.slice(0, MOST_ROWS)).split('\n'), ...moreOf(hosts)] : [];
}

function verdict({ requested, placed, hosts }: Landing, what: string): string {
  if (placed === requested)
    return `${plural(requested, 'server')} of ${what} would fit, on ${plural(hosts.length, 'host')}.`;
  if (placed > 0) return `Only ${placed} of ${requested} servers of ${what} would fit.`;
  return `${plural(requested, 'server')} of ${what} would not fit.`;
}

function landingSections(landing: Landing, what: string, prefix: string): string[][] {
  const { explanation, reason, fixes, warnings, placed } = landing;
  const heading = [prefix + verdict(landing, what), ...indented([...hostTable(landing.hosts), ...warnings])];
  if (reason === undefined) return [heading, [...(explanation?.notes ?? [])]];
  if (!explanation) return [[...heading, `  ${reason}`]];
  const [considered = '', ...steps] = funnelLines(explanation);
  const summaries = fixes?.map(({ summary }) => summary);
  return [
    heading,
    [placed > 0 ? `For the next one: ${considered}` : considered, ...steps, ...(explanation.notes ?? [])],
    summaries?.length === 0
      ? ['No small fix was found.']
      : section('Any one of these would make it fit', summaries ?? []),
    landing.fixes_cut_short ? ['The search for fixes was cut short, so it may have missed one.'] : [],
  ];
}

function capacityLines(now: readonly Capacity[], after: readonly Capacity[] | undefined): string[] {
  const rows = now.map((row, at) => (after?.[at] ? [row, after[at]] : [row]));
  const figures = (read: (row: Capacity) => number) => (pair: Capacity[]) =>
    [...new Set(pair.map((row) => (row.exact ? '' : '~') + String(read(row))))].join(' -> ');
  const zones = Object.keys(now[0]?.zones ?? {});
  const columns: Columns<Capacity[]> = {
    Flavor: ([row]) => (row ? nameOf(row.flavor) : ''),
    ...(zones.length !== 1 && { Total: figures(({ total }) => total) }),
    ...Object.fromEntries(zones.map((zone) => [`In ${oneLine(zone)}`, figures((row) => row.zones[zone] ?? 0)])),
  };
  if (rows.length === 0) return ['The cloud has no flavors.'];
  const doubt = rows.flat().some(({ exact }) => !exact) ? ['~ marks an estimate.'] : [];
  const heading = `How many more fit${after ? ', before -> after' : ''}${rows.length > 1 ? ' (each flavor alone)' : ''}`;
  return section(heading, [...table(columns, rows).split('\n'), ...doubt]);
}

function displacedLines({ servers, moved, dropped, stranded }: Displaced): string[] {
  if (servers === 0) return [];
  const subject = `The removed hosts have ${plural(servers, 'server')}`;
  if (dropped > 0) return [`${subject}, taken to be deleted.`];
  if (stranded.length === 0) return [`${subject}, and none is left without a host. The figures count them there.`];
  return section(
    `${subject}: ${moved} would move, and ${stranded.length} would find no host`,
    shortList(stranded.map((server) => `${nameOf(server)} on ${server.host}: ${server.reason}`)),
  );
}

function nowhereLines(nowhere: readonly Homeless[]): string[] {
  const byAge = groupBy(nowhere, ({ already }) => already);
  const lines = (already: boolean): string[] =>
    [...groupBy(byAge.get(already) ?? [], ({ kind }) => kind).values()].flatMap((ofKind) =>
      shortList(ofKind.map((each) => `${each.kind} ${nameOf(each)}: ${each.reason}`)),
    );
  return [
    ...(byAge.has(false)
      ? section('Would then fit nowhere', lines(false))
      : ['No flavor or image would lose its last host.']),
    ...section('Fit nowhere, before or after', lines(true)),
  ];
}

function answerSections({ flavor, image, now, after }: Answer): string[][] {
  const what = flavor ? nameOf(flavor) + (image ? ` with image ${nameOf(image)}` : '') : '';
  if (!after) {
    const reasons = now.capacity.flatMap((row) => (row.reason ? `${nameOf(row.flavor)}: ${row.reason}` : []));
    return now.placement
      ? [...landingSections(now.placement, what, ''), capacityLines(now.capacity, undefined)]
      : [capacityLines(now.capacity, undefined), section('Why none fit', shortList(reasons))];
  }
  const hosts = after.hosts === now.hosts ? [] : [`That makes ${plural(after.hosts, 'host')}, from ${now.hosts}.`];
  return [
    section('Supposing', [...after.changes, ...hosts]),
    displacedLines(after.displaced),
    section('These may hold more servers, which are not counted', shortList(after.displaced.unlisted_on)),
    ...(now.placement ? landingSections(now.placement, what, 'Before: ') : []),
    ...(after.placement ? landingSections(after.placement, what, 'After: ') : []),
    capacityLines(now.capacity, after.capacity),
    nowhereLines(after.nowhere),
  ];
}

export const answerLines = (report: WhatIfReport): string[] =>
  [
    ...answerSections(report),
    section('Not reproduced', report.notes),
    section('Gaps in the snapshot', report.gaps),
    [`As of ${report.taken_at}.`],
  ]
    .filter((lines) => lines.length > 0)
    .flatMap((lines, at) => (at > 0 ? ['', ...lines] : lines));
