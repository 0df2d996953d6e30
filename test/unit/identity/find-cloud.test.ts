import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { loginRequest } from '../../../src/client/login-request.ts';
import { scratchDirectory } from '../../support/scope.ts';

/** Looks for a cloud in a directory that holds `files`, and whose `home` is the home directory. */
function find({ files = {}, env = {}, wanted }) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return findCloud(wanted, { cwd, env: { HOME: join(cwd, 'home'), ...env } });
}

const clouds = (place, ...names) =>
  `clouds:\n${names.map((name) => `  ${name}:\n    auth:\n      auth_url: ${name} of ${place}\n`).join('')}`;
const HOME = 'home/.config/openstack/clouds.yml';
const two = { 'clouds.yaml': clouds('cwd', 'a', 'b'), [HOME]: clouds('home', 'a', 'c') };
const local = { 'berth-data/clouds.yaml': clouds('data', 'berth', 'mine') };

it.each([
  ['the option over OS_CLOUD', { files: two, wanted: 'a', env: { OS_CLOUD: 'b' } }, 'a of cwd'],
  ['OS_CLOUD over OS_AUTH_URL', { files: two, env: { OS_CLOUD: 'b', OS_AUTH_URL: 'env' } }, 'b of cwd'],
  ['OS_AUTH_URL over a lone cloud', { files: { [HOME]: clouds('home', 'a') }, env: { OS_AUTH_URL: 'env' } }, 'env'],
  ['the named file', { files: two, wanted: 'a', env: { OS_CLIENT_CONFIG_FILE: HOME } }, 'a of home'],
  ['a lone cloud over the data directory', { files: { ...local, [HOME]: clouds('home', 'a') } }, 'a of home'],
  [
    'the data directory when nothing names a cloud',
    { files: { ...local, ...two }, env: { OS_CLOUD: '' } },
    'berth of data',
  ],
  ['JSON', { files: { 'clouds.json': '{"clouds": {"a": {"auth": {"auth-url": "json"}}}}' } }, 'json'],
])('takes %s', (_, given, url) => {
  expect(find(given).values.get('auth_url')).toBe(url);
});

it('lays a profile, the file, secure.yaml and variables over each other', () => {
  const files = {
    'clouds-public.yaml': 'public-clouds: { p: { regions: [{ name: One }, Two], auth: { auth_url: u, username: x } } }',
    'clouds.yaml':
      'clouds: { a: { profile: p, cacert: old, auth: { username: ann, password: old, tenant_name: web } } }',
    'secure.yaml': 'clouds: { a: { auth: { password: 0123 } } }',
  };
  const { values } = find({ files, env: { OS_USERNAME: 'loses', OS_CACERT: 'wins', OS_USER_DOMAIN_NAME: 'fills' } });
  expect(Object.fromEntries(values)).toMatchObject({
    auth_url: 'u',
    region_name: 'One',
    username: 'ann',
    password: '0123',
    project_name: 'web',
    cacert: 'wins',
    user_domain_name: 'fills',
  });
});

it("takes a region's own values, and puts its name in addresses but not in secrets", () => {
  const files = {
    'clouds.yaml': `shared: &shared
  auth: { auth_url: 'https://{region_name}.example/v3', password: '{region_name}' }
clouds:
  a:
    <<: *shared
    interface: [internal, public]
    regions:
      - One
      - { name: Two, values: { cacert: two.pem, compute_endpoint_override: 'https://nova.{region_name}' } }
`,
  };
  const valuesWith = (env) => Object.fromEntries(find({ files, env }).values);
  expect(valuesWith({})).toMatchObject({ auth_url: 'https://One.example/v3', interface: 'internal' });
  expect(valuesWith({})).not.toHaveProperty('cacert');
  expect(valuesWith({ OS_REGION_NAME: 'Two' })).toMatchObject({
    auth_url: 'https://Two.example/v3',
    password: '{region_name}',
    cacert: 'two.pem',
    compute_endpoint_override: 'https://nova.Two',
  });
});

it.each([
  [{ files: { 'clouds.yaml': 'clouds: { a: { cloud: acme } }' } }, /profile "acme" in clouds-public.yaml/],
  [{ files: two }, /No cloud is named.*clouds.yaml holds a, b\./],
  [{ files: { ...two, ...local }, env: { OS_CLIENT_CONFIG_FILE: HOME } }, 'No cloud is named'],
  [{ files: two, wanted: 'c' }, /Cloud "c" was not found: .*holds a, b\./],
  [{ files: two, wanted: 'constructor' }, 'was not found'],
  [{ files: local, wanted: 'berth' }, /Try OS_CLIENT_CONFIG_FILE=.*berth-data\/clouds.yaml/],
  [{ files: two, env: { OS_CLIENT_CONFIG_FILE: 'absent.yaml' } }, 'absent.yaml: there is no such file'],
  [{ files: { 'clouds.yaml': 'clouds:\n  a:\n    auth: [x]\n' } }, 'clouds.yaml:3: auth must hold'],
])('says why it finds no cloud %#', (given, cause) => {
  expect(() => find(given)).toThrow(cause);
});

const request = (values) => loginRequest({ source: 'a test', values: new Map(Object.entries(values)) }).auth;
const ann = { username: 'ann', password: 'p' };

it.each([
  [{ project_name: 'web' }, { id: 'default' }, { project: { name: 'web', domain: { id: 'default' } } }],
  [{ project_name: 'web', domain_name: 'D' }, { name: 'D' }, { project: { name: 'web', domain: { name: 'D' } } }],
  [{ project_name: 'web', project_id: '1', user_domain_id: 'u' }, { id: 'u' }, { project: { id: '1' } }],
  [{ domain_id: 'd', user_domain_name: 'U' }, { name: 'U' }, { domain: { id: 'd' } }],
])('asks for the scope of %j', (values, domain, scope) => {
  const identity = { methods: ['password'], password: { user: { name: 'ann', password: 'p', domain } } };
  expect(request({ ...ann, ...values })).toEqual({ identity, scope });
});

it('asks for no scope with an application credential, and refuses an unknown auth_type', () => {
  const values = { application_credential_id: 'i', application_credential_secret: 's', project_id: '1' };
  expect(request({ ...values, auth_type: 'v3applicationcredential' })).toEqual({
    identity: { methods: ['application_credential'], application_credential: { id: 'i', secret: 's' } },
  });
  expect(() => request({ ...ann, auth_type: 'v3oidcpassword' })).toThrow('v3oidcpassword of a test is not supported');
});
