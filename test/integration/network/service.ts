import { mergeOptions } from '../../../src/app/config/index.ts';
import { startParts } from '../../../src/app/parts.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { decisionOptions, startDecisions } from '../../../src/decisions/index.ts';
import { fleetOptions, startFleet } from '../../../src/fleet/index.ts';
import { plainErrorBody } from '../../../src/http/index.ts';
import { Outbox, Sagas } from '../../../src/saga/index.ts';
import { networkOptions, networkRules, startNetwork } from '../../../src/services/network/index.ts';
import { ok } from '../../support/client.ts';
import { testLog } from '../../support/log.ts';
import { afterwards } from '../../support/scope.ts';
import { serveApis, settingsOf } from '../../support/serve.ts';
import { testStore } from '../../support/store.ts';

/** A client that can also make and change a resource by its singular name, and expects that to succeed. */
export function withShortcuts(http) {
  const create = async (name, body = {}) => (await ok(http.post(`/${name}s`, { [name]: body })))[name];
  return {
    ...http,
    create,
    show: async (name, id) => (await ok(http.get(`/${name}s/${id}`)))[name],
    list: async (name, query = '') => (await ok(http.get(`/${name}s?${query}`)))[`${name}s`],
    update: async (name, id, body) => (await ok(http.put(`/${name}s/${id}`, { [name]: body })))[name],
    subnet: (network, cidr, more = {}) =>
      create('subnet', { network_id: network.id, cidr, ip_version: cidr.includes(':') ? 6 : 4, ...more }),
    port: (network, more = {}) => create('port', { network_id: network.id, ...more }),
  };
}

export async function startTestNetwork({ settings = {}, overrides = {}, ...standIns } = {}) {
  const { api: db } = await testStore();
  const base = {
    db,
    clock: systemClock,
    log: testLog(),
    settings: settingsOf(mergeOptions(networkOptions, fleetOptions, decisionOptions), { DEFAULT: settings }),
  };
  const networks = await startParts(base.log, async ({ kept, onStop, stop }) => {
    afterwards(stop);
    const [decisions, fleet] = [await startDecisions(base), await kept(startFleet(base))];
    const [leases, sagas] = [await kept(Outbox.open(base)), await kept(Sagas.open(base))];
    return startNetwork({ ...base, decisions, fleet, leases, sagas, onStop, ...standIns });
  });
  const berthApi = { prefix: '/berth', routes: networks.berthRoutes, errorBody: plainErrorBody };
  const served = await serveApis([networks.api, berthApi], [networkRules], { overrides });
  const as = (...holder) => withShortcuts(served.as(...holder).at('/network/v2.0'));
  return {
    ...served,
    db,
    networks,
    as,
    admin: as('admin', 'ops'),
    berth: served.as('admin', 'ops').at('/berth/v1'),
    red: as('member', 'red'),
    blue: as('member', 'blue'),
  };
}

/** Such as `409 PortInUse`. */
export async function refusalOf(pending) {
  const { status, body } = await pending;
  return `${status} ${body.NeutronError?.type}`;
}

export const addressesOf = (port) => port.fixed_ips.map((ip) => ip.ip_address);
