import { expect, vi } from 'vitest';
import { decisionsAbout } from '../../../src/decisions/decision-table.ts';
import { ok } from '../../support/client.ts';
import { startTestNetwork } from './service.ts';

/** A fleet whose hosts fail when a test says so, and not after a silence. `zones` gives each gateway's, by name. */
function scriptedFleet(zones) {
  const hostOf = (name, zone, gateway = true) => ({ name, zone, report: { gateway } });
  const hosts = new Map(Object.entries(zones).map(([name, zone]) => [name, hostOf(name, zone)]));
  const down = new Set();
  const heard = {};
  return {
    hosts: async () => [...hosts.values()],
    isUp: (name) => hosts.has(name) && !down.has(name),
    listen: (listener) => Object.assign(heard, listener),
    onLivenessChange: (liveness) => Object.assign(heard, { liveness }),
    setUp(name, isUp) {
      down[isUp ? 'delete' : 'add'](name);
      heard.liveness(name, isUp);
    },
    report: (tx, name, ...facts) => heard.hostsReported(tx, [hosts.set(name, hostOf(name, ...facts)).get(name)]),
    remove: (tx, name) => heard.hostsRemoved(tx, [hosts.get(name)]).then(() => hosts.delete(name)),
  };
}

/** The network service on simulated gateways, with an external network. */
export async function startGateways(zones, settings = {}) {
  const fleet = scriptedFleet(zones);
  const service = await startTestNetwork({ settings, fleet });
  const { admin, db } = service;
  const outside = await admin.create('network', { 'router:external': true });
  await admin.subnet(outside, '203.0.113.0/24');
  const agentOn = async (host) => (await admin.list('agent', `host=${host}`))[0];
  const agentsOf = async ({ id }) => (await ok(admin.get(`/routers/${id}/l3-agents`))).agents;
  async function setUp(host, isUp) {
    fleet.setUp(host, isUp);
    await vi.waitFor(async () => expect((await agentOn(host)).alive).toBe(isUp), { timeout: 20_000, interval: 5 });
  }
  return {
    ...service,
    outside,
    agentOn,
    router: (fields = {}, user = admin) =>
      user.create('router', { external_gateway_info: { network_id: outside.id }, ...fields }),
    /** The preferred one first. */
    hostsOf: async (router) => (await agentsOf(router)).map(({ host }) => host),
    haStatesOf: async (router) => (await agentsOf(router)).map(({ ha_state }) => ha_state),
    async healthOf({ id }) {
      const { status, status_reason } = await admin.show('router', id);
      return status_reason === null ? status : `${status}: ${status_reason}`;
    },
    newestDecision: async ({ id }) => (await db.read((tx) => decisionsAbout(tx, id)))[0],
    enable: async (host, admin_state_up) => admin.update('agent', (await agentOn(host)).id, { admin_state_up }),
    fail: (host) => setUp(host, false),
    revive: (host) => setUp(host, true),
    report: (host, zone, isGateway) => db.write((tx) => fleet.report(tx, host, zone, isGateway)),
    remove: (host) => db.write((tx) => fleet.remove(tx, host)),
  };
}

/** For what rescheduling does in the background. */
export const soon = (probe) => expect.poll(probe, { timeout: 20_000, interval: 5 });
