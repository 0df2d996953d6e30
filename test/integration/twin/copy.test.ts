import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.ts';
import { connect } from '../../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { takeSnapshot } from '../../../src/snapshot/index.ts';
import { ok } from '../../support/client.ts';
import { startTestTwin } from '../../support/cloud.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';
import { THOROUGH } from '../../support/thorough.ts';

const SEEDS = Array.from({ length: THOROUGH ? 30 : 3 }, (_, at) => at + 1);

const snapshotOf = async ({ cloudsFile, directory }) =>
  takeSnapshot(await connect(findCloud('berth', { env: { OS_CLIENT_CONFIG_FILE: cloudsFile }, cwd: directory })));

const inventory = (total, more) => ({
  total,
  reserved: 0,
  min_unit: 1,
  max_unit: total,
  step_size: 1,
  allocation_ratio: 1,
  ...more,
});

/** Hosts with devices two levels down, disks that are local or shared, and more servers than may fit. */
function randomSnapshot(seed) {
  const random = seededRandom(seed);
  const upTo = (most) => Math.floor(random() * (most + 1));
  const pick = (items) => items[upTo(items.length - 1)];
  const some = (items) => items.filter(() => random() < 0.5);
  const several = (count, prefix, make) =>
    Array.from({ length: count }, (_, at) => ({ name: `${prefix}-${at}`, ...make() }));

  const hosts = several(3 + upTo(6), 'host', () => ({
    cell: pick(['cell1', 'blue', 'green']),
    zone: pick(['usual', 'az1', 'az2']),
    disabled: random() < 0.2,
    up: random() < 0.8,
    hypervisor: { type: 'QEMU', version: pick([6_002_000, 8_000_000]) },
    traits: some(['CUSTOM_GOLD', 'HW_CPU_X86_AVX2', 'COMPUTE_STORAGE_BUS_IDE', 'COMPUTE_NEWER_THAN_BERTH']),
  }));
  const namesOf = (members) => members.map(({ name }) => name);
  const zoned = (name) => ({
    name,
    metadata: { availability_zone: name },
    hosts: namesOf(hosts.filter(({ zone }) => zone === name)),
  });
  const aggregates = [
    zoned('az1'),
    zoned('az2'),
    { name: 'ssd', id: 40, metadata: { ssd: 'true' }, hosts: namesOf(some(hosts)) },
  ];
  const flavors = several(4, 'flavor', () => ({
    vcpus: 1 + upTo(7),
    ram_mb: 512 * (1 + upTo(9)),
    ephemeral_gb: upTo(2),
    is_public: random() < 0.7,
    listed: random() < 0.7,
    extra_specs: Object.fromEntries(
      some([
        ['resources:VGPU', '1'],
        ['trait:CUSTOM_GOLD', 'required'],
      ]),
    ),
  }));
  const images = several(3, 'image', () => ({
    disk_format: pick(['raw', 'qcow2', 'iso']),
    min_ram_mb: pick([0, 256]),
    min_disk_gb: upTo(3),
    listed: random() < 0.7,
    properties: Object.fromEntries(
      some([
        ['hw_disk_bus', 'ide'],
        ['hw_architecture', 'x86_64'],
      ]),
    ),
  }));
  const groups = several(3, 'group', () => {
    const policy = pick(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']);
    return { policy, max_per_host: policy === 'anti-affinity' ? 1 + upTo(1) : 1 };
  });
  const servers = several(10 + upTo(30), 'server', () => {
    const [host, group] = [pick(hosts), pick([undefined, undefined, ...groups])?.name];
    return {
      host: host.name,
      group,
      project: group ? 'red' : pick(['red', 'blue']),
      flavor: pick(flavors).name,
      image: pick(images).name,
      status: pick(['ACTIVE', 'ACTIVE', 'SHUTOFF', 'ERROR']),
      zone: pick([null, host.zone]),
      ...(random() < 0.2 && { hints: { different_host: [idOf('server-0')] } }),
    };
  });
  const snapshot = aSnapshot({ hosts, aggregates, flavors, images, groups, servers });

  const add = (name, parent, inventories, more) =>
    snapshot.providers.push({
      uuid: idOf(name),
      name,
      parent: parent && idOf(parent),
      inventories,
      traits: [],
      aggregates: [],
      ...more,
    });
  const onNfs = new Set(namesOf(some(hosts)));
  for (const root of [...snapshot.providers]) {
    root.inventories.VCPU = inventory(4 + upTo(12), { reserved: upTo(2), allocation_ratio: pick([1, 1.5, 16]) });
    root.inventories.MEMORY_MB = inventory(16_384, { min_unit: 256, max_unit: pick([1024, 8192]), step_size: 256 });
    if (onNfs.has(root.name)) {
      delete root.inventories.DISK_GB;
      root.aggregates.push(idOf('nfs'));
    }
    add(`${root.name}_numa`, root.name, {}, { traits: ['HW_NUMA_ROOT'] });
    add(`${root.name}_gpu`, `${root.name}_numa`, { VGPU: inventory(1 + upTo(3)), CUSTOM_SLICE: inventory(7) });
  }
  add('filer', null, { DISK_GB: inventory(500) }, { traits: ['MISC_SHARES_VIA_AGGREGATE'], aggregates: [idOf('nfs')] });
  for (const { host, flavor, allocations } of snapshot.servers) {
    if (flavors.find(({ name }) => name === flavor).extra_specs['resources:VGPU'])
      allocations[idOf(`${host}_gpu`)] = { VGPU: 1 };
    if (!onNfs.has(host)) continue;
    allocations[idOf('filer')] = { DISK_GB: allocations[idOf(host)].DISK_GB };
    delete allocations[idOf(host)].DISK_GB;
  }
  snapshot.other_claims.push({
    consumer: idOf('leak'),
    allocations: { [idOf(pick(hosts).name)]: { VCPU: 1 + upTo(3) } },
  });
  return snapshot;
}

const keyed = (items, key, view = (item) => item) => Object.fromEntries(items.map((item) => [item[key], view(item)]));
const without = (item, ...keys) => Object.fromEntries(Object.entries(item).filter(([key]) => !keys.includes(key)));

/** In no order. What only servers still have is compared through them, as a flavor's id is then made up. */
function bearingOnScheduling(snapshot) {
  const [flavors, images] = [keyed(snapshot.flavors, 'id'), keyed(snapshot.images, 'id')];
  const listed = (items) =>
    keyed(
      items.filter((item) => item.listed),
      'id',
    );
  return {
    providers: keyed(snapshot.providers, 'uuid', (each) => ({
      ...each,
      traits: each.traits.toSorted(),
      aggregates: each.aggregates.toSorted(),
    })),
    other_claims: snapshot.other_claims,
    hosts: keyed(snapshot.hosts, 'name', ({ service, provider, cell, zone, disabled, up, hypervisor }) => ({
      service,
      provider,
      cell,
      zone,
      disabled,
      up,
      hypervisor,
    })),
    aggregates: keyed(snapshot.aggregates, 'uuid', (each) => ({ ...each, hosts: each.hosts.toSorted() })),
    flavors: listed(snapshot.flavors),
    images: listed(snapshot.images),
    groups: keyed(snapshot.groups, 'id'),
    servers: keyed(snapshot.servers, 'id', (each) => ({
      ...each,
      flavor: without(flavors[each.flavor], 'id', 'is_public'),
      image: without(images[each.image], 'name'),
    })),
  };
}

describe('a snapshot of a twin', () => {
  it.each(SEEDS)('equals the one that the twin came from, with seed %i', async (seed) => {
    const original = randomSnapshot(seed);
    const twin = await startTestTwin(original);
    const copy = await snapshotOf(twin);
    expect(bearingOnScheduling(copy)).toEqual(bearingOnScheduling(original));
    expect(copy.hosts.filter(({ simulated }) => !simulated)).toEqual([]);
    await twin.expectClean();
  });
});

function withMetalAndStorage() {
  const extra_specs = {
    'resources:CUSTOM_GOLD': '1',
    'resources:VCPU': '0',
    'resources:MEMORY_MB': '0',
    'resources:DISK_GB': '0',
  };
  const nic = {
    physical_network: 'fabric',
    category: null,
    vendor: 'acme',
    group: null,
    pxe_enabled: true,
    may_bond: true,
    cabled: true,
  };
  const nodeOf = (name, more) => ({
    uuid: idOf(name),
    name,
    resource_class: 'gold',
    traits: ['CUSTOM_FAST'],
    architecture: 'x86_64',
    provision_state: 'available',
    maintenance: false,
    protected: false,
    has_instance: false,
    has_vifs: false,
    ports: [{ id: idOf(`${name} eth0`), ...nic }],
    port_groups: [],
    ...more,
  });
  const nodes = [
    nodeOf('taken', { provision_state: 'active', has_instance: true }),
    nodeOf('free'),
    nodeOf('broken', {
      maintenance: true,
      ports: [{ id: idOf('member'), ...nic, group: idOf('bond'), cabled: false }],
      port_groups: [
        { id: idOf('bond'), physical_network: 'fabric', category: 'fast', standalone_ports_supported: false },
      ],
    }),
  ];
  const snapshot = aSnapshot({
    hosts: nodes.map(({ name }) => ({
      name,
      service: 'ironic',
      cell: 'metal',
      hypervisor: { type: 'ironic', version: 1 },
    })),
    flavors: [{ name: 'metal', extra_specs }],
    servers: [{ name: 'db', host: 'taken', allocations: { [idOf('taken')]: { CUSTOM_GOLD: 1 } } }],
  });
  for (const root of snapshot.providers)
    Object.assign(root, { inventories: { CUSTOM_GOLD: inventory(1) }, traits: ['CUSTOM_FAST'] });
  const poolOf = (name, free_capacity_gb, dedupe) => ({
    name,
    capabilities: { total_capacity_gb: 1000, free_capacity_gb, provisioned_capacity_gb: 70, dedupe },
  });
  return {
    ...snapshot,
    nodes,
    networks: [
      { id: idOf('storage'), name: 'storage', tags: ['jumbo'], physical_networks: ['fabric'] },
      { id: idOf('private'), name: 'private', tags: [], physical_networks: [] },
    ],
    share_types: [
      {
        id: idOf('thrifty'),
        name: 'thrifty',
        is_public: true,
        extra_specs: { driver_handles_share_servers: 'False', dedupe: 'True' },
      },
    ],
    pools: [poolOf('filer@a#roomy', 900, false), poolOf('filer@a#tight', 100, true)],
  };
}

describe("a twin's nodes, networks and pools", () => {
  it('are as in the snapshot, and take new servers and shares', async () => {
    const original = withMetalAndStorage();
    const twin = await startTestTwin(original);
    const { admin } = twin;
    const copy = await snapshotOf(twin);
    expect(keyed(copy.nodes, 'uuid')).toEqual(keyed(original.nodes, 'uuid'));
    expect(keyed(copy.networks, 'id')).toEqual(keyed(original.networks, 'id'));
    expect(copy.share_types).toEqual(original.share_types);
    expect(keyed(copy.pools, 'name')).toMatchObject(keyed(original.pools, 'name'));
    expect(copy.hosts.map(({ cell, simulated }) => [cell, simulated])).toEqual(Array(3).fill(['metal', true]));
    await twin.expectClean();

    const wish = { flavorRef: 'metal', imageRef: idOf('plain'), networks: [{ uuid: idOf('storage') }] };
    expect(await admin.boot(wish)).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': idOf('free') });
    await ok(admin.act(idOf('db'), { 'os-stop': null }));
    expect((await admin.settled(idOf('db'))).status).toBe('SHUTOFF');
    await admin.destroy(idOf('db'));
    await twin.expectClean();
    expect(await admin.boot(wish)).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': idOf('taken') });

    const shares = admin.http.at('/share/v2');
    const { share } = await ok(
      shares.post('/shares', { share: { share_proto: 'NFS', size: 1, share_type: 'thrifty' } }),
    );
    await twin.expectClean();
    expect((await ok(shares.get(`/shares/${share.id}`))).share).toMatchObject({
      status: 'available',
      host: 'filer@a#tight',
    });
  });
});
