import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { OperatorError, systemCodeOf } from '../base/errors.ts';

const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 16 * 2 ** 20;

const DEBIAN_PACKAGES: Readonly<Record<string, string>> = {
  virsh: 'libvirt-clients libvirt-daemon-system qemu-system-x86 qemu-utils',
  'qemu-img': 'qemu-utils',
  genisoimage: 'genisoimage',
  mkswap: 'util-linux',
  'mkfs.ext4': 'e2fsprogs',
  e2fsck: 'e2fsprogs',
  e2image: 'e2fsprogs',
  resize2fs: 'e2fsprogs',
  dumpe2fs: 'e2fsprogs',
  mount: 'mount',
  umount: 'mount',
  losetup: 'mount',
  fallocate: 'util-linux',
  'ganesha.nfsd': 'nfs-ganesha nfs-ganesha-vfs',
};

/** Programs' output is parsed, so it must not be translated. */
export const programEnvironment = (): NodeJS.ProcessEnv => ({
  ...process.env,
  LC_ALL: 'C',
  PATH: `${process.env.PATH ?? '/usr/bin'}:/usr/sbin:/sbin`,
});

/**
 * Runs a program with no shell, and gives its output. A failure rejects with what the program said. Given `signal`,
 * it may run until that aborts, in place of the usual time limit.
 */
export function runProgram(program: string, args: readonly string[], signal?: AbortSignal): Promise<string> {
  const env = programEnvironment();
  const limit = signal ? { signal } : { timeout: TIMEOUT_MS };
  const options = { env, ...limit, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) {
        resolve(stdout);
      } else if (systemCodeOf(error) === 'ENOENT') {
        const packages = DEBIAN_PACKAGES[program];
        reject(
          new OperatorError(`${program} is not installed.${packages ? ` On Debian: apt install ${packages}` : ''}`),
        );
      } else {
        const said = stderr
          .replace(/^error: /gm, '')
          .trim()
          .replaceAll('\n', '; ');
        const cause = error.killed ? `no answer in ${TIMEOUT_MS / 1000} s` : said || error.message;
        reject(new Error(`${basename(program)}: ${cause}`));
      }
    });
    child.stdin?.end();
  });
}
