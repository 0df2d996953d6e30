import { expect, it } from 'vitest';
import { loadSuite } from './suites.ts';
import { failuresOf, runSuite, withOutcome } from './tempest.ts';

it("passes Tempest's base list with the counts of OpenStack Zed", { timeout: 900_000 }, async () => {
  const { tests, findings } = await runSuite(await loadSuite('base'));

  expect(failuresOf(tests).join('\n')).toBe('');
  expect(withOutcome(tests, 'passed')).toHaveLength(123);
  // As unittest counts them: a class that is skipped whole is one.
  expect(new Set(withOutcome(tests, 'skipped').map(({ name, withClass }) => withClass ?? name)).size).toBe(7);
  expect(findings).toEqual([]);
});
