import { afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { gatewayTo, routingClient, startRoutingCloud } from './routing.ts';
import { addressesOf, refusalOf } from './service.ts';

const SLAAC = { ipv6_address_mode: 'slaac', ipv6_ra_mode: 'slaac' };

let cloud, admin, red, blue, outside, router, network, subnet;
beforeAll(async () => {
  ({ cloud, admin, red, blue, outside } = await startRoutingCloud({ defaults: 'max_routes = 2' }));
});
beforeEach(async () => {
  router = await red.create('router');
  ({ network, subnet } = await red.lan());
});
afterEach(() => cloud.expectClean());

const addPort = (port, as = red, to = router) => as.act(to, 'add_router_interface', { port_id: port.id });

describe('a router', () => {
  it('hides its flags from its owner, who cannot set them', async () => {
    expect(router).toMatchObject({ status: 'ACTIVE', flavor_id: null, external_gateway_info: null, simulated: true });
    for (const name of ['ha', 'distributed', 'backend_fault']) expect(router).not.toHaveProperty(name);
    for (const flags of [{ ha: true }, { ha: false }, { distributed: true }, { distributed: false }]) {
      expect((await red.postRouter(flags)).status).toBe(403);
      expect((await red.putRouter(router, { ...flags, admin_state_up: false })).status).toBe(403);
    }
  });

  it('does not exist for another project, and a reader can only read it', async () => {
    const reader = routingClient(await cloud.admin.addUser('reader', 'red'));
    const attempts = (as) => [
      as.putRouter(router, { name: 'a' }),
      as.delete(`/routers/${router.id}`),
      as.attach(router, subnet),
      as.detach(router, subnet),
      as.act(router, 'add_extraroutes', { router: {} }),
      as.act(router, 'remove_extraroutes', { router: {} }),
    ];
    expect(await Promise.all(attempts(blue).map(refusalOf))).toEqual(Array(6).fill('404 RouterNotFound'));
    expect((await Promise.all(attempts(reader))).map(({ status }) => status)).toEqual(Array(6).fill(403));
    expect(await blue.list('router', `id=${router.id}`)).toEqual([]);
    expect(await reader.show('router', router.id)).toEqual(router);
  });
});

describe('an interface', () => {
  it("takes the subnet's gateway address, and holds the router, the subnet and its port until it is removed", async () => {
    const added = await ok(red.attach(router, subnet));
    expect(added).toMatchObject({ id: router.id, subnet_id: subnet.id, network_id: network.id });
    const port = await red.show('port', added.port_id);
    expect(port).toMatchObject({ device_id: router.id, device_owner: 'network:router_interface', status: 'ACTIVE' });
    expect(addressesOf(port)).toEqual(['10.0.0.1']);

    expect(await refusalOf(red.delete(`/routers/${router.id}`))).toBe('409 RouterInUse');
    expect(await refusalOf(red.delete(`/subnets/${subnet.id}`))).toBe('409 SubnetInUse');
    expect(await refusalOf(red.delete(`/ports/${port.id}`))).toBe('409 ServicePortInUse');
    const regate = red.put(`/subnets/${subnet.id}`, { subnet: { gateway_ip: null } });
    expect(await refusalOf(regate)).toBe('409 GatewayIpInUse');

    expect(await ok(red.detach(router, subnet))).toEqual(added);
    expect(await red.portsOf(router)).toEqual([]);
    await ok(red.delete(`/routers/${router.id}`));
    await ok(red.delete(`/networks/${network.id}`));
  });

  it('lets a client send its addresses back, but not change them or its device', async () => {
    const { port_id } = await ok(red.attach(router, subnet));
    for (const fixed_ips of [[{ subnet_id: subnet.id }], [{ ip_address: '10.0.0.1' }]]) {
      expect(addressesOf(await red.update('port', port_id, { fixed_ips }))).toEqual(['10.0.0.1']);
    }
    const twice = [{ subnet_id: subnet.id }, { subnet_id: subnet.id }];
    const changes = [{ fixed_ips: [] }, { fixed_ips: twice }, { fixed_ips: [{ ip_address: '10.0.0.9' }] }];
    for (const port of [...changes, { device_id: '' }]) {
      expect(await refusalOf(red.put(`/ports/${port_id}`, { port }))).toBe('409 ServicePortInUse');
    }
  });

  it.each([
    ['plain', {}],
    ['SLAAC', SLAAC],
  ])('on a %s IPv6 subnet has the gateway address alone', async (_, modes) => {
    const six = await red.subnet(network, 'fd00:1::/64', modes);
    await ok(red.attach(router, subnet));
    await ok(red.attach(router, six));
    await red.subnet(network, 'fd00:2::/64', SLAAC);
    expect((await red.portsOf(router)).map(addressesOf).sort()).toEqual([['10.0.0.1'], [six.gateway_ip]]);
    expect(await refusalOf(red.delete(`/subnets/${six.id}`))).toBe('409 SubnetInUse');
  });

  it('that is on two subnets leaves only the one that is named', async () => {
    const six = await red.subnet(network, 'fd00:1::/64', SLAAC);
    const port = await red.port(network);
    expect((await ok(addPort(port))).subnet_ids).toEqual([subnet.id, six.id]);
    expect(await ok(red.detach(router, subnet))).toMatchObject({ port_id: port.id, subnet_ids: [subnet.id] });
    expect((await red.portsOf(router)).map(addressesOf)).toEqual([addressesOf(port).slice(1)]);
    await ok(red.detach(router, six));
    expect(await red.portsOf(router)).toEqual([]);
  });

  it('is refused, and leaves no port, where the router could not route', async () => {
    await ok(red.attach(router, subnet));
    const unfit = [
      subnet,
      (await red.lan('10.0.0.0/16')).subnet,
      await red.subnet(network, '10.1.0.0/24', { gateway_ip: null }),
      await red.subnet(network, 'fd00:1::/64', { ipv6_address_mode: 'slaac' }),
    ];
    for (const each of unfit) expect(await refusalOf(red.attach(router, each))).toBe('400 BadRequest');
    const bare = await red.port(network, { fixed_ips: [] });
    expect(await refusalOf(addPort(bare))).toBe('400 BadRequest');
    expect(await red.show('port', bare.id)).toEqual(bare);
    expect(await refusalOf(addPort(await red.port(network, { device_id: 'a' })))).toBe('409 PortInUse');
    for (const body of [{}, { subnet_id: subnet.id, port_id: bare.id }]) {
      expect(await refusalOf(red.act(router, 'add_router_interface', body))).toBe('400 BadRequest');
    }
    expect(await red.portsOf(router)).toHaveLength(1);
  });

  it('goes to one of the routers that ask for a subnet at once', async () => {
    const rivals = [router, await red.create('router'), await red.create('router')];
    const replies = await Promise.all(rivals.map((each) => refusalOf(red.attach(each, subnet))));
    expect(replies.sort()).toEqual(['200 undefined', ...Array(2).fill('409 IpAddressAlreadyAllocated')]);
  });

  it('cannot be removed unless the router has it', async () => {
    const { port_id } = await ok(red.attach(router, subnet));
    const other = await red.subnet(network, '10.1.0.0/24');
    const remove = (body) => refusalOf(red.act(router, 'remove_router_interface', body));
    expect(await remove({})).toBe('400 BadRequest');
    expect(await remove({ subnet_id: other.id })).toBe('404 RouterInterfaceNotFoundForSubnet');
    expect(await remove({ port_id: (await red.port(network)).id })).toBe('404 RouterInterfaceNotFound');
    expect(await remove({ port_id, subnet_id: other.id })).toBe('400 SubnetMismatchForPort');
  });

  it("on another project's subnet needs that to be shared, and a port of one's own", async () => {
    const theirs = await blue.create('router');
    const reds = await red.port(network);
    expect(await refusalOf(blue.attach(theirs, subnet))).toBe('404 SubnetNotFound');
    expect(await refusalOf(addPort(reds, blue, theirs))).toBe('404 PortNotFound');
    await admin.update('network', network.id, { shared: true });
    expect(await refusalOf(blue.attach(theirs, subnet))).toBe('400 BadRequest');
    const blues = await blue.port(network);
    expect(await refusalOf(addPort(blues))).toBe('403 PolicyNotAuthorized');
    await ok(addPort(blues, blue, theirs));
  });
});

describe('a gateway', () => {
  it.each([[null], [{}]])('has a port that the owner cannot see, and %j clears it', async (nothing) => {
    const { external_gateway_info: info } = await red.update('router', router.id, gatewayTo(outside));
    const [port] = await admin.portsOf(router);
    expect(info).toEqual({ network_id: outside.network.id, enable_snat: true, external_fixed_ips: port.fixed_ips });
    expect(port.device_owner).toBe('network:router_gateway');
    expect(await red.portsOf(router)).toEqual([]);
    const internal = admin.put(`/networks/${outside.network.id}`, { network: { 'router:external': false } });
    expect(await refusalOf(internal)).toBe('409 ExternalNetworkInUse');

    const cleared = await red.update('router', router.id, { external_gateway_info: nothing });
    expect(cleared.external_gateway_info).toBeNull();
    expect(await admin.portsOf(router)).toEqual([]);
  });

  it('takes its address and its SNAT from an admin alone, and keeps them when the owner names it again', async () => {
    const external_fixed_ips = [{ subnet_id: outside.subnet.id, ip_address: '172.24.9.9' }];
    for (const more of [{ enable_snat: false }, { external_fixed_ips }]) {
      expect((await red.postRouter(gatewayTo(outside, more))).status).toBe(403);
      expect((await red.putRouter(router, gatewayTo(outside, more))).status).toBe(403);
    }
    await red.update('router', router.id, gatewayTo(outside));
    const wanted = gatewayTo(outside, { enable_snat: false, external_fixed_ips });
    await admin.update('router', router.id, wanted);
    expect(await red.update('router', router.id, gatewayTo(outside))).toMatchObject(wanted);
    expect(await refusalOf(admin.postRouter(wanted))).toBe('409 IpAddressAlreadyAllocated');
  });

  it('gets an address of each version on a dual-stack network', async () => {
    const dual = await admin.outside('192.0.2.0/24');
    await admin.subnet(dual.network, '2001:db8::/64', SLAAC);
    await red.update('router', router.id, gatewayTo(dual));
    expect((await admin.portsOf(router)).map(addressesOf)).toEqual([
      ['192.0.2.2', expect.stringMatching(/^2001:db8::/)],
    ]);
  });

  it('that is refused leaves no router, and does not cost a router the one that it has', async () => {
    const full = await admin.outside('192.0.2.0/30');
    await admin.port(full.network);
    const before = await red.update('router', router.id, gatewayTo(outside));
    const refusals = [
      [gatewayTo({ network: router }), '404 NetworkNotFound'],
      [gatewayTo({ network }), '400 BadRequest'],
      [gatewayTo(full), '409 IpAddressGenerationFailure'],
      [gatewayTo(outside, { external_fixed_ips: [{ ip_address: outside.subnet.gateway_ip }] }), '400 BadRequest'],
      [{ external_gateway_info: { enable_snat: true } }, '400 InvalidInput'],
    ];
    for (const [body, want] of refusals) {
      expect(await refusalOf(admin.postRouter({ ...body, name: 'never' }))).toBe(want);
      expect(await refusalOf(admin.putRouter(router, body))).toBe(want);
    }
    expect(await refusalOf(blue.postRouter(gatewayTo({ network })))).toBe('404 NetworkNotFound');
    expect(await admin.list('router', 'name=never')).toEqual([]);
    expect(await red.show('router', router.id)).toEqual(before);
  });
});

describe('extra routes', () => {
  const via = (nexthop, destination = '10.9.0.0/16') => ({ destination, nexthop });
  beforeEach(() => ok(red.attach(router, subnet)));

  it('are stored in one spelling, hold their interface, and go with null', async () => {
    await ok(red.attach(router, await red.subnet(network, 'fd00::/64')));
    const routes = [via('10.0.0.9'), via('FD00:0::9', '2001:DB8::/32')];
    const stored = [via('10.0.0.9'), via('fd00::9', '2001:db8::/32')];
    expect((await red.update('router', router.id, { routes })).routes).toEqual(stored);
    expect(await refusalOf(red.detach(router, subnet))).toBe('409 RouterInterfaceInUseByRoute');
    expect((await red.update('router', router.id, { routes: null })).routes).toEqual([]);
    await ok(red.detach(router, subnet));
  });

  it('are added and removed one by one, at once and repeatably', async () => {
    const change = (action, route) => ok(red.act(router, `${action}_extraroutes`, { router: { routes: [route] } }));
    await Promise.all(['10.0.0.8', '10.0.0.9', '10.0.0.9'].map((nexthop) => change('add', via(nexthop))));
    await change('remove', via('10.0.0.8'));
    expect((await change('remove', via('10.0.0.8'))).router.routes).toEqual([via('10.0.0.9')]);
  });

  it.each([
    ['a nexthop off its subnets', [via('10.5.0.9')], '400 InvalidRoutes'],
    ['its own address as nexthop', [via('10.0.0.1')], '400 InvalidRoutes'],
    ['a repeat', [via('10.0.0.9'), via('10.0.0.9')], '400 InvalidRoutes'],
    ['mixed IP versions', [via('10.0.0.9', '::/0')], '400 InvalidInput'],
    ['more than max_routes', ['10.0.0.7', '10.0.0.8', '10.0.0.9'].map((hop) => via(hop)), '400 RoutesExhausted'],
  ])('are refused with %s', async (_, routes, want) => {
    expect(await refusalOf(red.putRouter(router, { routes, name: 'never' }))).toBe(want);
    expect(await red.show('router', router.id)).toMatchObject({ routes: [], name: '' });
  });
});
