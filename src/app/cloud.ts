import { dirname } from 'node:path';
import { Registry } from 'prom-client';
import { auditRoutes } from '../audit/index.ts';
import { systemClock, type Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { startDecisions } from '../decisions/index.ts';
import { startFleet } from '../fleet/index.ts';
import { plainErrorBody, type Api, type RuleTable } from '../http/index.ts';
import { startNotifications } from '../notifications/index.ts';
import { Outbox, Sagas, type SagaSettings } from '../saga/index.ts';
import { startBaremetal } from '../services/baremetal/index.ts';
import { startCompute, type Compute } from '../services/compute/index.ts';
import { startIdentity } from '../services/identity/index.ts';
import { startImages } from '../services/image/index.ts';
import { startNetwork } from '../services/network/index.ts';
import { startPlacement } from '../services/placement/index.ts';
import { startShares, type Shares } from '../services/share/index.ts';
import { openStore, troubleOf, startPurging } from '../store/index.ts';
import { cloudsFileIn } from './clouds-file.ts';
import { loadPolicy, type Configuration } from './config/index.ts';
import { consoleRoutes } from './routes/console.ts';
import { fixRoutes } from './fixes/routes.ts';
import { onceForTheCloud } from './once.ts';
import { openApiRoute } from './routes/openapi.ts';
import { operatorRoutes } from './routes/operator.ts';
import { startParts, type Parts } from './parts.ts';
import { permissionRoutes } from './routes/permissions.ts';
import { preparePort, type Port } from './port/index.ts';
import { makeProbes } from './port/probes.ts';
import { rehearsalRoutes } from './rehearsal/routes.ts';
import type { SimulatedHost } from './simulator/hosts.ts';
import type { SimulatedPool } from './simulator/pools.ts';
import { startSimulator, type Simulator } from './simulator/index.ts';
import { admitData } from './storage/admission.ts';
import { allRules, catalog, type allOptions } from './tables.ts';
import type { Twin, TwinParts } from './twin/twin.ts';

export interface CloudPlan {
  readonly directory: string;
  readonly listen: { readonly host: string; readonly port: number };
  readonly configuration: Configuration<typeof allOptions>;
  /** With neither of these, the simulated hosts and pools of the last start carry on. */
  readonly hosts?: readonly SimulatedHost[] | undefined;
  readonly pools?: readonly SimulatedPool[] | undefined;
  /** The options for Active IQ lead to the demo's stand-in. */
  readonly hasActiveIqStandIn?: boolean;
  /** Makes it a copy of another cloud. */
  readonly twin?: Twin | undefined;
  /** In place of some defaults. The policy file still has the last word. */
  readonly rules?: RuleTable | undefined;
  /** Used on the first start only. */
  readonly adminPassword?: string | undefined;
  readonly log: Log;
  readonly clock?: Clock;
  /** What `/metrics` has besides the cloud's own. */
  readonly metrics?: Registry;
  /** Runs once the APIs answer and before `/healthz` does, until it has succeeded once on any replica. */
  readonly furnish?: (cloud: Cloud) => Promise<void>;
  readonly sagas?: Pick<SagaSettings, 'decorate' | 'patience'>;
}

export interface Cloud extends Port {
  readonly cloudsFile: string;
  readonly apis: readonly Api[];
  readonly simulator: Simulator;
  /** To put in a great many things at once, while nothing else uses the cloud. */
  readonly inlets: TwinParts;
  readonly scheduler: Compute['scheduler'];
  readonly shareScheduler: Shares['scheduler'];
  issueAdminToken(): Promise<string>;
  stop(): Promise<void>;
}

const withValuesFrom = (table: RuleTable, changes: RuleTable = {}): RuleTable =>
  Object.fromEntries(Object.entries(table).map(([name, rule]) => [name, changes[name] ?? rule]));

/** Starts the parts from the lowest up. Each leaves its way to stop with `onStop`. */
async function assemble(plan: CloudPlan, parts: Parts): Promise<Cloud> {
  const { onStop, kept, stop } = parts;
  const { directory, log, clock = systemClock, metrics = new Registry() } = plan;
  const { settings, cellConnections, cellTransports } = plan.configuration;
  for (const section of ['keystone_authtoken', 'placement_database'] as const) {
    if (plan.configuration.givenIn(section).length > 0)
      log.warn({}, `[${section}] is ignored without --placement-only.`);
  }

  const rules = allRules.map((table) => withValuesFrom(table, plan.rules));
  const policy = loadPolicy(rules, settings.oslo_policy.policy_file, (warning) => log.warn({}, warning));
  const openPort = preparePort(plan, parts);
  const store = await openStore({
    directory,
    connection: settings.database.connection,
    cellConnections,
    clock,
    log,
    metrics,
  });
  onStop(() => store.close());
  const probes = makeProbes(troubleOf(store.api, directory), metrics);
  await admitData(plan.twin ? 'twin' : 'cloud', directory, store.api);
  await plan.twin?.claim(store.api);
  const base = { db: store.api, clock, log, settings, directory, metrics };

  const cloudsFile = cloudsFileIn({ directory, password: plan.adminPassword, log });
  const { adminPassword, onPasswordUnused } = cloudsFile;
  const identity = await startIdentity({ ...base, catalog, adminPassword, onPasswordUnused });
  const placement = await kept(startPlacement(base));
  const images = await kept(startImages(base));
  const decisions = await startDecisions(base);
  const fleet = await kept(startFleet({ ...base, images }));
  const outbox = await kept(Outbox.open(base));
  const notifications = await kept(startNotifications({ ...base, cellTransports, outbox }));
  const sagas = await Sagas.open({ ...base, ...plan.sagas });
  const networks = await startNetwork({ ...base, sagas, decisions, fleet, leases: outbox, onStop });
  const rulesEnabledIn = plan.configuration.sourceOf('conductor', 'enable_trait_based_networking');
  const configDirectory = rulesEnabledIn?.line === undefined ? undefined : dirname(rulesEnabledIn.name);
  const baremetal = await kept(startBaremetal({ ...base, sagas, networks, configDirectory }));
  const { projectExists, authenticate, issueAdminToken } = identity;
  const compute = await startCompute({
    ...base,
    store,
    sagas,
    outbox,
    notifier: notifications.notifier,
    decisions,
    fleet,
    projectExists,
    placement,
    images,
    networks,
    baremetal,
    onStop,
  });
  const simulator = await kept(startSimulator({ ...base, fleet, images, hosts: plan.hosts, pools: plan.pools }));
  const { hasActiveIqStandIn } = plan;
  const shares = await kept(startShares({ ...base, sagas, decisions, fleet, projectExists, hasActiveIqStandIn }));
  const inlets = { db: store.api, identity, placement, images, fleet, networks, baremetal, compute, shares, simulator };
  await plan.twin?.load(inlets);
  await shares.refresh();
  const auditing = auditRoutes({
    ...base,
    sagas,
    audited: [compute, placement, images, networks, baremetal, shares, fleet, notifications],
  });
  // Sagas start after the hosts and stop before them, or a restart would look like a host's failure.
  onStop(() => sagas.stop());
  sagas.resume();
  const purges = [decisions, fleet, notifications, sagas, baremetal, compute, shares].flatMap((part) => part.purges);
  const purging = startPurging(base, purges);
  onStop(() => purging.stop());

  const berthRoutes = [
    openApiRoute,
    ...auditing,
    ...permissionRoutes(rules),
    ...operatorRoutes({ ...base, sagas }),
    ...fixRoutes({ decisions, lookout: compute.lookout, settings }),
    ...rehearsalRoutes({ port: (): Port => port, catalog, plugins: settings.filter_scheduler.plugins }),
    ...[decisions, placement, fleet, baremetal, networks, shares, compute].flatMap((part) => part.berthRoutes),
  ];
  const berthApi = { prefix: '/berth', routes: berthRoutes, errorBody: plainErrorBody };
  const services = [identity, placement, images, networks, baremetal, shares, compute];
  const rootApi = { ...probes.api, routes: [...probes.api.routes, ...consoleRoutes] };
  const apis = [rootApi, berthApi, ...services.map(({ api }) => api)];
  const port = await openPort({ apis, policy, authenticate, probes });
  cloudsFile.publish(port.publicUrl, port.cacert);

  const cloud = {
    ...port,
    cloudsFile: cloudsFile.path,
    apis,
    simulator,
    inlets,
    scheduler: compute.scheduler,
    shareScheduler: shares.scheduler,
    issueAdminToken,
    stop,
  };
  const { furnish } = plan;
  if (furnish) await onceForTheCloud({ ...base, leases: outbox }, 'furnish', () => furnish(cloud));
  probes.mark('ready');
  return cloud;
}

/** Starts a whole cloud in this process. One that fails to start leaves nothing running. */
export const startCloud = (plan: CloudPlan): Promise<Cloud> => startParts(plan.log, (parts) => assemble(plan, parts));
