import { beforeAll, describe, expect, it } from 'vitest';
import { addRouterFlavor, startAppliance } from '../../support/appliance.ts';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { metalRack } from '../../support/metal-servers.ts';
import { addVif, availableNode, showVif } from '../../support/provisioning.ts';

let cloud, appliance, admin, member, stranger, flavorRef, guarded, open, web;
beforeAll(async () => {
  appliance = await startAppliance();
  cloud = await startTestCloud({ hosts: [hostGroup({ gateway: true })], config: appliance.config() });
  ({ admin } = cloud);
  [member, stranger] = [await admin.addUser('member', 'ours'), await admin.addUser('member', 'theirs')];
  flavorRef = await admin.addFlavor();
  guarded = { uuid: await member.addNetwork() };
  open = { uuid: await member.addNetwork({ port_security_enabled: false }) };
  web = await addGroup('web, 100% 网');
});

const addGroup = async (name, user = member) =>
  (await ok(user.network.post('/security-groups', { security_group: { name } }))).security_group;
const asking = (...names) => ({ security_groups: names.map((name) => ({ name })) });
const boot = (fields) => member.boot({ flavorRef, networks: [guarded], ...fields });
const portsOf = async ({ id }) => (await ok(member.network.get(`/ports?device_id=${id}`))).ports;
const namesOn = async ({ id }) => (await member.settled(id)).security_groups?.map(({ name }) => name);
const add = ({ id }, name, user = member) => user.act(id, { addSecurityGroup: { name } });
const remove = ({ id }, name) => member.act(id, { removeSecurityGroup: { name } });

async function outcomeOf(pending) {
  const { status, body } = await pending;
  return status < 400 ? String(status) : `${status} ${Object.values(body)[0].message}`;
}

describe('a new server', () => {
  it('gets the default group, which its first boot makes', async () => {
    const networks = [{ uuid: await stranger.addNetwork() }];
    for (const nth of ['first', 'second']) {
      expect(await stranger.boot({ flavorRef, networks }), nth).toMatchObject(asking('default'));
    }
    expect((await ok(stranger.network.get('/security-groups'))).security_groups).toHaveLength(1);
  });

  it('gets the groups that it names on its new ports, and leaves a given port as it is', async () => {
    const [port, unnamed] = [await addVif(member, guarded.uuid, { security_groups: [] }), await addGroup('')];
    const server = await boot({ networks: [guarded, guarded, { port }], ...asking(web.name, web.id, unnamed.id) });
    expect(server).toMatchObject(asking(unnamed.id, web.name));
    expect((await portsOf(server)).map((one) => one.security_groups.length).sort()).toEqual([0, 2, 2]);
    const { servers } = await ok(member.compute.get('/servers/detail'));
    expect(servers.find(({ id }) => id === server.id).security_groups).toEqual(server.security_groups);
    await member.destroy(server.id);
    await ok(member.network.delete(`/security-groups/${unnamed.id}`));
  });

  it('has none on a network without port security, even if a client sends default', async () => {
    const server = await boot({ networks: [open], ...asking('default') });
    expect(server).not.toHaveProperty('security_groups');
    expect(await portsOf(server)).toMatchObject([{ port_security_enabled: false, security_groups: [] }]);
    expect(await outcomeOf(add(server, web.id))).toMatch(/^400 .*has no port security/);
  });

  it.each([
    ['a missing group', () => asking('nope'), /^400 Unable to find/],
    ['the group of another project', async () => asking((await addGroup('x', stranger)).id), /^400 Unable to find/],
    ['a name of two groups', async () => asking((await addGroup('twin')).name, (await addGroup('twin')).id), /^409/],
    ['a blank name', () => asking(' '), /^400 .*security_groups/],
    ['an unfiltered network', () => ({ ...asking(web.id), networks: [guarded, open] }), /^400 .*no port security/],
    ['no new port', () => ({ ...asking(web.id), networks: 'none' }), /^400 .*gets none/],
  ])('is refused for %s', async (_, fields, refusal) => {
    const everyPort = () => ok(member.network.get('/ports'));
    const before = await everyPort();
    expect(await outcomeOf(member.create({ flavorRef, networks: [guarded], ...(await fields()) }))).toMatch(refusal);
    expect(await everyPort()).toEqual(before);
  });
});

describe('a running server', () => {
  it('takes and sheds a group on all of its ports', async () => {
    const server = await boot({ networks: [guarded, guarded] });
    expect([await outcomeOf(add(server, web.name)), await outcomeOf(add(server, web.id, admin))]).toEqual([
      '202',
      '202',
    ]);
    expect(await namesOn(server)).toEqual(['default', web.name]);
    await ok(remove(server, 'default'));
    expect((await portsOf(server)).map((port) => port.security_groups)).toEqual([[web.id], [web.id]]);
    expect(await outcomeOf(remove(server, 'default'))).toMatch(/^404 .*not associated/);
    expect(await outcomeOf(add(server, 'nope'))).toMatch(/^404 .*not found for project/);
    expect(await outcomeOf(add(server, 'default', stranger))).toMatch(/^404 Instance/);
    expect(await outcomeOf(add(await boot({ networks: 'none' }), web.id))).toMatch(/^404 .*no ports/);
  });

  it('shows its ingress rules in the format of Nova, as the old list of groups does', async () => {
    const { id } = await addGroup('shown');
    const security_group_rules = [
      { protocol: 'tcp', port_range_min: 22, port_range_max: 22, remote_ip_prefix: '10.0.0.0/8' },
      { protocol: 'udp', remote_group_id: web.id },
      { protocol: 'icmp' },
    ].map((rule) => ({ ...rule, security_group_id: id, direction: 'ingress' }));
    await ok(member.network.post('/security-group-rules', { security_group_rules }));
    const server = await boot(asking(id));
    const [group, ...others] = (await ok(member.compute.get(`/servers/${server.id}/os-security-groups`)))
      .security_groups;
    expect([group, others]).toMatchObject([{ id, name: 'shown', tenant_id: member.projectId }, []]);
    expect(group.rules.toSorted((a, b) => a.from_port - b.from_port)).toMatchObject([
      { ip_protocol: 'icmp', from_port: -1, to_port: -1, ip_range: { cidr: '0.0.0.0/0' } },
      { ip_protocol: 'udp', from_port: 1, to_port: 65535, group: { name: web.name, tenant_id: member.projectId } },
      { ip_protocol: 'tcp', from_port: 22, to_port: 22, ip_range: { cidr: '10.0.0.0/8' }, parent_group_id: id },
    ]);
    const listed = async (user, query = '') =>
      (await ok(user.computeAt('2.35').get(`/os-security-groups?${query}`))).security_groups;
    expect(await listed(member)).toContainEqual(group);
    expect(await listed(member, 'offset=1&limit=1')).toEqual([(await listed(member))[1]]);
    expect(await listed(admin, 'all_tenants=1')).toContainEqual(group);
    expect(await listed(stranger, 'all_tenants=1')).not.toContainEqual(group);
    const statusFor = async (user, version) => (await user.computeAt(version).get(`/os-security-groups/${id}`)).status;
    expect([await statusFor(member, '2.1'), await statusFor(stranger, '2.1'), await statusFor(member, '2.36')]).toEqual(
      [200, 404, 404],
    );
  });
});

describe('beside a router', () => {
  const make = async (noun, fields) => (await ok(member.network.post(`/${noun}s`, { [noun]: fields })))[noun];
  const plug = ({ id }, port_id) => member.network.put(`/routers/${id}/add_router_interface`, { port_id });

  it('a server shows its floating IP after its fixed one', async () => {
    const network_id = await admin.addNetwork({ 'router:external': true, cidr: '203.0.113.0/24' });
    const uuid = await member.addNetwork({ name: 'inside' });
    await ok(plug(await make('router', { external_gateway_info: { network_id } }), await addVif(member, uuid)));
    const server = await boot({ networks: [{ uuid }] });
    const [{ id: port_id, mac_address }] = await portsOf(server);
    const floating = await make('floatingip', { floating_network_id: network_id, port_id });
    const shown = (type, addr) => ({
      version: 4,
      addr,
      'OS-EXT-IPS:type': type,
      'OS-EXT-IPS-MAC:mac_addr': mac_address,
    });
    expect((await member.settled(server.id)).addresses).toEqual({
      inside: [shown('fixed', floating.fixed_ip_address), shown('floating', floating.floating_ip_address)],
    });
    await member.destroy(server.id);
  });

  it('a port gives up its filter to become an interface, and gets it back if the backend refuses', async () => {
    const router = await make('router', { flavor_id: await addRouterFlavor(admin.network, { driver: 'box' }) });
    const allowed_address_pairs = [{ ip_address: '10.0.0.9', mac_address: '02:00:00:00:00:09' }];
    const filter = { port_security_enabled: true, security_groups: [web.id], allowed_address_pairs };
    const port = await addVif(member, await member.addNetwork(), filter);
    appliance.intercept(({ router }) => (router?.interfaces.length ? { status: 422 } : undefined));
    expect((await plug(router, port)).status).toBeGreaterThanOrEqual(400);
    expect(await showVif(member, port)).toMatchObject({ ...filter, device_id: '' });
    appliance.intercept();
    await ok(plug(router, port));
    expect(await showVif(member, port)).toMatchObject({
      port_security_enabled: false,
      security_groups: [],
      allowed_address_pairs: [],
    });
  });
});

describe('bare metal, which nothing filters', () => {
  const REFUSAL = /^400 .*nothing filters the packets of a bare-metal node/;

  it('refuses a server with groups, and shows none on one without', async () => {
    const { flavorRef, add: addNode } = await metalRack(admin, {});
    await addNode();
    const chosen = [{ port: await addVif(member, guarded.uuid, { security_groups: [web.id] }) }];
    expect(await outcomeOf(member.create({ flavorRef, networks: [guarded], ...asking(web.id) }))).toMatch(REFUSAL);
    expect(await outcomeOf(member.create({ flavorRef, networks: chosen }))).toMatch(REFUSAL);

    const port = await addVif(member, guarded.uuid);
    const server = await boot({ flavorRef, networks: [guarded, { port }] });
    expect([server.status, server.security_groups]).toEqual(['ACTIVE', undefined]);
    expect((await portsOf(server)).find(({ id }) => id !== port).port_security_enabled).toBe(false);
    expect(await outcomeOf(add(server, web.id))).toMatch(REFUSAL);
    await member.destroy(server.id);
    expect(await showVif(member, port)).toMatchObject({
      port_security_enabled: true,
      security_groups: [expect.any(String)],
    });
  });

  it('refuses a VIF with a group that someone chose', async () => {
    const node = await availableNode(admin);
    const { status, body } = await node.attach(await addVif(member, guarded.uuid, { security_groups: [web.id] }));
    expect(`${status} ${body.error_message}`).toMatch(REFUSAL);
    await cloud.expectClean();
  });
});
