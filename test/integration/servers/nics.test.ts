import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { runHost } from '../../../src/agent/host.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { hostGroup } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { HOST, movingCloud, perform } from '../../support/moves.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

/** Joins as a real host does, with a driver that only keeps each guest's latest spec, and gives those. */
async function addHost({ url, admin }, name, plugsGuests) {
  const guests = new Map();
  const guest = {
    ensure: async (spec) => (guests.set(spec.id, spec), { power: spec.power }),
    ensureGone: async (id) => guests.delete(id),
    observe: async () => new Map([...guests].map(([id, { power }]) => [id, { state: { power } }])),
  };
  const [{ report }] = simulatedHosts([hostGroup()]);
  const { token } = (await ok(admin.berth.post('/join-tokens', { join_token: {} }))).join_token;
  const stop = new AbortController();
  await new Promise((onMember, reject) => {
    const settings = {
      directory: scratchDirectory(),
      url: `${url}/berth`,
      name,
      joinToken: async () => token,
      openDrivers: async () => ({
        drivers: { guest },
        report: { ...report, hypervisor: { type: 'QEMU', version: 1 }, plugsGuests },
      }),
      onMember,
      clock: systemClock,
      log: testLog({ quiet: true }),
    };
    const running = runHost(settings, stop.signal).catch(reject);
    afterwards(() => (stop.abort(), running));
  });
  return guests;
}

function linksOf({ configDrive }) {
  const { data } = configDrive.find(({ path }) => path.endsWith('network_data.json'));
  return JSON.parse(atob(data)).links.map((link) => link.ethernet_mac_address);
}

it('gives a guest no NIC without OVN, and describes none on its config drive', async () => {
  const cloud = await movingCloud({ hosts: [] });
  const [able, unable] = [await addHost(cloud, 'able', true), await addHost(cloud, 'unable', false)];
  const networks = [{ uuid: await cloud.admin.addNetwork() }];
  for (const [host, guests] of Object.entries({ able, unable })) {
    const { id } = await cloud.admin.boot({ host, networks, config_drive: true });
    expect([guests.get(id).nics, linksOf(guests.get(id))]).toEqual([undefined, []]);
  }
});

describe('with OVN', () => {
  let admin, able, networks;

  beforeAll(async () => {
    // Nothing listens there. Servers do not wait for OVN.
    const [nb, sb] = ['nb', 'sb'].map((name) => join(scratchDirectory(), name));
    const config = `[ovn]\novn_nb_connection = unix:${nb}\novn_sb_connection = unix:${sb}\n`;
    const cloud = await movingCloud({ hosts: [hostGroup({ name: 'simulated' })], config });
    ({ admin } = cloud);
    able = await addHost(cloud, 'able', true);
    // An older agent does not say.
    await addHost(cloud, 'unable', undefined);
    networks = [
      { uuid: await admin.addNetwork() },
      { uuid: await admin.addNetwork({ cidr: '10.1.0.0/24', mtu: 1300 }) },
    ];
  });

  it('gives a guest one NIC for each port, in order', async () => {
    const { id } = await admin.boot({ host: 'able', networks, config_drive: true });
    const { ports } = await ok(admin.network.get(`/ports?device_id=${id}`));
    const [first, second] = networks.map(({ uuid }) => ports.find((port) => port.network_id === uuid));
    expect(able.get(id).nics).toEqual([
      { portId: first.id, mac: first.mac_address, mtu: 1442 },
      { portId: second.id, mac: second.mac_address, mtu: 1300 },
    ]);
    expect(linksOf(able.get(id))).toEqual([first.mac_address, second.mac_address]);
  });

  it.each([{ host: 'unable' }, { availability_zone: ':unable' }])(
    'keeps a server with ports off a host that cannot plug it in, asked for by %j',
    async (place) => {
      const { status, fault } = await admin.boot({ ...place, networks });
      expect([status, fault.message]).toEqual(['ERROR', expect.stringContaining('cannot connect a guest')]);
      expect(await admin.boot(place)).toMatchObject({ status: 'ACTIVE', [HOST]: 'unable' });
    },
  );

  it('does not move one there either', async () => {
    const { id } = await admin.boot({ host: 'able', networks });
    expect(await perform(admin, id, { migrate: { host: 'unable' } })).toMatchObject({ [HOST]: 'able' });
    expect(JSON.stringify(await ok(admin.berth.get(`/decisions/${id}`)))).toContain('cannot-plug');
  });

  it('still uses simulated hosts', async () => {
    expect(await admin.boot({ host: 'simulated', networks })).toMatchObject({ status: 'ACTIVE' });
  });
});
