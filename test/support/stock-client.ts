import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/**
 * Vitest's global set-up. The stock client spends a second on imports in every call, so the `openstack` that tests
 * find on PATH is a fork of a process that has made them.
 */
export default async function setup(project) {
  const directory = mkdtempSync(join(tmpdir(), 'berth-client-'));
  symlinkSync(beside('stock-client-call.py'), join(directory, 'openstack'));
  writeFileSync(join(directory, 'network'), readlinkSync('/proc/self/ns/net'));
  const server = spawn('/usr/bin/python3', ['-I', beside('stock-client-server.py'), join(directory, 'socket')], {
    env: { PATH: process.env.PATH, LANG: 'C.UTF-8' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(server, 'exit');
  await Promise.race([once(server.stdout, 'data'), exited]);
  if (server.exitCode !== null) throw new Error('The server of the stock client did not start.');
  project.provide('stockClientDirectory', directory);
  return async () => {
    server.stdin.end();
    await exited;
    rmSync(directory, { recursive: true, force: true });
  };
}
