import { once } from 'node:events';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { OperatorError, messageOf, systemCodeOf } from '../../../base/errors.ts';
import { runProgram } from '../../programs.ts';
import { NFS_PORT } from './configuration.ts';

/** To open files by handle, and to mount. */
const CAPABILITY_BITS = { CAP_DAC_READ_SEARCH: 2n, CAP_SYS_ADMIN: 21n };
const TOOLS = ['mkfs.ext4', 'e2fsck', 'e2image', 'resize2fs', 'dumpe2fs', 'mount', 'umount', 'losetup', 'fallocate'];

function checkRights(): void {
  const [, held = '0'] = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  for (const [name, bit] of Object.entries(CAPABILITY_BITS)) {
    if ((BigInt(`0x${held}`) >> bit) & 1n) continue;
    throw new OperatorError(`Serving shares takes ${name}. Run the agent as root, and not in a confined container.`);
  }
  if (!existsSync('/dev/loop-control')) {
    throw new OperatorError('Serving shares takes loop devices, and there is no /dev/loop-control. Try: modprobe loop');
  }
}

/** Only its absence matters: some of these take a request for their version as a mistake. */
async function checkInstalled(program: string, flag: string): Promise<void> {
  await runProgram(program, [flag]).catch((error: unknown) => {
    if (error instanceof OperatorError) throw error;
  });
}

/** Ganesha itself would notice only at the first export. */
function checkVfsModule(): void {
  const libraries = ['/usr/lib', '/usr/lib64', '/usr/local/lib', '/usr/local/lib64'];
  const multiarch = readdirSync('/usr/lib').map((name) => join('/usr/lib', name));
  if ([...libraries, ...multiarch].some((place) => existsSync(join(place, 'ganesha', 'libfsalvfs.so')))) return;
  throw new OperatorError("NFS-Ganesha's VFS module is not installed. On Debian: apt install nfs-ganesha-vfs");
}

export async function checkPrerequisites(): Promise<void> {
  checkRights();
  await checkInstalled('ganesha.nfsd', '-v');
  checkVfsModule();
  for (const tool of TOOLS) await checkInstalled(tool, '-V');
}

export async function checkPortIsFree(address: string): Promise<void> {
  const probe = createServer((socket) => socket.destroy()).listen(NFS_PORT, address);
  try {
    await once(probe, 'listening');
  } catch (error) {
    const advice =
      systemCodeOf(error) === 'EADDRINUSE'
        ? 'Stop the other NFS server. On Debian: systemctl disable --now nfs-ganesha'
        : 'Give --share-address an address of this machine.';
    throw new OperatorError(`Cannot serve NFS at ${address}: ${messageOf(error)}. ${advice}`);
  }
  await once(probe.close(), 'close');
}
