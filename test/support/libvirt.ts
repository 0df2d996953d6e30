import { execFileSync } from 'node:child_process';
import { elementsAt, parseXml } from '../../src/base/xml.ts';
import { privateLibvirtd } from './libvirtd.ts';
import { afterwards, scratchDirectory } from './scope.ts';

/** Starts a `privateLibvirtd`. It and its guests end with the test or the file. */
export async function startLibvirt(options) {
  const { uri, virsh, start, cutPower } = privateLibvirtd(scratchDirectory(), options);
  afterwards(cutPower);
  await start();
  return {
    uri,
    virsh,
    domains: async () => (await virsh('list', '--all', '--name')).split('\n').filter(Boolean),
    /** As after a power cut: the guests are dead, and libvirt does not know why. */
    async reboot() {
      await cutPower();
      await start();
    },
  };
}

/** The CD labelled config-2 among a domain's disks. `read` goes by its Rock Ridge names, as Linux does. */
export async function attachedConfigDrive({ virsh }, id) {
  const cds = elementsAt(parseXml(await virsh('dumpxml', id)), 'devices/disk')
    .filter((disk) => disk.getAttribute('device') === 'cdrom')
    .map((disk) => elementsAt(disk, 'source')[0].getAttribute('file'));
  const isoinfo = (path, ...args) => execFileSync('isoinfo', ['-i', path, ...args], { encoding: 'utf8' });
  const path = cds.find((each) => /^Volume id: config-2$/m.test(isoinfo(each, '-d')));
  return { read: (name) => isoinfo(path, '-R', '-x', `/${name}`) };
}
