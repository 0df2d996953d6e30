import { ok } from '../../support/client.ts';
import { addShare, addType, api } from '../share/administration.ts';
import { PUBLIC_KEY } from './valid-requests.ts';

/** Makes what a member can name in a request, in that member's project. Ids go by path segment, as in `furnish`. */
export async function belongings(admin, user, outside) {
  const { network, compute, projectId } = user;
  const make = async (client, path, noun, fields) => (await ok(client.post(path, { [noun]: fields })))[noun].id;
  const networks = await user.addNetwork({ cidr: '10.7.0.0/16' });
  const subnetOf = async (id) => (await ok(network.get(`/networks/${id}`))).network.subnets[0];
  const subnets = await subnetOf(networks);
  const routers = await make(network, '/routers', 'router', { external_gateway_info: { network_id: outside } });
  await ok(network.put(`/routers/${routers}/add_router_interface`, { subnet_id: subnets }));
  const flavors = await admin.addFlavor({ 'os-flavor-access:is_public': false });
  const otherFlavor = await admin.addFlavor({ 'os-flavor-access:is_public': false });
  for (const id of [flavors, otherFlavor])
    await ok(admin.compute.post(`/flavors/${id}/action`, { addTenantAccess: { tenant: projectId } }));
  const type = await addType(admin, { isPublic: false });
  await ok(api(admin).post(`/types/${type.id}/action`, { addProjectAccess: { project: projectId } }));
  const images = await user.addImage({ visibility: 'private' });
  const { id: shares } = await addShare(user, type);
  const newPort = (fields) => make(network, '/ports', 'port', { network_id: networks, ...fields });
  let serial = 0;
  const spareNetwork = () => user.addNetwork({ cidr: `10.8.${++serial}.0/24` });
  return {
    projects: projectId,
    users: user.userId,
    outside,
    images,
    networks,
    subnets,
    routers,
    flavors,
    otherFlavor,
    shares,
    type: type.id,
    ports: await newPort(),
    floatingips: await make(network, '/floatingips', 'floatingip', { floating_network_id: outside }),
    'security-groups': await make(network, '/security-groups', 'security_group', { name: `of-${projectId}` }),
    policies: await make(admin.network, '/qos/policies', 'policy', { project_id: projectId }),
    servers: (await user.boot({ flavorRef: flavors, imageRef: images, networks: [{ uuid: networks }] })).id,
    'os-server-groups': await make(compute, '/os-server-groups', 'server_group', { name: 'g', policy: 'affinity' }),
    newPort,
    newNetwork: () => make(network, '/networks', 'network', {}),
    newSubnet: async () => subnetOf(await spareNetwork()),
    newLonePort: async () => newPort({ network_id: await spareNetwork() }),
    newInterface: async () =>
      ok(network.put(`/routers/${routers}/add_router_interface`, { subnet_id: await subnetOf(await spareNetwork()) })),
    async newRule() {
      const allow_access = { access_type: 'ip', access_to: `10.7.0.${++serial}` };
      return (await ok(api(user).post(`/shares/${shares}/action`, { allow_access }))).access.id;
    },
  };
}

/**
 * For each route that a member may use, the fields that name another resource. Each gives a body in which that one
 * field names something of `them`, and all else is of `us`. It must succeed when the two are the same.
 */
export function references(us) {
  const within = (noun, base, fields) =>
    Object.fromEntries(
      Object.entries(fields).map(([field, make]) => [
        field,
        async (them) => {
          const made = await make(them);
          return { [noun]: { ...base, ...(typeof made === 'string' ? { [field]: made } : made) } };
        },
      ]),
    );
  const owner = { project_id: (them) => them.projects, tenant_id: (them) => them.projects };
  const qos = { qos_policy_id: (them) => them.policies };
  const port = {
    ...qos,
    subnet_id: (them) => ({ fixed_ips: [{ subnet_id: them.subnets }] }),
    security_groups: (them) => ({ security_groups: [them['security-groups']] }),
  };
  const floating = { port_id: (them) => them.newPort() };
  const server = { name: 'a', flavorRef: us.flavors, imageRef: us.images, networks: 'none' };
  const share = { share_proto: 'NFS', size: 1, share_type: us.type };
  const hint = (name, idOf) => (them) => ({ server, 'os:scheduler_hints': { [name]: idOf(them) } });
  const rule = (port_range_min) => ({ protocol: 'tcp', port_range_min, port_range_max: 9 });
  const group = (them) => ({ name: them['security-groups'] });

  return {
    'POST /image/v2/images': { owner: (them) => ({ owner: them.projects }) },
    'POST /network/v2.0/networks': within('network', {}, { ...owner, ...qos }),
    'PUT /network/v2.0/networks/:id': within('network', {}, qos),
    'POST /network/v2.0/subnets': within(
      'subnet',
      { ip_version: 4, network_id: us.networks },
      {
        network_id: async (them) => ({ network_id: await them.newNetwork(), cidr: '10.9.0.0/24' }),
        project_id: (them) => ({ project_id: them.projects, cidr: '10.9.1.0/24' }),
        tenant_id: (them) => ({ tenant_id: them.projects, cidr: '10.9.2.0/24' }),
      },
    ),
    'POST /network/v2.0/ports': within(
      'port',
      { network_id: us.networks },
      { ...owner, ...port, network_id: (them) => them.networks },
    ),
    'PUT /network/v2.0/ports/:id': within('port', {}, port),
    'POST /network/v2.0/security-groups': within('security_group', {}, owner),
    'POST /network/v2.0/security-group-rules': within(
      'security_group_rule',
      { direction: 'ingress', security_group_id: us['security-groups'] },
      {
        security_group_id: (them) => them['security-groups'],
        remote_group_id: (them) => them['security-groups'],
        project_id: (them) => ({ project_id: them.projects, ...rule(1) }),
        tenant_id: (them) => ({ tenant_id: them.projects, ...rule(2) }),
      },
    ),
    'POST /network/v2.0/routers': within('router', {}, owner),
    'PUT /network/v2.0/routers/:id/add_router_interface': {
      subnet_id: async (them) => ({ subnet_id: await them.newSubnet() }),
      port_id: async (them) => ({ port_id: await them.newLonePort() }),
    },
    'PUT /network/v2.0/routers/:id/remove_router_interface': {
      subnet_id: async (them) => ({ subnet_id: (await them.newInterface()).subnet_id }),
      port_id: async (them) => ({ port_id: (await them.newInterface()).port_id }),
    },
    'POST /network/v2.0/floatingips': within(
      'floatingip',
      { floating_network_id: us.outside },
      { ...owner, ...floating },
    ),
    'PUT /network/v2.0/floatingips/:id': within('floatingip', {}, floating),
    'POST /share/v2/shares': within('share', share, {
      share_type: (them) => them.type,
      same_host: (them) => ({ scheduler_hints: { same_host: them.shares } }),
      different_host: (them) => ({ scheduler_hints: { different_host: them.shares } }),
    }),
    'POST /share/v2/shares/:id/action deny_access': within('deny_access', {}, { access_id: (them) => them.newRule() }),
    'POST /share/v2/shares/:id/action os-deny_access': within(
      'os-deny_access',
      {},
      { access_id: (them) => them.newRule() },
    ),
    'POST /compute/v2.1/os-keypairs': within(
      'keypair',
      { name: 'a', public_key: PUBLIC_KEY },
      { user_id: (them) => them.users },
    ),
    'POST /compute/v2.1/servers': {
      ...within('server', server, {
        imageRef: (them) => them.images,
        flavorRef: (them) => them.flavors,
        uuid: (them) => ({ networks: [{ uuid: them.networks }] }),
        port: async (them) => ({ networks: [{ port: await them.newPort() }] }),
        security_groups: (them) => ({ networks: [{ uuid: us.networks }], security_groups: [group(them)] }),
      }),
      group: hint('group', (them) => them['os-server-groups']),
      same_host: hint('same_host', (them) => them.servers),
      different_host: hint('different_host', (them) => them.servers),
    },
    'POST /compute/v2.1/servers/:id/action addSecurityGroup': within('addSecurityGroup', {}, { name: group }),
    'POST /compute/v2.1/servers/:id/action removeSecurityGroup': within('removeSecurityGroup', {}, { name: group }),
    'POST /compute/v2.1/servers/:id/action rebuild': within('rebuild', {}, { imageRef: (them) => them.images }),
    'POST /compute/v2.1/servers/:id/action resize': within('resize', {}, { flavorRef: (them) => them.otherFlavor }),
  };
}

const LOOKS_LIKE_REFERENCE = /(_id|Ref|uuid|_groups)$|^port$/;

/** Fields that only look like references, as `ROUTE: FIELD`. */
const HARMLESS = [
  // What Berth does not have, and so takes only as null.
  /: (subnetpool|segment|remote_address_group|snapshot|share_network|share_group|consistency_group)_id$/,
  /floatingips.*: qos_policy_id$/,
  // What is for admins to set, or public.
  /: (provider|binding):/,
  /routers(\/:id)?: (flavor|network|subnet)_id$/,
  /floatingips: (floating_network|subnet)_id$/,
  // What is never looked up.
  /: (device_id|return_reservation_id)$|members: image_id$|ports(\/:id)?: port$|security-groups: security_groups$/,
];

/** The names of the fields of a schema, at any depth, that seem to name a resource. */
export function referencesIn({ name: route, schema }) {
  const names = new Set();
  JSON.stringify(schema, (key, value) => {
    if (key === 'properties') for (const name of Object.keys(value)) names.add(name);
    return value;
  });
  return [...names].filter(
    (name) => LOOKS_LIKE_REFERENCE.test(name) && !HARMLESS.some((harmless) => harmless.test(`${route}: ${name}`)),
  );
}
