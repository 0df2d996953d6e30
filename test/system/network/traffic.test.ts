import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { PROVIDER, startOvnFabric } from '../../support/ovn-fabric.ts';
import { startOvs } from '../../support/ovs.ts';
import { serveBerth } from '../../support/programs.ts';
import { afterwards } from '../../support/scope.ts';
import { SERVICE, addTenant, neutronOf } from './tenants.ts';

const KINDS = ['single_node', 'ha', 'dvr', 'dvrha'];
const PATIENTLY = { timeout: 30_000 };

let fabric, outside, gateways, left, right, cloud, operator;
const flavors = {};
/** By kind of router. Each has a guest on the left behind SNAT, and one on the right with a floating IP. */
const tenants = {};

beforeAll(async () => {
  fabric = await startOvnFabric();
  ({ outside } = fabric);
  const env = {
    OS_OVN__OVN_NB_CONNECTION: fabric.central.nbConnection,
    OS_OVN__OVN_SB_CONNECTION: fabric.central.sbConnection,
    OS_DEFAULT__AGENT_DOWN_TIME: '5',
  };
  [cloud, left, right, ...gateways] = await Promise.all([
    serveBerth([], { env }),
    ...['left', 'right'].map((name) => fabric.addChassis(name)),
    ...['gateway-1', 'gateway-2'].map((name) => fabric.addChassis(name, { gateway: true })),
  ]);
  await outside.serve(SERVICE);
  const admin = await cloud.login();
  operator = neutronOf(admin);
  await untilGatewaysLive();
  const provider = { 'provider:network_type': 'flat', 'provider:physical_network': PROVIDER.physnet };
  const { network: external } = await operator.addNetwork(
    { 'router:external': true, ...provider },
    { cidr: PROVIDER.cidr, gateway_ip: PROVIDER.outside, enable_dhcp: false },
  );

  async function setUp(kind) {
    const flavor = (flavors[kind] = await operator.make('flavor', { name: kind, service_type: 'L3_ROUTER_NAT' }));
    const made = await ok(operator.http.post('/service_profiles', { service_profile: { driver: kind } }));
    const { id } = made.service_profile;
    await ok(operator.http.post(`/flavors/${flavor.id}/service_profiles`, { service_profile: { id } }));
    const tenant = await addTenant({ fabric, admin, external }, kind, flavor);
    const [hidden, exposed] = await Promise.all([
      tenant.addGuest(left, { fixed_ips: [{ ip_address: '10.0.0.11' }] }),
      tenant.addGuest(right, { fixed_ips: [{ ip_address: '10.0.0.12' }] }),
    ]);
    const floatingIp = (await tenant.addFloatingIp(exposed)).floating_ip_address;
    tenants[kind] = { ...tenant, hidden, exposed, floatingIp };
  }
  await Promise.all(KINDS.map(setUp));
});

const untilGatewaysLive = () =>
  eventually('both gateways to be alive', async () => {
    const { agents } = await ok(operator.http.get('/agents'));
    return gateways.every(({ name }) => agents.some(({ host, alive }) => host === name && alive));
  });

const agentsOf = async ({ router }) => (await ok(operator.http.get(`/routers/${router.id}/l3-agents`))).agents;

const untilActiveOn = (tenant, candidates) =>
  eventually(`one of ${candidates.map(({ name }) => name)} to be the active gateway`, async () => {
    const active = (await agentsOf(tenant)).filter(({ ha_state }) => ha_state === 'active');
    return active.length === 1 && candidates.find(({ name }) => name === active[0].host);
  });

/** Waits for a connection, and gives the address that its far end saw. */
const connect = (from, address, port = SERVICE) =>
  eventually(`a connection to ${address}:${port}`, () => from.seenBy(address, port));

/** Whether three attempts at once all go unanswered. One might just be slow. */
async function isSilent(from, address, port = SERVICE) {
  return !(await Promise.all([1, 2, 3].map(() => from.seenBy(address, port)))).some(Boolean);
}

const untilSilent = (from, address, port = SERVICE) =>
  eventually(`${address}:${port} to fall silent`, () => isSilent(from, address, port));

async function expectSnat({ hidden, gatewayIp }) {
  expect(await connect(hidden, PROVIDER.outside)).toBe(gatewayIp);
}

async function expectFloatingIp({ exposed, floatingIp }) {
  expect(await connect(outside, floatingIp)).toBe(PROVIDER.outside);
  await expect.poll(() => exposed.seenBy(PROVIDER.outside, SERVICE), PATIENTLY).toBe(floatingIp);
}

const expectTraffic = (tenant) => Promise.all([expectSnat(tenant), expectFloatingIp(tenant)]);

/** Until the test ends. */
async function cut(...chassis) {
  await untilGatewaysLive();
  for (const each of [left, right, ...gateways]) await eventually(`BFD on ${each.name}`, each.seesItsPeers);
  for (const each of chassis) afterwards(each.mend);
  await Promise.all(chassis.map((each) => each.cut()));
}

describe('four kinds of router, side by side', () => {
  it.each(KINDS)('%s carries SNAT and a floating IP', async (kind) => {
    const tenant = tenants[kind];
    await expectTraffic(tenant);
    expect(await operator.untilActive('router', tenant.router)).toMatchObject({
      flavor_id: flavors[kind].id,
      ha: kind.endsWith('ha'),
      distributed: kind.startsWith('dvr'),
    });
    expect(await agentsOf(tenant)).toHaveLength(kind.endsWith('ha') ? 2 : 1);
  });

  it('gives a guest its address, gateway, name server and MTU by DHCP', () => {
    const lease = { address: '10.0.0.11', prefix: '24', router: '10.0.0.1', dns: '10.0.0.53', mtu: '1442' };
    expect(tenants.ha.hidden.lease).toEqual(lease);
  });

  it('keeps tenants with the same subnet apart', async () => {
    const { single_node: owner, dvr: stranger } = tenants;
    const { ip } = await owner.addGuest(left, { fixed_ips: [{ ip_address: '10.0.0.77' }] });
    const port = SERVICE + 1;
    await owner.exposed.serve(port);
    expect(await connect(owner.hidden, ip)).toBe('10.0.0.11');
    expect(await connect(owner.hidden, '10.0.0.12', port)).toBe('10.0.0.11');
    expect(await connect(stranger.hidden, '10.0.0.12')).toBe('10.0.0.11');

    expect(await isSilent(stranger.hidden, ip)).toBe(true);
    expect(await isSilent(stranger.hidden, '10.0.0.12', port)).toBe(true);
  });

  it("lets one tenant reach another's floating IP", async () => {
    expect(await connect(tenants.ha.hidden, tenants.dvr.floatingIp)).toBe(tenants.ha.gatewayIp);
  });
});

describe('a security group', () => {
  const tcp = (port) => ({ protocol: 'tcp', port_range_min: port, port_range_max: port });

  it('blocks a port until a rule allows it, and again once the rule is gone', async () => {
    const tenant = tenants.dvr;
    const group = await tenant.make('security_group', { name: 'web' });
    await tenant.allow(group, tcp(SERVICE + 1));
    const guest = await tenant.addGuest(left, { security_groups: [group.id] });
    await guest.serve(SERVICE + 1);
    const { floating_ip_address: address } = await tenant.addFloatingIp(guest);
    await connect(outside, address, SERVICE + 1);
    expect(await isSilent(outside, address)).toBe(true);

    const rule = await tenant.allow(group, { ...tcp(SERVICE), remote_ip_prefix: PROVIDER.cidr });
    expect(await connect(outside, address)).toBe(PROVIDER.outside);
    expect(await isSilent(tenant.hidden, guest.ip)).toBe(true);

    await tenant.drop('security_group_rule', rule);
    await untilSilent(outside, address);
    await connect(outside, address, SERVICE + 1);
  });

  it('admits the members of a remote group, as they join it', async () => {
    const tenant = tenants.ha;
    const [servers, clients] = await Promise.all(
      ['servers', 'clients'].map((name) => tenant.make('security_group', { name })),
    );
    await tenant.allow(servers, { ...tcp(SERVICE), remote_group_id: clients.id });
    const [server, member, newcomer] = await Promise.all([
      tenant.addGuest(left, { security_groups: [servers.id] }),
      tenant.addGuest(right, { security_groups: [clients.id] }),
      tenant.addGuest(right),
    ]);
    expect(await connect(member, server.ip)).toBe(member.ip);
    expect(await isSilent(newcomer, server.ip)).toBe(true);

    await tenant.edit('port', newcomer.port, { security_groups: [clients.id] });
    expect(await connect(newcomer, server.ip)).toBe(newcomer.ip);
  });
});

it("drops what a guest sends from an address that is not its port's", async () => {
  const tenant = tenants.single_node;
  const guest = await tenant.addGuest(left);
  const { exposed: peer } = tenant;
  // No reply could reach a false address, so only a datagram shows whether the way there is shut.
  const listener = peer.spawn(['socat', '-u', 'UDP4-RECV:9000', 'STDOUT']);
  await guest.run('ip address add 10.0.0.99/32 dev eth0');
  const send = (word, source) =>
    guest.shell(`echo ${word} | socat -u STDIN UDP4-SENDTO:${peer.ip}:9000,bind=${source}`);
  const deliver = (word, source) =>
    eventually(`"${word}" to arrive`, () => send(word, source).then(() => listener.stdout.includes(word)));
  async function becomeMac(mac) {
    await guest.run(`ip link set dev eth0 address ${mac}`);
    await guest.run(`ip neighbour replace ${peer.ip} lladdr ${peer.port.mac_address} dev eth0`);
  }
  await deliver('first', guest.ip);

  await becomeMac('02:00:00:00:00:99');
  await send('false-mac', guest.ip);
  await becomeMac(guest.port.mac_address);
  await send('false-ip', '10.0.0.99');
  await deliver('last', guest.ip);
  expect(listener.stdout).not.toContain('false');

  await tenant.edit('port', guest.port, { allowed_address_pairs: [{ ip_address: '10.0.0.99' }] });
  await deliver('allowed', '10.0.0.99');
});

describe('a router', () => {
  it('joins two subnets, and follows an extra route', async () => {
    const tenant = tenants.dvrha;
    const { network, subnet } = await tenant.addNetwork({}, { cidr: '10.0.1.0/24' });
    await tenant.attach(subnet);
    const unguarded = { port_security_enabled: false, security_groups: [] };
    const appliance = await tenant.addGuest(right, { network_id: network.id, ...unguarded });
    await appliance.run('ip address add 198.51.100.7/32 dev lo');
    expect(await connect(tenant.hidden, appliance.ip)).toBe(tenant.hidden.ip);
    expect(await isSilent(tenant.hidden, '198.51.100.7')).toBe(true);

    const routes = [{ destination: '198.51.100.0/24', nexthop: appliance.ip }];
    await tenant.edit('router', tenant.router, { routes });
    expect(await connect(tenant.hidden, '198.51.100.7')).toBe(tenant.hidden.ip);
  });

  it.each(['ha', 'dvr'])('of kind %s tells the outside when a packet is too large for its tunnels', async (kind) => {
    const ping = (size) => outside.shell(`ping -c1 -W1 -M do -s ${size - 28} ${tenants[kind].floatingIp} 2>&1 || true`);
    await expect.poll(() => ping(1500), PATIENTLY).toMatch(/mtu ?= ?1442/);
    await expect.poll(() => ping(1442), PATIENTLY).toContain('1 received');
  });

  it.each(['ha', 'dvr'])('of kind %s moves a floating IP to a guest on another host', async (kind) => {
    const tenant = tenants[kind];
    const [first, second] = await Promise.all([left, right].map((chassis) => tenant.addGuest(chassis)));
    await second.serve(SERVICE + 1);
    const floating = await tenant.addFloatingIp(first);
    await connect(outside, floating.floating_ip_address);

    await tenant.edit('floatingip', floating, { port_id: second.port.id });
    expect(await connect(outside, floating.floating_ip_address, SERVICE + 1)).toBe(PROVIDER.outside);
  });

  it('advertises IPv6 subnets, and routes between them', async () => {
    const tenant = tenants.dvrha;
    const group = await tenant.make('security_group', { name: 'ping6' });
    await tenant.allow(group, { ethertype: 'IPv6', protocol: 'ipv6-icmp' });
    const slaac = { ip_version: 6, ipv6_address_mode: 'slaac', ipv6_ra_mode: 'slaac' };
    const [near, far] = await Promise.all(
      [left, right].map(async (chassis, at) => {
        const { network } = await tenant.addNetwork({}, { cidr: `10.6.${at}.0/24` });
        await tenant.attach(await tenant.make('subnet', { network_id: network.id, cidr: `fd00:${at}::/64`, ...slaac }));
        const guest = await tenant.addGuest(chassis, { network_id: network.id, security_groups: [group.id] });
        // It came up before it was plugged in, so it must ask for a router again.
        await guest.shell('ip link set dev eth0 down; ip link set dev eth0 up');
        return guest;
      }),
    );
    const { ip_address: address } = far.port.fixed_ips.find(({ ip_address }) => ip_address.includes(':'));
    await expect.poll(() => near.reaches(address), PATIENTLY).toBe(true);
  });

  it('passes nothing while it is down, and resumes on the same addresses with another flavor', async () => {
    const tenant = tenants.single_node;
    const { router, hidden, exposed, floatingIp } = tenant;
    const before = await tenant.untilActive('router', router);

    async function changeFlavor(kind) {
      await tenant.edit('router', router, { admin_state_up: false });
      await Promise.all([
        untilSilent(hidden, PROVIDER.outside),
        untilSilent(exposed, PROVIDER.outside),
        untilSilent(outside, floatingIp),
      ]);
      expect(await connect(hidden, exposed.ip)).toBe(hidden.ip);

      await tenant.edit('router', router, { flavor_id: flavors[kind].id });
      await tenant.edit('router', router, { admin_state_up: true });
      await expectTraffic(tenant);
      expect(await tenant.untilActive('router', router)).toMatchObject({
        flavor_id: flavors[kind].id,
        external_gateway_info: before.external_gateway_info,
      });
    }

    // The floating IP moves to the guest's host and a MAC of its own, and back.
    await changeFlavor('dvrha');
    expect(await agentsOf(tenant)).toHaveLength(2);
    await changeFlavor('single_node');
    expect(await agentsOf(tenant)).toHaveLength(1);
  });
});

const onVlan = (vlan) => ({
  'provider:network_type': 'vlan',
  'provider:physical_network': PROVIDER.physnet,
  'provider:segmentation_id': vlan,
});

it('puts a guest of a VLAN provider network on that VLAN alone', async () => {
  const rack = await startOvs();
  await fabric.cableToProvider(rack, 'trunk');
  await rack.vsctl('add-port br0 trunk');
  await rack.addressOn(70, '198.18.0.1/25');
  await rack.addressOn(71, '198.18.0.129/25');
  const { network } = await operator.addNetwork({ shared: true, ...onVlan(70) }, { cidr: '198.18.0.0/24' });
  const guest = await tenants.ha.addGuest(left, { network_id: network.id });
  expect(guest.lease.mtu).toBe('1500');
  await eventually('an answer on VLAN 70', () => guest.reaches('198.18.0.1'));
  expect(await guest.reaches('198.18.0.129')).toBe(false);
});

it.each([
  { kind: 'ha', vlan: 80 },
  { kind: 'dvr', vlan: 81 },
])('routes a VLAN to a tunnelled network and to the outside, with kind $kind', async ({ kind, vlan }) => {
  const tenant = tenants[kind];
  const owner = { project_id: tenant.router.project_id };
  const { network, subnet } = await operator.addNetwork(
    { ...owner, ...onVlan(vlan) },
    { ...owner, cidr: '10.5.0.0/24' },
  );
  await tenant.attach(subnet);
  const guest = await tenant.addGuest(left, { network_id: network.id });
  expect(await connect(guest, PROVIDER.outside)).toBe(tenant.gatewayIp);
  expect(await connect(guest, tenant.exposed.ip)).toBe(guest.ip);
  expect(await connect(tenant.exposed, guest.ip)).toBe(tenant.exposed.ip);
});

it("keeps traffic flowing while OVN's databases are down, and applies what was asked meanwhile", async () => {
  const tenant = tenants.ha;
  const guest = await tenant.addGuest(left);
  afterwards(() => fabric.central.start());
  await fabric.central.stop();
  const floating = await tenant.addFloatingIp(guest);
  expect(floating.status).toBe('DOWN');
  await Promise.all(Object.values(tenants).map(expectTraffic));
  expect(await guest.dhcp()).toEqual(guest.lease);

  await fabric.central.start();
  expect(await connect(outside, floating.floating_ip_address)).toBe(PROVIDER.outside);
  await tenant.untilActive('floatingip', floating);
});

describe('when gateways die', () => {
  it.each(['ha', 'dvrha'])('%s moves to its standby, and says so', async (kind) => {
    const tenant = tenants[kind];
    const active = await untilActiveOn(tenant, gateways);
    await cut(active);
    await expectTraffic(tenant);
    await untilActiveOn(
      tenant,
      gateways.filter((each) => each !== active),
    );
    await tenant.untilActive('router', tenant.router);
  });

  it('keeps distributed floating IPs working with none left, and calls no router healthy', async () => {
    const { single_node: single, ha, dvr, dvrha } = tenants;
    await cut(...gateways);
    await outside.run('ip neighbour flush all');
    await Promise.all([dvr, dvrha].map(expectFloatingIp));
    const stopped = [
      ...[single, ha].map(({ floatingIp }) => isSilent(outside, floatingIp)),
      ...KINDS.map((kind) => isSilent(tenants[kind].hidden, PROVIDER.outside)),
    ];
    expect(await Promise.all(stopped)).not.toContain(false);

    for (const [kind, { router, show }] of Object.entries(tenants)) {
      await eventually(`${kind} not to read ACTIVE`, async () => (await show('router', router)).status !== 'ACTIVE');
    }
    expect(await agentsOf(single)).toMatchObject([{ alive: false }]);
    await Promise.all([dvr, dvrha].map(expectFloatingIp));
  });

  it('brings every router back with them', async () => {
    for (const tenant of Object.values(tenants)) await tenant.untilActive('router', tenant.router);
    await Promise.all(Object.values(tenants).map(expectTraffic));
    expect(await cloud.berth('audit')).toMatchObject({ code: 0 });
  });
});
