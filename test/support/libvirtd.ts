// The benchmark uses this too, so it is typed and needs no test runner.
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';

const run = promisify(execFile);
const PATH = `${process.env.PATH ?? '/usr/bin'}:/usr/sbin`;

const filesIn = (path: string): string[] => (existsSync(path) ? readdirSync(path).map((name) => join(path, name)) : []);

interface Launch {
  readonly command: readonly [string, ...string[]];
  readonly env: NodeJS.ProcessEnv;
  readonly scope: 'system' | 'session';
  readonly pidDirectory: string;
  /** Those to kill, given the one that was started. */
  readonly processes: (pid: number) => number[];
}

/** As root, libvirtd takes its paths from the system, so it gets namespaces in which those lead to `directory`. */
function asRoot(directory: string, stock: boolean, networkOf: number | undefined): Launch {
  const binds: Record<string, string> = {
    etc: '/etc/libvirt',
    run: '/run',
    lib: '/var/lib',
    log: '/var/log',
    cache: '/var/cache',
  };
  for (const name of [...Object.keys(binds), 'log/libvirt', 'run/libvirt']) mkdirSync(join(directory, name));
  const qemuConf = [
    'security_driver="none"',
    'remember_owner=0',
    'cgroup_controllers=[]',
    'namespaces=[]',
    'max_core=0',
  ];
  if (!stock) qemuConf.push('user="root"', 'group="root"', 'dynamic_ownership=0', 'stdio_handler="file"');
  writeFileSync(join(directory, 'etc/qemu.conf'), `${qemuConf.join('\n')}\n`);
  writeFileSync(join(directory, 'etc/libvirtd.conf'), 'auth_unix_rw="none"\nauth_unix_ro="none"\n');
  // Debian's libvirtd exits unless this user exists.
  const accounts = { passwd: 'libvirt-qemu:x:64055:64055::/:/bin/false', group: 'libvirt-qemu:x:64055:' };
  for (const [name, line] of Object.entries(accounts)) {
    writeFileSync(join(directory, name), `${readFileSync(`/etc/${name}`, 'utf8')}${line}\n`);
    binds[name] = `/etc/${name}`;
  }
  if (stock && existsSync('/dev/kvm')) {
    // Where KVM works for root and not for QEMU's user, libvirt probes QEMU afresh at every call, for minutes in all.
    writeFileSync(join(directory, 'kvm'), '', { mode: 0o600 });
    binds.kvm = '/dev/kvm';
  }
  const mounts = Object.entries(binds).map(([name, target]) => `mount --bind "$0/${name}" ${target}`);
  const script = [
    ...mounts,
    ...(stock ? ['virtlogd --daemon --pid-file /run/virtlogd.pid'] : []),
    'libvirtd & wait $!',
  ].join('; ');
  const network =
    networkOf === undefined
      ? (['unshare', '--net'] as const)
      : (['nsenter', `--target=${networkOf}`, '--net', 'unshare'] as const);
  return {
    // The shell is the first process of its namespace, and reaps each QEMU at once. libvirt waits for that, and the
    // first process of a container may take seconds.
    command: [...network, '--mount', '--pid', '--mount-proc', '--kill-child', 'sh', '-ec', script, directory],
    env: { PATH },
    scope: 'system',
    pidDirectory: join(directory, 'run/libvirt/qemu'),
    // A namespace's processes all end with its first.
    processes: (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').map(Number),
  };
}

function asUser(directory: string): Launch {
  for (const name of ['run', 'etc/libvirt']) mkdirSync(join(directory, name), { recursive: true });
  writeFileSync(join(directory, 'etc/libvirt/qemu.conf'), 'stdio_handler="file"\nmax_core=0\n');
  const [XDG_RUNTIME_DIR, XDG_CONFIG_HOME, XDG_CACHE_HOME] = ['run', 'etc', 'cache'].map((d) => join(directory, d));
  const pidDirectory = join(directory, 'run/libvirt/qemu/run');
  const pidFiles = () => filesIn(pidDirectory).filter((path) => /(?<!driver)\.pid$/.test(path));
  return {
    command: ['libvirtd'],
    env: { PATH, HOME: directory, XDG_RUNTIME_DIR, XDG_CONFIG_HOME, XDG_CACHE_HOME },
    scope: 'session',
    pidDirectory,
    processes: (pid) => [pid, ...pidFiles().map((path) => Number(readFileSync(path, 'utf8')))],
  };
}

function isAlive(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/**
 * A libvirtd of our own in an empty directory, which shares nothing with the machine's. `stock`, for root only, runs
 * QEMU as libvirt-qemu and its logs through virtlogd, as Debian does, and has no KVM. `networkOf`, for root too, is a
 * process whose network namespace it joins, in place of an empty one.
 */
export function privateLibvirtd(
  directory: string,
  { stock = false, networkOf }: { stock?: boolean; networkOf?: number } = {},
) {
  const { command, env, scope, pidDirectory, processes } =
    process.getuid?.() === 0 ? asRoot(directory, stock, networkOf) : asUser(directory);
  const socket = join(directory, 'run/libvirt/libvirt-sock');
  const uri = `qemu+unix:///${scope}?socket=${socket}`;
  const virsh = async (...args: string[]): Promise<string> =>
    (await run('virsh', ['-q', '-c', uri, ...args], { env: { ...env, LIBVIRT_AUTOSTART: '0' } })).stdout.trim();
  let daemon: ChildProcess | undefined;
  let exited: Promise<unknown> | undefined;

  async function start(): Promise<void> {
    daemon = spawn(command[0], command.slice(1), { env, stdio: ['ignore', 'ignore', 'pipe'] });
    exited = once(daemon, 'exit');
    let errors = '';
    daemon.stderr?.on('data', (text: Buffer) => (errors += text.toString()));
    while (!existsSync(socket) || !(await virsh('uri').catch(() => false))) {
      if (daemon.exitCode !== null) throw new Error(`libvirtd did not start: ${errors}`);
      await delay(100);
    }
  }

  async function cutPower(): Promise<void> {
    const pids = daemon?.pid !== undefined && isAlive(daemon.pid) ? processes(daemon.pid) : [];
    for (const pid of pids.filter((each) => each > 1 && isAlive(each))) {
      process.kill(pid, 'SIGKILL');
      while (isAlive(pid)) await delay(20);
    }
    await exited;
    for (const path of filesIn(pidDirectory)) rmSync(path, { recursive: true });
  }

  return { uri, virsh, start, cutPower };
}
