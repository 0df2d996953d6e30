// The public way to run a cloud inside another program. Whatever is exported here must keep working in every release.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { OperatorError } from '../base/errors.ts';
import { didYouMean } from '../base/text.ts';
import { parseYaml } from '../base/yaml-document.ts';
import { ADMIN, DOMAIN, REGION, identityCatalogEntry } from '../services/identity/index.ts';
import { cloudsFilePath, passwordIn } from './clouds-file.ts';
import { configurationOf, readAssignments, sectionKey, type Assignment } from './config/index.ts';
import { fleetIn, type FleetFile } from './simulator/fleet-file.ts';
import { serve } from './serve.ts';
import type { HostGroup } from './simulator/hosts.ts';
import type { PoolGroup } from './simulator/pools.ts';
import { allOptions } from './tables.ts';

/** What a fleet file holds, under the same names. */
export interface Fleet {
  readonly hosts?: readonly HostGroup[];
  readonly pools?: readonly PoolGroup[];
}

/** Options by section and name, as in a configuration file. An array is a list, or the lines of a repeated option. */
export type Config = Readonly<Record<string, Readonly<Record<string, string | number | boolean | readonly string[]>>>>;

export interface CloudOptions {
  /** Starts with sample hosts, flavors, images, networks and servers, as `berth serve --demo` does. */
  readonly demo?: boolean | undefined;
  /** Simulated hosts and pools, or the path of a fleet file. With neither this nor `demo`, the cloud has none. */
  readonly fleet?: Fleet | string | undefined;
  /** Later files win. */
  readonly configFiles?: readonly string[] | undefined;
  /** Wins over the files. An unknown option is refused. */
  readonly config?: Config | undefined;
  /** Keeps the cloud's state here, for another start. Without it, `stop` removes the state. */
  readonly directory?: string | undefined;
  /** On 127.0.0.1. Without it, any free one. */
  readonly port?: number | undefined;
  /** For the first start in a directory. Without it, a random one. */
  readonly adminPassword?: string | undefined;
  /** Gets each entry of the log, as a line of JSON. Without it, the cloud is silent. */
  readonly log?: ((line: string) => void) | undefined;
}

/** The admin's. */
export interface Credentials {
  readonly authUrl: string;
  readonly username: string;
  readonly password: string;
  readonly projectName: string;
  /** Of both the user and the project. */
  readonly domainName: string;
  readonly regionName: string;
}

export interface Cloud {
  /** Such as `http://127.0.0.1:41234`. */
  readonly url: string;
  readonly credentials: Credentials;
  /** The path of a `clouds.yaml` that has the credentials as the cloud `berth`. */
  readonly cloudsFile: string;
  /** Leaves nothing running. It may be called again. */
  readonly stop: () => Promise<void>;
}

const KNOWN: Record<keyof CloudOptions, true> = {
  demo: true,
  fleet: true,
  configFiles: true,
  config: true,
  directory: true,
  port: true,
  adminPassword: true,
  log: true,
};

function refuseUnknown(options: CloudOptions): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(KNOWN, name));
  if (unknown !== undefined)
    throw new OperatorError(`startCloud has no option ${unknown}.${didYouMean(unknown, Object.keys(KNOWN))}`);
}

/** Checked as a file is, but a mistake is named by its path, since it has no line. */
function fleetOf(fleet: Fleet): FleetFile {
  return fleetIn({
    ...parseYaml(JSON.stringify(fleet), 'fleet'),
    fail(at, cause) {
      throw new OperatorError(`${['fleet', ...at].join('.')}: ${cause}`);
    },
  });
}

function assignmentsOf(config: Config, files: readonly string[]): Assignment[] {
  const source = { name: 'config' };
  const assignments = Object.entries(config).flatMap(([section, options]) =>
    Object.entries(options).map(([name, value]) => ({
      section: sectionKey(section),
      name,
      // A program's values refer to no other options.
      text: String(value).replaceAll('$', () => '$$'),
      source,
      sectionSource: source,
      directory: process.cwd(),
    })),
  );
  // A warning would go unread.
  const { warnings } = configurationOf(allOptions, [...readAssignments(files, {}), ...assignments]);
  const unknown = warnings.find((warning) => /^config: .*unknown (option|section)/.test(warning));
  if (unknown !== undefined) throw new OperatorError(unknown.replace(/( and)? is ignored/, ''));
  return assignments;
}

function credentialsIn(cloudsFile: string, url: string): Credentials {
  const password = passwordIn(cloudsFile);
  if (password === undefined) throw new OperatorError(`${cloudsFile} no longer holds the admin's password.`);
  const names = { username: ADMIN, projectName: ADMIN, domainName: DOMAIN.name, regionName: REGION };
  return { authUrl: url + identityCatalogEntry.path, password, ...names };
}

/**
 * Starts a whole cloud in this process, and resolves once it is ready. It reads no environment variable for its
 * settings and handles no signal, so several can run side by side. One that fails to start leaves nothing behind.
 */
export async function startCloud(options: CloudOptions = {}): Promise<Cloud> {
  refuseUnknown(options);
  const { demo, configFiles = [], config = {}, directory, port = 0, adminPassword, log } = options;
  const fleet = typeof options.fleet === 'object' ? fleetOf(options.fleet) : options.fleet;
  const overrides = assignmentsOf(config, configFiles);
  const data = directory === undefined ? await mkdtemp(join(tmpdir(), 'berth-')) : resolve(directory);
  let served: Awaited<ReturnType<typeof serve>> | undefined;
  async function stop(): Promise<void> {
    await served?.stop();
    if (directory === undefined) await rm(data, { recursive: true, force: true });
  }

  try {
    served = await serve(
      { data, listen: { host: '127.0.0.1', port }, config: configFiles, fleet, demo },
      {
        env: { BERTH_ADMIN_PASSWORD: adminPassword },
        print: () => undefined,
        logTo: { write: (line) => log?.(line.trimEnd()) },
        overrides,
      },
    );
    const cloudsFile = cloudsFilePath(data);
    let stopping: Promise<void> | undefined;
    const credentials = credentialsIn(cloudsFile, served.url);
    return { url: served.url, credentials, cloudsFile, stop: () => (stopping ??= stop()) };
  } catch (error) {
    await stop();
    throw error;
  }
}
