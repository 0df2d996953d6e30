// After changing an option or a microversion table, `npm run generate` rewrites these files.
import { expect, it } from 'vitest';
import { compatibilityPage } from '../../src/app/compatibility.ts';
import { optionReference, sampleFile } from '../../src/app/config/index.ts';
import { allOptions } from '../../src/app/tables.ts';
import { baremetalVersions } from '../../src/services/baremetal/index.ts';
import { computeVersions } from '../../src/services/compute/index.ts';
import { placementVersions } from '../../src/services/placement/index.ts';
import { shareVersions } from '../../src/services/share/index.ts';

it.each([
  { path: 'etc/berth.conf.sample', text: sampleFile(allOptions) },
  { path: 'docs/options.md', text: optionReference(allOptions) },
  {
    path: 'docs/microversions.md',
    text: compatibilityPage([computeVersions, placementVersions, baremetalVersions, shareVersions]),
  },
])('$path matches the tables', async ({ path, text }) => {
  await expect(text).toMatchFileSnapshot(`../../${path}`);
});
