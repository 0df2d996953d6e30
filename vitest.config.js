import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/sequencer.ts';
import { THOROUGH } from './test/support/thorough.ts';

const withPostgres = { globalSetup: ['test/support/postgres-cluster.ts'] };
const integration = { include: ['test/integration/**/*.test.ts'] };

/** These test clients of the APIs, policy, or outside services, so the engine makes no difference to them. */
const ABOVE_THE_STORE = [
  '**/{drain,placement-copy,rehearsal,snapshot}/*',
  '**/guards/every-role.test.ts',
  '**/notifications/brokers.test.ts',
  '**/operator/commands.test.ts',
  '**/scheduler/prefilter.test.ts',
  '**/share/ontap.test.ts',
];

const project = (name, seconds, settings) => ({
  test: {
    name,
    // Loading the whole product takes longer than most files' tests, so a worker keeps it from one file to the next.
    isolate: false,
    setupFiles: ['test/support/setup.ts'],
    testTimeout: seconds * 1000,
    hookTimeout: seconds * 1000,
    experimental: { fsModuleCache: true },
    ...settings,
  },
});

export default defineConfig({
  test: {
    // One more than CI has cores, since tests also wait: for guests, leases and other programs.
    maxWorkers: 3,
    // Not in node_modules, which checkouts may share.
    experimental: { fsModuleCachePath: 'build/vitest-cache' },
    sequence: { sequencer: LongestFirst },
    projects: [
      project('unit', 60, { include: ['test/unit/**/*.test.ts'] }),
      // The same tests run on each engine.
      project('sqlite', 120, integration),
      project('postgresql', 120, { ...integration, ...withPostgres, exclude: THOROUGH ? [] : ABOVE_THE_STORE }),
      project('system', 300, {
        include: ['test/system/**/*.test.ts'],
        exclude: THOROUGH ? [] : ['**/*.thorough.test.ts'],
        globalSetup: [...withPostgres.globalSetup, 'test/support/stock-client.ts'],
      }),
      ...(process.env.TEMPEST ? [project('tempest', 900, { include: ['test/system/tempest/*.test.ts'] })] : []),
      ...(process.env.PLACEMENT_SUITE
        ? [project('placement-suite', 600, { include: ['test/placement-suite/*.test.ts'], ...withPostgres })]
        : []),
    ],
  },
});
