import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';

const DIRECTORY = fileURLToPath(new URL('suites', import.meta.url));

const readYaml = (path) => (existsSync(path) ? parse(readFileSync(path, 'utf8')) : undefined);

/**
 * A suite is a folder of `suites`. Its `suite.ts` exports:
 *
 * - `title`, and `modules`: Python modules or whole packages.
 * - `fleet`, optional: sections of a fleet file, in place of the usual ones.
 * - `berthConfig`, optional: Berth's options, by section.
 * - `prepare(admin)`, optional: makes what the tests need, and may give more of Tempest's options, by section.
 * - `tempestConfig`, optional: Tempest's options, by section.
 * - `fixtures`, optional: the path of a Python file that mends how the tests set up. It changes no test.
 *
 * `exclusions.yaml` lists `{ reason, tests }`, where a test is the full name of a test, class, module or package.
 * `results.yaml` is written by a whole run with `--update`, and docs/compatibility.md is made from it.
 */
export async function loadSuite(name) {
  const resultsFile = `${DIRECTORY}/${name}/results.yaml`;
  return {
    ...(await import(`./suites/${name}/suite.ts`)),
    name,
    exclusions: readYaml(`${DIRECTORY}/${name}/exclusions.yaml`) ?? [],
    resultsFile,
    results: readYaml(resultsFile),
  };
}

/** All but `base`, which is a part of two others. */
export const loadWideSuites = () =>
  Promise.all(
    readdirSync(DIRECTORY)
      .filter((name) => name !== 'base')
      .map(loadSuite),
  );
