// ovn-trace runs a packet through the flows that ovn-northd made of Berth's rows, and parses each as a chassis would.
import { beforeAll, expect, it } from 'vitest';
import { startOvnCentral } from '../../support/ovn.ts';
import { runProgram } from '../../support/programs.ts';
import { resourcesOf, rowsFor, soon, startOvnCloud } from './ovn-cloud.ts';

const OTHER_MAC = 'fa:16:3e:00:00:99';
const ports = {};
let ovn, network;

beforeAll(async () => {
  ovn = await startOvnCentral();
  const { make } = resourcesOf((await startOvnCloud(ovn, 'dns_servers = 192.0.2.53, 2001:db8::53')).admin);
  network = await make('network');
  const [network_id, host_routes] = [network.id, [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }]];
  await make('subnet', { network_id, ip_version: 4, cidr: '10.0.0.0/24', host_routes });
  await make('subnet', { network_id, ip_version: 6, cidr: '2001:db8::/64', ipv6_address_mode: 'dhcpv6-stateful' });
  const [web, friends] = [await make('security_group'), await make('security_group')];
  const stateless = await make('security_group', { stateful: false });
  for (const rule of [
    { protocol: 'tcp', port_range_min: 80, port_range_max: 90 },
    { protocol: 'tcp', port_range_min: 22, port_range_max: 22, remote_group_id: friends.id },
    { protocol: 'udp', remote_ip_prefix: '10.0.0.130/25' },
    { protocol: 'icmp', port_range_min: 8, port_range_max: 0 },
    { protocol: 'icmp', ethertype: 'IPv6', port_range_min: 128, remote_group_id: friends.id },
    { protocol: 'sctp', port_range_min: 9, port_range_max: 9, security_group_id: stateless.id },
  ]) {
    await make('security_group_rule', { security_group_id: web.id, direction: 'ingress', ...rule });
  }
  // ovn-trace reads only the first address of a range in port security.
  const allowed_address_pairs = [{ ip_address: '10.0.0.130/25' }, { ip_address: '10.0.0.77', mac_address: OTHER_MAC }];
  for (const [name, fields] of Object.entries({
    web: { security_groups: [web.id] },
    friend: { security_groups: [friends.id], allowed_address_pairs },
    open: { port_security_enabled: false },
    closed: { security_groups: [] },
    stateless: { security_groups: [stateless.id] },
  })) {
    ports[name] = await make('port', { network_id, ...fields });
  }
  await soon(async () => expect(await rowsFor(ovn, 'Logical_Switch_Port', ports.stateless)).toHaveLength(1));
  await ovn.nbctl('--wait=sb sync');
});

async function trace(from, packet) {
  const flags = [`--db=${ovn.sbConnection}`, '--minimal', '--no-friendly-names', ...Array(4).fill('--ct=new')];
  const args = [...flags, `berth-${network.id}`, `inport == "${from.id}" && ip.ttl == 64 && ${packet}`];
  const { stdout, stderr } = await runProgram('ovn-trace', args, { env: { OVN_RUNDIR: ovn.directory } });
  expect(stderr).toBe('');
  return stdout;
}

const addressOf = (port, version) => port.fixed_ips[version === 4 ? 0 : 1].ip_address;

it.each([
  { from: 'open', to: 'web', packet: 'tcp.dst == 90', arrives: true },
  { from: 'open', to: 'web', packet: 'tcp.dst == 91', arrives: false },
  { from: 'friend', to: 'web', packet: 'tcp.dst == 22', arrives: true },
  { from: 'open', to: 'web', packet: 'tcp.dst == 22', arrives: false },
  { from: 'friend', to: 'web', packet: 'udp.dst == 5', source: '10.0.0.128', arrives: true },
  { from: 'friend', to: 'web', packet: 'udp.dst == 5', arrives: false },
  { from: 'open', to: 'web', packet: 'icmp4.type == 8', arrives: true },
  { from: 'open', to: 'web', packet: 'icmp4.type == 13', arrives: false },
  { from: 'friend', to: 'web', packet: 'icmp6.type == 128', version: 6, arrives: true },
  { from: 'open', to: 'web', packet: 'icmp6.type == 128', version: 6, arrives: false },
  { from: 'friend', to: 'open', packet: 'udp.dst == 5', source: '10.0.0.77', mac: OTHER_MAC, arrives: true },
  { from: 'closed', to: 'open', packet: 'udp.dst == 67', arrives: false },
  { from: 'open', to: 'closed', packet: 'tcp.dst == 80', arrives: false },
  { from: 'open', to: 'stateless', packet: 'sctp.dst == 9', arrives: true },
  { from: 'open', to: 'stateless', packet: 'sctp.dst == 10', arrives: false },
])('$packet from $from to $to arrives: $arrives', async ({ packet, version = 4, source, mac, arrives, ...names }) => {
  const [from, to] = [ports[names.from], ports[names.to]];
  const ends = `eth.src == ${mac ?? from.mac_address} && eth.dst == ${to.mac_address}`;
  const ips = `ip${version}.src == ${source ?? addressOf(from, version)} && ip${version}.dst == ${addressOf(to, version)}`;
  expect((await trace(from, `${ends} && ${ips} && ${packet}`)).includes(`output("${to.id}")`)).toBe(arrives);
});

it.each([
  [4, 'ip4.src == 0.0.0.0 && ip4.dst == 255.255.255.255 && udp.src == 68 && udp.dst == 67', '192.0.2.53'],
  [6, 'ip6.src == 2001:db8::5 && ip6.dst == ff02::1:2 && udp.src == 546 && udp.dst == 547', '2001:db8::53'],
])('answers DHCP over IPv%i on a port that has no group', async (version, request, nameServer) => {
  const { closed } = ports;
  const answer = await trace(closed, `eth.src == ${closed.mac_address} && eth.dst == ff:ff:ff:ff:ff:ff && ${request}`);
  for (const part of [addressOf(closed, version), nameServer, `output("${closed.id}")`]) expect(answer).toContain(part);
});
