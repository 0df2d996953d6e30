import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { addShare, addType, poolsReported } from '../../integration/share/administration.ts';
import { hostGroup } from '../../support/cloud.ts';
import { serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

let cloud, admin;
beforeAll(async () => {
  const fleet = join(scratchDirectory(), 'fleet.yaml');
  const pools = [
    { name: 'nas1@flash#fast', zone: 'east', total_gb: 100, capabilities: { dedupe: true } },
    { name: 'nas2@disk#slow', zone: 'west', total_gb: 100 },
  ];
  writeFileSync(fleet, JSON.stringify({ hosts: [hostGroup({ zone: 'north' })], pools }));
  cloud = await serveBerth(['--fleet', fleet]);
  admin = await cloud.login();
  await poolsReported(admin, 2);
});

const openstack = (line) => cloud.openstack(...line.split(' '));
const shown = async (line) => JSON.parse(await openstack(`${line} -f json`));

it('makes a private type, and lists the pools that suit it', async () => {
  await openstack('share type create gold false --public false --snapshot-support false --extra-specs tier=a');
  await openstack('share type set gold --description fast --extra-specs dedupe=True');
  await openstack('share type unset gold tier');
  await openstack(`share type access create gold ${admin.projectId}`);
  expect(await shown('share type access list gold')).toEqual([{ 'Project ID': admin.projectId }]);
  const [gold] = await shown('share type list --extra-specs dedupe=True');
  expect(gold).toMatchObject({ Name: 'gold', Visibility: 'private', Description: 'fast' });
  expect(gold['Optional Extra Specs']).toEqual({ dedupe: 'True', snapshot_support: 'False' });
  expect(await shown('share pool list --detail --share-type gold')).toMatchObject([
    { Name: 'nas1@flash#fast', Capabilities: { free_capacity_gb: 100, simulated: true } },
  ]);
  await expect(openstack('share type create served true')).rejects.toThrow('Berth has no share servers');
  await openstack('share type delete gold');
});

it('sets and shows quotas', async () => {
  await openstack('share quota set --class default --shares 7');
  await openstack('share quota set admin --gigabytes 700');
  expect(await shown('share quota show admin')).toMatchObject({ shares: 7, gigabytes: 700 });
  await openstack('share quota delete admin');
  expect(await shown('share limits show --absolute')).toContainEqual({ Name: 'maxTotalShareGigabytes', Value: 1000 });
});

it('disables a service, and lists the zones', async () => {
  await openstack('share service set nas2@disk manila-share --disable');
  expect(await shown('share service list --status disabled')).toMatchObject([{ Host: 'nas2@disk', State: 'up' }]);
  expect(await shown('share availability zone list')).toMatchObject([{ Name: 'east' }, { Name: 'west' }]);
});

it('reads and deletes the message of a share that found no pool', async () => {
  const { id } = await addShare(admin, await addType(admin), 500);
  const [message] = await shown(`share message list --resource-id ${id}`);
  expect(message['User Message']).toMatch(/^allocate host: /);
  await openstack(`share message delete ${message.ID}`);
});

it('leaves working the commands that ask every service in the catalog', async () => {
  expect(await openstack('quota show admin')).toMatch(/cores\s+\| +20 /);
  expect(await shown('limits show --absolute')).toContainEqual({ Name: 'maxTotalCores', Value: 20 });
  expect(await shown('availability zone list')).toContainEqual(expect.objectContaining({ 'Zone Name': 'north' }));
});
