// Names the Debian packages that the system tests lack, and fails. With --list it only prints their names.
import { spawnSync } from 'node:child_process';

const runs = (command, ...args) => spawnSync(command, args, { stdio: 'ignore' }).status === 0;
const onPath = (program) => () => runs('sh', '-c', 'PATH="$PATH:/usr/sbin" command -v "$0"', program);
const hasModule = (name) => () =>
  runs('/usr/bin/python3', '-c', `import importlib.util as u; assert u.find_spec('${name}')`);

const PACKAGES = {
  postgresql: () => runs('sh', '-c', 'ls /usr/lib/postgresql/*/bin/initdb') || onPath('initdb')(),
  'python3-openstackclient': onPath('openstack'),
  'python3-ironicclient': hasModule('ironicclient'),
  'python3-manilaclient': hasModule('manilaclient'),
  'python3-gabbi': hasModule('gabbi'),
  'python3-osc-placement': hasModule('osc_placement'),
  'python3-nova': hasModule('nova'),
  'python3-keystone': hasModule('keystone'),
  'python3-placement': hasModule('placement'),
  ...(process.env.BERTH_TEST_THOROUGH && {
    'python3-glance': hasModule('glance'),
    'ironic-tempest-plugin': hasModule('ironic_tempest_plugin'),
    'manila-tempest-plugin': hasModule('manila_tempest_tests'),
  }),
  tempest: hasModule('tempest'),
  'libvirt-daemon': onPath('libvirtd'),
  'libvirt-daemon-driver-qemu': () =>
    runs('sh', '-c', 'find /usr/lib* -maxdepth 4 -name libvirt_driver_qemu.so | grep .'),
  'libvirt-clients': onPath('virsh'),
  'qemu-system-x86': onPath('qemu-system-x86_64'),
  'openssh-client': onPath('ssh-keygen'),
  'qemu-utils': onPath('qemu-img'),
  ipmitool: onPath('ipmitool'),
  openipmi: onPath('ipmi_sim'),
  'openvswitch-switch': onPath('ovs-vswitchd'),
  'ovn-central': onPath('ovn-northd'),
  'ovn-host': onPath('ovn-controller'),
  ethtool: onPath('ethtool'),
  socat: onPath('socat'),
  'busybox-static': onPath('busybox'),
  iproute2: onPath('ip'),
  'iputils-ping': onPath('ping'),
  syslinux: onPath('syslinux'),
  mtools: onPath('mcopy'),
  genisoimage: onPath('genisoimage'),
  openssl: onPath('openssl'),
  'nginx-light': onPath('nginx'),
  systemd: onPath('systemd-analyze'),
  'python3-oslo.messaging': hasModule('oslo_messaging'),
  // What the unpacked cloud-init imports.
  'python3-configobj': hasModule('configobj'),
  'python3-jinja2': hasModule('jinja2'),
  'python3-jsonpatch': hasModule('jsonpatch'),
  'python3-oauthlib': hasModule('oauthlib'),
  'python3-serial': hasModule('serial'),
  'rabbitmq-server': onPath('rabbitmq-server'),
  'nfs-ganesha': onPath('ganesha.nfsd'),
  'nfs-ganesha-vfs': () => runs('sh', '-c', 'find /usr/lib* -maxdepth 3 -name libfsalvfs.so | grep .'),
  'libnfs-utils': onPath('nfs-cp'),
  chromium: () => process.env.CHROMIUM !== undefined || onPath('chromium')(),
  e2fsprogs: onPath('resize2fs'),
};

const missing = Object.keys(PACKAGES).filter((name) => !PACKAGES[name]());
if (process.argv.includes('--list')) {
  console.log(missing.join(' '));
} else if (missing.length > 0) {
  console.error(`The system tests need more packages:\n  apt-get install --no-install-recommends ${missing.join(' ')}`);
  process.exit(1);
}
