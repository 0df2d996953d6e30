import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';

export const HOSTS = [
  { name: 'old-1', cell: 'cell1' },
  { name: 'old-2', cell: 'cell1' },
  { name: 'old-3', cell: 'cell1' },
  { name: 'new-1', cell: 'cell2', settings: 'cpu_allocation_ratio = 2' },
  { name: 'new-2', cell: 'cell2', settings: 'reserved_host_memory_mb = 2048' },
  { name: 'new-3', cell: 'cell2' },
];

export const SCHEDULING = `[scheduler]
query_placement_for_image_type_support = true
[filter_scheduler]
enabled_filters = ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter,AggregateInstanceExtraSpecsFilter
ram_weight_multiplier = 2.0
`;

const AGGREGATES = {
  east: { hosts: ['old-1', 'old-2', 'new-1', 'new-2'], metadata: { availability_zone: 'east' } },
  west: { hosts: ['old-3', 'new-3'], metadata: { availability_zone: 'west' } },
  fast: { hosts: ['old-2', 'new-2'], metadata: { ssd: 'true' } },
};

const FLAVORS = {
  small: { vcpus: 1, ram: 512, disk: 10 },
  wide: { vcpus: 8, ram: 1024, disk: 10, swap: 512, 'OS-FLV-EXT-DATA:ephemeral': 5 },
  large: { vcpus: 2, ram: 3072, disk: 20 },
  ssd: { vcpus: 1, ram: 1536, disk: 10, specs: { 'aggregate_instance_extra_specs:ssd': 'true' } },
  gen1: { vcpus: 1, ram: 1024, disk: 10, specs: { 'trait:CUSTOM_GEN1': 'required' } },
  gen2: { vcpus: 2, ram: 1024, disk: 10, specs: { 'trait:CUSTOM_GEN2': 'required' } },
  private: { vcpus: 1, ram: 256, disk: 1, 'os-flavor-access:is_public': false },
  retired: { vcpus: 1, ram: 640, disk: 5 },
};

export const serversOf = async (compute, path = '/servers/detail?all_tenants=1') => {
  const { servers, servers_links: links } = await ok(compute.get(path));
  return links ? [...servers, ...(await serversOf(compute, links[0].href.slice(compute.baseUrl.length)))] : servers;
};

/** Gives the server once Nova has built it, or has failed to. */
export async function boot(compute, server, hints) {
  const made = await ok(
    compute.post('/servers', { server: { networks: 'none', ...server }, 'os:scheduler_hints': hints }),
  );
  return eventually(`${server.name} to be built`, async () => {
    const found = (await ok(compute.get(`/servers/${made.server.id}`))).server;
    return found.status !== 'BUILD' && found;
  });
}

/** Two generations of hosts in two zones, one of them disabled, and servers on the old ones. Gives the images' ids. */
export async function furnish({ compute, placement, glance }) {
  for (const trait of ['CUSTOM_GEN1', 'CUSTOM_GEN2']) await ok(placement.put(`/traits/${trait}`));
  for (const { uuid, name } of (await ok(placement.get('/resource_providers'))).resource_providers) {
    const path = `/resource_providers/${uuid}/traits`;
    const now = await ok(placement.get(path));
    const generation = name.startsWith('old') ? 'CUSTOM_GEN1' : 'CUSTOM_GEN2';
    await ok(placement.put(path, { ...now, traits: [...now.traits, generation] }));
  }
  for (const [name, { hosts, metadata }] of Object.entries(AGGREGATES)) {
    const { aggregate } = await ok(compute.post('/os-aggregates', { aggregate: { name } }));
    const act = (body) => ok(compute.post(`/os-aggregates/${aggregate.id}/action`, body));
    await act({ set_metadata: { metadata } });
    for (const host of hosts) await act({ add_host: { host } });
  }
  for (const [name, { specs = {}, ...size }] of Object.entries(FLAVORS)) {
    await ok(compute.post('/flavors', { flavor: { id: name, name, ...size } }));
    await ok(compute.post(`/flavors/${name}/os-extra_specs`, { extra_specs: specs }));
  }
  const images = {
    plain: await glance.addImage('plain', { hw_disk_bus: 'virtio', licence_key: 'hush-image' }),
    modern: await glance.addImage('modern', { 'trait:CUSTOM_GEN2': 'required', visibility: 'community' }),
    qcow: await glance.addImage('qcow', { disk_format: 'qcow2' }),
    arm: await glance.addImage('arm', { hw_architecture: 'aarch64', os_hidden: true }),
    gone: await glance.addImage('gone'),
  };
  const policy = { name: 'apart', policy: 'anti-affinity' };
  const group = (await ok(compute.post('/os-server-groups', { server_group: policy }))).server_group.id;
  const secrets = { user_data: btoa('hush-data'), metadata: { key: 'hush-metadata' } };
  for (const [name, flavorRef, where, hints] of [
    ['web-1', 'small', { host: 'old-1', ...secrets }, { group }],
    ['web-2', 'small', { host: 'old-2' }, { group }],
    ['db', 'ssd', { host: 'old-2' }],
    ['legacy-1', 'gen1', { host: 'old-1' }],
    ['legacy-2', 'gen1', { host: 'old-3' }],
    ['pinned', 'wide', { host: 'old-1', availability_zone: 'east' }],
    ['orphan', 'retired', { host: 'old-2', imageRef: images.gone }],
    ['settled', 'gen2', { host: 'new-1' }],
    ['failed', 'small', { imageRef: images.arm }],
  ])
    await boot(compute, { name, flavorRef, imageRef: images.plain, ...where }, hints);
  await ok(compute.delete('/flavors/retired'));
  await ok(glance.delete(`/images/${images.gone}`));
  const [service] = (await ok(compute.get('/os-services?host=new-3'))).services;
  await ok(compute.put(`/os-services/${service.id}`, { status: 'disabled', disabled_reason: 'a fan' }));
  return { images, group };
}

/** Boots `count` servers in one request, and deletes them again. Gives how many each host got, or nothing if it failed. */
export async function tryInNova({ compute, until }, server, count, hints) {
  const body = { name: 'trial', networks: 'none', min_count: count, max_count: count, ...server };
  await ok(compute.post('/servers', { server: body, 'os:scheduler_hints': hints }));
  const trials = () => serversOf(compute, '/servers/detail?name=trial');
  const made = await until(async () => {
    const found = await trials();
    if (found.length < count || found.some(({ status }) => status === 'BUILD')) throw new Error('Still building.');
    return found;
  });
  for (const { id } of made) await ok(compute.delete(`/servers/${id}`));
  await until(async () => {
    if ((await trials()).length > 0) throw new Error('Still deleting.');
  });
  const hosts = made.map((each) => each['OS-EXT-SRV-ATTR:host']);
  if (hosts.includes(null)) return undefined;
  return Object.fromEntries(hosts.map((host) => [host, hosts.filter((each) => each === host).length]));
}
