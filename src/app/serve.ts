import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { destination, pino } from 'pino';
import { startCloud, type Cloud, type CloudPlan } from './cloud.ts';
import { loadConfiguration, type Presets } from './config/index.ts';
import { DEMO_HOSTS, DEMO_RULES, demoPresets } from './demo/hardware.ts';
import { writeDemoRules } from './demo/metal.ts';
import { DEMO_POOLS, startDemoActiveIq } from './demo/storage.ts';
import { furnishDemo, nextSteps } from './demo/tour.ts';
import { readFleetFile } from './fleet-file.ts';
import { startPlacementOnly } from './placement-only.ts';
import { allOptions } from './tables.ts';

export interface ServeOptions {
  readonly data: string;
  readonly listen: CloudPlan['listen'];
  readonly config: readonly string[];
  readonly fleet?: string;
  readonly snapshot?: string;
  readonly demo?: boolean;
  readonly placementOnly?: boolean;
}

/** Starts a cloud as `berth serve` does. The log goes to standard error, and what people read to `print`. */
export async function serve(
  { data, listen, config, fleet, snapshot, demo, placementOnly }: ServeOptions,
  print: (text: string) => void,
): Promise<Pick<Cloud, 'url' | 'stop'>> {
  // V8 would take a search's state for long-lived after one collection in mid-request, and triple every later pause.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const directory = resolve(data);
  const load = (presets: Presets<typeof allOptions>) =>
    loadConfiguration(allOptions, { files: config, env: process.env, presets });
  const twin = snapshot === undefined ? undefined : await (await import('./twin/index.ts')).twinOfFile(snapshot);
  const presets = demo ? demoPresets(directory) : (twin?.presets ?? {});
  const given = load(presets);
  twin?.checkConfiguration(given);
  // A real Active IQ must not inherit the stand-in's plain HTTP.
  const needsStandIn = demo && fleet === undefined && given.settings.netapp_active_iq.aiq_hostname === undefined;
  const standIn = needsStandIn ? await startDemoActiveIq(presets) : undefined;
  const configuration = standIn ? load(standIn.presets) : given;
  const log = pino(
    { level: configuration.settings.DEFAULT.debug ? 'debug' : 'info', base: undefined },
    destination({ dest: 2, sync: true }),
  );
  for (const warning of configuration.warnings) log.warn({}, warning);
  const plan = { directory, listen, configuration, log, adminPassword: process.env.BERTH_ADMIN_PASSWORD };

  if (placementOnly) {
    const placement = await startPlacementOnly(plan);
    const tokens =
      placement.cloudsFile === undefined
        ? `checks tokens at ${configuration.settings.keystone_authtoken.auth_url ?? ''}`
        : `has its own users, as no Keystone is named. The admin's credentials are in ${placement.cloudsFile}`;
    print(`Berth is ready at ${placement.url}. It serves Placement only, and ${tokens}.`);
    return placement;
  }

  const own = fleet === undefined ? undefined : readFleetFile(fleet);
  if (demo) writeDemoRules(directory);
  const cloud = await startCloud({
    ...plan,
    hosts: own?.hosts ?? (demo ? DEMO_HOSTS : undefined),
    pools: own?.pools ?? (demo ? DEMO_POOLS : undefined),
    hasActiveIqStandIn: needsStandIn,
    twin,
    rules: demo ? DEMO_RULES : twin?.rules,
    furnish: demo ? (started) => furnishDemo(started, { directory, withServers: !own, print }) : undefined,
  });
  if (twin) print(twin.describe(configuration));
  print(`Berth is ready at ${cloud.url}. The admin's credentials are in ${cloud.cloudsFile}.`);
  if (demo) print(nextSteps(cloud));
  return { url: cloud.url, stop: () => cloud.stop().finally(() => standIn?.stop()) };
}
