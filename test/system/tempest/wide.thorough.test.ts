// For a part of one suite: TEMPEST=PATTERN npx vitest run --project tempest -t SUITE
// TEMPEST=all is the whole of it, and TEMPEST_EXCLUDED=1 tries the excluded tests too.
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { loadWideSuites } from './suites.ts';
import { summarize, unusedExclusions } from './summary.ts';
import { failuresOf, runSuite } from './tempest.ts';

const { TEMPEST = 'all', TEMPEST_EXCLUDED } = process.env;
const only = TEMPEST === 'all' ? '' : TEMPEST;
const withExcluded = Boolean(TEMPEST_EXCLUDED);

it.each(await loadWideSuites())('$name', { timeout: 3_600_000 }, async (suite) => {
  const { tests, findings } = await runSuite(suite, { only, withExcluded });
  const summary = summarize(tests, suite.exclusions);
  console.log(suite.name, summary.counts);

  expect(tests).not.toEqual([]);
  expect(failuresOf(tests).join('\n')).toBe('');
  expect(findings).toEqual([]);
  if (only || withExcluded) return;
  expect(unusedExclusions(tests, suite.exclusions)).toEqual([]);
  await expect(stringify(summary, { lineWidth: 0 })).toMatchFileSnapshot(suite.resultsFile);
});
