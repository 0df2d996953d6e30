import { randomBytes, randomUUID } from 'node:crypto';
import { newMac } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { BOND_RULES } from '../../support/metal-servers.ts';
import { perform } from '../../support/moves.ts';
import { addVif, nodeAs } from '../../support/provisioning.ts';
import { hostReport, joinRequest } from './furnishings.ts';
import { shareAdministrationBodies } from './share-administration.ts';
import { shareBodies } from './shares.ts';

export const PUBLIC_KEY = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}`;

let serial = 0;
const name = () => `name-${++serial}`;

/** The query that a route needs, or one that its other parameters depend on. */
export const queriesFor = (ids) => ({
  'GET /share/v2/share-access-rules': { share_id: ids.shares },
  'GET /placement/usages': { project_id: 'p', user_id: 'u', consumer_type: 'INSTANCE' },
  'GET /placement/resource_providers': { resources: 'VCPU:1', required: 'CUSTOM_THING', name: 'provider' },
  'GET /placement/allocation_candidates': { resources: 'VCPU:1', resources_A: 'DISK_GB:1', group_policy: 'none' },
  'GET /image/v2/images': { sort: 'name:asc', size_min: '1', created_at: 'gt:2020-01-01', name: 'in:a,b', tag: 'a' },
});

/** For each route that takes a body, a function that gives a valid one. A key ends with the action, if there is one. */
export function validBodies(admin, ids) {
  const generation = async () => ({
    resource_provider_generation: (await ok(admin.placement.get(`/resource_providers/${ids.resource_providers}`)))
      .generation,
  });
  const inventory = { total: 1000, reserved: 1, allocation_ratio: 2 };
  const inventories = async () => ({ ...(await generation()), inventories: { VCPU: inventory } });
  const claim = async (consumer) => ({
    allocations: { [ids.resource_providers]: { resources: { VCPU: 1 } } },
    project_id: 'p',
    user_id: 'u',
    consumer_type: 'INSTANCE',
    consumer_generation: (await ok(admin.placement.get(`/allocations/${consumer}`))).consumer_generation ?? null,
  });
  const claims = async (consumer = randomUUID()) => ({ [consumer]: await claim(consumer) });
  const atRest = (body) => async () => {
    await eventually('the last operation', async () => (await admin.operations()).length === 0);
    if ((await admin.settled(ids.servers)).status === 'VERIFY_RESIZE')
      await perform(admin, ids.servers, { revertResize: null });
    return body;
  };
  const afterMove = (body) => async () => {
    await perform(admin, ids.servers, await atRest({ migrate: null })());
    return body;
  };
  const nodeAtRest = (bodyFor) => () => nodeAs(admin, { uuid: ids.nodes }).atRest().then(bodyFor);
  const service = { host: 'joined', binary: 'nova-compute' };
  const domain = { name: 'Default' };
  const route = { destination: '10.9.0.0/16', nexthop: '10.0.0.9' };
  const subnet = (net) => ({
    allocation_pools: [{ start: `${net}.2`, end: `${net}.250` }],
    gateway_ip: `${net}.1`,
    dns_nameservers: ['10.0.0.2'],
    host_routes: [route],
  });
  const port = { fixed_ips: [{ subnet_id: ids.subnets }], 'binding:profile': { a: 1 }, device_id: 'device' };
  const gateway = async () => {
    const { floatingip } = await ok(admin.network.get(`/floatingips/${ids.floatingips}`));
    return { network_id: floatingip.floating_network_id, enable_snat: true };
  };
  const extraRoutes = () => ({ router: { routes: [{ ...route, nexthop: '172.24.255.9' }] } });
  const newInterface = async () => {
    const { network } = await ok(admin.network.post('/networks', { network: {} }));
    const cidr = `fd00:${(++serial).toString(16)}::/64`;
    const { subnet } = await ok(
      admin.network.post('/subnets', { subnet: { network_id: network.id, ip_version: 6, cidr } }),
    );
    return { subnet_id: subnet.id };
  };
  const vlan = { 'provider:network_type': 'vlan', 'provider:segmentation_id': 5 };
  const profile = { service_profile: { driver: 'ha', metainfo: '{"max_routers": 9}', enabled: true } };
  const ticket = { kind: 'guest', id: ids.servers, fence: 1, revision: 1 };
  const patch = (values) => Object.entries(values).map(([path, value]) => ({ op: 'add', path: `/${path}`, value }));
  const below = (prefix, bodies) => Object.entries(bodies).map(([key, body]) => [key.replace(' ', ` ${prefix}`), body]);

  return Object.fromEntries([
    ...below('/identity/v3', {
      'POST /auth/tokens': () => ({
        auth: {
          identity: { methods: ['password'], password: { user: { name: 'admin', domain, password: 'secret' } } },
          scope: { project: { name: 'admin', domain } },
        },
      }),
      'POST /users': () => ({ user: { name: name(), password: 'secret', email: 'a@example.com' } }),
      'PATCH /users/:user': () => ({ user: { name: name(), default_project_id: ids.projects } }),
      'POST /users/:user/password': async () => {
        await ok(admin.identity.patch(`/users/${ids.users}`, { user: { password: 'old', enabled: true } }));
        return { user: { original_password: 'old', password: 'new' } };
      },
      'POST /projects': () => ({ project: { name: name(), tags: ['a'] } }),
      'PATCH /projects/:project': () => ({ project: { name: name(), tags: ['a'] } }),
      'PUT /projects/:project/tags': () => ({ tags: ['word'] }),
      'POST /roles': () => ({ role: { name: name() } }),
      'PATCH /roles/:role': () => ({ role: { name: name() } }),
    }),
    ...below('/image/v2/images', {
      'POST ': () => ({ id: randomUUID(), name: 'a', owner: 'a', disk_format: 'raw', min_ram: 1, tags: ['a'], k: 'v' }),
      'PATCH /:id': () => patch({ name: 'a', k: 'v' }),
      'POST /:id/members': () => ({ member: name() }),
      'PUT /:id/members/:member': () => ({ status: 'accepted' }),
    }),
    ...below('/network/v2.0', {
      'PUT /quotas/:project': () => ({ quota: { force: true } }),
      'POST /networks': () => ({ network: { ...vlan, 'provider:physical_network': name(), mtu: 1400, tags: ['a'] } }),
      'PUT /networks/:id': () => ({ network: { description: 'a', mtu: 1400 } }),
      'POST /subnets': async () => {
        const { network } = await ok(admin.network.post('/networks', { network: {} }));
        return { subnet: { network_id: network.id, ip_version: 4, cidr: '10.1.0.0/24', ...subnet('10.1.0') } };
      },
      'PUT /subnets/:id': () => ({ subnet: subnet('10.0.0') }),
      'POST /ports': () => ({ port: { network_id: ids.networks, ...port } }),
      'PUT /ports/:id': () => ({ port }),
      'PUT /networks/:id/tags': () => ({ tags: ['word'] }),
      'PUT /subnets/:id/tags': () => ({ tags: ['word'] }),
      'PUT /ports/:id/tags': () => ({ tags: ['word'] }),
      'POST /ports/:id/bindings': async () => {
        await admin.network.delete(`/ports/${ids.ports}/bindings/other`);
        return { binding: { host: 'other', profile: { a: 1 } } };
      },
      'PUT /ports/:id/bindings/:host': () => ({ binding: { profile: { a: 1 } } }),
      'POST /security-groups': () => ({
        security_group: { name: 'a', project_id: admin.projectId, stateful: false, tags: ['a'] },
      }),
      'PUT /security-groups/:id': () => ({ security_group: { name: 'a', stateful: true } }),
      'PUT /security-groups/:id/tags': () => ({ tags: ['word'] }),
      'POST /security-group-rules': () => ({
        security_group_rule: {
          security_group_id: ids['security-groups'],
          direction: 'ingress',
          ethertype: 'IPv4',
          protocol: 'tcp',
          port_range_min: 1,
          port_range_max: ++serial,
          remote_ip_prefix: '10.0.0.0/8',
        },
      }),
      'POST /flavors': () => ({ flavor: { name: 'a', service_type: 'L3_ROUTER_NAT', service_profiles: [] } }),
      'PUT /flavors/:id': () => ({ flavor: { description: 'a', enabled: true } }),
      'POST /flavors/:id/service_profiles': async () => {
        const { service_profile } = await ok(admin.network.post('/service_profiles', profile));
        return { service_profile: { id: service_profile.id } };
      },
      'POST /service_profiles': () => profile,
      'PUT /service_profiles/:id': () => profile,
      'POST /routers': async () => ({ router: { ha: false, flavor_id: null, external_gateway_info: await gateway() } }),
      'PUT /routers/:id': async () => ({
        router: { ...extraRoutes().router, admin_state_up: false, external_gateway_info: await gateway() },
      }),
      'PUT /routers/:id/tags': () => ({ tags: ['word'] }),
      'PUT /routers/:id/add_router_interface': newInterface,
      'PUT /routers/:id/remove_router_interface': async () => {
        const body = await newInterface();
        await ok(admin.network.put(`/routers/${ids.routers}/add_router_interface`, body));
        return body;
      },
      'PUT /routers/:id/add_extraroutes': extraRoutes,
      'PUT /routers/:id/remove_extraroutes': extraRoutes,
      'POST /floatingips': async () => ({
        floatingip: { floating_network_id: (await gateway()).network_id, project_id: admin.projectId },
      }),
      'PUT /floatingips/:id': () => ({ floatingip: { port_id: null, description: 'a' } }),
      'PUT /floatingips/:id/tags': () => ({ tags: ['word'] }),
      'PUT /agents/:id': () => ({ agent: { description: 'a' } }),
      'POST /agents/:id/l3-routers': () => ({ router_id: ids.routers }),
      'POST /qos/policies': () => ({ policy: { name: 'a', shared: false, tags: ['a'] } }),
      'PUT /qos/policies/:id': () => ({ policy: { name: 'a' } }),
      'PUT /qos/policies/:id/tags': () => ({ tags: ['word'] }),
      'PUT /policies/:id/tags': () => ({ tags: ['word'] }),
      'POST /qos/policies/:id/minimum_bandwidth_rules': async () => {
        const path = `/qos/policies/${ids.policies}/minimum_bandwidth_rules`;
        const others = (await ok(admin.network.get(`${path}?direction=ingress`))).minimum_bandwidth_rules;
        for (const { id } of others) await admin.network.delete(`${path}/${id}`);
        return { minimum_bandwidth_rule: { min_kbps: 1, direction: 'ingress' } };
      },
      'PUT /qos/policies/:id/minimum_bandwidth_rules/:rule': () => ({ minimum_bandwidth_rule: { min_kbps: 2 } }),
    }),
    ...below('/placement', {
      'POST /resource_providers': () => ({ name: name(), uuid: randomUUID() }),
      'PUT /resource_providers/:uuid': () => ({ name: name() }),
      'POST /resource_providers/:uuid/inventories': async () => {
        const resource_class = `CUSTOM_N${++serial}`;
        await ok(admin.placement.put(`/resource_classes/${resource_class}`));
        return { ...inventory, resource_class };
      },
      'PUT /resource_providers/:uuid/inventories': inventories,
      'PUT /resource_providers/:uuid/inventories/:resourceClass': async () => ({
        ...inventory,
        ...(await generation()),
      }),
      'PUT /resource_providers/:uuid/aggregates': async () => ({ aggregates: [randomUUID()], ...(await generation()) }),
      'PUT /resource_providers/:uuid/traits': async () => ({ traits: ['CUSTOM_THING'], ...(await generation()) }),
      'POST /resource_classes': () => ({ name: `CUSTOM_N${++serial}` }),
      'PUT /resource_classes/:name': () => ({ name: 'CUSTOM_THING' }),
      'PUT /allocations/:consumer': () => claim(ids.allocations),
      'POST /allocations': () => claims(),
      'POST /reshaper': async () => ({
        inventories: { [ids.resource_providers]: await inventories() },
        allocations: await claims(),
      }),
    }),
    ...below('/baremetal/v1', {
      'POST /chassis': () => ({ description: 'a', extra: { a: 1 } }),
      'PATCH /chassis/:chassis': () => patch({ description: 'b', 'extra/a': 'a' }),
      'POST /nodes': () => ({ driver: 'fake-hardware', name: name(), driver_info: { password: 'a' }, extra: { a: 1 } }),
      'PATCH /nodes/:node': () => patch({ name: name(), 'extra/a': 'a', instance_info: { a: [1] } }),
      'PUT /nodes/:node/traits': () => ({ traits: ['CUSTOM_THING'] }),
      'PUT /nodes/:node/maintenance': () => ({ reason: 'a' }),
      'POST /nodes/:node/vifs': nodeAtRest(async () => ({ id: await addVif(admin, ids.networks), port_uuid: null })),
      'PUT /nodes/:node/states/provision': nodeAtRest(({ provision_state: state }) => ({
        target: state === 'manageable' ? 'provide' : 'manage',
      })),
      'PUT /nodes/:node/states/power': nodeAtRest(() => ({ target: 'power off', timeout: 1 })),
      'PUT /nodes/:node/management/boot_device': nodeAtRest(() => ({ boot_device: 'pxe', persistent: true })),
      'POST /portgroups': () => ({ node_uuid: ids.nodes, name: name(), properties: { miimon: 100 } }),
      'PATCH /portgroups/:part': () => patch({ name: name(), 'properties/miimon': 50 }),
      'POST /ports': () => ({
        node_uuid: ids.nodes,
        address: newMac(),
        local_link_connection: { switch_id: newMac(), port_id: 'a' },
      }),
      'PATCH /ports/:part': () => patch({ address: newMac(), class: 'a', 'extra/a': 1 }),
    }),
    ...below('/compute/v2.1', {
      'POST /flavors': () => ({ flavor: { name: name(), id: name(), ram: 1, vcpus: 1, disk: 1 } }),
      'PUT /flavors/:id': () => ({ flavor: { description: 'a' } }),
      'POST /flavors/:id/os-extra_specs': () => ({ extra_specs: { word: 'a' } }),
      'PUT /flavors/:id/os-extra_specs/:key': () => ({ word: 'a' }),
      'POST /flavors/:id/action addTenantAccess': () => ({ addTenantAccess: { tenant: ids.projects } }),
      'POST /flavors/:id/action removeTenantAccess': () => ({ removeTenantAccess: { tenant: ids.projects } }),
      'POST /os-keypairs': () => ({
        keypair: { name: name(), public_key: PUBLIC_KEY },
      }),
      'POST /os-server-groups': () => ({
        server_group: { name: 'a', policy: 'anti-affinity', rules: { max_server_per_host: 2 } },
      }),
      'PUT /os-quota-sets/:id': () => ({ quota_set: { cores: 5 } }),
      'PUT /os-quota-class-sets/:id': () => ({ quota_class_set: { cores: 5 } }),
      'POST /os-aggregates': () => ({ aggregate: { name: name(), availability_zone: 'a' } }),
      'PUT /os-aggregates/:id': () => ({ aggregate: { name: name() } }),
      'POST /os-aggregates/:id/action add_host': () => ({ add_host: { host: 'joined' } }),
      'POST /os-aggregates/:id/action remove_host': () => ({ remove_host: { host: 'joined' } }),
      'POST /os-aggregates/:id/action set_metadata': () => ({ set_metadata: { metadata: { a: 'b' } } }),
      'PUT /os-services/enable': () => service,
      'PUT /os-services/disable': () => service,
      'PUT /os-services/disable-log-reason': () => ({ ...service, disabled_reason: 'a' }),
      'PUT /os-services/force-down': () => ({ ...service, forced_down: true }),
      'PUT /os-services/:id': () => ({ status: 'disabled', disabled_reason: 'a' }),
      'POST /servers': () => ({
        server: {
          name: 'a',
          flavorRef: ids.flavors,
          imageRef: ids.images,
          networks: [{ uuid: ids.networks }],
          metadata: { a: 'b' },
          tags: ['a'],
        },
        'os:scheduler_hints': { different_host: [ids.servers] },
      }),
      'PUT /servers/:id': () => ({ server: { name: 'a' } }),
      'POST /servers/:id/metadata': () => ({ metadata: { word: 'a' } }),
      'PUT /servers/:id/metadata': () => ({ metadata: { word: 'a' } }),
      'PUT /servers/:id/metadata/:key': () => ({ meta: { word: 'a' } }),
      'PUT /servers/:id/tags': () => ({ tags: ['word'] }),
      'POST /servers/:id/action os-start': async () => {
        await admin.act(ids.servers, await atRest({ 'os-stop': null })());
        return atRest({ 'os-start': null })();
      },
      'POST /servers/:id/action os-stop': atRest({ 'os-stop': null }),
      'POST /servers/:id/action reboot': atRest({ reboot: { type: 'HARD' } }),
      'POST /servers/:id/action rebuild': atRest({ rebuild: { imageRef: ids.images, metadata: { word: 'a' } } }),
      'POST /servers/:id/action resize': async () => atRest({ resize: { flavorRef: await admin.addFlavor() } })(),
      'POST /servers/:id/action migrate': atRest({ migrate: { host: null } }),
      'POST /servers/:id/action confirmResize': afterMove({ confirmResize: null }),
      'POST /servers/:id/action revertResize': afterMove({ revertResize: null }),
      'POST /servers/:id/action addSecurityGroup': () => ({ addSecurityGroup: { name: 'default' } }),
      'POST /servers/:id/action removeSecurityGroup': async () => {
        await ok(admin.compute.post(`/servers/${ids.servers}/action`, { addSecurityGroup: { name: 'default' } }));
        return { removeSecurityGroup: { name: 'default' } };
      },
      'POST /servers/:id/action lock': () => ({ lock: { locked_reason: 'a' } }),
      'POST /servers/:id/action forceDelete': () => ({ forceDelete: null }),
      'POST /servers/:id/action os-resetState': () => ({ 'os-resetState': { state: 'error' } }),
      'POST /servers/:id/action unlock': () => ({ unlock: null }),
      'POST /servers/:id/action os-getConsoleOutput': atRest({ 'os-getConsoleOutput': { length: 1 } }),
    }),
    ...below('/share/v2', shareAdministrationBodies(admin, ids)),
    ...below('/share/v2', shareBodies(admin, ids)),
    ...below('/berth/v1', {
      'POST /cells': () => ({ cell: { name: `cell-${randomUUID()}` } }),
      'POST /port-rules/check': () => ({ rules: BOND_RULES }),
      'POST /port-rules/plan': () => ({
        rules: BOND_RULES,
        traits: ['CUSTOM_BOND'],
        networks: [ids.networks, { name: 'a', tags: ['a'], physical_networks: ['a'] }],
        node: ids.nodes,
      }),
      'POST /what-if': () => ({}),
      'POST /drain-plan': () => ({ hosts: ['joined'] }),
      'POST /join-tokens': () => ({ join_token: { cell: 'cell1', zone: 'a', expires_in: 60 } }),
      'POST /agent/join': () => joinRequest(admin, name(), randomBytes(32).toString('base64url')),
      'POST /agent/report': () => ({ protocol: 1, report: hostReport }),
      'POST /agent/poll': () => ({ protocol: 1, everything: true, holding: ['a'] }),
      'POST /agent/results': () => ({ protocol: 1, results: [{ ...ticket, state: { power: 'running' } }] }),
      'POST /agent/answers': () => ({ protocol: 1, id: randomUUID(), answer: { text: 'a' } }),
    }),
  ]);
}
