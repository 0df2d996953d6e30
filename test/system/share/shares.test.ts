import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { api, poolsReported, settled } from '../../integration/share/administration.ts';
import { eventually } from '../../support/cloud-user.ts';
import { serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

it('takes a share through its life with the stock client', async () => {
  const fleet = join(scratchDirectory(), 'fleet.yaml');
  writeFileSync(fleet, 'pools:\n  - name: nas@a#one\n    total_gb: 100\n');
  const cloud = await serveBerth(['--fleet', fleet]);
  const admin = await cloud.login();
  await poolsReported(admin, 1);
  const share = (line) => cloud.openstack('share', ...line.split(' '));
  const shown = async (line) => JSON.parse(await share(`${line} -f json`));

  await share('type create default false');
  const { id } = await shown('create NFS 1 --name data --property team=données');
  await settled(admin, id);
  const rule = await shown('access create data ip 192.0.2.0/24 --access-level ro');
  expect(rule).toMatchObject({ share_id: id, access_to: '192.0.2.0/24', access_level: 'ro' });
  await share('resize data 3');
  await settled(admin, id);
  await share('set data --name files --property tier=a');

  const files = await shown('show files');
  expect(files).toMatchObject({ status: 'available', size: 3, 'berth:simulated': true });
  expect(files.properties).toEqual({ team: 'données', tier: 'a' });
  expect(files.export_locations).toMatch(/path = \S+:\/\S+\npreferred = True/);
  expect(await shown('list --property team=données')).toMatchObject([{ ID: id, Host: 'nas@a#one' }]);
  expect(await shown('access list files')).toMatchObject([{ ID: rule.id, State: 'active' }]);
  expect(await shown('pool list --detail')).toMatchObject([
    { Name: 'nas@a#one', Capabilities: { allocated_capacity_gb: 3 } },
  ]);
  await expect(share('snapshot create files')).rejects.toThrow('Berth does not take snapshots of shares.');

  await share(`access delete files ${rule.id}`);
  await share('delete files');
  await eventually('the share to go', async () => (await api(admin).get(`/shares/${id}`)).status === 404);
});
