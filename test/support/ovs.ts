import { existsSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './cloud-user.ts';
import { runProgram, spawnProgram } from './programs.ts';
import { scratchDirectory } from './scope.ts';

const PATH = `${process.env.PATH}:/usr/sbin`;

/** Gives what a program printed, and throws if it failed. */
export async function must(program, args, env) {
  const { code, stdout, stderr } = await runProgram(program, args, { env: { PATH, ...env } });
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stderr}`);
  return stdout.trim();
}

/** A network namespace with no way out, which ends with the test. It takes root. */
export async function startNamespace() {
  const { pid } = spawnProgram('unshare', ['--net', 'sleep', 'infinity']);
  const namespaceOf = (process) => readlinkSync(`/proc/${process}/ns/net`);
  await eventually('a namespace', () => namespaceOf(pid) !== namespaceOf('self'));
  const enter = ['--target', String(pid), '--net'];
  const run = (line) => must('nsenter', [...enter, ...line.split(' ')]);
  const shell = (script) => must('nsenter', [...enter, 'sh', '-ec', script]);
  // Otherwise the kernel would answer for a switch's address on the bare cable, whatever its VLAN.
  await shell('echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore');
  return {
    pid,
    /** For `nsenter --net=PATH`. */
    namespacePath: `/proc/${pid}/ns/net`,
    run,
    shell,
    spawn: (args, env) => spawnProgram('nsenter', [...enter, ...args], { env: { PATH, ...env } }),
    async address(device, cidr) {
      await run(`ip address add ${cidr} dev ${device}`);
      await run(`ip link set dev ${device} up`);
    },
    async cable(device, other, itsDevice) {
      await run(`ip link add name ${device} up type veth peer name ${itsDevice} netns ${other.pid}`);
      await other.run(`ip link set dev ${itsDevice} up`);
    },
    async reaches(address) {
      await run('ip neighbour flush all');
      const { code, stderr } = await runProgram('nsenter', [...enter, 'ping', '-c1', '-W0.4', address]);
      if (code > 1) throw new Error(`ping failed: ${stderr}`);
      return code === 0;
    },
  };
}

/** A userspace Open vSwitch in a namespace of its own, with an empty bridge `br0`. */
export async function startOvs() {
  const directory = scratchDirectory();
  const at = (name) => join(directory, name);
  const env = Object.fromEntries(['RUN', 'LOG', 'DB', 'SYSCONF'].map((kind) => [`OVS_${kind}DIR`, directory]));
  const connection = `unix:${at('db.sock')}`;
  const namespace = await startNamespace();
  const vsctl = (line) => must('ovs-vsctl', [`--db=${connection}`, '--timeout=30', ...line.split(' ')], env);
  const control = (daemon, ...words) => must('ovs-appctl', ['--target', at(`${daemon}.ctl`), ...words], env);

  await must('ovsdb-tool', ['create', at('conf.db'), '/usr/share/openvswitch/vswitch.ovsschema'], env);
  const server = [at('conf.db'), `--remote=p${connection}`, `--unixctl=${at('db.ctl')}`];
  const tls = [
    'private-key=db:Open_vSwitch,SSL,private_key',
    'certificate=db:Open_vSwitch,SSL,certificate',
    'ca-cert=db:Open_vSwitch,SSL,ca_cert',
  ];
  const database = spawnProgram('ovsdb-server', [...server, ...tls.map((flag) => `--${flag}`)], {
    env: { PATH, ...env },
  });
  await eventually('ovsdb-server to listen', () => existsSync(at('db.sock')));
  await vsctl('--no-wait init');
  const daemon = namespace.spawn(
    ['ovs-vswitchd', connection, '--disable-system', `--unixctl=${at('switch.ctl')}`],
    env,
  );
  await vsctl('add-br br0 -- set bridge br0 datapath_type=netdev');

  return {
    ...namespace,
    connection,
    /** Holds `db.sock` and each bridge's socket. `env` leads Open vSwitch's programs there. */
    directory,
    env,
    daemonPid: daemon.pid,
    daemonLog: () => daemon.stderr,
    vsctl,
    appctl: (...words) => control('switch', ...words),
    /** Has the database listen on a free loopback port too, by `tcp` or `ssl`, and gives the address. */
    async listen(method) {
      const seen = database.stderr.length;
      await control('db', 'ovsdb-server/add-remote', `p${method}:0:127.0.0.1`);
      const [, port] = await eventually('a port', () => /listening on port (\d+)/.exec(database.stderr.slice(seen)));
      return `${method}:127.0.0.1:${port}`;
    },
    /** Cables a NIC of `machine` to a new port of the bridge. */
    async connect(port, machine, nic) {
      await namespace.cable(port, machine, nic);
      await vsctl(`add-port br0 ${port}`);
    },
    /** Gives the switch an address on a VLAN, for machines to ping. */
    async addressOn(vlan, cidr) {
      await vsctl(`add-port br0 vlan${vlan} tag=${vlan} -- set interface vlan${vlan} type=internal`);
      await namespace.address(`vlan${vlan}`, cidr);
    },
    /** The settings of the port that holds an interface, as ovs-vsctl prints them. */
    async portOf(device) {
      const id = await vsctl(`get interface ${device} _uuid`);
      const columns = '_uuid,name,tag,vlan_mode,trunks,protected,lacp,bond_mode,bond_updelay,other_config,external_ids';
      const listing = await vsctl(`--columns=${columns} find port interfaces{>=}${id}`);
      return Object.fromEntries(listing.split('\n').map((line) => /^(\w+)\s*: (.*)$/.exec(line).slice(1)));
    },
  };
}
