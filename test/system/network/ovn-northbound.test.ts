import { rmSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startOvnCentral } from '../../support/ovn.ts';
import { addChassis, northbound, resourcesOf, rowsFor, soon, startOvnCloud } from './ovn-cloud.ts';

let ovn, cloud, api;
let outside, inside, subnet, group, port, router, floatingIp;

const only = async (table, resource) => (await rowsFor(ovn, table, resource))[0];
const subnetOn = (network, cidr, fields) =>
  api.make('subnet', { network_id: network.id, cidr, ip_version: cidr.includes(':') ? 6 : 4, ...fields });

/** The rows, once Berth has been through all that was marked before. */
async function settled(options) {
  const sentinel = await api.make('network');
  await soon(async () => expect(await only('Logical_Switch', sentinel)).toBeDefined());
  await api.drop('network', sentinel);
  await soon(async () => expect(await only('Logical_Switch', sentinel)).toBeUndefined());
  await ovn.nbctl('--wait=sb sync');
  return northbound(ovn, options);
}

const comesBackTo = (rows) => soon(async () => expect(await northbound(ovn)).toEqual(rows));

beforeAll(async () => {
  ovn = await startOvnCentral();
  await addChassis(ovn, 'gw1');
  cloud = await startOvnCloud(ovn, 'dns_servers = 192.0.2.53, 2001:db8::53\n[DEFAULT]\nagent_down_time = 3600');
  api = resourcesOf(cloud.admin);

  const segment = { 'provider:network_type': 'vlan', 'provider:physical_network': 'physnet' };
  outside = await api.make('network', { ...segment, 'provider:segmentation_id': 7, 'router:external': true });
  await subnetOn(outside, '203.0.113.0/24', { enable_dhcp: false });
  inside = await api.make('network', { name: 'inside' });
  subnet = await subnetOn(inside, '10.0.0.0/24', {
    host_routes: [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }],
  });
  group = await api.make('security_group', { name: 'web' });
  const rule = { direction: 'ingress', protocol: 'tcp', port_range_min: 80, port_range_max: 90 };
  await api.make('security_group_rule', { ...rule, security_group_id: group.id, remote_ip_prefix: '203.0.113.9/24' });
  port = await api.make('port', { network_id: inside.id, security_groups: [group.id], 'binding:host_id': 'gw1' });
  router = await api.make('router', { external_gateway_info: { network_id: outside.id } });
  await api.join(router, { subnet_id: subnet.id });
  floatingIp = await api.make('floatingip', { floating_network_id: outside.id, port_id: port.id });
  await soon(async () => expect((await northbound(ovn)).NAT).toHaveLength(2));
});

describe('what Berth writes', () => {
  it('has a switch, DHCP, an uplink and a router with its translations', async () => {
    const rows = await settled();
    expect(await only('Logical_Switch_Port', outside)).toMatchObject({ tag: 7, options: { network_name: 'physnet' } });
    expect((await only('DHCP_Options', inside)).options).toMatchObject({
      router: '10.0.0.1',
      mtu: '1442',
      dns_server: '{192.0.2.53}',
      classless_static_route: '{10.9.0.0/16,10.0.0.9, 0.0.0.0/0,10.0.0.1}',
    });
    expect(await only('Logical_Switch_Port', port)).toMatchObject({
      port_security: `${port.mac_address} 10.0.0.2`,
      options: { 'requested-chassis': 'gw1' },
    });
    expect(rows.NAT.map((row) => `${row.type} ${row.external_ip} ${row.logical_ip}`).sort()).toEqual([
      `dnat_and_snat ${floatingIp.floating_ip_address} 10.0.0.2`,
      'snat 203.0.113.2 10.0.0.0/24',
    ]);
    expect(rows.Logical_Router_Static_Route).toMatchObject([{ ip_prefix: '0.0.0.0/0', nexthop: '203.0.113.1' }]);
    expect(rows.Gateway_Chassis).toMatchObject([{ chassis_name: 'gw1' }]);
  });

  it('keeps names as text', async () => {
    const name = '" || 1 == 1; \\ $x @y {\n}\u007f\uffff 名前 😀';
    const made = [await api.make('network', { name }), await api.make('security_group', { name })];
    made.push(await api.make('port', { name, network_id: made[0].id, security_groups: [made[1].id] }));
    const rows = Object.values(await settled()).flat();
    expect(rows.filter((row) => row.external_ids['berth:name'] === name)).toHaveLength(3);
    expect(JSON.stringify(rows.map((row) => ({ ...row, external_ids: null })))).not.toContain('1 == 1');
  });

  it('carries a change of a network or a subnet to its ports and routers, and leaves nothing behind', async () => {
    const before = await settled();
    const network = await api.make('network');
    const v4 = await subnetOn(network, '10.1.0.0/24', { enable_dhcp: false });
    const [guest, its] = [await api.make('port', { network_id: network.id }), await api.make('router')];
    await settled();
    await api.edit('subnet', v4, { enable_dhcp: true });
    await soon(async () => expect((await only('Logical_Switch_Port', guest)).dhcpv4_options).toBeTypeOf('string'));
    const v6 = await subnetOn(network, '2001:db8:1::/64', { ipv6_ra_mode: 'slaac', ipv6_address_mode: 'slaac' });
    await api.join(its, { subnet_id: v6.id });
    await api.edit('network', network, { mtu: 1400, admin_state_up: false });
    await settled();
    const addresses = expect.stringContaining('2001:db8:1:');
    expect(await only('Logical_Switch_Port', guest)).toMatchObject({ enabled: false, addresses });
    const advertised = { address_mode: 'slaac', mtu: '1400', rdnss: '2001:db8::53' };
    expect((await only('Logical_Router_Port', its)).ipv6_ra_configs).toMatchObject(advertised);

    await ok(cloud.admin.network.put(`/routers/${its.id}/remove_router_interface`, { subnet_id: v6.id }));
    await Promise.all([api.drop('router', its), api.drop('port', guest)]);
    await api.drop('network', network);
    const after = await settled();
    // The port brought the project's default group into being.
    expect({ ...after, Port_Group: [], ACL: [] }).toEqual({ ...before, Port_Group: [], ACL: [] });
  });

  it('turns a port into a router interface, out of every group', async () => {
    const [spare, its] = [await api.make('port', { network_id: inside.id }), await api.make('router')];
    await settled();
    await api.join(its, { port_id: spare.id });
    const { Port_Group } = await settled();
    const row = await only('Logical_Switch_Port', its);
    expect(row).toMatchObject({ name: spare.id, type: 'router', port_security: [], dhcpv4_options: [] });
    expect(Port_Group.flatMap(({ ports }) => ports)).not.toContain(row._uuid);
  });
});

describe('drift', () => {
  const groupName = () => `berth_${group.id.replaceAll('-', '_')}`;

  it.each([
    ['a deleted switch', () => `ls-del berth-${inside.id}`],
    ['a deleted port', () => `lsp-del ${port.id}`],
    ['a changed port', () => `lsp-set-port-security ${port.id} -- lsp-set-type ${port.id} localport`],
    ['a port without its owner', () => `clear logical_switch_port ${port.id} external_ids`],
    ['a port taken out of its group', () => `clear port_group ${groupName()} ports`],
    [
      'a port put in every group',
      (rows) =>
        rows.Port_Group.map(
          (it) =>
            `add port_group ${it.name} ports ${rows.Logical_Switch_Port.find(({ name }) => name === port.id)._uuid}`,
        ).join(' -- '),
    ],
    ['deleted groups', (rows) => rows.Port_Group.map(({ name }) => `pg-del ${name}`).join(' -- ')],
    ['changed ACLs', (rows) => rows.ACL.map(({ _uuid }) => `set acl ${_uuid} action=reject`).join(' -- ')],
    ['deleted DHCP options', () => '--all destroy dhcp_options'],
    ['a deleted router', () => `lr-del berth-${router.id}`],
    ['a pinned router', () => `set logical_router berth-${router.id} options:chassis=gw9 enabled=false`],
    ['lost routes and NAT', () => `lr-nat-del berth-${router.id} -- lr-route-del berth-${router.id}`],
    ['a changed priority', (rows) => `set gateway_chassis ${rows.Gateway_Chassis[0]._uuid} priority=99`],
    [
      'a row for nothing',
      (rows) =>
        `ls-add ghost -- set logical_switch ghost external_ids:"berth:owner"="network:x" external_ids:"berth:cloud"=${rows.ACL[0].external_ids['berth:cloud']}`,
    ],
  ])('is repaired: %s', async (_, damage) => {
    const rows = await settled();
    await ovn.nbctl(damage(rows));
    await comesBackTo(rows);
  });

  it("leaves alone what others made, also on Berth's own rows", async () => {
    const [ls, lr] = [`berth-${inside.id}`, `berth-${router.id}`];
    await ovn.nbctl(`ls-add theirs -- lsp-add ${ls} probe -- lr-route-add ${lr} 198.51.100.0/24 10.0.0.9`);
    await ovn.nbctl(`acl-add ${groupName()} to-lport 2000 udp drop -- pg-add audited ${port.id}`);
    await ovn.nbctl(`set logical_switch ${ls} external_ids:note=mine other_config:mcast_snoop=true`);
    const other = await startOvnCloud(ovn, '[DEFAULT]\nagent_down_time = 3600');
    const theirs = await resourcesOf(other.admin).make('network');
    await soon(async () => expect(await only('Logical_Switch', theirs)).toBeDefined());
    const rows = await settled();
    await api.edit('network', inside, { name: 'renamed' });
    await soon(async () => expect((await only('Logical_Switch', inside)).external_ids['berth:name']).toBe('renamed'));
    await api.edit('network', inside, { name: 'inside' });
    await Promise.all([
      api.edit('port', port, {}),
      api.edit('router', router, {}),
      api.edit('security_group', group, {}),
    ]);
    expect(await settled()).toEqual(rows);
    const foreign = Object.values(rows)
      .flat()
      .filter((row) => !row.external_ids['berth:cloud']);
    expect(foreign).toHaveLength(5);
    await ovn.nbctl(`ls-del theirs -- lsp-del probe -- lr-route-del ${lr} 198.51.100.0/24 -- pg-del audited`);
  });

  it('reports a resource that OVN refuses, and goes on with the rest', async () => {
    await ovn.nbctl(`ls-add squat -- lsp-del ${port.id} -- lsp-add squat ${port.id}`);
    await api.edit('network', inside, {});
    await soon(async () => expect(await api.findings()).toMatchObject([{ kind: 'ovn-refused', resource: port.id }]));
    const next = await api.make('port', { network_id: inside.id });
    await soon(async () => expect(await only('Logical_Switch_Port', next)).toBeDefined());
    await ovn.nbctl('ls-del squat');
    await soon(async () => expect(await api.findings()).toEqual([]));
    await soon(async () => expect(await only('Logical_Switch_Port', port)).toBeDefined());
  });
});

describe('outages', () => {
  it('keeps the API working, shows the outage, and catches up', async () => {
    await ovn.stop('nb');
    const message = expect.stringContaining('northbound database is out of reach');
    await soon(async () => expect(await api.findings()).toMatchObject([{ kind: 'ovn-unreachable', message }]));
    const network = await api.make('network');
    const [late, lateRouter] = [await api.make('port', { network_id: network.id }), await api.make('router')];
    expect(lateRouter.status).not.toBe('ACTIVE');
    await api.drop('floatingip', floatingIp);
    await ovn.start('nb');
    await soon(async () => expect((await api.show('router', lateRouter)).status).toBe('ACTIVE'));
    expect((await settled()).NAT.map(({ type }) => type)).toEqual(['snat']);
    expect(await only('Logical_Switch_Port', late)).toBeDefined();
    await cloud.expectClean();
  });

  it('fills a wiped database again', async () => {
    const cloudId = (await only('Logical_Switch', inside)).external_ids['berth:cloud'];
    const idsIn = (rows) =>
      Object.values(rows).flatMap((some) =>
        some.filter((row) => row.external_ids['berth:cloud'] === cloudId).map((row) => row._uuid),
      );
    const before = idsIn(await settled());
    await ovn.stop('nb');
    rmSync(joinPath(ovn.directory, 'nb.db'));
    await ovn.start('nb');
    await soon(async () => expect(idsIn(await northbound(ovn))).toEqual(before));
  });

  it('writes nothing at a restart, but repairs what changed while it was away', async () => {
    const before = await settled({ versions: true });
    cloud = await cloud.restart();
    api = resourcesOf(cloud.admin);
    expect(await settled({ versions: true })).toEqual(before);

    const rows = await northbound(ovn);
    await cloud.stop();
    await ovn.nbctl(`lr-del berth-${router.id}`);
    cloud = await cloud.restart();
    await comesBackTo(rows);
  });
});
