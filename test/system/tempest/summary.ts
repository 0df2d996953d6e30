import { withOutcome } from './tempest.ts';

/** What `results.yaml` holds: the counts, and how many tests each reason skips or excludes. */
export function summarize(tests, exclusions) {
  const count = (outcome) => withOutcome(tests, outcome).length;
  const skips = {};
  for (const reason of withOutcome(tests, 'skipped').map(skipReason).sort()) skips[reason] = (skips[reason] ?? 0) + 1;
  const excludedBy = (scopes) => withOutcome(tests, 'excluded').filter(({ detail }) => scopes.includes(detail)).length;
  return {
    counts: {
      passed: count('passed'),
      skipped: count('skipped'),
      excluded: count('excluded'),
      failed: count('failed'),
    },
    skips,
    exclusions: Object.fromEntries(exclusions.map(({ reason, tests: scopes }) => [reason, excludedBy(scopes)])),
  };
}

/** Tempest's words, without the name of the class, so that skips of one kind count together. */
const skipReason = ({ name, detail }) => detail.replace(name.split('.').at(-2), '').replace(/\s+/g, ' ').trim();

export const unusedExclusions = (tests, exclusions) =>
  exclusions
    .flatMap(({ tests: scopes }) => scopes)
    .filter((scope) => !withOutcome(tests, 'excluded').some(({ detail }) => detail === scope));
