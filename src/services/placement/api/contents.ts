// All that Placement holds, a page at a time. Its own API takes four requests for a provider, and one for a consumer.
import { route, type Query, type Route } from '../../../http/index.ts';
import { consumersAfter } from '../db/consumers.ts';
import { providersAfter } from '../db/provider-rows.ts';
import type { Backend } from './endpoint.ts';
import { inventoryView } from './inventory-fields.ts';

const MOST_LISTED = 1000;
const listing = { method: 'GET', policy: 'berth:placement:contents', query: ['limit', 'marker'] } as const;

/** A page starts after its marker, which need not exist any more. */
const pageOf = (query: Query) =>
  [query.text('marker') ?? '', Math.min(query.integer('limit', 1) ?? MOST_LISTED, MOST_LISTED)] as const;

export const contentRoutes = ({ db }: Backend): Route[] => [
  route({
    ...listing,
    path: '/v1/placement/providers',
    summary: 'A page of resource providers, with their inventories',
    async handle({ query }) {
      const page = pageOf(query);
      const found = await db.read((tx) => providersAfter(tx, ...page));
      const providers = found.map(({ uuid, name, parentUuid, generation, inventories, traits, aggregates }) => ({
        uuid,
        name,
        parent: parentUuid,
        generation,
        inventories: Object.fromEntries(Object.entries(inventories).map(([key, each]) => [key, inventoryView(each)])),
        traits,
        aggregates,
      }));
      return { providers };
    },
  }),
  route({
    ...listing,
    path: '/v1/placement/consumers',
    summary: 'A page of consumers, with their allocations',
    async handle({ query }) {
      const page = pageOf(query);
      const found = await db.read((tx) => consumersAfter(tx, ...page));
      const consumers = found.map(({ uuid, projectId, userId, type, generation, allocations }) => ({
        uuid,
        project: projectId,
        user: userId,
        type,
        generation,
        allocations,
      }));
      return { consumers };
    },
  }),
];
