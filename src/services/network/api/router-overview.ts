// Neutron's routers, with what would otherwise cost a client more requests for each one.
import { sql } from 'kysely';
import { groupBy } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { route, type Route } from '../../../http/index.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import { gatewayOf, hostsOfRouters } from '../db/agents.ts';
import type { AgentRow } from '../db/router-tables.ts';
import { selectByIds } from '../db/standard.ts';
import { tables } from '../db/tables.ts';
import { haStates, type HaState } from '../model/ha-state.ts';
import type { ExtraRoute } from '../model/router.ts';
import type { Attributes, Condition, Readable } from './collection.ts';
import { listPage, listParameters } from './listing.ts';
import { present } from './reading.ts';
import { resourceAccess } from './resource-access.ts';
import { carriedAs, readableRouters, type ShownRouter } from './router-view.ts';

const PATH = '/v1/routers';
const MAX_PAGE = 1000;
const MAX_SEARCHES = 100;

export interface GatewayHostView {
  readonly host: string;
  readonly state: HaState | 'down';
  readonly enabled: boolean;
  readonly zones: readonly string[];
  readonly simulated: boolean;
}

/** The chief attributes. Policy hides those that are optional from tenants. */
export interface RouterOverview {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly project_id: string;
  readonly created_at: string;
  readonly status: ShownRouter['status'];
  readonly status_reason: string | null;
  readonly admin_state_up: boolean;
  readonly simulated: boolean;
  readonly provider: string;
  readonly flavor_name: string | null;
  readonly availability_zones: readonly string[];
  readonly routes: readonly ExtraRoute[];
  readonly external_gateway_info: {
    readonly network_id: string;
    readonly enable_snat: boolean;
    readonly external_fixed_ips: readonly { readonly subnet_id: string; readonly ip_address: string }[];
  } | null;
  readonly ha?: boolean;
  readonly distributed?: boolean;
  readonly backend_fault?: string | null;
  /** The preferred one first. Null if its driver uses none. */
  readonly gateway_hosts?: readonly GatewayHostView[] | null;
}

type RouterPage = Attributes & {
  readonly routers: readonly (Attributes & RouterOverview)[];
  readonly routers_links?: readonly { readonly rel: string; readonly href: string }[];
};

function hostViews(router: ShownRouter, agents: readonly AgentRow[]): GatewayHostView[] {
  const hosts = agents.map(gatewayOf);
  // A lone host is active or not by the same test as one of several.
  const states = haStates({ ...carriedAs(router), ha: true }, hosts);
  return hosts.map(({ name: host, alive, enabled, zones, simulated }, at) => ({
    host,
    state: alive ? (states[at] ?? 'unknown') : 'down',
    enabled,
    zones,
    simulated,
  }));
}

async function flavorNames(tx: ReadTx, rows: readonly ShownRouter[]): Promise<Map<string | null, string>> {
  const flavors = tables(tx).selectFrom('network_flavors').select(['id', 'name']);
  const ids = rows.flatMap(({ flavor_id }) => flavor_id ?? []);
  const found = await selectByIds(ids, (batch) => flavors.where('id', 'in', batch).execute());
  return new Map(found.map(({ id, name }) => [id, name]));
}

/** Both engines lower only the ASCII letters of a column. Unlike LIKE, this has no wild cards. */
function matches(text: string): Condition {
  const part = text.trim().replaceAll(/[A-Z]/g, (letter) => letter.toLowerCase());
  return part === '' ? sql`1 = 1` : sql`(r.id = ${part} or replace(lower(r.name), ${part}, '') <> lower(r.name))`;
}

function matchesAny(texts: readonly string[]): Condition {
  if (texts.length > MAX_SEARCHES) throw badRequest(`The parameter search may be given ${MAX_SEARCHES} times at most.`);
  return sql`(${sql.join(texts.map(matches), sql` or `)})`;
}

const overviews: Readable<ShownRouter> = {
  ...readableRouters,
  filters: { search: matchesAny },
  async details(tx, rows) {
    const [usual, flavors] = [await readableRouters.details(tx, rows), await flavorNames(tx, rows)];
    const ids = rows.map(({ id }) => id);
    const agents = groupBy(await hostsOfRouters(tx, ids), ({ router_id }) => router_id);
    return (row) => ({
      ...usual(row),
      flavor_name: flavors.get(row.flavor_id) ?? null,
      gateway_hosts: row.uses_gateways === 1 ? hostViews(row, agents.get(row.id) ?? []) : null,
    });
  },
};

export function routerOverviewRoutes(db: Database): Route[] {
  const access = resourceAccess(db, overviews);
  return [
    route({
      method: 'GET',
      path: PATH,
      summary: 'A page of routers, with their gateway hosts',
      // The list asks `get_router` about each one.
      policy: 'regular_user',
      query: listParameters(overviews),
      handle: (request) => db.read((tx) => listPage(tx, overviews, request, MAX_PAGE, PATH) as Promise<RouterPage>),
    }),
    route({
      method: 'GET',
      path: `${PATH}/:id`,
      summary: 'One router, with its gateway hosts',
      ...access.guardedBy('get_router'),
      query: [],
      handle: (request) =>
        access.read(request, async (tx, row) => ({
          router: (await present(tx, overviews, request.caller, [row]))[0] as Attributes & RouterOverview,
        })),
    }),
  ];
}
