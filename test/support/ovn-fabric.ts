import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './cloud-user.ts';
import { startOvnCentral } from './ovn.ts';
import { startNamespace, startOvs } from './ovs.ts';
import { scratchDirectory } from './scope.ts';

/** The provider network that every chassis is cabled to. The outside host has its first address. */
export const PROVIDER = { physnet: 'physnet1', cidr: '203.0.113.0/24', outside: '203.0.113.1' };

/** udhcpc runs this with the lease in its environment. */
const APPLY_LEASE = `#!/bin/sh -e
[ "$1" = bound ] || exit 0
ip address flush dev "$interface"
ip address add "$ip/$mask" dev "$interface"
[ -z "$mtu" ] || ip link set dev "$interface" mtu "$mtu"
[ -z "$router" ] || ip route replace default via "$router"
echo "lease address=$ip prefix=$mask router=$router mtu=$mtu dns=$(echo $dns | tr ' ' ,)"
`;

/** A userspace switch forwards a frame as it is, so its sender cannot leave the checksum to the NIC. */
const withoutOffload = (namespace, device) => namespace.run(`ethtool -K ${device} tx off`);

/** Adds TCP to what a namespace can do. */
function asMachine(namespace) {
  return {
    ...namespace,
    /** Answers each connection to `port` with the address that it came from. */
    async serve(port) {
      const listen = `TCP4-LISTEN:${port},fork,reuseaddr`;
      await namespace.spawn(['socat', '-d', '-d', listen, 'SYSTEM:echo $SOCAT_PEERADDR']).printed(/listening on/);
    },
    /** Our address as a machine that serves sees it, or nothing if there is no answer. */
    async seenBy(address, port) {
      const connect = `TCP4:${address}:${port},connect-timeout=0.5`;
      const silence = /timed out|No route to host|Network is unreachable|Connection refused/;
      return namespace.run(`socat -u -T2 ${connect} STDOUT`).catch((error) => {
        if (!silence.test(error.message)) throw error;
        return '';
      });
    },
  };
}

/**
 * OVN in network namespaces that have no name and no way out, and end with the test. It takes root. Each chassis has
 * a cable to the underlay, which carries the tunnels, and one to the provider network.
 */
export async function startOvnFabric({ central: given } = {}) {
  const [central, wires, outside] = await Promise.all([given ?? startOvnCentral(), startNamespace(), startNamespace()]);
  const applyLease = join(scratchDirectory(), 'apply-lease');
  writeFileSync(applyLease, APPLY_LEASE, { mode: 0o755 });
  await wires.shell('for name in underlay provider; do ip link add name $name up type bridge; done');
  const serials = { cable: 0, chassis: 0, guest: 0 };

  /** Gives the name of the cable's far end. */
  async function cableTo(bridge, namespace, device) {
    const farEnd = `cable${++serials.cable}`;
    await wires.cable(farEnd, namespace, device);
    await wires.shell(`ip link set dev ${farEnd} master ${bridge}; ethtool -K ${farEnd} tx off`);
    await withoutOffload(namespace, device);
    return farEnd;
  }

  await cableTo('provider', outside, 'eth0');
  await outside.address('eth0', `${PROVIDER.outside}/24`);

  /** `name` is the host name. The chassis' own id differs from it, as on a real host. */
  async function addChassis(name, { gateway = false, zones = [] } = {}) {
    const serial = ++serials.chassis;
    const tunnelAddress = `192.0.2.${serial}`;
    const chassisId = crypto.randomUUID();
    const ovs = await startOvs();
    const cables = [await cableTo('underlay', ovs, 'underlay'), await cableTo('provider', ovs, 'provider')];
    const cmsOptions = [gateway && 'enable-chassis-as-gw', zones.length > 0 && `availability-zones=${zones.join(':')}`];
    const settings = {
      'system-id': chassisId,
      hostname: name,
      'ovn-remote': central.sbConnection,
      'ovn-encap-type': 'geneve',
      'ovn-encap-ip': tunnelAddress,
      'ovn-bridge-datapath-type': 'netdev',
      'ovn-bridge-mappings': `${PROVIDER.physnet}:br-ex`,
      // Without it, a router's MAC would show on a VLAN from every chassis in turn.
      'ovn-chassis-mac-mappings': `${PROVIDER.physnet}:02:00:00:00:01:${String(serial).padStart(2, '0')}`,
      'ovn-cms-options': cmsOptions.filter(Boolean).join(','),
    };
    const externalIds = Object.entries(settings).map(([key, value]) => `external_ids:${key}="${value}"`);
    await ovs.vsctl(
      [
        'add-port br0 underlay',
        'add-br br-ex -- set bridge br-ex datapath_type=netdev -- add-port br-ex provider',
        'add-br br-int -- set bridge br-int datapath_type=netdev fail_mode=secure',
        `set open . ${externalIds.join(' ')}`,
      ].join(' -- '),
    );
    await ovs.address('br0', `${tunnelAddress}/24`);
    const controller = ovs.spawn(['ovn-controller', ovs.connection], {
      ...ovs.env,
      OVN_RUNDIR: ovs.directory,
      OVN_SYSCONFDIR: ovs.directory,
    });
    await central.sbctl(`wait-until chassis ${chassisId}`);
    const setCables = (state) => wires.shell(cables.map((end) => `ip link set dev ${end} ${state}`).join(';'));

    return {
      ...ovs,
      name,
      chassisId,
      controller,
      /** Whether BFD sees the far end of each tunnel that it watches. Until then, a gateway cannot tell who leads. */
      async seesItsPeers() {
        const states = (await ovs.vsctl('--bare --columns=bfd_status find interface bfd:enable=true')).split(/\n+/);
        return states.every((status) => status.includes('forwarding=true') && status.includes('remote_state=up'));
      },
      /** As if the host had died. Its socket to the database is no cable, so ovn-controller is frozen too. */
      async cut() {
        process.kill(controller.pid, 'SIGSTOP');
        await setCables('down');
      },
      async mend() {
        await setCables('up');
        process.kill(controller.pid, 'SIGCONT');
      },
    };
  }

  /** A namespace whose `eth0` is plugged into a chassis as `port`. It has no address yet. */
  async function addGuest(chassis, { id, mac_address: mac }) {
    const device = `guest${++serials.guest}`;
    const guest = await startNamespace();
    await chassis.cable(device, guest, 'eth0');
    await guest.shell(`ip link set dev eth0 address ${mac}; ip link set dev lo up`);
    await withoutOffload(guest, 'eth0');
    await chassis.vsctl(`add-port br-int ${device} -- set interface ${device} external_ids:iface-id=${id}`);

    return {
      ...asMachine(guest),
      unplug: () => chassis.vsctl(`del-port br-int ${device}`),
      /** Takes a lease, and gives its `address`, `prefix`, `router`, `mtu` and `dns`. */
      async dhcp() {
        const ask = `busybox udhcpc -i eth0 -f -q -n -t 1 -T 1 -O mtu -s ${applyLease}`;
        const printed = await eventually(`a lease for port ${id}`, () =>
          guest.run(ask).catch((error) => {
            if (!error.message.includes('no lease')) throw error;
          }),
        );
        const [, fields] = /^lease (.*)$/m.exec(printed);
        return Object.fromEntries(fields.split(' ').map((field) => field.split('=')));
      },
    };
  }

  return {
    central,
    outside: asMachine(outside),
    addChassis,
    addGuest,
    /** Cables another namespace, such as a switch with VLANs, to the provider network. */
    cableToProvider: (namespace, device) => cableTo('provider', namespace, device),
  };
}
