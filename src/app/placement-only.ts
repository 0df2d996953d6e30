import { Registry } from 'prom-client';
import { auditRoute } from '../audit/index.ts';
import { systemClock } from '../base/clock.ts';
import { plainErrorBody, type Api } from '../http/index.ts';
import { connectToKeystone, startIdentity, type ExternalIdentity } from '../services/identity/index.ts';
import { startPlacement } from '../services/placement/index.ts';
import { openStore, troubleOf, type Database } from '../store/index.ts';
import type { CloudPlan } from './cloud.ts';
import { cloudsFileIn } from './clouds-file.ts';
import { loadPolicy } from './config/index.ts';
import { startParts, type Parts } from './parts.ts';
import { UPSTREAM_PLACEMENT } from './placement-only-options.ts';
import { preparePort, type Port } from './port/index.ts';
import { makeProbes } from './port/probes.ts';
import { admitData } from './storage/admission.ts';
import { allRules } from './tables.ts';

export type PlacementOnlyPlan = Pick<
  CloudPlan,
  'directory' | 'listen' | 'configuration' | 'adminPassword' | 'log' | 'clock' | 'metrics'
>;

export interface PlacementOnly extends Port {
  /** Absent when tokens come from a Keystone. */
  readonly cloudsFile: string | undefined;
  stop(): Promise<void>;
}

/** Nothing if no Keystone is named. */
async function externalIdentity(plan: PlacementOnlyPlan): Promise<ExternalIdentity | undefined> {
  const { configuration, log, clock = systemClock } = plan;
  const settings = configuration.settings.keystone_authtoken;
  if (settings.auth_url !== undefined) return connectToKeystone({ settings, clock, log });
  // Falling back to Berth's own users here would answer 401 to a whole cloud, and not say why.
  const [given] = configuration.givenIn('keystone_authtoken');
  if (given === undefined) return undefined;
  return configuration.fail('keystone_authtoken', given, 'this needs auth_url, the address of Keystone, beside it');
}

async function ownIdentity(plan: PlacementOnlyPlan, db: Database) {
  const { directory, configuration, log, clock = systemClock } = plan;
  const cloudsFile = cloudsFileIn({ directory, password: plan.adminPassword, log });
  const { api, authenticate } = await startIdentity({
    db,
    clock,
    log,
    settings: configuration.settings,
    catalog: [{ type: 'placement', name: 'placement', path: '' }],
    adminPassword: cloudsFile.adminPassword,
    onPasswordUnused: cloudsFile.onPasswordUnused,
  });
  return { api, authenticate, cloudsFile };
}

/** Catalogs name Placement as `http://host:8778` or as `http://host/placement`, so it answers as both. */
function mounted(placement: Api, berth: Api): Api[] {
  return [
    { ...placement, prefix: '', aliasOf: placement.prefix },
    placement,
    berth,
    { ...berth, prefix: placement.prefix + berth.prefix, aliasOf: berth.prefix },
  ];
}

async function assemble(plan: PlacementOnlyPlan, parts: Parts): Promise<PlacementOnly> {
  const { onStop, kept, stop } = parts;
  const { directory, log, clock = systemClock, metrics = new Registry() } = plan;
  const { settings } = plan.configuration;
  const policy = loadPolicy(allRules, settings.oslo_policy.policy_file, (warning) => log.warn({}, warning));
  const openPort = preparePort(plan, parts);
  const keystone = await externalIdentity(plan);
  const connection = settings.placement_database.connection ?? settings.database.connection;
  const store = await openStore({
    directory,
    connection,
    foreign: UPSTREAM_PLACEMENT,
    clock,
    log,
    metrics,
  });
  onStop(() => store.close());
  const probes = makeProbes(troubleOf(store.api, directory), metrics);
  await admitData('placement-only', directory, store.api);

  const identity = keystone ?? (await ownIdentity(plan, store.api));
  const own = 'api' in identity ? identity : undefined;
  const placement = await kept(startPlacement({ db: store.api, clock, log, settings }));

  const routes = [auditRoute({ clock, audited: [placement] }), ...placement.berthRoutes];
  const berthApi = { prefix: '/berth', routes, errorBody: plainErrorBody };
  const port = await openPort({
    // Of two APIs at the root, the first words the 404s.
    apis: [...mounted(placement.api, berthApi), probes.api, ...(own ? [own.api] : [])],
    policy,
    authenticate: identity.authenticate,
    challenge: keystone?.challenge,
    probes,
  });
  own?.cloudsFile.publish(port.publicUrl, port.cacert);
  probes.mark('ready');
  return { ...port, cloudsFile: own?.cloudsFile.path, stop };
}

/** Starts Placement alone, for another cloud's Nova. If it fails to start, it leaves nothing running. */
export const startPlacementOnly = (plan: PlacementOnlyPlan): Promise<PlacementOnly> =>
  startParts(plan.log, (parts) => assemble(plan, parts));
