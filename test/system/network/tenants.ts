import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';

export const SERVICE = 8000;

/** Neutron's API for one user, where each call gives the resource itself. */
export function neutronOf({ network: http }) {
  const pathOf = (kind) => `/${kind.replace(/^security_.*/, (name) => name.replaceAll('_', '-'))}s`;
  const self = {
    http,
    create: async (kind, fields) => (await ok(http.post(pathOf(kind), { [kind]: fields })))[kind],
    read: async (kind, { id }) => (await ok(http.get(`${pathOf(kind)}/${id}`)))[kind],
    update: async (kind, { id }, fields) => (await ok(http.put(`${pathOf(kind)}/${id}`, { [kind]: fields })))[kind],
    delete: (kind, { id }) => ok(http.delete(`${pathOf(kind)}/${id}`)),
    untilActive: (kind, resource) =>
      eventually(`${kind} ${resource.id} to be ACTIVE`, async () => {
        const present = await self.read(kind, resource);
        return present.status === 'ACTIVE' && present;
      }),
    async addNetwork(fields, subnetFields) {
      const network = await self.create('network', fields);
      return {
        network,
        subnet: await self.create('subnet', { network_id: network.id, ip_version: 4, ...subnetFields }),
      };
    },
  };
  return self;
}

/** A project with a router of one flavor. Every tenant has the same subnet. */
export async function addTenant({ fabric, admin, external }, name, flavor) {
  const neutron = neutronOf(await admin.addUser('member', name));
  const { network, subnet } = await neutron.addNetwork({}, { cidr: '10.0.0.0/24', dns_nameservers: ['10.0.0.53'] });
  const gateway = { network_id: external.id };
  const router = await neutron.create('router', { flavor_id: flavor.id, external_gateway_info: gateway });
  const attach = ({ id }) => ok(neutron.http.put(`/routers/${router.id}/add_router_interface`, { subnet_id: id }));
  await attach(subnet);

  const allow = (group, rule) =>
    neutron.create('security_group_rule', { security_group_id: group.id, direction: 'ingress', ...rule });
  const open = await neutron.create('security_group', { name: 'open' });
  await allow(open, {});

  /** A guest that has taken its lease and serves. With no `security_groups`, it takes anything from anywhere. */
  async function addGuest(chassis, fields = {}) {
    const port = await neutron.create('port', { network_id: network.id, security_groups: [open.id], ...fields });
    await neutronOf(admin).update('port', port, { 'binding:host_id': chassis.name });
    const guest = await fabric.addGuest(chassis, port);
    await neutron.untilActive('port', port);
    const lease = await guest.dhcp();
    await guest.serve(SERVICE);
    return { ...guest, port, lease, ip: port.fixed_ips[0].ip_address };
  }

  return {
    ...neutron,
    router,
    gatewayIp: router.external_gateway_info.external_fixed_ips[0].ip_address,
    attach,
    allow,
    addGuest,
    addFloatingIp: ({ port }) => neutron.create('floatingip', { floating_network_id: external.id, port_id: port.id }),
  };
}
