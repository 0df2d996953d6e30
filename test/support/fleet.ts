import { simulatedHosts } from '../../src/app/simulator/hosts.ts';
import { simulatedPools } from '../../src/app/simulator/pools.ts';
import { startSimulator } from '../../src/app/simulator/index.ts';
import { conflict, notFound } from '../../src/base/errors.ts';
import { fleetOptions, fleetRules, startFleet } from '../../src/fleet/index.ts';
import { plainErrorBody } from '../../src/http/index.ts';
import { retentionOptions } from '../../src/store/index.ts';
import { afterwards } from './scope.ts';
import { serveApis, settingsOf } from './serve.ts';
import { testStore } from './store.ts';

export { aGuest } from './guests.ts';

export const aHostGroup = (name, changes = {}) => ({ name, vcpus: 8, memory_mb: 8192, disk_gb: 100, ...changes });

export const fenced = (fence, signal = new AbortController().signal) => ({ fence, signal });

/** Records what it hears, and keeps the hosts in `busy`. */
function recordingListener(busyHosts) {
  const heard = { reported: [], removed: [], power: [], busy: new Set(busyHosts) };
  const names = (hosts) => hosts.map(({ name }) => name);
  const listener = {
    hostsReported: async (tx, hosts) => tx.afterCommit(() => heard.reported.push(...names(hosts))),
    async hostsRemoved(tx, hosts) {
      const busy = names(hosts).find((name) => heard.busy.has(name));
      if (busy) throw conflict(`Host ${busy} still has servers.`);
      tx.afterCommit(() => heard.removed.push(...names(hosts)));
    },
    guestPowerChanged: async (tx, change) => tx.afterCommit(() => heard.power.push(change)),
  };
  return { heard, listener };
}

/** A fleet with its simulator, on a new store or on the `settings` of an earlier one. `images` open streams. */
export async function testFleet({
  groups,
  pools,
  busy = [],
  images = {},
  fillTemporary,
  downSeconds = 60,
  ...storeSettings
} = {}) {
  const store = await testStore(storeSettings);
  const { clock, log, directory } = store.settings;
  const settings = settingsOf(fleetOptions, { DEFAULT: { service_down_time: downSeconds } });
  async function openImage(id) {
    if (!images[id]) throw notFound(`Image ${id} has no data.`);
    return images[id]();
  }
  const depot = { openData: openImage, fillTemporary };
  const fleet = await startFleet({ db: store.api, clock, log, settings, images: depot });
  const { heard, listener } = recordingListener(busy);
  fleet.listen(listener);

  const cloud = {
    fleet,
    heard,
    log,
    store,
    settings: store.settings,
    hosts: () => store.api.read((tx) => fleet.hosts(tx)),
    desired: async () =>
      (await store.api.read((tx) => fleet.desiredGuests(tx))).map(({ host, spec }) => ({
        host,
        guestId: spec.id,
        power: spec.power,
      })),
    serve: () =>
      serveApis([{ prefix: '/berth', routes: fleet.berthRoutes, errorBody: plainErrorBody }], [fleetRules], { log }),
    async stop() {
      await cloud.simulator?.stop();
      await fleet.stop();
      await store.close();
    },
  };
  afterwards(cloud.stop);
  try {
    const declared = { hosts: groups && simulatedHosts(groups), pools: pools && simulatedPools(pools) };
    cloud.simulator = await startSimulator({
      fleet,
      directory,
      clock,
      log,
      settings: settingsOf(retentionOptions),
      ...declared,
    });
  } catch (error) {
    await cloud.stop();
    throw error;
  }
  return cloud;
}
