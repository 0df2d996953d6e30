import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { serveBerth } from '../../support/programs.ts';

const SINGLE_NODE = 'neutron.services.l3_router.service_providers.single_node.SingleNodeDriver';

it('lets the stock client offer a router flavor, wire a router, and move another by its flags', async () => {
  const cloud = await serveBerth();
  const admin = await cloud.login();
  const openstack = (line) => cloud.openstack(...line.split(' '));
  const shown = async (line) => JSON.parse(await openstack(`${line} -f json`));
  const refusal = async (line) => (await cloud.runOpenstack(...line.split(' '))).stderr;

  const providers = await shown('network service provider list');
  expect(providers.map(({ Name }) => Name).sort()).toEqual(['dvr', 'dvrha', 'ha', 'single_node']);
  const flavor = await shown('network flavor create cheap --service-type L3_ROUTER_NAT');
  const profile = await shown(`network flavor profile create --driver ${SINGLE_NODE} --metainfo label`);
  await openstack(`network flavor add profile cheap ${profile.id}`);
  // This version of the client cannot give a router a flavor.
  await ok(admin.network.post('/routers', { router: { name: 'edge', flavor_id: flavor.id } }));

  await admin.addNetwork({ name: 'public', cidr: '192.0.2.0/24', 'router:external': true });
  const { network } = await ok(admin.network.get(`/networks/${await admin.addNetwork()}`));
  const [subnet] = network.subnets;
  await openstack(`router add subnet edge ${subnet}`);
  await openstack(
    'router set edge --disable --external-gateway public --route destination=10.9.0.0/16,gateway=10.0.0.9',
  );
  expect(await shown('router show edge')).toMatchObject({
    flavor_id: flavor.id,
    interfaces_info: [{ ip_address: '10.0.0.1' }],
    routes: [{ nexthop: '10.0.0.9' }],
  });
  await ok(admin.network.post('/ports', { port: { name: 'web', network_id: network.id } }));
  const floatingIp = await shown('floating ip create public --port web');
  expect(floatingIp).toMatchObject({ floating_ip_address: '192.0.2.3', fixed_ip_address: '10.0.0.2' });
  expect(await refusal('router set edge --distributed')).toMatch(/400.*does not support distributed=true/);
  expect(await refusal('router delete edge')).toMatch(/409.*still has interfaces/);
  expect(await refusal('network flavor delete cheap')).toMatch(/409.*is used by router/);

  await openstack('router create plain --centralized --no-ha');
  expect(await refusal('router set plain --distributed')).toMatch(/400.*only while it is down/);
  await openstack('router set plain --disable --distributed');
  expect(await shown('router show plain')).toMatchObject({ distributed: true, flavor_id: null });

  await openstack(`floating ip delete ${floatingIp.floating_ip_address}`);
  await openstack('router set edge --no-route');
  await openstack(`router remove subnet edge ${subnet}`);
  await openstack('router delete edge plain');
  await openstack('network flavor delete cheap');
  expect(await cloud.berth('audit')).toMatchObject({ code: 0 });
});
