import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { gatewayTo, startRoutingCloud } from './routing.ts';
import { addressesOf, refusalOf } from './service.ts';

const UNASSOCIATED = { port_id: null, fixed_ip_address: null, router_id: null, port_details: null, status: 'DOWN' };

let cloud, admin, red, blue, outside, network, subnet, router, port, floatingIp;
beforeAll(async () => {
  ({ cloud, admin, red, blue, outside } = await startRoutingCloud());
});
beforeEach(async () => {
  ({ network, subnet, router, port, floatingIp } = await red.site(outside));
});
afterEach(() => cloud.expectClean());

const post = (fields, as = red) =>
  as.post('/floatingips', { floatingip: { floating_network_id: outside.network.id, ...fields } });
const lead = (fields) => red.update('floatingip', floatingIp.id, fields);

it('leads to a port, then to one behind another router, then nowhere', async () => {
  expect(floatingIp).toMatchObject({
    status: 'ACTIVE',
    router_id: router.id,
    fixed_ip_address: '10.0.0.2',
    port_details: { mac_address: port.mac_address },
  });
  expect(await lead({ description: 'web' })).toMatchObject({ port_id: port.id, description: 'web' });
  const other = await red.site(outside);
  const moved = await lead({ port_id: (await red.port(other.network)).id });
  expect(moved).toMatchObject({ router_id: other.router.id, fixed_ip_address: '10.0.0.3' });
  await red.update('router', other.router.id, { admin_state_up: false });
  expect((await red.show('floatingip', floatingIp.id)).status).toBe('DOWN');
  expect(await lead({ port_id: null })).toMatchObject(UNASSOCIATED);
});

it('gives its address back when it is deleted, and only an admin may ask for that one', async () => {
  const { floating_ip_address } = floatingIp;
  expect(await refusalOf(post({ floating_ip_address }, admin))).toBe('409 IpAddressAlreadyAllocated');
  await ok(red.delete(`/floatingips/${floatingIp.id}`));
  expect((await post({ floating_ip_address })).status).toBe(403);
  expect((await ok(post({ floating_ip_address }, admin))).floatingip).toMatchObject({ floating_ip_address });
});

it('goes with its network if it leads nowhere, unless the network has to stay', async () => {
  const { network: doomed } = await admin.outside('198.19.0.0/24');
  const { floatingip } = await ok(post({ floating_network_id: doomed.id }));
  const { port: other } = await ok(admin.post('/ports', { port: { network_id: doomed.id } }));
  expect(await refusalOf(admin.delete(`/networks/${doomed.id}`))).toBe('409 NetworkInUse');
  await ok(red.get(`/floatingips/${floatingip.id}`));
  await ok(admin.delete(`/ports/${other.id}`));
  await ok(admin.delete(`/networks/${doomed.id}`));
  expect((await red.get(`/floatingips/${floatingip.id}`)).status).toBe(404);
});

it('holds all that its traffic passes through', async () => {
  const [own] = await admin.portsOf(floatingIp);
  expect(await refusalOf(admin.delete(`/ports/${own.id}`))).toBe('409 ServicePortInUse');
  expect(await refusalOf(red.detach(router, subnet))).toBe('409 RouterInterfaceInUseByFloatingIP');
  for (const change of [{ external_gateway_info: null }, gatewayTo(await admin.outside('192.0.2.0/24'))]) {
    expect(await refusalOf(red.putRouter(router, change))).toBe('409 RouterExternalGatewayInUseByFloatingIp');
  }
  const readdressed = red.put(`/ports/${port.id}`, { port: { fixed_ips: [{ ip_address: '10.0.0.50' }] } });
  expect(await refusalOf(readdressed)).toBe('409 FipAssociated');
});

it('is IPv4 on both sides, and needs the fixed address named where a port has several', async () => {
  await red.subnet(network, 'fd00::/64', { ipv6_address_mode: 'slaac', ipv6_ra_mode: 'slaac' });
  expect((await lead({ port_id: (await red.port(network)).id })).fixed_ip_address).toBe('10.0.0.3');
  const wide = await red.port(network, { fixed_ips: [{ subnet_id: subnet.id }, { subnet_id: subnet.id }] });
  const [first, second, six] = addressesOf(wide);
  expect(await refusalOf(post({ port_id: wide.id }))).toBe('400 BadRequest');
  expect((await post({ port_id: wide.id, fixed_ip_address: six })).status).toBe(400);
  await lead({ port_id: wide.id, fixed_ip_address: first });
  expect(await lead({ fixed_ip_address: second })).toMatchObject({ port_id: wide.id, fixed_ip_address: second });

  const dual = await admin.outside('2001:db8::/64');
  expect(await refusalOf(post({ floating_network_id: dual.network.id }))).toBe('400 BadRequest');
  await admin.subnet(dual.network, '192.0.2.0/24');
  const { floatingip } = await ok(post({ floating_network_id: dual.network.id }));
  expect((await admin.portsOf(floatingip)).map(addressesOf)).toEqual([['192.0.2.2']]);
});

it('takes no address when it is refused', async () => {
  const unrouted = await red.port((await red.lan()).network);
  const held = () => admin.list('port', `network_id=${outside.network.id}`);
  const before = await held();
  for (const [fields, want] of [
    [{ floating_network_id: network.id }, '400 BadRequest'],
    [{ floating_network_id: router.id }, '404 NetworkNotFound'],
    [{ port_id: unrouted.id }, '404 ExternalGatewayForFloatingIPNotFound'],
    [{ port_id: port.id }, '409 FloatingIPPortAlreadyAssociated'],
    [{ port_id: port.id, fixed_ip_address: '10.0.0.99' }, '400 BadRequest'],
    [{ port_id: (await red.portsOf(router))[0].id }, '400 BadRequest'],
    [{ fixed_ip_address: '10.0.0.2' }, '400 BadRequest'],
  ]) {
    expect(await refusalOf(post(fields)), JSON.stringify(fields)).toBe(want);
  }
  expect(await held()).toEqual(before);
});

it('goes to a port once, of the many that ask at once', async () => {
  const { id } = await red.port(network);
  const replies = await Promise.all([1, 2, 3].map(() => post({ port_id: id })));
  expect(replies.map(({ status }) => status).sort()).toEqual([201, 409, 409]);
});

it('stays within its project', async () => {
  expect(await refusalOf(blue.delete(`/floatingips/${floatingIp.id}`))).toBe('404 FloatingIPNotFound');
  expect(await blue.list('floatingip', `id=${floatingIp.id}`)).toEqual([]);
  const { id } = await red.port(network);
  expect(await refusalOf(post({ port_id: id }, blue))).toBe('404 PortNotFound');
  expect(await refusalOf(post({ port_id: id }, admin))).toBe('400 BadRequest');
  await ok(post({ port_id: id, project_id: red.projectId }, admin));
});

it("passes through a shared subnet's own router, whose owner does not learn its id", async () => {
  await ok(red.delete(`/floatingips/${floatingIp.id}`));
  await admin.update('network', network.id, { shared: true });
  const { floatingip } = await ok(post({ port_id: (await blue.port(network)).id }, blue));
  expect(floatingip.router_id).toBe(router.id);
  for (const pending of [red.detach(router, subnet), red.putRouter(router, { external_gateway_info: null })]) {
    const { message } = (await pending).body.NeutronError;
    expect(message).toContain(floatingip.fixed_ip_address);
    expect(message).not.toContain(floatingip.id);
  }
});

it('never passes through the router of a neighbour on a shared subnet', async () => {
  const shared = await admin.lan('10.7.0.0/24', { shared: true });
  const blues = await blue.create('router', gatewayTo(outside));
  await ok(blue.act(blues, 'add_router_interface', { port_id: (await blue.port(shared.network)).id }));
  const reds = post({ port_id: (await red.port(shared.network)).id });
  expect(await refusalOf(reds)).toBe('404 ExternalGatewayForFloatingIPNotFound');
  const { floatingip } = await ok(post({ port_id: (await blue.port(shared.network)).id }, blue));
  expect(floatingip.router_id).toBe(blues.id);
});

it('outlives its port, and a server that is deleted under it', async () => {
  await ok(red.delete(`/ports/${port.id}`));
  expect(await red.show('floatingip', floatingIp.id)).toMatchObject(UNASSOCIATED);

  const site = await admin.site(outside);
  const server = await cloud.admin.boot({ networks: [{ uuid: site.network.id }] });
  const [{ id }] = await admin.portsOf(server);
  await admin.update('floatingip', site.floatingIp.id, { port_id: id });
  await cloud.admin.destroy(server.id);
  expect(await admin.show('floatingip', site.floatingIp.id)).toMatchObject(UNASSOCIATED);
  await ok(admin.detach(site.router, site.subnet));
});
