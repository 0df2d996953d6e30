import { helloDisk } from './hello-disk.ts';
import { PHYSICAL_NETWORK } from './metal.ts';
import type { Call } from './own-client.ts';

interface Named {
  readonly id: string;
  readonly name: string;
  readonly status?: string;
  readonly service_profiles?: readonly string[];
}

const WHOLE_NODE = {
  'resources:CUSTOM_METAL': '1',
  'resources:VCPU': '0',
  'resources:MEMORY_MB': '0',
  'resources:DISK_GB': '0',
};

export const FLAVORS = {
  small: { vcpus: 1, ram: 512, disk: 1, specs: {} },
  medium: { vcpus: 4, ram: 8192, disk: 40, specs: {} },
  huge: { vcpus: 8, ram: 65_536, disk: 200, specs: {} },
  'gen1.medium': { vcpus: 4, ram: 8192, disk: 40, specs: { 'trait:CUSTOM_GEN1': 'required' } },
  'gen2.medium': { vcpus: 4, ram: 8192, disk: 40, specs: { 'trait:CUSTOM_GEN2': 'required' } },
  'metal.bonded': { vcpus: 32, ram: 131_072, disk: 900, specs: { ...WHOLE_NODE, 'trait:CUSTOM_BONDED': 'required' } },
};

export const IMAGES = {
  plain: {},
  legacy: { hw_vif_model: 'e1000' },
  modern: { hw_disk_bus: 'scsi', hw_video_model: 'virtio' },
};

const NETWORKS = {
  private: { fields: {}, subnets: { 'private-v4': '10.10.0.0/20', 'private-v6': 'fd00:10::/64' } },
  public: { fields: { 'router:external': true }, subnets: { 'public-v4': '203.0.113.0/24' } },
  fabric: {
    fields: {
      'provider:network_type': 'vlan',
      'provider:physical_network': PHYSICAL_NETWORK,
      'provider:segmentation_id': 100,
    },
    subnets: { 'fabric-v4': '10.20.0.0/24' },
  },
};

/** Makes a thing unless one has its name, so that a first start that was cut short can be finished. */
export async function ensure(call: Call, path: string, name: string, fields: object): Promise<Named> {
  const plural = path.slice(path.lastIndexOf('/') + 1);
  const existing = (await call<Record<string, Named[]>>('GET', path))[plural]?.find((thing) => thing.name === name);
  if (existing) return existing;
  if (plural === 'images') return call<Named>('POST', path, { name, ...fields });
  const singular = plural.slice(0, -1);
  return (await call<Record<string, Named>>('POST', path, { [singular]: { name, ...fields } }))[singular] as Named;
}

/** Makes the demo's flavors, images, networks and subnets, and gives their ids by name. */
export async function furnish(call: Call): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  const { projects } = await call<{ projects: Named[] }>('GET', '/identity/v3/projects?name=admin');
  for (const { id } of projects)
    await call('PUT', `/compute/v2.1/os-quota-sets/${id}`, { quota_set: { instances: -1, cores: -1, ram: -1 } });

  for (const [name, { specs, ...size }] of Object.entries(FLAVORS)) {
    const { id } = await ensure(call, '/compute/v2.1/flavors', name, size);
    await call('POST', `/compute/v2.1/flavors/${id}/os-extra_specs`, { extra_specs: specs });
    ids.set(name, id);
  }
  for (const [name, properties] of Object.entries(IMAGES)) {
    const fields = { disk_format: 'raw', container_format: 'bare', visibility: 'public', ...properties };
    const { id, status } = await ensure(call, '/image/v2/images', name, fields);
    if (status === 'queued') await call('PUT', `/image/v2/images/${id}/file`, helloDisk());
    ids.set(name, id);
  }
  for (const [name, { fields, subnets }] of Object.entries(NETWORKS)) {
    const { id } = await ensure(call, '/network/v2.0/networks', name, fields);
    for (const [subnet, cidr] of Object.entries(subnets)) {
      const range = { network_id: id, cidr, ip_version: cidr.includes(':') ? 6 : 4 };
      ids.set(subnet, (await ensure(call, '/network/v2.0/subnets', subnet, range)).id);
    }
    ids.set(name, id);
  }
  return ids;
}
