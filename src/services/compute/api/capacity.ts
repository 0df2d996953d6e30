import { groupBy } from '../../../base/collections.ts';
import { badRequest, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { compressed, route, type CallerRequest, type Query, type Route, type RuleTable } from '../../../http/index.ts';
import { capacityOf, type IndexedProvider } from '../../placement/index.ts';
import type { Cells } from '../db/cells.ts';
import { Survey, type SurveyDependencies, type Surveyed } from '../hosts/survey.ts';
import { MEASURES, fullestFirst, tilesOf, totalsOf } from '../model/capacity.ts';
import type { CapacityTotals, HostCapacity, Tiles } from '../model/capacity.ts';
import { lastSeen, type Heartbeats } from './host-views.ts';
import { MAX_PAGE, pageLimit } from './links.ts';

const RULE = 'berth:capacity:show';
const MAX_TILES = 20_000;
const MAX_TRAITS = 32;
const FILTERS = ['name', 'cell', 'zone', 'aggregate', 'trait', 'state'];

export const capacityRules: RuleTable = { [RULE]: 'rule:context_is_admin' };

export interface CapacityMap {
  readonly totals: CapacityTotals;
  readonly hosts_per_tile: number;
  readonly cells: readonly {
    readonly name: string;
    readonly state: 'up' | 'down';
    readonly totals: CapacityTotals;
    readonly hypervisors: Tiles;
    readonly nodes: Tiles;
  }[];
}

/** The values that some host has. */
export type CapacityFilters = Readonly<Record<'cell' | 'zone' | 'aggregate' | 'trait', readonly string[]>>;

function matcherOf(query: Query): (surveyed: Surveyed) => boolean {
  const [cell, zone, aggregate] = [query.text('cell'), query.text('zone'), query.text('aggregate')];
  const text = query.text('name')?.trim().toLowerCase();
  const state = query.choice('state', ['ready', 'disabled', 'down']);
  const traits = query.all('trait');
  if (traits.length > MAX_TRAITS) throw badRequest(`At most ${MAX_TRAITS} traits may be asked for.`);
  return ({ host, tree, capacity }) =>
    (cell === undefined || host.cell === cell) &&
    (zone === undefined || host.zone === zone) &&
    (aggregate === undefined || host.aggregates.some(({ name }) => name === aggregate)) &&
    (state === undefined || (state === 'ready' ? !capacity.down && !capacity.disabled : capacity[state])) &&
    (text === undefined || [host.name, capacity.node?.name].some((name) => name?.toLowerCase().includes(text))) &&
    traits.every((trait) => tree.some((provider) => provider.traits.includes(trait)));
}

const providerView = ({ uuid, name, parentUuid, traits, inventories, usage }: IndexedProvider) => ({
  uuid,
  name,
  parent_uuid: parentUuid,
  traits,
  inventories: Object.entries(inventories).map(([resourceClass, inventory]) => ({
    resource_class: resourceClass,
    total: inventory.total,
    reserved: inventory.reserved,
    allocation_ratio: inventory.allocationRatio,
    capacity: Math.floor(capacityOf(inventory)),
    used: usage[resourceClass] ?? 0,
  })),
});

const hostView = ({ host, tree, capacity }: Surveyed, fleet: Heartbeats) => ({
  ...capacity,
  uuid: host.uuid,
  forced_down: host.forcedDown,
  last_seen_at: lastSeen(fleet, host),
  hypervisor_type: host.report.hypervisor.type,
  gateway: host.report.gateway,
  aggregates: host.aggregates.map(({ name }) => name),
  providers: tree.slice(0, MAX_PAGE).map(providerView),
  provider_count: tree.length,
});

export type CapacityProvider = ReturnType<typeof providerView>;
export type CapacityHost = ReturnType<typeof hostView>;

/** Below `/berth`. */
export function capacityRoutes(deps: SurveyDependencies & { fleet: Heartbeats; cells: Pick<Cells, 'isUp'> }): Route[] {
  const survey = new Survey(deps);

  async function matching({ query, pause }: CallerRequest): Promise<HostCapacity[]> {
    const matches = matcherOf(query);
    const found: HostCapacity[] = [];
    await survey.each(pause, (surveyed) => matches(surveyed) && found.push(surveyed.capacity));
    return found;
  }

  async function mapOf(request: CallerRequest): Promise<CapacityMap> {
    const mostTiles = Math.min(request.query.integer('tiles', 1) ?? MAX_TILES, MAX_TILES);
    const hosts = await matching(request);
    const hostsPerTile = Math.max(1, Math.ceil(hosts.length / mostTiles));
    const cells = [...groupBy(hosts, ({ cell }) => cell)].map(([name, members]) => {
      const kinds = groupBy(members, ({ node }) => node !== null);
      return {
        name,
        state: deps.cells.isUp(name) ? ('up' as const) : ('down' as const),
        totals: totalsOf(members),
        hypervisors: tilesOf(kinds.get(false) ?? [], hostsPerTile),
        nodes: tilesOf(kinds.get(true) ?? [], hostsPerTile),
      };
    });
    return { totals: totalsOf(hosts), hosts_per_tile: hostsPerTile, cells };
  }

  async function filtersOf({ pause }: CallerRequest): Promise<CapacityFilters> {
    const none = () => new Set<string>();
    const [cells, zones, aggregates, traits] = [none(), none(), none(), none()];
    await survey.each(pause, ({ host, tree }) => {
      cells.add(host.cell);
      zones.add(host.zone);
      for (const { name } of host.aggregates) aggregates.add(name);
      for (const provider of tree) for (const trait of provider.traits) traits.add(trait);
    });
    const listed = (values: Set<string>) => [...values].sort().slice(0, MAX_PAGE);
    return { cell: [...cells], zone: listed(zones), aggregate: listed(aggregates), trait: listed(traits) };
  }

  return [
    route({
      method: 'GET',
      path: '/v1/capacity',
      summary: 'Capacity and usage by cell, with tiles of hosts',
      policy: RULE,
      query: [...FILTERS, 'tiles'],
      handle: async (request) => compressed(request, { capacity: await mapOf(request) }),
    }),
    route({
      method: 'GET',
      path: '/v1/capacity/filters',
      summary: 'The cells, zones, aggregates and traits that hosts have',
      policy: RULE,
      query: [],
      handle: async (request) => ({ filters: await filtersOf(request) }),
    }),
    route({
      method: 'GET',
      path: '/v1/capacity/hosts',
      summary: 'A page of hosts, with their capacity and usage',
      policy: RULE,
      query: [...FILTERS, 'fullest', 'limit', 'offset'],
      async handle(request) {
        const { query } = request;
        const [fullest, offset, limit] = [
          query.choice('fullest', MEASURES),
          query.integer('offset'),
          pageLimit(request),
        ];
        const hosts = await matching(request);
        const sorted = fullest ? fullestFirst(hosts, fullest) : hosts;
        return { hosts: sorted.slice(offset, (offset ?? 0) + limit), count: hosts.length };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/capacity/hosts/:name',
      summary: "One host's capacity, providers and traits",
      policy: RULE,
      query: [],
      async handle({ params }) {
        const surveyed = await survey.named(params.name);
        if (!surveyed) throw notFound(`There is no compute host named ${clip(params.name)}.`);
        return { host: hostView(surveyed, deps.fleet) };
      },
    }),
  ];
}
