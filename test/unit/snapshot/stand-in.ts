// A small OpenStack in memory, which pages and fails as the real services do.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { CloudError } from '../../../src/client/cloud-error.ts';
import { checkedSnapshot, takeSnapshot } from '../../../src/snapshot/index.ts';
import { idOf } from '../../support/snapshots.ts';

const PAGE = 2;

export function refuse(status, message = `Refused with ${status}.`) {
  throw new CloudError(status, message);
}

export const FLAVOR = { original_name: 'small', vcpus: 1, ram: 512, disk: 10, ephemeral: 0, swap: 0, extra_specs: {} };
export const CLAIM = { VCPU: 1, MEMORY_MB: 512, DISK_GB: 10 };

const inventory = (total) => ({ total, reserved: 0, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio: 1 });

function paged(key, items, query) {
  const marker = query.get('marker');
  const after = marker === null ? -1 : items.findIndex(({ id }) => id === marker);
  if (marker !== null && after < 0) refuse(400, 'marker not found');
  const from = after + 1 + Number(query.get('offset'));
  // As Nova does with a hypervisor whose service is gone, after it has cut the page.
  return { [key]: items.slice(from, from + PAGE).filter(({ isDropped }) => !isDropped) };
}

export function standIn({ version = '2.93', catalog = ['placement', 'compute', 'image'] } = {}) {
  const cloud = {
    providers: [],
    claims: new Map(),
    hypervisors: [],
    services: [],
    servers: [],
    groups: [],
    aggregates: [],
    flavors: [{ id: '1', name: 'small', vcpus: 1, ram: 512, disk: 10, swap: '', extra_specs: {} }],
    images: [{ id: idOf('image'), name: 'image', disk_format: 'qcow2' }],
    /** Each as `GET compute /flavors/detail?limit=1000 at 2.93`. */
    requests: [],
    mostAtOnce: 0,
    /** Sees each request first. It may change the cloud, refuse, or give a reply. */
    intercept: () => undefined,

    addHost(service, { name = service, zone = 'nova', type = 'QEMU', totals, ...more } = {}) {
      const id = idOf(name);
      const amounts = Object.entries(totals ?? { VCPU: 8, MEMORY_MB: 8192, DISK_GB: 100 });
      const inventories = Object.fromEntries(amounts.map(([key, total]) => [key, inventory(total)]));
      cloud.providers.push({ uuid: id, name, generation: 1, parent_provider_uuid: null, inventories });
      const state = { state: 'up', status: 'enabled' };
      const names = { hypervisor_hostname: name, hypervisor_type: type, service: { host: service } };
      cloud.hypervisors.push({ id, ...names, hypervisor_version: 1, ...state, ...more });
      if (!cloud.services.some(({ host }) => host === service)) cloud.services.push({ host: service, zone, ...state });
    },
    addServer(name, hypervisor, { claim = CLAIM, ...more } = {}) {
      const server = { id: idOf(name), name, status: 'ACTIVE', tenant_id: 'red', flavor: FLAVOR };
      cloud.servers.push(Object.assign(server, { image: { id: idOf('image') } }, more));
      cloud.put(server, hypervisor, claim);
      return server;
    },
    put(server, hypervisor, claim = CLAIM) {
      server['OS-EXT-SRV-ATTR:host'] = cloud.hypervisors.find(({ id }) => id === idOf(hypervisor)).service.host;
      server['OS-EXT-SRV-ATTR:hypervisor_hostname'] = hypervisor;
      cloud.claims.set(server.id, { [idOf(hypervisor)]: { resources: claim } });
    },
    async take(options) {
      const snapshot = await takeSnapshot(client, { pausesMs: [0, 0, 0], ...options });
      return checkedSnapshot(JSON.parse(JSON.stringify(snapshot)), (cause) => refuse(0, cause));
    },
  };

  function placement([kind, id, part]) {
    if (kind === '') return { versions: [{ max_version: '1.36' }] };
    if (kind === 'allocations') {
      const allocations = cloud.claims.get(id);
      return allocations
        ? { allocations, project_id: 'red', user_id: 'ann', consumer_generation: 1 }
        : { allocations: {} };
    }
    if (id === undefined) return { resource_providers: cloud.providers, resource_classes: [], traits: [] };
    const holders = [...cloud.claims]
      .filter(([, held]) => id in held)
      .map(([uuid]) => [uuid, { consumer_generation: 1 }]);
    const { inventories } = cloud.providers.find(({ uuid }) => uuid === id);
    const parts = { inventories, traits: [], aggregates: [], allocations: Object.fromEntries(holders) };
    return { resource_provider_generation: 1, [part]: parts[part] };
  }

  function compute([kind, id, part], query) {
    if (kind === '') return { version: { version } };
    if (part === 'os-extra_specs') return { extra_specs: { 'trait:CUSTOM_OLD': 'required' } };
    if (kind === 'os-services') return { services: cloud.services };
    if (kind === 'os-aggregates') return { aggregates: cloud.aggregates };
    if (kind === 'os-server-groups') return paged('server_groups', cloud.groups, query);
    const key = kind.replace('os-', '');
    if (id === 'detail') return paged(key, cloud[key], query);
    return { server: cloud.servers.find((server) => server.id === id) ?? refuse(404) };
  }

  const image = (_, query) => paged('images', query.has('os_hidden') ? [] : cloud.images, query);

  let atOnce = 0;
  const client = {
    isBerth: false,
    has: (type) => catalog.includes(type),
    urlOf: (type) => `http://127.0.0.1/${type}${type === 'compute' ? '/v2.1/project' : ''}`,
    async request(type, method, target, options) {
      const line = `${method} ${type} ${target} at ${options.version}`;
      cloud.requests.push(line);
      cloud.mostAtOnce = Math.max(cloud.mostAtOnce, ++atOnce);
      await nextTurn();
      atOnce--;
      const [path, search] = target.split('?');
      const answer = () => ({ placement, compute, image })[type](path.split('/').slice(1), new URLSearchParams(search));
      return structuredClone(cloud.intercept(line) ?? answer());
    },
  };
  return cloud;
}
