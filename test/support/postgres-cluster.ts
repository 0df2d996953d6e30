import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import { memoryOrDisk } from './memory.ts';
import { freePort } from './ports.ts';

/** What guards against a crash of the server's machine, which no test of ours can observe. */
const THROWAWAY = ['fsync=off', 'full_page_writes=off', 'wal_level=minimal', 'max_wal_senders=0'];

function program(name) {
  const debian = '/usr/lib/postgresql';
  const newest = existsSync(debian) ? Math.max(...readdirSync(debian).map(Number)) : undefined;
  return newest ? join(debian, String(newest), 'bin', name) : name;
}

/** PostgreSQL refuses to run as root. */
function owner() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

async function accepts(url) {
  const client = new pg.Client(url);
  try {
    await client.connect();
    return true;
  } catch {
    return false;
  } finally {
    await client.end();
  }
}

/** A cluster of our own on loopback. A benchmark wants it `durable`. */
export async function startPostgres({ durable = false } = {}) {
  const directory = mkdtempSync(join(durable ? tmpdir() : memoryOrDisk(), 'berth-postgres-'));
  const user = { ...owner(), cwd: directory };
  if (user.uid !== undefined) chownSync(directory, user.uid, user.gid);
  const data = join(directory, 'data');
  // A locale that does not sort by byte would show any column that relies on the default collation.
  const locale = ['--locale=C.UTF-8', '--locale-provider=icu', '--icu-locale=en'];
  execFileSync(program('initdb'), ['-D', data, '-U', 'berth', '-A', 'trust', '-E', 'UTF8', '-N', ...locale], user);

  const port = await freePort();
  const chosen = ['listen_addresses=127.0.0.1', 'max_connections=300', ...(durable ? [] : THROWAWAY)];
  const settings = chosen.flatMap((setting) => ['-c', setting]);
  const url = `postgresql://berth@127.0.0.1:${port}/postgres`;
  let server, exited;

  async function start() {
    server = spawn(program('postgres'), ['-D', data, '-p', String(port), '-k', directory, ...settings], {
      ...user,
      stdio: 'ignore',
    });
    exited = once(server, 'exit');
    while (!(await accepts(url))) {
      if (server.exitCode !== null) throw new Error('PostgreSQL did not start.');
      await delay(50);
    }
  }

  /** With no checkpoint, so the next start recovers as from a crash. */
  async function crash() {
    server.kill('SIGQUIT');
    await exited;
  }

  await start();
  return {
    url,
    /** For a client in another network namespace. */
    socketUrl: `${url}?host=${directory}`,
    crash,
    start,
    async stop() {
      await crash();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

/** Vitest's global set-up. */
export default async function setup(project) {
  const cluster = await startPostgres();
  project.provide('postgresUrl', cluster.url);
  return cluster.stop;
}
