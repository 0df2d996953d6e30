// Reads nodes and networks from any cloud that speaks the Ironic API. After logging in, it only sends GET.
import { groupBy } from '../../base/collections.ts';
import { OperatorError } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import { baseUrl } from '../../client/session.ts';
import { required, type CloudSettings } from '../../client/settings.ts';
import { transportFor } from '../../client/transport.ts';
import { versionHeader } from '../../client/versioned-url.ts';
import type { NetworkFacts } from '../../port-rules/index.ts';
import { connect, type CloudClient } from '../cloud-client/client.ts';
import { findCloud, variablesOf } from '../cloud-client/find-cloud.ts';
import { Fields, textsIn } from './fields.ts';
import type { NodeRecords } from './inventory.ts';

/** Ports have had a physical network since this minor version, and a vendor and a category since that one. */
const OLDEST = 34;
const WITH_CATEGORY = 101;
const MAX_RECORDS = 1_000_000;
const NODE_FIELDS = 'uuid,name,resource_class,network_interface,driver_info,instance_info';

export type Cloud = Pick<CloudClient, 'urlOf' | 'request'>;

/** An Ironic with no Keystone, as Bifrost and Metal3 run it. */
function standalone(settings: CloudSettings): Cloud {
  const { source, values } = settings;
  const url = baseUrl(
    values.get('baremetal_endpoint_override') ?? required(settings, 'endpoint'),
    `endpoint of ${source}`,
  );
  const login = () => Buffer.from(`${required(settings, 'username')}:${required(settings, 'password')}`);
  const auth = values.get('auth_type') === 'http_basic' && { authorization: `Basic ${login().toString('base64')}` };
  const send = transportFor(settings);
  function urlOf(service: string): string {
    if (service !== 'baremetal') throw new OperatorError(`There is no ${service} service in ${source}.`);
    return url;
  }
  return {
    urlOf,
    async request(service, method, path, { version } = {}) {
      const headers = { ...auth, ...(version && versionHeader(service, version)) };
      return (await send(method, urlOf(service) + path, headers)).body as never;
    },
  };
}

export async function openCloud(name: string | undefined): Promise<Cloud> {
  const surroundings = { env: process.env, cwd: process.cwd() };
  const isInVariables = !name && !process.env.OS_CLOUD && process.env.OS_ENDPOINT;
  const settings = isInVariables
    ? { source: 'the OS_* variables', values: new Map(variablesOf(surroundings)) }
    : findCloud(name, surroundings);
  const hasNoKeystone = ['none', 'http_basic'].includes(settings.values.get('auth_type') ?? '');
  return hasNoKeystone ? standalone(settings) : connect(settings);
}

/** A catalog may list a service with or without its `root`, such as `/v1`. */
function getterOf(cloud: Cloud, service: string, root: string, version?: string) {
  const url = cloud.urlOf(service);
  const prefix = url.endsWith(root) ? '' : root;
  return async (path: string, query: Record<string, string> = {}): Promise<Fields> => {
    const search = new URLSearchParams(query).toString();
    const body = await cloud.request(
      service,
      'GET',
      prefix + path + (search && `?${search}`),
      version ? { version } : {},
    );
    const fail = (at: readonly unknown[], cause: string): never => {
      throw new OperatorError(`The reply of ${url}${prefix}${path} cannot be read, at /${at.join('/')}: ${cause}.`);
    };
    return new Fields({ fail, textAt: () => undefined }, [], body);
  };
}

async function listAll(get: ReturnType<typeof getterOf>, path: string, key: string, query: Record<string, string>) {
  const records: Fields[] = [];
  const markers = new Set<string>();
  for (let marker = ''; ; markers.add(marker)) {
    const page = await get(path, { ...query, ...(marker && { marker }) });
    if (!page.has(key)) page.fail(key, `there are no ${key} in it`);
    const items = page.list(key);
    for (const item of items) records.push(item);
    if (records.length > MAX_RECORDS) page.fail(key, `there may be at most ${MAX_RECORDS} ${key}`);
    // The link is not followed: behind a proxy it often names another host, which must not get the token.
    if (items.length === 0 || page.value('next') === undefined) return records;
    marker = items.at(-1)?.text('uuid') ?? '';
    if (marker === '' || markers.has(marker)) page.fail('next', 'its pages go round in a circle');
  }
}

export async function readNodes(
  cloud: Cloud,
  wanted: string | undefined,
  note: (text: string) => void,
): Promise<NodeRecords[]> {
  const discovered = (await getterOf(cloud, 'baremetal', '/v1')('/')).mapping('version').version;
  // Before it listed its version here, Ironic already took "latest".
  const version = typeof discovered === 'string' && /^1\.\d+$/.test(discovered) ? discovered : 'latest';
  const minor = Number(version.slice(2));
  if (minor < OLDEST) throw new OperatorError(`This Ironic has API ${version}, and 1.${OLDEST} or later is needed.`);
  if (minor < WITH_CATEGORY)
    note(
      `This Ironic has API ${version}. Ports have a vendor from 1.100 and a category from 1.101; port.extra.KEY works before.`,
    );
  const get = getterOf(cloud, 'baremetal', '/v1', version);

  const nodes =
    wanted === undefined
      ? await listAll(get, '/nodes', 'nodes', { fields: NODE_FIELDS })
      : [await get(`/nodes/${encodeURIComponent(wanted)}`, { fields: NODE_FIELDS })];
  const idOf = (node: Fields) => node.text('uuid') ?? node.fail('uuid', 'a node has no uuid');
  const query: Record<string, string> = wanted === undefined ? {} : { node: nodes.map(idOf).join() };
  const byNode = async (key: string) =>
    groupBy(await listAll(get, `/${key}/detail`, key, query), (part) => part.text('node_uuid'));
  const [ports, groups] = await Promise.all([byNode('ports'), byNode('portgroups')]);
  return nodes.map((node) => {
    const id = idOf(node);
    return {
      id,
      node,
      groups: groups.get(id) ?? [],
      ports: (ports.get(id) ?? []).map((port) => ({ port })),
      isLive: true,
    };
  });
}

/** By name or id. Throws an `OperatorError` unless there is exactly one. */
export async function readNetwork(cloud: Cloud, name: string): Promise<NetworkFacts> {
  const get = getterOf(cloud, 'network', '/v2.0');
  const isId = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(name);
  const [network, ...others] = (await get('/networks', { [isId ? 'id' : 'name']: name })).list('networks');
  if (!network) throw new OperatorError(`The cloud has no network ${clip(name)}.`);
  if (others.length > 0) throw new OperatorError(`Several networks are named ${clip(name)}; give the id of one.`);
  const segments = [network, ...network.list('segments')];
  return {
    name: network.text('name') ?? null,
    tags: textsIn(network.value('tags')),
    physicalNetworks: segments.flatMap((segment) => segment.text('provider:physical_network') ?? []),
  };
}
