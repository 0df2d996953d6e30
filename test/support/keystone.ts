import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { httpClient, ok } from './client.ts';
import { afterwards, scratchDirectory } from './scope.ts';

const SERVER = fileURLToPath(new URL('keystone-server.py', import.meta.url));
const DOMAIN = { id: 'default' };

const configurationIn = (directory) => `[DEFAULT]
log_file = ${directory}/keystone.log
[database]
connection = sqlite:///${directory}/keystone.sqlite
[fernet_tokens]
key_repository = ${directory}/keys
[fernet_receipts]
key_repository = ${directory}/keys
[credential]
key_repository = ${directory}/keys
[identity]
password_hash_rounds = 4
[cache]
backend = dogpile.cache.memory
`;

/** Gives the URL that the server prints once it is ready. */
async function launch(directory) {
  writeFileSync(join(directory, 'keystone.conf'), configurationIn(directory));
  const env = { PATH: process.env.PATH, HOME: directory, OS_KEYSTONE_CONFIG_DIR: directory };
  const child = spawn('/usr/bin/python3', [SERVER, directory], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  async function stop() {
    child.kill('SIGKILL');
    await closed;
  }
  afterwards(stop);
  for await (const line of createInterface(child.stdout)) if (line.startsWith('http://')) return { url: line, stop };
  await closed;
  throw new Error(`Keystone did not start: ${stderr}`);
}

/**
 * Debian's Keystone on a free loopback port, with SQLite and Fernet keys in a scratch directory. Its user `admin` has
 * the password `secret`, and each user that `addUser` makes has `NAME-password`.
 */
export async function startKeystone() {
  const { url, stop } = await launch(scratchDirectory());
  const anonymous = httpClient(`${url}/v3`);

  /** `scope` is a project's name, or a scope as Keystone's API spells it. */
  async function tokenOf(name, scope, password = `${name}-password`) {
    const { status, headers, body } = await anonymous.post('/auth/tokens', {
      auth: {
        identity: { methods: ['password'], password: { user: { name, domain: DOMAIN, password } } },
        scope: typeof scope === 'string' ? { project: { name: scope, domain: DOMAIN } } : scope,
      },
    });
    if (status !== 201) throw new Error(`${name} cannot log in: ${JSON.stringify(body)}`);
    return headers.get('x-subject-token');
  }

  const admin = httpClient(`${url}/v3`, { 'x-auth-token': await tokenOf('admin', 'admin', 'secret') });
  const create = async (noun, fields) => (await ok(admin.post(`/${noun}s`, { [noun]: fields })))[noun].id;
  const ensure = async (noun, name) =>
    (await ok(admin.get(`/${noun}s?name=${name}`)))[`${noun}s`][0]?.id ?? create(noun, { name });

  return {
    url,
    admin,
    tokenOf,
    stop,
    /** What another service's configuration needs, to log in as the admin. */
    serviceLogin: `auth_type = password
auth_url = ${url}/v3
www_authenticate_uri = ${url}
username = admin
password = secret
project_name = admin
user_domain_id = default
project_domain_id = default
region_name = RegionOne`,
    /** Makes the project and the role too, if they are new. */
    async addUser(name, project, role) {
      const userId = await create('user', { name, password: `${name}-password` });
      const projectId = await ensure('project', project);
      await ok(admin.put(`/projects/${projectId}/users/${userId}/roles/${await ensure('role', role)}`));
      return { userId, projectId };
    },
    /** Puts a service in the catalog, with a public and an internal endpoint in `RegionOne`. */
    async addService(type, endpoint) {
      const service_id = await create('service', { type, name: type });
      for (const name of ['public', 'internal'])
        await create('endpoint', { service_id, interface: name, url: endpoint, region_id: 'RegionOne' });
    },
  };
}
