import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { inject, vi } from 'vitest';
import { afterwards } from './scope.ts';

const LAUNCHER = fileURLToPath(new URL('stock-programs.py', import.meta.url));

export async function execute(url, statement) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(statement).finally(() => client.end());
}

/** Makes an empty database in the tests' PostgreSQL, and gives its URL. */
export async function newDatabase(stem) {
  const name = `${stem}_${crypto.randomUUID().slice(0, 8)}`;
  await execute(inject('postgresUrl'), `create database ${name}`);
  const url = new URL(name, inject('postgresUrl')).href;
  // A move between cells writes a boolean into an integer column, which Nova's usual database, MySQL, allows.
  await execute(
    url,
    "update pg_cast set castcontext = 'a' where castsource = 'bool'::regtype and casttarget = 'int4'::regtype",
  );
  return url;
}

/** Runs programs of one OpenStack project, one order at a time. What they print is kept in `directory`. */
export function stockPrograms(directory, imports) {
  const env = { PATH: process.env.PATH, HOME: directory, EVENTLET_NO_GREENDNS: 'yes', PYTHONWARNINGS: 'ignore' };
  const launcher = spawn('/usr/bin/python3', [LAUNCHER, ...imports], { env, cwd: directory, detached: true });
  const exited = once(launcher, 'exit');
  let stderr = '';
  launcher.stderr.on('data', (text) => (stderr += text));
  afterwards(async () => {
    if (launcher.exitCode === null) process.kill(-launcher.pid, 'SIGKILL');
    await exited;
  });
  const answers = createInterface(launcher.stdout)[Symbol.asyncIterator]();
  const started = [];
  const textOf = (name) => (existsSync(join(directory, name)) ? readFileSync(join(directory, name), 'utf8') : '');
  const lastWordsOf = (name) => `${name}: ${(textOf(name) + textOf(`${name}.err`)).slice(-3000)}`;

  async function order(name, module, args, wait) {
    launcher.stdin.write(`${JSON.stringify({ module, args, wait, output: join(directory, name) })}\n`);
    const { value } = await answers.next();
    if (value !== '0') throw new Error(`${module} ${args.join(' ')} failed. ${stderr}${lastWordsOf(name)}`);
    return textOf(name);
  }

  return {
    /** Gives what the program printed. */
    run: (module, ...args) => order('command', module, args, true),
    async start(name, module, ...args) {
      started.push(name);
      await order(name, module, args, false);
    },
    /** Tries `probe` until it stops throwing, and shows the programs' logs if it never does. */
    until: (probe) =>
      vi.waitFor(probe, { timeout: 180_000, interval: 500 }).catch((error) => {
        throw new Error([error.message, ...started.map(lastWordsOf)].join('\n'));
      }),
  };
}
