import { expect, it } from 'vitest';
import { PROVIDER, startOvnFabric } from '../../support/ovn-fabric.ts';
import { resourcesOf, soon, startOvnCloud } from './ovn-cloud.ts';

it('serves a guest on a routed VLAN: from an allowed range and no other address, and over IPv6', async () => {
  const fabric = await startOvnFabric();
  const [compute] = await Promise.all([fabric.addChassis('compute'), fabric.addChassis('gw', { gateway: true })]);
  const { make, join } = resourcesOf((await startOvnCloud(fabric.central)).admin);
  const physical = { 'provider:physical_network': PROVIDER.physnet };
  const outside = await make('network', { ...physical, 'provider:network_type': 'flat', 'router:external': true });
  await make('subnet', { network_id: outside.id, ip_version: 4, cidr: PROVIDER.cidr, enable_dhcp: false });
  const router = await make('router', { external_gateway_info: { network_id: outside.id } });
  const vlan = await make('network', { ...physical, 'provider:network_type': 'vlan', 'provider:segmentation_id': 7 });
  const slaac = { ip_version: 6, cidr: '2001:db8::/64', ipv6_ra_mode: 'slaac', ipv6_address_mode: 'slaac' };
  for (const fields of [{ ip_version: 4, cidr: '10.0.0.0/24' }, slaac]) {
    await join(router, { subnet_id: (await make('subnet', { network_id: vlan.id, ...fields })).id });
  }
  const allowed_address_pairs = [{ ip_address: '10.0.0.130/25' }];
  const port = await make('port', { network_id: vlan.id, allowed_address_pairs, 'binding:host_id': 'compute' });
  const guest = await fabric.addGuest(compute, port);
  await Promise.all([guest.dhcp(), fabric.outside.serve(8000)]);

  async function seenFrom(source) {
    await guest.shell(`ip address replace ${source}/24 dev eth0; ip route replace default via 10.0.0.1 src ${source}`);
    return guest.seenBy(PROVIDER.outside, 8000);
  }
  const gatewayIp = router.external_gateway_info.external_fixed_ips[0].ip_address;
  await soon(async () => expect(await seenFrom('10.0.0.200')).toBe(gatewayIp));
  expect(await seenFrom('10.0.0.100')).toBe('');
  await guest.shell('ip link set dev eth0 down; ip link set dev eth0 up');
  await soon(async () => expect(await guest.run('ip -6 address show eth0')).toContain(port.fixed_ips[1].ip_address));
});
