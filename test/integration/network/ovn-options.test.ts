import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';

const BOTH = 'ovn_nb_connection = unix:nb.sock\novn_sb_connection = unix:sb.sock\n';

it.each([
  ['ovn_nb_connection = unix:nb.sock', 'ovn_sb_connection is not set'],
  ['ovn_sb_connection = unix:sb.sock', 'ovn_nb_connection is not set'],
  ['ovn_nb_connection = unix:nb.sock, 127.0.0.1', 'expected unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT'],
  ['ovn_nb_connection = unix:nb.sock\novn_sb_connection = ssl:127.0.0.1:1', 'ovn_sb_private_key must be set'],
  [`${BOTH}dns_servers = 192.0.2.53 192.0.2.54`, 'expected IP addresses'],
])('refuses to start with %j', async (lines, cause) => {
  await expect(startTestCloud({ config: `[ovn]\n${lines}\n` })).rejects.toThrow(cause);
});

it('starts and serves while OVN is down, and counts what waits for it', async () => {
  const { admin } = await startTestCloud({ config: `[ovn]\n${BOTH}` });
  const network_id = await admin.addNetwork();
  const { port } = await ok(admin.network.post('/ports', { port: { network_id, 'binding:host_id': 'real' } }));
  expect(port).toMatchObject({ status: 'DOWN', 'binding:vif_type': 'ovs' });
  await ok(admin.network.put(`/networks/${network_id}`, { network: { mtu: 1400 } }));
  const finding = await eventually('a finding', async () => (await ok(admin.berth.get('/audit'))).findings[0]);
  // The network, the port and its default group.
  expect(finding).toMatchObject({ kind: 'ovn-unreachable', message: expect.stringMatching(/nb\.sock.* 3 changes\.$/) });
});
