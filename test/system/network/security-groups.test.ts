import { expect, it } from 'vitest';
import { serveBerth } from '../../support/programs.ts';

it('lets the stock client open a port in a group, and change the groups of a server', async () => {
  const cloud = await serveBerth(['--demo']);
  const openstack = (line) => cloud.openstack(...line.split(' '));

  await openstack('security group create web');
  await openstack('security group rule create web --protocol tcp --dst-port 443');
  expect(JSON.parse(await openstack('security group rule list web --ingress -f json'))).toMatchObject([
    { 'IP Protocol': 'tcp', 'IP Range': '0.0.0.0/0', 'Port Range': '443:443' },
  ]);
  await openstack('server create one --wait --flavor small --image plain --network private --security-group web');
  await openstack('server add security group one default');
  await openstack('server remove security group one web');
  expect(JSON.parse(await openstack('server show one -f json')).security_groups).toEqual([{ name: 'default' }]);
});
