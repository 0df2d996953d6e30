import { newUuid } from '../../src/base/ids.ts';
import { faultBody } from '../../src/http/faults.ts';
import { computeVersions } from '../../src/services/compute/api/versions.ts';
import { catalogOptions, catalogRules, startCatalog } from '../../src/services/compute/catalog.ts';
import { mappingTables } from '../../src/services/compute/db/mapping-table.ts';
import { hostOptions, hostRules, startHosts } from '../../src/services/compute/host-admin.ts';
import { placementOptions, startPlacement } from '../../src/services/placement/index.ts';
import { aHost } from './scheduling.ts';
import { afterwards } from './scope.ts';
import { serveApis, settingsOf } from './serve.ts';
import { testStore } from './store.ts';

/** Gives clients by role, each a function of the microversion: `admin('2.53').get('/os-services')`. */
async function serveCompute(routes, rules) {
  const api = { prefix: '/compute', routes, microversions: computeVersions, errorBody: faultBody };
  const { as } = await serveApis([api], [rules]);
  const client =
    (...holder) =>
    (version = '2.1') =>
      as(...holder).at('/compute/v2.1', `compute ${version}`);
  return {
    admin: client('admin', 'ops', 'root'),
    member: client('member', 'alpha', 'ada'),
    reader: client('reader', 'alpha', 'rex'),
    stranger: client('member', 'beta', 'bo'),
  };
}

/** Flavors, key pairs, groups and quotas, in a cloud with the projects ops, alpha and beta. */
export async function testCatalog(quota = {}) {
  const { api: db, settings } = await testStore();
  const { routes, quotas } = await startCatalog({
    db,
    clock: settings.clock,
    settings: settingsOf(catalogOptions, { quota }),
    projectExists: async (_, id) => ['ops', 'alpha', 'beta'].includes(id),
  });
  return { db, quotas, ...(await serveCompute(routes, catalogRules)) };
}

/** Stores a server's mapping, and gives its id. */
export async function addMapping(tx, changes = {}) {
  const owner = { id: newUuid(), project_id: 'alpha', user_id: 'ada', reservation_id: 'r-1', created_at: tx.now };
  const row = { ...owner, alternates: '[]', vcpus: 1, ram_mb: 512, request_spec: '{}', deleting: 0, ...changes };
  await mappingTables(tx).insertInto('server_mappings').values(row).execute();
  return row.id;
}

export const aReport = (changes = {}) => ({ ...aHost('any').report, ...changes });

export const aFleetHost = (name, changes = {}) => ({
  name,
  uuid: newUuid(),
  cell: 'cell1',
  zone: undefined,
  simulated: false,
  report: aReport(),
  ...changes,
});

/** The hosts over a real Placement. The test plays the fleet. Pass `settings` back in for a restart or a replica. */
export async function testHosts(storeSettings = {}) {
  const store = await testStore(storeSettings);
  const [db, { clock, log }] = [store.api, store.settings];
  const placement = await startPlacement({ db, clock, log, settings: settingsOf(placementOptions) });
  const [silent, listeners] = [new Set(), []];
  const fleet = {
    isUp: (name) => !silent.has(name),
    hearOf: () => Promise.resolve(),
    lastSeenAt: () => Date.UTC(2030, 0, 2),
    onLivenessChange: (listener) => listeners.push(listener),
  };
  const hosts = await startHosts({
    db,
    clock,
    log,
    settings: settingsOf(hostOptions),
    fleet,
    placement,
    downCells: async () => [],
  });
  async function stop() {
    await Promise.all([hosts.stop(), placement.stop()]);
    await store.close();
  }
  afterwards(stop);
  const { directory } = hosts;
  const { index } = placement;
  return {
    db,
    directory,
    placement,
    stop,
    settings: store.settings,
    ...(await serveCompute(hosts.routes, hostRules)),
    report: (...reported) => db.write((tx) => hosts.hostsReported(tx, reported)),
    remove: (...removed) => db.write((tx) => hosts.hostsRemoved(tx, removed)),
    traitsOf: (host) => index.traitsOf(index.slotOf(host.uuid)),
    setAnswering(name, up) {
      silent[up ? 'delete' : 'add'](name);
      for (const listener of listeners) listener(name, up);
    },
    addServer: (host) =>
      db.write((tx) => {
        directory.countServer(tx, host, 1);
        return addMapping(tx, { host });
      }),
  };
}

/** The status and the message of a reply, to match a refusal against. */
export async function outcome(pending) {
  const { status, body } = await pending;
  return status < 400 ? `${status}` : `${status} ${Object.values(body)[0].message}`;
}
