import { join } from 'node:path';
import { beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { tapNameOf } from '../../../src/agent/chassis.ts';
import { LibvirtHypervisor } from '../../../src/agent/drivers/libvirt/index.ts';
import { findChassis } from '../../../src/app/host/chassis.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { parseAddress } from '../../../src/ovsdb/index.ts';
import { bootDisk } from '../../support/boot-sector.ts';
import { aGuest } from '../../support/guests.ts';
import { never } from '../../support/hypervisor-contract.ts';
import { imageDepot } from '../../support/image-depot.ts';
import { startLibvirt } from '../../support/libvirt.ts';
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

it("adds a domain's ports once, and removes them and no others", async () => {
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
  await chassis.plug('ours', 'guest-2', [first, second]);
  await expectPlugged(other, first, second);
  await chassis.unplug('ours');
  await chassis.unplug('ours');
  await expectPlugged(other);
});

it('shows the switch a tap only once libvirt has brought it up, even if a start is cut short', async () => {
  const [chassis, libvirt, depot] = [await find(), await startLibvirt({ networkOf: ovs.pid }), imageDepot()];
  const driver = await LibvirtHypervisor.open({
    uri: libvirt.uri,
    directory: scratchDirectory(),
    virtType: 'qemu',
    spareImageBytes: 0,
    ...depot.access,
    chassis,
    clock: systemClock,
    log: testLog(),
  });
  const guest = aGuest({ image: depot.add('disk', 'qcow2', bootDisk().data), nics: [aNic()] });
  const tap = tapNameOf(guest.nics[0]);
  const look = async () => ({
    run: await libvirt.virsh('domid', guest.id),
    isUp: (await ovs.run('ip -o link show up')).includes(tap),
    port: await ovs.vsctl(`--bare --columns=_uuid find port name=${tap}`),
  });

  // The second start finds the port of the first.
  for (const spec of [guest, { ...guest, bootId: 'again' }]) {
    vi.spyOn(chassis, 'plug').mockRejectedValueOnce(new Error('Cut short.'));
    await expect(driver.ensure(spec, never)).rejects.toThrow('Cut short.');
    const started = await look();
    expect(started).toMatchObject({ isUp: true, port: '' });

    await driver.ensure(spec, never);
    const plugged = await look();
    expect(plugged).toEqual({ ...started, port: expect.stringMatching(/./) });
    await driver.ensure(spec, never);
    expect(await look()).toEqual(plugged);
  }
  await driver.ensureGone(guest.id, never);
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
