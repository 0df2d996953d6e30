import { connect } from '../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../src/cli/cloud-client/find-cloud.ts';
import { carryOut, cloudOf, surveyFor } from '../../src/drain/run/index.ts';
import { takeSnapshot } from '../../src/snapshot/index.ts';
import { ok } from './client.ts';
import { hostGroup } from './cloud.ts';
import { HOST, migrationsOf, movingCloud } from './moves.ts';
import { planOf } from './plans.ts';

const PACE = { minPollMs: 5, maxPollMs: 50, graceMs: 100, retryPausesMs: [1, 1] };
const USUAL = { parallel: 4, perHost: 4, maxFailures: 3, timeoutMs: 40_000, pace: PACE };

export const OLD_AND_NEW = ['old', 'new'].map((name) => hostGroup({ name, cell: name, count: 2 }));

/** The name of a server action, or nothing for another request. */
export const actionOf = ({ method, body }) => (method === 'POST' ? Object.keys(body)[0] : undefined);

/** A cloud whose cell `old` is to be emptied, with the runner in this process. */
export async function drainRig(cloudPlan = {}) {
  const cloud = await movingCloud({ hosts: OLD_AND_NEW, ...cloudPlan });
  const { admin } = cloud;
  const env = { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile };
  const login = await connect(findCloud('berth', { env, cwd: cloud.directory }));
  const services = async () => (await ok(admin.compute.get('/os-services'))).services;
  const through = (intercept) => {
    const request = (service, method, path, options) =>
      intercept({ method, path, body: options.body }, () => login.request(service, method, path, options));
    return cloudOf({ request }, PACE.retryPausesMs);
  };
  const pass = (_request, send) => send();

  const rig = {
    ...cloud,
    services,
    setService: async (host, fields) =>
      ok(admin.compute.put(`/os-services/${(await services()).find((one) => one.host === host).id}`, fields)),
    /** Gives the ids, of one server on each of these hosts. */
    async boot(hosts, fields = {}) {
      const ids = [];
      for (const host of hosts) ids.push((await admin.boot({ host, ...fields })).id);
      return ids;
    },
    plan: async (options) => planOf(await takeSnapshot(login), options),
    survey: (plan) => surveyFor(through(pass), plan, login.userId),
    /** `intercept` is given each request, and the function that sends it. */
    async run(plan, { intercept = pass, ...options } = {}) {
      const api = through(intercept);
      return carryOut(api, await surveyFor(api, plan, login.userId), { ...USUAL, ...options });
    },
    /** Such as `ACTIVE on new-1`. */
    async where(id) {
      const server = await admin.settled(id);
      return `${server.status} on ${server[HOST]}`;
    },
    /** Oldest first. */
    history: async (id) =>
      (await migrationsOf(admin, id)).map(({ migration_type, status }) => `${migration_type} ${status}`).reverse(),
    /** Leaves the cloud as it began, for the next test. */
    async reset() {
      for (const { host, status, forced_down } of await services())
        if (status !== 'enabled' || forced_down) await rig.setService(host, { status: 'enabled', forced_down: false });
      const { servers } = await ok(admin.compute.get('/servers?all_tenants=1'));
      await Promise.all(servers.map(({ id }) => admin.destroy(id)));
      await cloud.expectClean();
    },
  };
  return rig;
}
