import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { memoryOrDisk } from '../../support/memory.ts';
import { BERTH, runProgram, spawnProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { startIsolatedCloud, writeIni } from './cloud.ts';

const RUNNER = fileURLToPath(new URL('run.py', import.meta.url));
const REPORTS = fileURLToPath(new URL('../../../build/tempest', import.meta.url));

/** An interval of 0 is a twentieth of a second: see run.py. */
const POLLING = { build_interval: 0, build_timeout: 60 };

const usualConfig = (url, directory) => ({
  DEFAULT: { log_dir: directory, log_file: 'tempest.log' },
  oslo_concurrency: { lock_path: directory },
  auth: {
    use_dynamic_credentials: true,
    admin_username: 'admin',
    admin_password: 'secret',
    admin_project_name: 'admin',
    admin_domain_name: 'Default',
  },
  identity: { uri_v3: `${url}/identity/v3`, auth_version: 'v3', region: 'RegionOne', v3_endpoint_type: 'public' },
  'identity-feature-enabled': { api_v2: false, api_v2_admin: false },
  service_available: { nova: true, neutron: true, glance: true, cinder: false, swift: false, horizon: false },
  // Simulated guests answer no SSH.
  validation: { run_validation: false },
  compute: { min_microversion: '2.1', max_microversion: '2.92', ...POLLING },
  // The defaults of `http_image` and `dns_servers` are on the internet.
  image: { http_image: url, ...POLLING },
  network: { dns_servers: '127.0.0.1', ...POLLING },
});

/**
 * Runs a suite on a new cloud. `only` is a pattern for the names of the tests. Gives `tests`, each with a `name`, an
 * `outcome` and a `detail`, and the audit's `findings`. The logs and each failure's trace go to build/tempest/SUITE.
 */
export async function runSuite(suite, { only = '', withExcluded = false } = {}) {
  const directory = scratchDirectory(memoryOrDisk());
  const reports = join(REPORTS, suite.name);
  rmSync(reports, { recursive: true, force: true });
  mkdirSync(reports, { recursive: true });

  const cloud = await startIsolatedCloud(suite, directory);
  writeIni(
    join(reports, 'tempest.conf'),
    usualConfig(cloud.url, reports),
    suite.tempestConfig,
    ...cloud.tempestConfigs,
  );
  const plan = join(directory, 'plan.json');
  const excluded = withExcluded ? [] : suite.exclusions.flatMap(({ tests }) => tests);
  writeFileSync(plan, JSON.stringify({ modules: suite.modules, fixtures: suite.fixtures, only, excluded }));

  const results = join(reports, 'results.jsonl');
  const tempest = spawnProgram('nsenter', cloud.beside('/usr/bin/python3', '-I', RUNNER, plan, results), {
    env: { TEMPEST_CONFIG_DIR: reports, TEMPEST_CONFIG: 'tempest.conf', OS_LOG_CAPTURE: '0' },
    cwd: directory,
  });
  const code = await tempest.ended();
  writeFileSync(join(reports, 'berth.log'), cloud.server.stderr);
  if (code !== 0) throw new Error(`Tempest exited with ${code}: ${tempest.stderr}`);

  const tests = readFileSync(results, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const traces = withOutcome(tests, 'failed').map(({ name, detail }) => `=== ${name}\n${detail}\n`);
  writeFileSync(join(reports, 'failures.txt'), traces.join(''));
  const audit = await runProgram('nsenter', cloud.beside(BERTH, 'audit', '--json'), { env: cloud.clientEnv });
  return { tests, findings: JSON.parse(audit.stdout).findings };
}

export const withOutcome = (tests, wanted) => tests.filter(({ outcome }) => outcome === wanted);

/** One line for each: its name, and the last exception of its trace. */
export const failuresOf = (tests) =>
  withOutcome(tests, 'failed').map(({ name, detail }) => {
    const cause = detail
      .slice(detail.lastIndexOf('\n  File '))
      .split('\n')
      .filter((line) => /^\S/.test(line));
    return `${name}: ${cause.join(' ').slice(0, 300)}`;
  });
