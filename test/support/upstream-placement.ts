import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { httpClient } from './client.ts';
import { afterwards, scratchDirectory } from './scope.ts';

const SERVER = fileURLToPath(new URL('upstream-placement.py', import.meta.url));

const configurationIn = (directory, keystone) => `[DEFAULT]
log_file = ${directory}/placement.log
[api]
auth_strategy = ${keystone ? 'keystone' : 'noauth2'}
[keystone_authtoken]
${keystone?.serviceLogin ?? ''}
[placement_database]
connection = sqlite:///${directory}/placement.sqlite
sqlite_synchronous = false
sync_on_startup = true
`;

/** Debian's Placement, empty, on SQLite. Gives an admin's client. Without a Keystone, its token is `admin`. */
export async function startUpstreamPlacement(keystone) {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'placement.conf'), configurationIn(directory, keystone));
  const env = { HOME: directory, OS_PLACEMENT_CONFIG_DIR: directory };
  const child = spawn('/usr/bin/python3', [SERVER], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  afterwards(() => (child.kill('SIGKILL'), closed));
  for await (const url of createInterface(child.stdout)) {
    await keystone?.addService('placement', url);
    const headers = { 'x-auth-token': 'admin', ...keystone?.admin.headers, accept: 'application/json' };
    return httpClient(url, headers).at('', 'placement 1.39');
  }
  await closed;
  throw new Error(`Placement did not start: ${stderr}`);
}
