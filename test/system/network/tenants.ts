import { eventually } from '../../support/cloud-user.ts';
import { resourcesOf } from './ovn-cloud.ts';

export const SERVICE = 8000;

export function neutronOf(user) {
  const self = {
    ...resourcesOf(user),
    http: user.network,
    untilActive: (kind, resource) =>
      eventually(`${kind} ${resource.id} to be ACTIVE`, async () => {
        const present = await self.show(kind, resource);
        return present.status === 'ACTIVE' && present;
      }),
    async addNetwork(fields, subnetFields) {
      const network = await self.make('network', fields);
      return {
        network,
        subnet: await self.make('subnet', { network_id: network.id, ip_version: 4, ...subnetFields }),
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
  const router = await neutron.make('router', { flavor_id: flavor.id, external_gateway_info: gateway });
  const attach = ({ id }) => neutron.join(router, { subnet_id: id });
  await attach(subnet);

  const allow = (group, rule) =>
    neutron.make('security_group_rule', { security_group_id: group.id, direction: 'ingress', ...rule });
  const open = await neutron.make('security_group', { name: 'open' });
  await allow(open, {});

  /** A guest that has taken its lease and serves. With no `security_groups`, it takes anything from anywhere. */
  async function addGuest(chassis, fields = {}) {
    const port = await neutron.make('port', { network_id: network.id, security_groups: [open.id], ...fields });
    await neutronOf(admin).edit('port', port, { 'binding:host_id': chassis.name });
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
    addFloatingIp: ({ port }) => neutron.make('floatingip', { floating_network_id: external.id, port_id: port.id }),
  };
}
