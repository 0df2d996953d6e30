import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestTwin } from '../../support/cloud.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';

const HOST = 'OS-EXT-SRV-ATTR:host';
const BANDWIDTH = 'NET_BW_EGR_KILOBIT_PER_SEC';
const on = (host, ...names) => names.map((name) => ({ name, host }));
const usual = { VCPU: 1, MEMORY_MB: 1024 };

const snapshot = aSnapshot({
  hosts: [
    { name: 'old-1', vcpus: 2, zone: 'az1', traits: ['COMPUTE_STORAGE_BUS_VIRTIO'] },
    { name: 'old-2', zone: 'az1', disabled: true },
    { name: 'old-3', zone: 'az1', up: false },
    { name: 'new-1', cell: 'cell2', zone: 'az1' },
    { name: 'far-1', cell: 'cell2', zone: 'az2', vcpus: 64 },
  ],
  aggregates: [
    { name: 'first', id: 7, metadata: { availability_zone: 'az1' }, hosts: ['old-1', 'old-2', 'old-3', 'new-1'] },
  ],
  flavors: [{ name: 'small' }, { name: 'large', vcpus: 2, root_gb: 20 }, { name: 'gone', listed: false }],
  images: [
    { name: 'plain', disk_format: 'qcow2' },
    { name: 'ancient', properties: { hw_disk_bus: 'ide' }, listed: false },
  ],
  groups: [{ name: 'apart', policy: 'anti-affinity' }],
  servers: [
    ...on('old-1', 'shown', 'stopped', 'resized', 'reverted', 'deleted'),
    { name: 'pinned', host: 'old-1', zone: 'az1', status: 'SHUTOFF' },
    { name: 'relic', host: 'old-1', flavor: 'gone', image: 'ancient' },
    { name: 'volume', host: 'old-1', image: null, allocations: { [idOf('old-1')]: usual } },
    ...on('old-2', 'left', 'right').map((server) => ({ ...server, group: 'apart' })),
    { name: 'paused', host: 'old-2', status: 'PAUSED' },
    { name: 'stranded', host: 'old-3' },
    { name: 'nowhere', host: 'old-1', status: 'ERROR', allocations: {} },
    { name: 'fast', host: 'old-1', ports: [{ id: idOf('port'), resources: { [BANDWIDTH]: 100 }, traits: [] }] },
  ],
});
const named = (name) => snapshot.servers.find((server) => server.name === name);
named('nowhere').host = null;
named('fast').allocations[idOf('old-1 nic')] = { [BANDWIDTH]: 100 };
for (const host of ['old-1', 'new-1']) {
  const inventory = { total: 1000, reserved: 0, min_unit: 1, max_unit: 1000, step_size: 1, allocation_ratio: 1 };
  const nic = { uuid: idOf(`${host} nic`), name: `${host}:eth0`, parent: idOf(host), traits: [], aggregates: [] };
  snapshot.providers.push({ ...nic, inventories: { [BANDWIDTH]: inventory } });
}
snapshot.other_claims.push({ consumer: idOf('leak'), allocations: { [idOf('new-1')]: { VCPU: 1 } } });

describe('the servers of a twin', () => {
  let twin, admin;
  beforeAll(async () => {
    twin = await startTestTwin(snapshot);
    admin = twin.admin;
  });
  const show = (name) => admin.settled(idOf(name));
  async function act(name, body) {
    await ok(admin.act(idOf(name), body));
    return show(name);
  }
  async function claimOf(name) {
    const { allocations } = await ok(admin.placement.get(`/allocations/${idOf(name)}`));
    return Object.fromEntries(Object.entries(allocations).map(([uuid, { resources }]) => [uuid, resources]));
  }

  it('are in place with their claims, on a host that is overcommitted and in a group that is broken', async () => {
    const { servers } = await ok(admin.compute.get('/servers/detail?all_tenants=1'));
    expect(Object.fromEntries(servers.map((each) => [each.id, [each.name, each[HOST], each.status]]))).toEqual(
      Object.fromEntries(
        snapshot.servers.map(({ id, name, host, status }) => [
          id,
          [name, host, status === 'PAUSED' ? 'ERROR' : status],
        ]),
      ),
    );
    for (const { name, allocations } of snapshot.servers) expect(await claimOf(name)).toEqual(allocations);
    expect(await show('left')).toMatchObject({ tenant_id: 'red', server_groups: [idOf('apart')] });
    expect((await show('paused')).fault.message).toBe('This server was PAUSED in the snapshot.');
    await twin.expectClean();
  });

  it('stop, start and show a console, even where their host could not have made them', async () => {
    for (const name of ['stopped', 'relic']) {
      expect((await act(name, { 'os-stop': null })).status).toBe('SHUTOFF');
      expect((await act(name, { 'os-start': null })).status).toBe('ACTIVE');
    }
    const { output } = await ok(admin.act(idOf('stopped'), { 'os-getConsoleOutput': {} }));
    expect(output).toContain('Simulated boot 2');
  });

  it('resize into another cell, and are confirmed or reverted', async () => {
    for (const name of ['resized', 'reverted'])
      expect((await act(name, { resize: { flavorRef: 'large' } })).status).toBe('VERIFY_RESIZE');
    const { [HOST]: host } = await act('resized', { confirmResize: null });
    expect(await act('reverted', { revertResize: null })).toMatchObject({ [HOST]: 'old-1', status: 'ACTIVE' });
    await twin.expectClean();
    expect((await show('resized')).status).toBe('ACTIVE');
    expect(await claimOf('resized')).toEqual({ [idOf(host)]: { VCPU: 2, MEMORY_MB: 1024, DISK_GB: 20 } });
    expect(await claimOf('reverted')).toEqual(named('reverted').allocations);
  });

  it('keep to a pinned zone, and stay off if they were', async () => {
    expect((await act('pinned', { migrate: null }))[HOST]).toBe('new-1');
    await act('pinned', { confirmResize: null });
    await twin.expectClean();
    expect((await show('pinned')).status).toBe('SHUTOFF');
  });

  it('claim no root disk for a volume, and bandwidth for their ports', async () => {
    const { [HOST]: host, image } = await act('volume', { resize: { flavorRef: 'large' } });
    expect(image).toBe('');
    expect(await claimOf('volume')).toEqual({ [idOf(host)]: { ...usual, VCPU: 2 } });
    await act('fast', { migrate: null });
    expect((await claimOf('fast'))[idOf('new-1 nic')]).toEqual({ [BANDWIDTH]: 100 });
    await twin.expectClean();
  });

  it('are held to their group when they move', async () => {
    const hosts = [(await act('left', { migrate: null }))[HOST], (await act('right', { migrate: null }))[HOST]];
    expect(hosts.sort()).toEqual(['far-1', 'new-1']);
  });

  it.each(['stranded', 'paused', 'nowhere'])(
    'cannot move if, like %s, they could not on the original',
    async (name) => {
      expect((await admin.act(idOf(name), { migrate: null })).status).toBe(409);
    },
  );

  it('are deleted, and joined by new ones', async () => {
    for (const name of ['deleted', 'nowhere', 'paused']) await admin.destroy(idOf(name));
    expect(await claimOf('deleted')).toEqual({});
    expect((await admin.boot({ flavorRef: 'small', imageRef: idOf('plain') })).status).toBe('ACTIVE');
    const { aggregate } = await ok(admin.compute.post('/os-aggregates', { aggregate: { name: 'second' } }));
    expect(aggregate.id).toBe(8);
    await twin.expectClean();
  });

  it('carry on after a restart', async () => {
    const list = async ({ admin }) =>
      (await ok(admin.compute.get('/servers/detail?all_tenants=1'))).servers.map((each) => [
        each.id,
        each[HOST],
        each.status,
      ]);
    const before = await list(twin);
    await twin.stop();
    const again = await startTestTwin(snapshot, { directory: twin.directory, connection: twin.connection });
    expect(await list(again)).toEqual(before);
    await again.expectClean();
  });
});
