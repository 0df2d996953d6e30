import { afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { addressesOf, refusalOf, startTestNetwork } from './service.ts';

let cloud, admin, red, network;
beforeAll(async () => {
  cloud = await startTestNetwork();
  ({ admin, red } = cloud);
});
beforeEach(async () => {
  network = await red.create('network');
});
afterEach(async () => {
  expect(await cloud.networks.audit()).toEqual([]);
});

const postSubnet = (more) =>
  red.post('/subnets', { subnet: { network_id: network.id, ip_version: 4, cidr: '10.0.0.0/24', ...more } });
const postPort = (more) => red.post('/ports', { port: { network_id: network.id, ...more } });
const pools = (...spans) => ({
  allocation_pools: spans.map(([start, end]) => ({ start: `10.0.0.${start}`, end: `10.0.0.${end}` })),
});
const at = (...addresses) => ({ fixed_ips: addresses.map((ip_address) => ({ ip_address })) });
const SLAAC = { ipv6_address_mode: 'slaac', ipv6_ra_mode: 'slaac' };

describe('subnets', () => {
  it('get a gateway and pools around it', async () => {
    expect(await red.subnet(network, '10.0.0.9/24')).toMatchObject({
      cidr: '10.0.0.0/24',
      gateway_ip: '10.0.0.1',
      ...pools([2, 254]),
    });
    network = await red.create('network');
    expect(await red.subnet(network, '10.0.0.0/24', { gateway_ip: '10.0.0.9' })).toMatchObject(
      pools([1, 8], [10, 254]),
    );
  });

  it('store IPv6 text canonically', async () => {
    const subnet = await red.subnet(network, '2001:0DB8:0::/64', {
      gateway_ip: null,
      dns_nameservers: ['2001:DB8:0:0::53'],
      host_routes: [{ destination: '::/0', nexthop: 'FE80::01' }],
    });
    expect(subnet).toMatchObject({
      cidr: '2001:db8::/64',
      allocation_pools: [{ start: '2001:db8::1', end: '2001:db8::ffff:ffff:ffff:ffff' }],
      dns_nameservers: ['2001:db8::53'],
      host_routes: [{ destination: '::/0', nexthop: 'fe80::1' }],
    });
    expect(await red.list('subnet', `network_id=${network.id}&cidr=2001:DB8::0/64`)).toEqual([subnet]);
    expect(await red.update('subnet', subnet.id, { dns_nameservers: null })).toMatchObject({
      gateway_ip: null,
      dns_nameservers: [],
      host_routes: subnet.host_routes,
    });
  });

  it.each([
    [{ cidr: '10.0.0.0' }, '400 InvalidInput'],
    [{ cidr: '0.0.0.0/0' }, '400 InvalidInput'],
    [{ cidr: '224.0.0.0/24' }, '400 InvalidInput'],
    [{ cidr: '10.0.0.0/31' }, '400 InvalidInput'],
    [{ ip_version: 6 }, '400 InvalidInput'],
    [{ gateway_ip: '10.0.0.255' }, '400 InvalidInput'],
    [{ dns_nameservers: ['1.1.1.1', '1.1.1.1'] }, '400 InvalidInput'],
    [{ dns_nameservers: [...'123456'].map((n) => `1.1.1.${n}`) }, '400 DNSNameServersExhausted'],
    [{ host_routes: [{ destination: '::/0', nexthop: '10.0.0.1' }] }, '400 InvalidInput'],
    [SLAAC, '400 InvalidInput'],
    [{ ...SLAAC, ip_version: 6, cidr: 'fd00::/80' }, '400 InvalidInput'],
    [pools([9, 5]), '400 InvalidAllocationPool'],
    [pools([2, 255]), '400 OutOfBoundsAllocationPool'],
    [pools([2, 9], [9, 20]), '409 OverlappingAllocationPools'],
    [pools([1, 9]), '409 GatewayConflictWithAllocationPools'],
    [{ network_id: 'nope' }, '404 NetworkNotFound'],
  ])('refuse %j', async (more, refusal) => {
    expect(await refusalOf(postSubnet(more))).toBe(refusal);
  });

  it('may not overlap within a network', async () => {
    await red.subnet(network, '10.0.0.128/25');
    expect((await postSubnet()).body.NeutronError.message).toContain('overlaps with another subnet');
  });

  it('need room for IPv6', async () => {
    await red.update('network', network.id, { mtu: 1279 });
    expect(await refusalOf(postSubnet({ ip_version: 6, cidr: 'fd00::/64' }))).toBe('409 NetworkMTUSubnetConflict');
  });

  it('leave addresses with their ports when the pools change', async () => {
    const subnet = await red.subnet(network, '10.0.0.0/24', pools([2, 3]));
    const [outside] = [await red.port(network), await red.port(network)];
    await red.update('subnet', subnet.id, pools([3, 4]));
    await ok(red.delete(`/ports/${outside.id}`));
    expect(addressesOf(await red.port(network))).toEqual(['10.0.0.4']);
    expect(await refusalOf(postPort())).toBe('409 IpAddressGenerationFailure');
    expect(await refusalOf(red.delete(`/subnets/${subnet.id}`))).toBe('409 SubnetInUse');
  });
});

describe('ports', () => {
  it('get one address of each version, from the first subnet with room', async () => {
    await red.subnet(network, 'fd00::/64');
    await red.subnet(network, '10.9.0.0/30');
    await red.subnet(network, '10.0.0.0/24');
    const port = await red.port(network);
    expect(port).toMatchObject({ status: 'DOWN', mac_address: expect.stringMatching(/^fa:16:3e(:[\da-f]{2}){3}$/) });
    expect(addressesOf(port)).toEqual(['10.9.0.2', 'fd00::2']);
    expect(addressesOf(await red.port(network))).toEqual(['10.0.0.2', 'fd00::3']);
    expect(addressesOf(await red.port(network, { fixed_ips: [] }))).toEqual([]);
  });

  it.each([
    [at('10.0.0.5'), '409 IpAddressAlreadyAllocated'],
    [at('10.0.0.6', '10.0.0.6'), '400 InvalidInput'],
    [at('10.0.0.6', '10.1.0.1'), '400 InvalidIpForNetwork'],
    [at('10.0.0.255'), '400 InvalidIpForNetwork'],
    [at('10.0.0.010'), '400 InvalidInput'],
    [{ fixed_ips: [{}] }, '400 InvalidInput'],
    [{ fixed_ips: [{ subnet_id: 'nope' }] }, '404 SubnetNotFound'],
    [{ mac_address: '02-00-00-00-00-0A' }, '409 MacAddressInUse'],
    [{ mac_address: 'ff:ff:ff:ff:ff:ff' }, '400 InvalidInput'],
    [{ security_groups: ['default'] }, '404 SecurityGroupNotFound'],
  ])('refuse %j and change nothing', async (more, refusal) => {
    await red.subnet(network, '10.0.0.0/24');
    const port = await red.port(network, { ...at('10.0.0.5'), mac_address: '02:00:00:00:00:0a' });
    expect(await refusalOf(postPort(more))).toBe(refusal);
    expect(await red.list('port', `network_id=${network.id}`)).toEqual([port]);
  });

  it('keep the addresses that an update still asks for', async () => {
    const subnet = await red.subnet(network, '10.0.0.0/24');
    const { id } = await red.port(network, at('10.0.0.70', '10.0.0.8'));
    const any = { subnet_id: subnet.id };
    const fixed_ips = [any, any, any, { ip_address: '10.0.0.2' }];
    expect(addressesOf(await red.update('port', id, { fixed_ips }))).toEqual([2, 3, 8, 70].map((n) => `10.0.0.${n}`));
    expect(addressesOf(await red.update('port', id, at('10.0.0.8')))).toEqual(['10.0.0.8']);
  });

  it('have SLAAC addresses that follow their MAC and their subnets', async () => {
    await red.subnet(network, '10.0.0.0/24');
    const { id } = await red.port(network, { mac_address: '00:1b:63:84:45:e6' });
    const subnet = await red.subnet(network, '2001:db8::/64', SLAAC);
    const port = await red.show('port', id);
    expect(addressesOf(port)).toEqual(['10.0.0.2', '2001:db8::21b:63ff:fe84:45e6']);
    expect((await red.update('port', id, { fixed_ips: port.fixed_ips })).fixed_ips).toEqual(port.fixed_ips);
    const changed = await admin.update('port', id, { mac_address: 'fa:16:3e:00:00:01' });
    expect(addressesOf(changed)).toEqual(['10.0.0.2', '2001:db8::f816:3eff:fe00:1']);
    expect(await refusalOf(postPort(at('2001:db8::5')))).toBe('400 InvalidInput');
    await ok(red.delete(`/subnets/${subnet.id}`));
    expect(addressesOf(await red.show('port', id))).toEqual(['10.0.0.2']);
  });

  it('read ACTIVE while bound and enabled', async () => {
    const { id } = await red.port(network);
    const binding = { 'binding:host_id': 'h1', 'binding:profile': { slot: [1] } };
    expect(await admin.update('port', id, binding)).toMatchObject({ ...binding, status: 'ACTIVE' });
    expect(await red.show('port', id)).not.toHaveProperty('binding:host_id');
    expect(await admin.list('port', 'binding:host_id=h1&fields=id')).toEqual([{ id }]);
    expect(await refusalOf(red.put(`/ports/${id}`, { port: { 'binding:vnic_type': 'direct' } }))).toBe('409 PortBound');
    expect((await red.update('port', id, { admin_state_up: false })).status).toBe('DOWN');
    expect(await admin.update('port', id, { admin_state_up: true, 'binding:host_id': null })).toMatchObject({
      status: 'DOWN',
      'binding:vif_type': 'unbound',
      'binding:profile': { slot: [1] },
    });
  });

  it('are found by address', async () => {
    const subnet = await red.subnet(network, '10.77.0.0/24');
    await red.port(network, { name: 'a', ...at('10.77.0.5') });
    await red.port(network, { name: 'b', ...at('10.77.0.50') });
    const found = async (...terms) => {
      const ports = await red.list('port', terms.map((term) => `fixed_ips=${term}`).join('&'));
      return ports.map((port) => port.name).sort();
    };
    expect(await found('ip_address=10.77.0.5', `subnet_id=${subnet.id}`)).toEqual(['a']);
    expect(await found('ip_address_substr=77.0.5')).toEqual(['a', 'b']);
    expect((await red.get('/ports?fixed_ips=ip_address_substr=%25')).status).toBe(400);
    expect((await red.get(`/ports?${'fixed_ips=ip_address_substr=1&'.repeat(65)}`)).status).toBe(400);
  });

  it('never share an address when many are made at once', async () => {
    await red.subnet(network, '10.0.0.0/28');
    await red.subnet(network, '10.0.1.0/28');
    const replies = await Promise.all(Array.from({ length: 40 }, () => postPort()));
    const made = replies.filter(({ status }) => status === 201).flatMap(({ body }) => addressesOf(body.port));
    expect([made.length, new Set(made).size]).toEqual([26, 26]);
    expect(replies.filter(({ status }) => status === 409)).toHaveLength(14);
  });
});

it('limits the subnets of a network that give every port an address', async () => {
  const slaac = (at) => ({ ip_version: 6, cidr: `fd00:${at}::/64`, ...SLAAC });
  for (let at = 0; at < 8; at++) await ok(postSubnet(slaac(at)));
  expect(await refusalOf(postSubnet(slaac(8)))).toBe('409 OverQuota');
  await ok(postSubnet({ ip_version: 6, cidr: 'fd00:8::/64' }));
});
