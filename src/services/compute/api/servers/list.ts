import { badRequest, unavailable } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { route, type CallerRequest, type Route } from '../../../../http/index.ts';
import { mappingsIn } from '../../db/mappings.ts';
import { searchServers, type ServerSearch } from '../../db/server-search.ts';
import type { Server } from '../../model/server.ts';
import { MAX_PAGE, nextLink, pageLimit } from '../links.ts';
import { features } from '../versions.ts';
import type { Needs } from './dependencies.ts';
import { listParameters, matcher, searchOf } from './list-query.ts';
import { withSurroundings } from './present.ts';
import { briefView, serverView, unknownView } from './view.ts';

export function listRoutes(deps: Needs<'db' | 'cells' | 'settings' | 'lookup' | 'hosts' | 'networks'>): Route[] {
  const { db, cells, settings, lookup } = deps;

  function addressSieves({ query }: CallerRequest): ServerSearch['sieves'] {
    return (
      [
        ['ip', 4],
        ['ip6', 6],
      ] as const
    ).flatMap(([parameter, family]) => {
      const pattern = query.text(parameter);
      if (pattern === undefined) return [];
      const matches = matcher(parameter, pattern);
      return async (servers: Server[]) =>
        (await withSurroundings(deps, servers))
          .filter(({ ports }) =>
            ports.some(({ fixedIps }) =>
              fixedIps.some(({ version, address }) => version === family && matches(address)),
            ),
          )
          .map(({ server }) => server);
    });
  }

  /** A marker may name a server that has since been deleted. */
  async function markerOf({ query, caller }: CallerRequest): Promise<Server | undefined> {
    const id = query.text('marker');
    if (id === undefined) return undefined;
    const found = await lookup.anywhere(caller, id);
    if (!found) throw badRequest(`marker [${clip(id)}] not found`);
    return found.server;
  }

  /** Only a list with no filter, order or page can say that it has servers whose state is unknown. */
  async function unknownServers({ query, version }: CallerRequest, down: string[], projectId: string | undefined) {
    if (down.length === 0) return [];
    if (version.has(features.downCells) && query.names().every((name) => name === 'all_tenants')) {
      return db.read((tx) => mappingsIn(tx, down, projectId, MAX_PAGE));
    }
    if (settings.api.list_records_by_skipping_down_cells) return [];
    throw unavailable('A cell is out of reach, and [api] list_records_by_skipping_down_cells is false.');
  }

  const list = (kind: 'index' | 'detail', path: string) =>
    route({
      method: 'GET',
      path: `/v2.1/${path}`,
      policy: `os_compute_api:servers:${kind}`,
      query: listParameters,
      async handle(request) {
        const { caller, query } = request;
        const everyone = query.boolean('all_tenants') ?? false;
        if (everyone) caller.enforce(`os_compute_api:servers:${kind}:get_all_tenants`);
        const projectId = everyone ? undefined : caller.projectId;
        const search = searchOf(request);
        const { servers, down } = await searchServers(cells, {
          ...search,
          equal: projectId === undefined ? search.equal : [['project_id', projectId], ...search.equal],
          sieves: [...search.sieves, ...addressSieves(request)],
          marker: await markerOf(request),
          limit: pageLimit(request),
        });
        const views =
          kind === 'index'
            ? servers.map((server) => briefView(request, server))
            : (await withSurroundings(deps, servers)).map((shown) => serverView(request, shown));
        // A cell can go down, or a server into one that is down, after it has been listed.
        const known = new Set(servers.map(({ id }) => id));
        const unknown = (await unknownServers(request, down, projectId)).filter(({ id }) => !known.has(id));
        return {
          servers: [...views, ...unknown.map((mapping) => unknownView(request, mapping, kind === 'detail'))],
          ...nextLink(
            request,
            'servers',
            path,
            servers.map(({ id }) => id),
          ),
        };
      },
    });

  return [list('index', 'servers'), list('detail', 'servers/detail')];
}
