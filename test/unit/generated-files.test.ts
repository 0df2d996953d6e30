// After changing an option, a microversion table or Tempest's results, `npm run generate` rewrites these files.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { compatibilityPage } from '../../src/app/compatibility.ts';
import { optionReference, sampleFile } from '../../src/app/config/index.ts';
import { allOptions } from '../../src/app/tables.ts';
import { baremetalVersions } from '../../src/services/baremetal/index.ts';
import { computeVersions } from '../../src/services/compute/index.ts';
import { placementVersions } from '../../src/services/placement/index.ts';
import { shareVersions } from '../../src/services/share/index.ts';
import { withTempestResults } from '../system/tempest/page.ts';
import { loadWideSuites } from '../system/tempest/suites.ts';

it.each([
  { path: 'etc/berth.conf.sample', text: sampleFile(allOptions) },
  { path: 'docs/options.md', text: optionReference(allOptions) },
  {
    path: 'docs/microversions.md',
    text: compatibilityPage([computeVersions, placementVersions, baremetalVersions, shareVersions]),
  },
  {
    path: 'docs/compatibility.md',
    text: withTempestResults(readFileSync('docs/compatibility.md', 'utf8'), await loadWideSuites()),
  },
])('$path matches the tables', async ({ path, text }) => {
  await expect(text).toMatchFileSnapshot(`../../${path}`);
});
