import { accessSync, constants } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { readYamlFile, type YamlFile, type YamlPath } from '../../app/yaml-file.ts';
import { own } from '../../base/collections.ts';
import { OperatorError } from '../../base/errors.ts';
import { clip, didYouMean } from '../../base/text.ts';
import type { CloudSettings } from '../../client/settings.ts';

export interface Surroundings {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
}

type Setting = [name: string, value: string];
type Entry = readonly [file: YamlFile | undefined, at: YamlPath];

const LOCAL_FILE = join('berth-data', 'clouds.yaml');
const LOCAL_CLOUD = 'berth';
const URL_SETTING = /^auth_url$|_endpoint(_override)?$/;
const OLD_NAMES: Readonly<Record<string, string>> = {
  tenant_id: 'project_id',
  tenant_name: 'project_name',
  user_name: 'username',
  auth_token: 'token',
  endpoint_type: 'interface',
  timeout: 'api_timeout',
  auth_plugin: 'auth_type',
  cloud: 'profile',
};

/** An empty value counts as none, and a setting's present name wins over its old one. */
function normalized(settings: readonly (readonly [string, string | undefined])[]): Setting[] {
  const given = settings.flatMap(([name, value]): Setting[] => (value ? [[name.replaceAll('-', '_'), value]] : []));
  return [...given.map(([name, value]): Setting => [own(OLD_NAMES, name) ?? name, value]), ...given];
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** The first file of this name in openstacksdk's search path, unless a variable names one. */
function findFile(stem: string, named: string | undefined, { env, cwd }: Surroundings): YamlFile | undefined {
  if (named) return readYamlFile(resolve(cwd, named));
  const roots = [
    env.XDG_CONFIG_HOME,
    join(env.HOME ?? homedir(), '.config'),
    ...(env.XDG_CONFIG_DIRS ?? '/etc/xdg').split(delimiter),
    '/etc',
  ];
  const found = [cwd, ...roots.flatMap((root) => (root ? join(root, 'openstack') : []))]
    .flatMap((directory) => ['yaml', 'yml', 'json'].map((suffix) => join(directory, `${stem}.${suffix}`)))
    .find(isReadable);
  return found === undefined ? undefined : readYamlFile(found);
}

function valueAt(file: YamlFile, at: YamlPath): unknown {
  return at.reduce((value, key) => own(Object(value) as Record<string, unknown>, String(key)), file.value);
}

function keysAt(file: YamlFile | undefined, at: YamlPath): string[] {
  const value = file && valueAt(file, at);
  if (!file || value === undefined || value === null) return [];
  if (typeof value === 'object' && !Array.isArray(value)) return Object.keys(value);
  return file.fail(at, `${at.at(-1) ?? 'the file'} must hold lines of the form "name: value"`);
}

const cloudsIn = (file: YamlFile | undefined): string[] =>
  keysAt(file, []).includes('clouds') ? keysAt(file, ['clouds']) : [];

function regionsAt([file, at]: Entry): (string | undefined)[] {
  const regions = file && valueAt(file, [...at, 'regions']);
  if (!file || !Array.isArray(regions)) return [];
  return regions.map((_, n) => file.textAt([...at, 'regions', n]) ?? file.textAt([...at, 'regions', n, 'name']));
}

/** Of a list, such as of interfaces, the first counts. */
function settingsAt([file, at]: Entry): Setting[] {
  const textOf = (key: string) => file?.textAt([...at, key]) ?? file?.textAt([...at, key, 0]);
  const scalars = keysAt(file, at).map((key) => [key, textOf(key)] as const);
  return normalized([['region_name', regionsAt([file, at])[0]], ...scalars]);
}

/** Later entries win. As in the `openstack` command, variables beat everything but what is under `auth`. */
function merged(entries: readonly Entry[], variables: readonly Setting[]): Map<string, string> {
  const auth = entries.map(([file, at]): Entry => [file, [...at, 'auth']]);
  return new Map([...entries.flatMap(settingsAt), ...variables, ...auth.flatMap(settingsAt)]);
}

/** With the chosen region's own `values`, and with `{region_name}` and its kin filled in. */
function inRegion(entries: readonly Entry[], variables: readonly Setting[]): Map<string, string> {
  const region = merged(entries, variables).get('region_name');
  const regional = entries.flatMap(([file, at]): Entry[] => {
    const index = regionsAt([file, at]).indexOf(region);
    return index < 0 ? [] : [[file, [...at, 'regions', index, 'values']]];
  });
  const values = merged([...entries, ...regional], variables);
  const filled = (url: string) => url.replace(/\{(\w+)\}/g, (whole, name: string) => values.get(name) ?? whole);
  return new Map([...values].map(([name, value]) => [name, URL_SETTING.test(name) ? filled(value) : value]));
}

function unknownCloud(name: string, file: YamlFile | undefined, known: readonly string[], local?: string): Error {
  const cause = file
    ? `${file.path} holds ${known.length > 0 ? clip(known.join(', '), 300) : 'no clouds'}.${didYouMean(name, known)}`
    : 'there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack.';
  const hint = local && name === LOCAL_CLOUD ? ` Try OS_CLIENT_CONFIG_FILE=${local}` : '';
  return new OperatorError(`Cloud "${clip(name)}" was not found: ${cause}${hint}`);
}

function noCloud(file: YamlFile | undefined, known: readonly string[]): Error {
  const next =
    file && known.length > 0
      ? `${file.path} holds ${clip(known.join(', '), 300)}.`
      : "For a cloud run by berth serve, set OS_CLIENT_CONFIG_FILE to the clouds.yaml in that cloud's data directory.";
  return new OperatorError(`No cloud is named. Use --os-cloud, OS_CLOUD, or OS_AUTH_URL and its kin. ${next}`);
}

export const variablesOf = ({ env }: Surroundings): [name: string, value: string][] =>
  normalized(
    Object.entries(env).flatMap(([name, value]) =>
      name.startsWith('OS_') ? [[name.slice(3).toLowerCase(), value]] : [],
    ),
  );

/** `wanted` is the value of `--os-cloud`. */
export function findCloud(wanted: string | undefined, surroundings: Surroundings): CloudSettings {
  const { env, cwd } = surroundings;
  const variables = variablesOf(surroundings);
  const named = wanted || env.OS_CLOUD || undefined;
  if (env.OS_AUTH_URL && (named === undefined || named === (env.OS_CLOUD_NAME ?? 'envvars'))) {
    return { source: 'the OS_* variables', values: new Map(variables) };
  }

  const file = findFile('clouds', env.OS_CLIENT_CONFIG_FILE, surroundings);
  const secure = findFile('secure', env.OS_CLIENT_SECURE_FILE, surroundings);
  const known = [...new Set([...cloudsIn(file), ...cloudsIn(secure)])];
  const local = [join(cwd, LOCAL_FILE)].find(isReadable);
  const name = named ?? (known.length === 1 ? known[0] : undefined);
  if (name === undefined) {
    if (local === undefined || env.OS_CLIENT_CONFIG_FILE) throw noCloud(file, known);
    return findCloud(LOCAL_CLOUD, { cwd, env: { ...env, OS_CLIENT_CONFIG_FILE: local } });
  }
  if (!known.includes(name)) throw unknownCloud(name, file, known, local);

  const entries = [file, secure].map((source): Entry => [source, ['clouds', name]]);
  const profile = merged(entries, []).get('profile');
  if (profile !== undefined)
    entries.unshift([findFile('clouds-public', undefined, surroundings), ['public-clouds', profile]]);
  const source = `cloud "${name}" in ${(file ?? secure)?.path ?? ''}`;
  const values = inRegion(entries, variables);
  if (profile !== undefined && !values.has('auth_url'))
    throw new OperatorError(
      `There is no auth_url for ${source}, nor for its profile "${clip(profile)}" in clouds-public.yaml. Add it to either.`,
    );
  return { source, values };
}
