import { join } from 'node:path';
import { beforeAll, beforeEach, expect, it } from 'vitest';
import { findChassis } from '../../../src/app/host-chassis.ts';
import { parseAddress } from '../../../src/ovsdb/index.ts';
import { testLog } from '../../support/log.ts';
import { startOvs } from '../../support/ovs.ts';
import { scratchDirectory } from '../../support/scope.ts';

let ovs;

beforeAll(async () => {
  ovs = await startOvs();
});

beforeEach(() => ovs.vsctl('set open . external_ids={ovn-remote=anywhere,ovn-bridge=br0,hostname=h1}'));

const find = (changes) =>
  findChassis({
    given: parseAddress(ovs.connection, '/'),
    directory: scratchDirectory(),
    name: 'h1',
    canMakeTaps: true,
    log: testLog(),
    ...changes,
  });

const aNic = () => ({ portId: crypto.randomUUID(), mac: 'fa:16:3e:00:00:01', mtu: 1442 });

it("replaces and removes a domain's own ports, and no others", async () => {
  const chassis = await find();
  const [first, second, other] = [aNic(), aNic(), aNic()];
  async function expectPlugged(...nics) {
    const listing = await ovs.vsctl('--bare --columns=external_ids list interface');
    const ids = [...listing.matchAll(/iface-id=(\S+)/g)].map(([, id]) => id);
    expect(ids.sort()).toEqual(nics.map(({ portId }) => portId).sort());
  }
  await chassis.plug('theirs', 'guest-1', [other]);
  await chassis.plug('ours', 'guest-2', [first, second]);
  await expectPlugged(other, first, second);
  await chassis.plug('ours', 'guest-2', [second]);
  await expectPlugged(other, second);
  await chassis.unplug('ours');
  await chassis.unplug('ours');
  await expectPlugged(other);
});

it('does not pass over a bridge that has gone', async () => {
  await ovs.vsctl(
    '--no-wait add-br brief -- set bridge brief datapath_type=netdev -- set open . external_ids:ovn-bridge=brief',
  );
  const chassis = await find();
  await ovs.vsctl('del-br brief');
  await expect(chassis.plug('ours', 'guest', [aNic()])).rejects.toThrow(/has no bridge brief/);
});

it.each([
  ['remove open . external_ids ovn-remote', /not a chassis of OVN/],
  ['remove open . external_ids ovn-bridge', /has no bridge br-int/],
  ['set open . external_ids:hostname=h1.example', /known to OVN as h1.example.*external_ids:hostname to h1/],
])('refuses a switch after %s', async (command, says) => {
  await ovs.vsctl(command);
  await expect(find()).rejects.toThrow(says);
});

it('refuses a switch that is not there, and a libvirt that can make no taps', async () => {
  const given = { method: 'unix', path: join(scratchDirectory(), 'absent') };
  await expect(find({ given })).rejects.toThrow(/Open vSwitch at unix:.*absent.*--ovsdb none/);
  await expect(find({ canMakeTaps: false })).rejects.toThrow(/qemu:\/\/\/system/);
});

it('insists on the switch that it last used, until it is told to use none', async () => {
  const directory = scratchDirectory();
  await find({ directory });
  expect(await find({ directory, given: undefined })).toMatchObject({ bridge: 'br0', isUserspace: true });
  await ovs.vsctl('remove open . external_ids ovn-remote');
  await expect(find({ directory, given: undefined })).rejects.toThrow(/not a chassis/);
  expect(await find({ directory, given: 'none' })).toBeUndefined();
});
