import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statfsSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { eventually } from './cloud-user.ts';
import { must } from './ovs.ts';
import { BERTH, runProgram, spawnProgram } from './programs.ts';
import { afterwards, scratchDirectory } from './scope.ts';

/** The server's, and so also that of a client beside it. */
export const NFS_ADDRESS = '192.0.2.1';
export const NFS_ADDRESS_6 = '2001:db8::1';
/** The directory of a second pool, `tiny`, which has 128 MiB. */
export const SMALL_POOL = '/run/tiny';
const CLOUD_PORT = 8770;

const childOf = (pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));

/** Network, mount and process namespaces. However they end, every daemon, mount and loop device in them goes too. */
async function boot(directory) {
  const script = `mount -t tmpfs none /run; mkdir ${SMALL_POOL}; mount -t tmpfs -o size=128m none ${SMALL_POOL}
    ip link set lo up
    ip address add ${NFS_ADDRESS} dev lo; ip address add ${NFS_ADDRESS_6} dev lo nodad
    socat TCP-LISTEN:${CLOUD_PORT},bind=127.0.0.1,fork,nodelay UNIX-CONNECT:"$0/cloud.sock" &
    socat UNIX-LISTEN:"$0/nfs.sock",fork,unlink-early TCP:${NFS_ADDRESS}:2049 &
    echo booted; wait`;
  const isolated = ['--net', '--mount', '--pid', '--kill-child', '--mount-proc', 'sh', '-ec', script, directory];
  const init = spawnProgram('setpriv', ['--pdeathsig', 'KILL', 'unshare', ...isolated], { atEnd() {} });
  await init.printed(/booted/);
  return {
    pid: childOf(init.pid),
    async powerOff() {
      await init.kill('SIGKILL');
      await eventually('the loop devices to go', async () => !(await must('losetup', ['--list'])).includes(directory));
    },
  };
}

/** A machine with no way out but to the cloud at `cloudUrl`, on which the real agent serves shares. It takes root. */
export async function startNfsHost(cloudUrl, token) {
  const directory = scratchDirectory();
  const [state, pool] = [join(directory, 'state'), join(directory, 'pool é')];
  mkdirSync(pool);
  const relay = createServer((near) => {
    pipeline(near, connect({ port: new URL(cloudUrl).port, host: '127.0.0.1', noDelay: true }), near, () => undefined);
  });
  await once(relay.listen(join(directory, 'cloud.sock')), 'listening');
  afterwards(() => void relay.close());
  let machine = await boot(directory);
  afterwards(() => machine.powerOff());

  const entering = (words) => ['--target', String(machine.pid), '--net', '--mount', '--pid', ...words];
  const run = (...words) => runProgram('nsenter', entering(words));
  const urlOf = (location, file = '') => `nfs://${location.replace(':/', '/')}/${file}?version=4`;
  const folderOf = (id) => join(pool, 'berth-shares', id);
  /** A path into the share from the server's side. */
  const inShare = (id, file = '') => join(`/proc/${machine.pid}/root`, folderOf(id), 'mount/data', file);
  const joining = ['agent', '--url', `http://127.0.0.1:${CLOUD_PORT}`, '--token', token, '--name', 'nas'];
  let agent;

  return {
    pool,
    state,
    nfsSocket: join(directory, 'nfs.sock'),
    joining,
    run,
    folderOf,
    inShare,
    async startAgent({ env, address = NFS_ADDRESS } = {}) {
      const pools = [`--share-pool=tank=${pool}`, `--share-pool=tiny=${SMALL_POOL}`];
      const serving = ['--no-guests', '--state-dir', state, ...pools, '--share-address', address];
      agent = spawnProgram('nsenter', entering([BERTH, ...joining, ...serving]), { env, atEnd() {} });
      await agent.printed(/It serves pool nas@ganesha#tank/);
      return agent;
    },
    async stopAgent(signal = 'SIGTERM') {
      process.kill(childOf(agent.pid), signal);
      await this.agentEnded();
    },
    /** Signal 0 only waits. */
    agentEnded: () => agent.kill(0),
    /** In the machine's own numbering. */
    daemonPid: () => readFileSync(join(state, 'ganesha/ganesha.pid'), 'utf8').trim(),
    async reboot() {
      await machine.powerOff();
      machine = await boot(directory);
    },
    /** Debian's nfs-cp fails on 4 KiB or more, so keep `content` shorter. */
    write(location, file, content) {
      writeFileSync(join(directory, 'upload'), content);
      return run('nfs-cp', join(directory, 'upload'), urlOf(location, file));
    },
    read: (location, file) => run('nfs-cat', urlOf(location, file)),
    /** In GiB. Nothing if it is not mounted. */
    space(id) {
      if (!existsSync(inShare(id))) return undefined;
      const { blocks, bavail, bsize } = statfsSync(inShare(id));
      return { total: (blocks * bsize) / 2 ** 30, free: (bavail * bsize) / 2 ** 30 };
    },
    /** Takes that much of the share without writing it, or as much as there is. */
    fill: (id, gb, file = 'filler') => runProgram('fallocate', ['-l', `${Math.round(gb * 1024)}M`, inShare(id, file)]),
  };
}
