import { resolve } from 'node:path';
import { destination, pino, type DestinationStream } from 'pino';
import { startCloud, type Cloud, type CloudPlan } from './cloud.ts';
import { configurationOf, readAssignments, type Assignment, type Presets } from './config/index.ts';
import { DEMO_HOSTS, DEMO_RULES, demoPresets } from './demo/hardware.ts';
import { writeDemoRules } from './demo/metal.ts';
import { DEMO_POOLS, startDemoActiveIq } from './demo/storage.ts';
import { furnishDemo, nextSteps } from './demo/tour.ts';
import { readFleetFile, type FleetFile } from './fleet-file.ts';
import { startPlacementOnly } from './placement-only.ts';
import { allOptions } from './tables.ts';

export interface ServeOptions {
  readonly data: string;
  readonly listen: CloudPlan['listen'];
  readonly config: readonly string[];
  /** A file's path, or what was read from one. */
  readonly fleet?: string | FleetFile;
  readonly snapshot?: string;
  readonly demo?: boolean;
  readonly placementOnly?: boolean;
}

/** All that a cloud takes from the process around it. */
export interface Surroundings {
  readonly env: NodeJS.ProcessEnv;
  /** Takes what people read. */
  readonly print: (text: string) => void;
  /** Standard error, if absent. */
  readonly logTo?: DestinationStream;
  /** Stronger than the files and the variables. */
  readonly overrides?: readonly Assignment[];
}

/** Starts a cloud as `berth serve` does. It changes nothing that the whole process shares: `startCloud()` calls it too. */
export async function serve(
  { data, listen, config, fleet, snapshot, demo, placementOnly }: ServeOptions,
  { env, print, logTo = destination({ dest: 2, sync: true }), overrides = [] }: Surroundings,
): Promise<Pick<Cloud, 'url' | 'stop'>> {
  const directory = resolve(data);
  const load = (presets: Presets<typeof allOptions>) =>
    configurationOf(allOptions, [...readAssignments(config, env), ...overrides], presets);
  const twin = snapshot === undefined ? undefined : await (await import('./twin/index.ts')).twinOfFile(snapshot);
  const presets = demo ? demoPresets(directory) : (twin?.presets ?? {});
  const given = load(presets);
  twin?.checkConfiguration(given);
  // A real Active IQ must not inherit the stand-in's plain HTTP.
  const needsStandIn = demo && fleet === undefined && given.settings.netapp_active_iq.aiq_hostname === undefined;
  const standIn = needsStandIn ? await startDemoActiveIq(presets) : undefined;
  const configuration = standIn ? load(standIn.presets) : given;
  const log = pino({ level: configuration.settings.DEFAULT.debug ? 'debug' : 'info', base: undefined }, logTo);
  for (const warning of configuration.warnings) log.warn({}, warning);
  const plan = { directory, listen, configuration, log, adminPassword: env.BERTH_ADMIN_PASSWORD };

  if (placementOnly) {
    const placement = await startPlacementOnly(plan);
    const tokens =
      placement.cloudsFile === undefined
        ? `checks tokens at ${configuration.settings.keystone_authtoken.auth_url ?? ''}`
        : `has its own users, as no Keystone is named. The admin's credentials are in ${placement.cloudsFile}`;
    print(`Berth is ready at ${placement.url}. It serves Placement only, and ${tokens}.`);
    return placement;
  }

  const own = typeof fleet === 'string' ? readFleetFile(fleet) : fleet;
  if (demo) writeDemoRules(directory);
  const cloud = await startCloud({
    ...plan,
    hosts: own?.hosts ?? (demo ? DEMO_HOSTS : undefined),
    pools: own?.pools ?? (demo ? DEMO_POOLS : undefined),
    hasActiveIqStandIn: needsStandIn,
    twin,
    rules: demo ? DEMO_RULES : twin?.rules,
    furnish: demo ? (started) => furnishDemo(started, { directory, withServers: !own, print }) : undefined,
  }).catch(async (error: unknown) => {
    await standIn?.stop();
    throw error;
  });
  if (twin) print(twin.describe(configuration));
  print(`Berth is ready at ${cloud.url}. The admin's credentials are in ${cloud.cloudsFile}.`);
  if (demo) print(nextSteps(cloud));
  return { url: cloud.url, stop: () => cloud.stop().finally(() => standIn?.stop()) };
}
