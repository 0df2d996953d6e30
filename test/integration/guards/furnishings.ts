import { randomUUID } from 'node:crypto';
import { CAPABILITIES } from '../../../src/protocol/device-models.ts';
import { baremetalOf, enrol } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { furnishShareAdministration } from './share-administration.ts';
import { furnishShares } from './shares.ts';

export const HOST_CREDENTIAL = Buffer.alloc(32).toString('base64url');

export const hostReport = {
  vcpus: 1,
  memoryMb: 64,
  diskGb: 1,
  allocationRatio: { VCPU: 1 },
  reserved: { VCPU: 0 },
  capabilities: { ...Object.fromEntries(CAPABILITIES.map((name) => [name, []])), disk_buses: ['ide'] },
  imageFormats: ['raw'],
  traits: ['CUSTOM_THING'],
  hypervisor: { type: 'QEMU', version: 1 },
  gateway: false,
};

export async function joinRequest(admin, name, credential) {
  const { join_token } = await ok(admin.berth.post('/join-tokens', { join_token: {} }));
  return { protocol: 1, token: join_token.token, credential, name, report: hostReport };
}

/**
 * Makes one of everything, none of it public but an external network. Gives each id under the path segment that comes before it, with the
 * API's prefix where two have the same.
 */
export async function furnish(admin) {
  const { identity, image, network, placement, compute } = admin;
  const make = async (client, path, noun, fields) => (await ok(client.post(path, { [noun]: fields })))[noun].id;
  const user = await admin.addUser('member', 'tenant');
  const unlimited = { instances: -1, cores: -1, ram: -1, metadata_items: -1, key_pairs: -1, server_groups: -1 };
  await ok(compute.put(`/os-quota-sets/${admin.projectId}`, { quota_set: unlimited }));

  const images = await admin.addImage({ visibility: 'shared', tags: ['word'] });
  await ok(image.post(`/images/${images}/members`, { member: user.projectId }));
  const networks = await admin.addNetwork({ name: 'word', tags: ['word'] });
  const flavors = await admin.addFlavor({ 'os-flavor-access:is_public': false, specs: { word: 'x' } });
  const labels = { metadata: { word: 'x' }, tags: ['word'] };
  const server = await admin.boot({ flavorRef: flavors, imageRef: images, networks: [{ uuid: networks }], ...labels });
  await ok(compute.post('/os-keypairs', { keypair: { name: 'word' } }));

  const provider = (await ok(placement.post('/resource_providers', { name: 'provider' }))).uuid;
  await ok(placement.put('/traits/CUSTOM_THING'));
  await ok(placement.put('/resource_classes/CUSTOM_THING'));
  await ok(admin.berth.post('/agent/join', await joinRequest(admin, 'joined', HOST_CREDENTIAL)));

  const policies = await make(network, '/qos/policies', 'policy', { tags: ['word'] });
  const rules = `/qos/policies/${policies}/minimum_bandwidth_rules`;
  const bound = { device_owner: 'compute:a', 'binding:host_id': 'word' };

  const group = await make(network, '/security-groups', 'security_group', { tags: ['word'] });
  const opening = { security_group_id: group, direction: 'ingress' };

  const outside = await admin.addNetwork({ cidr: '172.24.0.0/16', 'router:external': true });
  const gateway = { external_gateway_info: { network_id: outside } };
  const routers = await make(network, '/routers', 'router', { ...gateway, tags: ['word'] });
  const floatingips = await make(network, '/floatingips', 'floatingip', {
    floating_network_id: outside,
    tags: ['word'],
  });

  const metal = await enrol(admin, { node: { traits: ['CUSTOM_THING'] }, groups: [{}], ports: [{ group: 0 }] });
  await ok(baremetalOf(admin).delete(`/nodes/${metal.node.uuid}/maintenance`));

  const first = async (client, path) => Object.values(await ok(client.get(path)))[0][0];
  return {
    ...(await furnishShareAdministration(admin, user)),
    ...(await furnishShares(admin)),
    users: user.userId,
    projects: user.projectId,
    roles: await make(identity, '/roles', 'role', { name: 'custom' }),
    domains: 'default',
    regions: 'RegionOne',
    services: (await first(identity, '/services')).id,
    endpoints: (await first(identity, '/endpoints')).id,
    images,
    members: user.projectId,
    networks,
    subnets: (await first(network, `/subnets?network_id=${networks}`)).id,
    routers,
    floatingips,
    agents: (await first(network, `/routers/${routers}/l3-agents`)).id,
    'l3-routers': routers,
    ports: await make(network, '/ports', 'port', { network_id: networks, tags: ['word'], ...bound }),
    'security-groups': group,
    'security-group-rules': await make(network, '/security-group-rules', 'security_group_rule', opening),
    policies,
    minimum_bandwidth_rules: await make(network, rules, 'minimum_bandwidth_rule', { min_kbps: 1 }),
    'rule-types': 'minimum_bandwidth',
    '/network/flavors': await make(network, '/flavors', 'flavor', { service_type: 'L3_ROUTER_NAT' }),
    service_profiles: await make(network, '/service_profiles', 'service_profile', { driver: 'ha' }),
    quotas: user.projectId,
    extensions: 'binding',
    resource_providers: provider,
    inventories: 'VCPU',
    traits: 'CUSTOM_THING',
    resource_classes: 'CUSTOM_THING',
    allocations: randomUUID(),
    chassis: (await ok(baremetalOf(admin).post('/chassis', {}))).uuid,
    nodes: metal.node.uuid,
    '/baremetal/ports': metal.ports[0].uuid,
    portgroups: metal.groups[0].uuid,
    history: (await first(baremetalOf(admin), `/nodes/${metal.node.uuid}/history`)).uuid,
    drivers: 'fake-hardware',
    flavors,
    servers: server.id,
    decisions: server.id,
    operations: randomUUID(),
    hosts: 'joined',
    'os-server-groups': await make(compute, '/os-server-groups', 'server_group', { name: 'g', policy: 'affinity' }),
    'os-security-groups': group,
    'os-aggregates': await make(compute, '/os-aggregates', 'aggregate', { name: 'aggregate' }),
    'os-quota-sets': user.projectId,
    'os-quota-class-sets': 'default',
    'os-services': (await first(compute, '/os-services?host=joined')).id,
    'os-hypervisors': (await first(compute, '/os-hypervisors')).id,
    'os-instance-actions': (await first(compute, `/servers/${server.id}/os-instance-actions`)).request_id,
  };
}
