import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inject } from 'vitest';
import { cloudUser, eventually } from './cloud-user.ts';
import { afterwards, scratchDirectory } from './scope.ts';

/** Runs the bundle in dist/, which `npm test` and `node scripts/bundle.js` make. */
export const BERTH = fileURLToPath(new URL('../../bin/berth', import.meta.url));

/** Only the system tests have the stock client. */
const STOCK_CLIENT = inject('stockClientDirectory');

/** It logs in for every call, and a hash at full cost takes longer than the rest of the call. */
const QUICK_LOGINS = STOCK_CLIENT && { OS_IDENTITY__PASSWORD_HASH_ROUNDS: '4' };

/** Without the OS_ variables, which could point a client at somebody's real cloud. */
const environment = (extra) => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('OS_'))),
  PATH: [STOCK_CLIENT, process.env.PATH].filter(Boolean).join(':'),
  ...extra,
});

/** Runs a program to its end, and gives `{ code, stdout, stderr }`. */
export function runProgram(program, args, { env, cwd } = {}) {
  return new Promise((resolve) => {
    execFile(program, args, { env: environment(env), cwd }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** Gives what the program printed, and throws if it failed. */
export async function succeed(program, args, options) {
  const { code, stdout, stderr } = await runProgram(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stdout}${stderr}`);
  return stdout.trim();
}

/** Starts a program in the background, until `kill` or the end of the test. `atEnd` takes that clean-up instead. */
export function spawnProgram(program, args, { env, cwd, atEnd = afterwards } = {}) {
  const child = spawn(program, args, { env: environment(env), cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  const running = {
    pid: child.pid,
    stdout: '',
    stderr: '',
    /** Gives the exit code. */
    async kill(signal = 'SIGTERM') {
      child.kill(signal);
      return (await closed)[0];
    },
    /** Gives the exit code, once it ends by itself. */
    ended: async () => (await closed)[0],
    /** Gives the match, once standard output or standard error has one. */
    printed: (pattern, patienceMs) =>
      eventually(
        `${program} to print ${pattern}`,
        () => {
          const match = pattern.exec(running.stdout + running.stderr);
          if (!match && child.exitCode !== null)
            throw new Error(`${program} exited with ${child.exitCode}: ${running.stderr}`);
          return match;
        },
        patienceMs,
      ),
  };
  for (const stream of ['stdout', 'stderr']) child[stream].on('data', (text) => (running[stream] += text));
  atEnd(() => running.kill('SIGKILL'));
  return running;
}

export const spawnBerth = (args, options) => spawnProgram(BERTH, args, options);

/** Runs `berth serve` on a free loopback port, and gives the real clients, pointed at it. */
export async function serveBerth(
  args = [],
  { directory = scratchDirectory(), listen = '127.0.0.1:0', env, patienceMs } = {},
) {
  const server = spawnBerth(['serve', '--data', directory, '--listen', listen, ...args], {
    env: { BERTH_ADMIN_PASSWORD: 'secret', ...QUICK_LOGINS, ...env },
  });
  const [, url] = await server.printed(/Berth is ready at (\S+)\. /, patienceMs);
  const clientEnv = { OS_CLIENT_CONFIG_FILE: join(directory, 'clouds.yaml'), OS_CLOUD: 'berth' };
  const runOpenstack = (...words) => runProgram('openstack', words, { env: clientEnv });
  return Object.assign(server, {
    url,
    directory,
    clientEnv,
    login: () => cloudUser(url, { user: 'admin', password: 'secret', project: 'admin' }),
    berth: (...words) => runProgram(BERTH, words, { env: clientEnv }),
    runOpenstack,
    openstack: (...words) => succeed('openstack', words, { env: clientEnv }),
  });
}
