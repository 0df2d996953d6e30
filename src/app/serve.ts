import { resolve } from 'node:path';
import type { DestinationStream } from 'pino';
import { systemClock } from '../base/clock.ts';
import { withDeadline } from '../base/deadline.ts';
import { OperatorError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { startCloud, type Cloud, type CloudPlan } from './cloud.ts';
import { configurationOf, readAssignments, type Assignment, type Presets } from './config/index.ts';
import { DEMO_HOSTS, DEMO_RULES, demoPresets } from './demo/hardware.ts';
import { writeDemoRules } from './demo/metal.ts';
import { DEMO_POOLS, startDemoActiveIq } from './demo/storage.ts';
import { furnishDemo, nextSteps } from './demo/tour.ts';
import { readFleetFile, type FleetFile } from './simulator/fleet-file.ts';
import { jsonLog } from './log/json.ts';
import { startPlacementOnly } from './placement-only.ts';
import type { Port } from './port/index.ts';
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
  readonly logTo: DestinationStream;
  readonly metrics?: CloudPlan['metrics'];
  /** Stronger than the files and the variables. */
  readonly overrides?: readonly Assignment[];
}

export interface Served extends Pick<Cloud, 'url' | 'stop'> {
  /** A `stop` that first lets requests finish. Rejects if the rest takes too long, and the process should then exit. */
  shutDown(): Promise<void>;
}

/** How long the parts get to stop once the port has closed. Only a database that does not answer needs so long. */
const STOP_PARTS_MS = 15_000;

function served({ url, drain }: Port, stop: Cloud['stop'], log: Log): Served {
  async function shutDown(): Promise<void> {
    log.info({}, 'stopping');
    await drain();
    await withDeadline({ clock: systemClock, deadlineMs: STOP_PARTS_MS }, stop).catch(() => {
      throw new OperatorError(`Not everything had stopped after ${STOP_PARTS_MS / 1000} s. Is the database answering?`);
    });
  }
  return { url, stop, shutDown };
}

const readyAt = ({ url, publicUrl }: Port): string =>
  `Berth is ready at ${url}${publicUrl === url ? '' : `. Clients call it ${publicUrl}`}.`;

/** Starts a cloud as `berth serve` does. It changes nothing that the whole process shares: `startCloud()` calls it too. */
export async function serve(
  { data, listen, config, fleet, snapshot, demo, placementOnly }: ServeOptions,
  { env, print, logTo, metrics, overrides = [] }: Surroundings,
): Promise<Served> {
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
  const log = jsonLog(logTo, configuration.settings.DEFAULT);
  for (const warning of configuration.warnings) log.warn({}, warning);
  const plan = { directory, listen, configuration, log, metrics, adminPassword: env.BERTH_ADMIN_PASSWORD };

  if (placementOnly) {
    const placement = await startPlacementOnly(plan);
    const tokens =
      placement.cloudsFile === undefined
        ? `checks tokens at ${configuration.settings.keystone_authtoken.auth_url ?? ''}`
        : `has its own users, as no Keystone is named. The admin's credentials are in ${placement.cloudsFile}`;
    print(`${readyAt(placement)} It serves Placement only, and ${tokens}.`);
    return served(placement, () => placement.stop(), log);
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
  print(`${readyAt(cloud)} The admin's credentials are in ${cloud.cloudsFile}.`);
  if (demo) print(nextSteps(cloud));
  return served(cloud, () => cloud.stop().finally(() => standIn?.stop()), log);
}
