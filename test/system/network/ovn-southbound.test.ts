import { setTimeout as delay } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { OvsdbConnection, parseAddress } from '../../../src/ovsdb/index.ts';
import { ok } from '../../support/client.ts';
import { startOvnCentral } from '../../support/ovn.ts';
import { afterwards } from '../../support/scope.ts';
import { addChassis, ovnConfig, resourcesOf, soon, startOvnCloud } from './ovn-cloud.ts';

const DOWN_MS = 2000;
const TIMING = `[DEFAULT]\nagent_down_time = ${DOWN_MS / 1000}`;

let ovn, cloud, api, network;
const answering = new Set(['id-1', 'gw2', 'compute']);

/** Does what each ovn-controller would with a heartbeat. */
async function echoOnce() {
  const sb = new OvsdbConnection(parseAddress(ovn.sbConnection, '/'), AbortSignal.timeout(5000));
  try {
    const select = { op: 'select', table: 'SB_Global', where: [], columns: ['nb_cfg'] };
    const [{ rows }] = await sb.transact('OVN_Southbound', [select]);
    const echo = (name) => ({ op: 'update', table: 'Chassis_Private', where: [['name', '==', name]], row: rows[0] });
    await sb.transact('OVN_Southbound', [...answering].map(echo));
  } finally {
    sb.close();
  }
}

async function gateways() {
  const { agents } = await ok(cloud.admin.network.get('/agents'));
  return Object.fromEntries(agents.map((agent) => [agent.host, agent]));
}

const shows = (kind, resource, fields) =>
  soon(async () => expect(await api.show(kind, resource)).toMatchObject(fields));

async function bind(logicalPort, chassis) {
  await ovn.sbctl(`wait-until port_binding ${logicalPort}`);
  const id = await ovn.sbctl(`get chassis ${chassis} _uuid`);
  await ovn.sbctl(`set port_binding ${logicalPort} chassis=${id} up=true`);
}

beforeAll(async () => {
  ovn = await startOvnCentral();
  await addChassis(ovn, 'id-1', { hostname: 'gw1', cms: 'enable-chassis-as-gw,availability-zones=east:west', at: 1 });
  await addChassis(ovn, 'gw2', { hostname: '', at: 2 });
  await addChassis(ovn, 'compute', { cms: '', at: 3 });
  const timer = setInterval(() => echoOnce().catch(() => undefined), 100);
  afterwards(() => clearInterval(timer));
  cloud = await startOvnCloud(ovn, TIMING);
  api = resourcesOf(cloud.admin);
  network = { id: await cloud.admin.addNetwork() };
});

describe('hosts', () => {
  it('knows each gateway chassis by its host name, with its zones', async () => {
    await soon(async () => expect(await gateways()).toMatchObject({ gw1: { alive: true }, gw2: { alive: true } }));
    const { availability_zones: zones } = await ok(cloud.admin.network.get('/availability_zones'));
    const names = zones.filter(({ resource }) => resource === 'router').map(({ name }) => name);
    expect(names.sort()).toEqual(['east', 'nova', 'west']);
  });

  it('follows the gateway of a router from one chassis to another', async () => {
    const segment = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet' };
    const network_id = await cloud.admin.addNetwork({ ...segment, cidr: '203.0.113.0/24', 'router:external': true });
    const router = await api.make('router', { ha: true, external_gateway_info: { network_id } });
    const { ports } = await ok(cloud.admin.network.get(`/ports?device_id=${router.id}`));
    for (const [chassis, host] of Object.entries({ 'id-1': 'gw1', gw2: 'gw2' })) {
      await bind(`cr-lrp-${ports[0].id}`, chassis);
      await soon(async () => {
        const { agents } = await ok(cloud.admin.network.get(`/routers/${router.id}/l3-agents`));
        expect(agents.filter(({ ha_state }) => ha_state === 'active')).toMatchObject([{ host }]);
      });
    }
  });

  it('declares a silent chassis dead, and alive when it answers again', async () => {
    answering.delete('gw2');
    await soon(async () => expect(await gateways()).toMatchObject({ gw1: { alive: true }, gw2: { alive: false } }));
    answering.add('gw2');
    await soon(async () => expect((await gateways()).gw2.alive).toBe(true));
  });

  it.each([
    ['ovn-northd', () => process.kill(ovn.northd.pid, 'SIGSTOP'), () => process.kill(ovn.northd.pid, 'SIGCONT')],
    ['southbound database', () => ovn.stop('sb'), () => ovn.start('sb')],
  ])('blames no chassis while the fault is with the %s', async (culprit, halt, resume) => {
    await halt();
    const message = expect.stringContaining(culprit);
    await soon(async () => expect(await api.findings()).toMatchObject([{ kind: 'ovn-unreachable', message }]));
    // What must not happen cannot be polled for.
    await delay(DOWN_MS);
    expect(await gateways()).toMatchObject({ gw1: { alive: true }, gw2: { alive: true } });
    await resume();
    await soon(async () => expect(await api.findings()).toEqual([]));
  });
});

describe('ports', () => {
  it('is ACTIVE only while OVN has it up on the host that it is bound to', async () => {
    const port = await api.make('port', { network_id: network.id, 'binding:host_id': 'gw1' });
    expect(port).toMatchObject({ status: 'DOWN', 'binding:vif_type': 'ovs' });
    await bind(port.id, 'id-1');
    await shows('port', port, { status: 'ACTIVE' });
    expect((await api.edit('port', port, { name: 'renamed' })).status).toBe('ACTIVE');
    expect((await api.edit('port', port, { admin_state_up: false })).status).toBe('DOWN');
    expect((await api.edit('port', port, { admin_state_up: true, 'binding:host_id': 'compute' })).status).toBe('DOWN');
    await bind(port.id, 'compute');
    await shows('port', port, { status: 'ACTIVE' });
    await ovn.sbctl(`lsp-unbind ${port.id}`);
    await shows('port', port, { status: 'DOWN' });
  });

  it('is reported by the audit when its host lacks its physical network', async () => {
    const segment = { 'provider:network_type': 'flat', 'provider:physical_network': 'elsewhere' };
    const network_id = await cloud.admin.addNetwork(segment);
    const port = await api.make('port', { network_id, 'binding:host_id': 'compute' });
    expect(await api.findings()).toMatchObject([{ kind: 'ovn-unmapped', resource: port.id }]);
    await api.edit('port', port, { 'binding:host_id': null });
    expect(await api.findings()).toEqual([]);
  });

  it('does not wait for OVN on a simulated host', async () => {
    const server = await cloud.admin.boot({ networks: [{ uuid: network.id }] });
    const { ports } = await ok(cloud.admin.network.get(`/ports?device_id=${server.id}`));
    expect(ports).toMatchObject([{ status: 'ACTIVE', 'binding:vif_type': 'simulated' }]);
  });

  it('follows the cloud when OVN is turned off and on', async () => {
    const port = await api.make('port', { network_id: network.id, 'binding:host_id': 'compute' });
    for (const [config, status, type] of [
      ['', 'ACTIVE', 'simulated'],
      [ovnConfig(ovn, TIMING), 'DOWN', 'ovs'],
    ]) {
      cloud = await cloud.restart({ config });
      expect(await resourcesOf(cloud.admin).show('port', port)).toMatchObject({ status, 'binding:vif_type': type });
    }
  });
});
