// docs/compatibility.md says how to run one suite, or a part of one.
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
