import { groupBy } from '../../../base/collections.ts';
import { Refusal, badRequest, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import {
  Reply,
  faultBody,
  route,
  type CallerRequest,
  type Microversion,
  type Route,
  type RuleTable,
} from '../../../http/index.ts';
import type { Database } from '../../../store/index.ts';
import type { Placement } from '../../placement/index.ts';
import { serversOn } from '../db/hosts.ts';
import type { RegisteredHost } from '../hosts/host-table.ts';
import type { LiveDirectory } from '../hosts/live-directory.ts';
import { hypervisorId, parseHostId } from './host-views.ts';
import { hypervisorDetail, hypervisorStatistics, hypervisorSummary } from './hypervisor-views.ts';
import { nextLink, pageLimit } from './links.ts';
import { features } from './versions.ts';

export const hypervisorRules: RuleTable = {
  'os_compute_api:os-hypervisors:list': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:list-detail': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:show': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:statistics': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:uptime': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:search': 'rule:context_is_admin',
  'os_compute_api:os-hypervisors:servers': 'rule:context_is_admin',
};

type Hosts = readonly RegisteredHost[];
type View = (host: RegisteredHost, version: Microversion) => object;

/** These routes began to refuse unknown parameters before the others did. */
const queryFrom253 = (names: string[]) => (version: Microversion) =>
  version.has(features.serviceUuids) ? names : undefined;

const wantsServers = ({ query, version }: CallerRequest): boolean =>
  version.has(features.serviceUuids) && query.boolean('with_servers') === true;

function matching(hosts: Hosts, pattern: string): Hosts {
  const found = hosts.filter((host) => host.name.toLowerCase().includes(pattern.toLowerCase()));
  if (found.length === 0) throw notFound(`No hypervisor matching '${clip(pattern)}' could be found.`);
  return found;
}

function withId(hosts: Hosts, text: string, version: Microversion): RegisteredHost | undefined {
  const id = parseHostId(text, version);
  return hosts.find((host) => hypervisorId(host, version) === id);
}

function requireHypervisor(hosts: Hosts, { params, version }: CallerRequest<':id'>): RegisteredHost {
  const host = withId(hosts, params.id, version);
  if (!host) throw notFound(`Hypervisor with ID '${clip(params.id)}' could not be found.`);
  return host;
}

/** The hosts that a list shows, and whether that is one page of them. */
function select(hosts: Hosts, request: CallerRequest): { shown: Hosts; paged: boolean } {
  const { query, version } = request;
  const pattern = version.has(features.serviceUuids) ? query.text('hypervisor_hostname_pattern') : undefined;
  if (pattern !== undefined) {
    if (!query.has('limit') && !query.has('marker')) return { shown: matching(hosts, pattern), paged: false };
    throw badRequest('Paging over hypervisors with the hypervisor_hostname_pattern query parameter is not supported.');
  }
  if (!version.has(features.hypervisorPaging)) return { shown: hosts, paged: false };
  const marker = query.text('marker');
  const last = marker === undefined ? undefined : withId(hosts, marker, version);
  if (marker !== undefined && !last) throw badRequest(`marker [${clip(marker)}] not found`);
  const start = last ? hosts.indexOf(last) + 1 : 0;
  return { shown: hosts.slice(start, start + pageLimit(request)), paged: true };
}

interface Dependencies {
  readonly db: Database;
  readonly directory: LiveDirectory;
  readonly placement: Pick<Placement, 'index' | 'catchUp'>;
}

export function hypervisorRoutes({ db, directory, placement }: Dependencies): Route[] {
  async function allHosts(): Promise<Hosts> {
    await Promise.all([directory.catchUp(), placement.catchUp()]);
    return directory.all();
  }

  const detail: View = (host, version) => hypervisorDetail(host, version, placement.index);

  async function describe(hosts: Hosts, view: View, version: Microversion, withServers: boolean): Promise<object[]> {
    if (!withServers) return hosts.map((host) => view(host, version));
    const names = hosts.map((host) => host.name);
    const byHost = groupBy(await db.read((tx) => serversOn(tx, names)), (server) => server.host);
    return hosts.map((host) => {
      const servers = (byHost.get(host.name) ?? []).map(({ id }) => ({ uuid: id, name: `instance-${id}` }));
      return { ...view(host, version), ...((servers.length > 0 || version.has(features.cleanup)) && { servers }) };
    });
  }

  const list = (path: string, rule: string, view: View) =>
    route({
      method: 'GET',
      path: `/v2.1/${path}`,
      policy: `os_compute_api:os-hypervisors:${rule}`,
      query: queryFrom253(['limit', 'marker', 'hypervisor_hostname_pattern', 'with_servers']),
      async handle(request) {
        const { shown, paged } = select(await allHosts(), request);
        const ids = shown.map((host) => hypervisorId(host, request.version));
        return {
          hypervisors: await describe(shown, view, request.version, wantsServers(request)),
          ...(paged && nextLink(request, 'hypervisors', path, ids)),
        };
      },
    });

  const search = (kind: 'search' | 'servers') =>
    route({
      method: 'GET',
      path: `/v2.1/os-hypervisors/:id/${kind}`,
      until: features.serviceUuids,
      policy: `os_compute_api:os-hypervisors:${kind}`,
      async handle({ params, version }) {
        const hosts = matching(await allHosts(), params.id);
        return { hypervisors: await describe(hosts, hypervisorSummary, version, kind === 'servers') };
      },
    });

  return [
    list('os-hypervisors', 'list', hypervisorSummary),
    list('os-hypervisors/detail', 'list-detail', detail),
    search('search'),
    search('servers'),
    route({
      method: 'GET',
      path: '/v2.1/os-hypervisors/statistics',
      until: features.leanHypervisors,
      policy: 'os_compute_api:os-hypervisors:statistics',
      handle: async () => ({ hypervisor_statistics: hypervisorStatistics(await allHosts(), placement.index) }),
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-hypervisors/:id',
      policy: 'os_compute_api:os-hypervisors:show',
      query: queryFrom253(['with_servers']),
      async handle(request) {
        const host = requireHypervisor(await allHosts(), request);
        const [hypervisor] = await describe([host], detail, request.version, wantsServers(request));
        return { hypervisor };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-hypervisors/:id/uptime',
      until: features.leanHypervisors,
      policy: 'os_compute_api:os-hypervisors:uptime',
      async handle(request) {
        requireHypervisor(await allHosts(), request);
        // `openstack hypervisor show` asks every time, and carries on after a 501 only. Thrown, it would be logged.
        return new Reply({
          status: 501,
          body: faultBody(new Refusal(501, 'Hosts do not report their uptime.')),
        });
      },
    }),
  ];
}
