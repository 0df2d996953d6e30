import type { IncomingHttpHeaders } from 'node:http';
import { badRequest } from '../../../base/errors.ts';
import { asRequestId } from '../../../base/ids.ts';
import { invalidParameter, negotiate, route, type Microversion, type Query, type Route } from '../../../http/index.ts';
import { parseCandidateQuery, parseLimit, refuseUnknownInQuery } from './candidate-query.ts';
import { currentIndex, type Backend } from './endpoint.ts';
import { explainInSlices, textOf } from './explaining.ts';
import { features, placementVersions } from './versions.ts';

const USUALLY_LISTED = 20;
const MOST_LISTED = 500;

function versionIn(headers: IncomingHttpHeaders): Microversion {
  // The last entry counts, so the first is the default.
  const entries = `placement latest, ${String(headers['openstack-api-version'] ?? '')}`;
  const version = negotiate(placementVersions, { 'openstack-api-version': entries });
  if (version.has(features.candidates)) return version;
  throw badRequest(
    `Allocation candidates need microversion ${features.candidates.text} or later, not ${version.text}.`,
  );
}

function requestIdIn(query: Query): string | undefined {
  const text = query.text('request_id');
  const id = text === undefined ? undefined : asRequestId(text);
  if (text === undefined || id !== undefined) return id;
  throw invalidParameter('request_id', text, 'req- followed by a UUID');
}

/** Placement's part of Berth's own API. */
export const explanationRoutes = (backend: Backend): Route[] => [
  route({
    method: 'GET',
    path: '/v1/placement/explanation',
    summary: 'Why a query for allocation candidates has an answer, or has none',
    policy: 'berth:placement:explain',
    async handle({ query, headers, pause }) {
      const version = versionIn(headers);
      const wanted = parseCandidateQuery(query, version);
      // A limit changes no explanation, but a bad one is refused as it is in a search.
      parseLimit(query);
      const index = await currentIndex(backend);
      refuseUnknownInQuery(index, wanted);
      const effort = { maxSteps: backend.settings.max_search_steps, pause };
      return {
        explanation: await explainInSlices(index.excerpt(wanted), { text: textOf(query), wanted, version }, effort),
      };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/placement/empty-queries',
    summary: 'Recent queries that gave no candidates',
    policy: 'berth:placement:empty_queries',
    query: ['request_id', 'limit'],
    async handle({ query }) {
      const limit = query.integer('limit', 1) ?? USUALLY_LISTED;
      if (limit > MOST_LISTED) throw invalidParameter('limit', String(limit), `at most ${MOST_LISTED}`);
      return { empty_queries: await backend.emptyQueries.find(requestIdIn(query), limit) };
    },
  }),
];
