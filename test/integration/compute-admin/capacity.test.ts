import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { request } from 'undici';
import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { metalRack, onNetworks } from '../../support/metal-servers.ts';

const SMALL = { vcpus: 4, memory_mb: 8192, disk_gb: 1000 };
const RACK = '机架 <b>';
const HOSTS = [
  hostGroup({
    name: 'gpu',
    cell: 'cell10',
    zone: 'east',
    ...SMALL,
    providers: [
      { name: 'numa0', resources: { PCPU: 16 }, traits: ['HW_NUMA_ROOT'] },
      { name: 'card0', parent: 'numa0', resources: { VGPU: 4 }, traits: ['CUSTOM_GPU'] },
    ],
  }),
  hostGroup({ name: 'b', count: 11, cell: 'cell2', zone: 'west', ...SMALL, traits: ['CUSTOM_NEW'] }),
  hostGroup({ name: 'a', zone: 'west', ...SMALL, allocation_ratio: { VCPU: 4 }, reserved: { MEMORY_MB: 4096 } }),
];

let cloud, admin, nodes;

const service = (action, host, more) =>
  ok(admin.computeAt('2.11').put(`/os-services/${action}`, { host, binary: 'nova-compute', ...more }));

beforeAll(async () => {
  cloud = await startTestCloud({ hosts: HOSTS });
  ({ admin } = cloud);
  const flavorRef = await admin.addFlavor({ vcpus: 2, ram: 4090, disk: 1 });
  for (const host of ['a', 'b-7']) await admin.boot({ flavorRef, host });
  await service('disable-log-reason', 'b-2', { disabled_reason: 'fan' });
  await service('force-down', 'b-3', { forced_down: true });
  const { aggregate } = await ok(admin.compute.post('/os-aggregates', { aggregate: { name: RACK } }));
  await ok(admin.compute.post(`/os-aggregates/${aggregate.id}/action`, { add_host: { host: 'b-10' } }));

  const rack = await metalRack(admin, {});
  nodes = [(await rack.add({ node: { name: 'Taken' } })).uuid];
  await admin.boot({ flavorRef: rack.flavorRef, networks: await onNetworks(admin, 'web') });
  for (const name of ['free', 'broken']) nodes.push((await rack.add({ node: { name } })).uuid);
  await ok(admin.http.at('/baremetal/v1', 'baremetal latest').put(`/nodes/${nodes[2]}/maintenance`, {}));
});

const get = (path) => ok(admin.berth.get(`/capacity${path}`));
const namesFor = async (query) => (await get(`/hosts?${query}`)).hosts.map(({ name, node }) => node?.name ?? name);
const B_HOSTS = Array.from({ length: 11 }, (_, at) => `b-${at + 1}`);

it('gives a tile for each host, by cell and with numbers in their order', async () => {
  const { totals, hosts_per_tile, cells } = (await get('')).capacity;
  expect(totals).toMatchObject({
    hosts: 16,
    simulated: 16,
    down: 1,
    disabled: 2,
    servers: 3,
    nodes: 3,
    nodes_in_use: 1,
  });
  expect(totals.cpu).toEqual({ used: 4, capacity: 16 + 44 + 20 });
  expect(hosts_per_tile).toBe(1);
  expect(cells.map(({ name, state, hypervisors }) => [name, state, hypervisors.name])).toEqual([
    ['cell1', 'up', ['a']],
    ['cell2', 'up', B_HOSTS],
    ['cell10', 'up', ['gpu']],
  ]);
  const [first, second] = cells;
  expect(first.totals.memory).toEqual({ used: 4090, capacity: 4096 });
  // Nearly full is not 100, and nearly empty is not 0.
  expect(first.hypervisors).toMatchObject({ cpu: [13], memory: [99], disk: [1], servers: [1] });
  const only = (host, value) => B_HOSTS.map((name) => (name === host ? value : 0));
  expect(second.hypervisors).toMatchObject({ cpu: only('b-7', 50), disabled: only('b-2', 1), down: only('b-3', 1) });
});

it('shows a node as taken, free or unable to take an instance', async () => {
  const [{ nodes: tiles }] = (await get('')).capacity.cells;
  expect(tiles).toMatchObject({
    name: nodes,
    node_name: ['Taken', 'free', 'broken'],
    cpu: [100, 0, 0],
    disabled: [0, 0, 1],
  });
  const { host } = await get(`/hosts/${nodes[2]}`);
  expect(host).toMatchObject({ node: { name: 'broken', in_use: false }, disabled_reason: 'in maintenance' });
});

it('lets neighbours share a tile when there are more hosts than tiles', async () => {
  const { hosts_per_tile, cells } = (await get('?cell=cell2&tiles=3')).capacity;
  expect(hosts_per_tile).toBe(4);
  expect(cells[0].hypervisors).toMatchObject({
    name: ['b-1', 'b-5', 'b-9'],
    hosts: [4, 4, 3],
    cpu: [0, 13, 0],
    down: [1, 0, 0],
  });
});

it.each([
  ['name=+B-1', ['b-1', 'b-10', 'b-11']],
  ['name=take', ['Taken']],
  ['zone=east', ['gpu']],
  [`aggregate=${encodeURIComponent(RACK)}`, ['b-10']],
  ['trait=CUSTOM_GPU&trait=HW_NUMA_ROOT', ['gpu']],
  ['trait=CUSTOM_GPU&trait=CUSTOM_NEW', []],
  ['state=down', ['b-3']],
  ['state=disabled', ['broken', 'b-2']],
  ['state=ready&cell=cell1', ['a', 'Taken', 'free']],
])('filters the map and the list alike by %s', async (query, names) => {
  expect(await namesFor(query)).toEqual(names);
  expect((await get(`?${query}`)).capacity.totals.hosts).toBe(names.length);
});

it('pages the list, in the order of the map or the fullest first', async () => {
  expect(await namesFor('limit=3&offset=3')).toEqual(['broken', 'b-1', 'b-2']);
  expect(await namesFor('fullest=cpu&limit=3')).toEqual(['b-7', 'a', 'b-1']);
  expect(await namesFor('fullest=memory&limit=2')).toEqual(['a', 'b-7']);
  expect(await get('/hosts?offset=16')).toEqual({ hosts: [], count: 16 });
});

it('lists what can be filtered by', async () => {
  expect((await get('/filters')).filters).toEqual({
    cell: ['cell1', 'cell2', 'cell10'],
    zone: ['east', 'nova', 'west'],
    aggregate: expect.arrayContaining([RACK]),
    trait: expect.arrayContaining(['CUSTOM_BOND', 'CUSTOM_GPU', 'CUSTOM_NEW']),
  });
});

it("shows a host's whole tree, and counts what its children hold", async () => {
  const { providers } = (await get('/hosts/gpu')).host;
  const [root, numa, card] = ['gpu', 'gpu:numa0', 'gpu:card0'].map((wanted) =>
    providers.find(({ name }) => name === wanted),
  );
  expect([root, numa, card].map(({ parent_uuid }) => parent_uuid)).toEqual([null, root.uuid, numa.uuid]);
  const consumer = `/allocations/${randomUUID()}`;
  const owner = { project_id: 'p', user_id: 'u', consumer_generation: null, consumer_type: 'OTHER' };
  await ok(admin.placement.put(consumer, { allocations: { [numa.uuid]: { resources: { PCPU: 5 } } }, ...owner }));
  const { host } = await get('/hosts/gpu');
  await ok(admin.placement.delete(consumer));
  expect(host).toMatchObject({ cell: 'cell10', zone: 'east', cpu: { used: 5, capacity: 20 }, provider_count: 3 });
  expect(host.providers.find(({ uuid }) => uuid === numa.uuid).inventories).toEqual([
    { resource_class: 'PCPU', total: 16, reserved: 0, allocation_ratio: 1, capacity: 16, used: 5 },
  ]);
});

it('compresses the map for a client that accepts it', async () => {
  const headers = { ...admin.http.headers, 'accept-encoding': 'br, gzip' };
  const reply = await request(`${cloud.url}/berth/v1/capacity`, { headers });
  expect(reply.headers).toMatchObject({ 'content-encoding': 'gzip', vary: 'Accept-Encoding' });
  const plain = await ok(admin.berth.get('/capacity', { 'accept-encoding': 'gzip;q=0' }));
  expect(JSON.parse(gunzipSync(await reply.body.arrayBuffer()))).toEqual(plain);
});

it.each([
  ['?state=gone', 400, /one of ready, disabled, down/],
  ['?tiles=0', 400, /at least 1/],
  [`?${'trait=A&'.repeat(33)}`, 400, /At most 32 traits/],
  ['/hosts?fullest=gpu', 400, /one of cpu, memory, disk/],
  ['/hosts?offset=-1', 400, /offset/],
  ['/hosts/nobody', 404, /no compute host named nobody/],
])('refuses %s', async (path, status, message) => {
  const reply = await admin.berth.get(`/capacity${path}`);
  expect([reply.status, reply.body.error.message]).toEqual([status, expect.stringMatching(message)]);
});

it('tells a tenant nothing, not even whether a host exists', async () => {
  const tenant = await admin.addUser('member', 'tenant');
  for (const path of ['', '/filters', '/hosts', '/hosts/gpu', '/hosts/nobody']) {
    expect((await tenant.berth.get(`/capacity${path}`)).status).toBe(403);
  }
});

it('follows a host that arrives after the first answer', async () => {
  const { uuid } = await (await metalRack(admin)).add({ node: { name: 'late' } });
  expect((await get('?cell=cell1')).capacity.cells[0].nodes.name).toEqual([...nodes, uuid]);
});
