const START =
  '<!-- prettier-ignore-start -->\n<!-- Generated from test/system/tempest/suites by `npm run generate`. -->';
const END = '<!-- prettier-ignore-end -->';

const row = (cells) => `| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`;

const table = (heads, rows) => [heads, heads.map(() => '---'), ...rows].map(row).join('\n');

function countsTable(suites) {
  const numbers = suites.map(({ results }) => Object.values(results.counts));
  const totals = numbers[0].map((_, column) => numbers.reduce((sum, each) => sum + each[column], 0));
  return table(
    ['Suite', 'Package', 'Passed', 'Skipped', 'Excluded', 'Failed'],
    [...suites.map(({ title, modules }, at) => [title, `\`${modules}\``, ...numbers[at]]), ['All', '', ...totals]],
  );
}

function section({ name, title, exclusions, results }) {
  const reasons = exclusions.map(({ reason }) => reason);
  if (reasons.join() !== Object.keys(results.exclusions).join())
    throw new Error(`The exclusions of ${name} have changed. Run its whole suite with --update.`);
  const tableOf = (outcome, heading, counts) => {
    const rows = Object.entries(counts).map(([reason, count]) => [count, reason]);
    return rows.length > 0 ? table([outcome, heading], rows) : [];
  };
  return [
    `### ${title}`,
    tableOf('Excluded', 'Why', results.exclusions),
    tableOf('Skipped', "Why, in Tempest's words", results.skips),
  ].flat();
}

/** docs/compatibility.md, with its generated part made afresh from the suites' results. */
export function withTempestResults(page, suites) {
  const generated = [START, countsTable(suites), ...suites.flatMap(section), END].join('\n\n');
  const start = page.indexOf(START);
  return page.slice(0, start) + generated + page.slice(page.indexOf(END, start) + END.length);
}
