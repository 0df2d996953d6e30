import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readFleetFile } from '../../../src/app/simulator/fleet-file.ts';
import { scratchDirectory } from '../../support/scope.ts';

function read(text) {
  const path = join(scratchDirectory(), 'fleet.yaml');
  writeFileSync(path, text);
  return readFleetFile(path).pools;
}

const entry = (name) => `  - name: ${name}\n    total_gb: 100\n`;
/** `more` starts on line 4. */
const withLines = (...more) => `pools:\n${entry('filer@a#one')}${more.map((line) => `    ${line}\n`).join('')}`;
const having = (pair) => withLines(`capabilities: { ${pair} }`);

const FULL = withLines(
  'count: 2',
  'zone: Zürich',
  'free_gb: 40.5',
  'capabilities: { vendor_name: NetApp, driver_version: 1.10, thin_provisioning: [yes, false], tier: 2, ssd: true }',
);

it('numbers the pools, and adds its capabilities to the usual ones', () => {
  const pools = read(FULL);
  expect(pools.map(({ name }) => name)).toEqual(['filer@a#one-1', 'filer@a#one-2']);
  expect(pools[1]).toMatchObject({ host: 'filer', zone: 'Zürich', report: { totalGb: 100, freeGb: 40.5 } });
  expect(pools[1].report.capabilities).toMatchObject({
    vendor_name: 'NetApp',
    driver_version: '1.10',
    thin_provisioning: [true, false],
    tier: 2,
    ssd: true,
    share_backend_name: 'a',
    storage_protocol: 'NFS',
  });
});

it('takes a pool to be empty, unless its free space is given or unknown', () => {
  expect(read(withLines())[0].report.freeGb).toBe(100);
  expect(read(withLines('free_gb: unknown'))[0].report.freeGb).toBeNull();
});

it('reads a file from Windows like a clean one', () => {
  expect(read(`\uFEFF${FULL.replaceAll('\n', '  \r\n')}`)).toEqual(read(FULL));
});

it.each([
  ['a name with no pool', `pools:\n${entry('filer@a')}`, /:2:\d+: name must be host@backend#pool/],
  ['a pool that became a comment', `pools:\n${entry('filer@a #one')}`, 'with no space before the #'],
  ['a slash in a pool', `pools:\n${entry('filer@a#x/y')}`, 'the pool, after the #, must be'],
  ['no size', 'pools:\n  - name: a@b#c', 'this entry needs total_gb'],
  ['a misspelt key', withLines('free_gib: 1'), 'Did you mean free_gb?'],
  ['more free than there is', withLines('free_gb: 101'), /:4:\d+: 101 GiB is free, of only 100/],
  ['a name used twice', withLines('count: 2') + entry('filer@a#one-2'), 'named filer@a#one-2, from line 2'],
  ['a backend in two zones', withLines('zone: az1') + entry('filer@a#two'), 'the one on line 2 names az1'],
  ['too many pools', withLines('count: 50000') + entry('b@b#b'), 'at most 50000 pools'],
  ['a reserve above the whole', having('reserved_percentage: 101'), 'must be a number from 0 to 100'],
  ['a ratio below 1', having('max_over_subscription_ratio: 0.5'), 'must be a number from 1 to'],
  ['a nested capability', having('tier: { a: 1 }'), 'tier must be text, a number, true or false'],
  ['a broken function', having('filter_function: "share.size <"'), 'filter_function cannot be read, at column'],
])('refuses %s', (_name, text, cause) => {
  expect(() => read(text)).toThrow(cause);
});
