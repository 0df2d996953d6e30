// The OpenAPI document of Berth's own API, from its routes and the types of their handlers.
import manifest from '../../package.json' with { type: 'json' };
import { groupBy } from '../../src/base/collections.ts';
import type { Api, Route } from '../../src/http/index.ts';
import { UNVERSIONED } from '../../src/http/microversion.ts';
import { Handlers, type Handler } from './handlers.ts';
import type { Schema } from './type-schemas.ts';

const VERSION = '/v1';
const TEXT = { type: 'string' };
const BYTES = { 'application/octet-stream': {} };
const json = (schema: unknown) => ({ 'application/json': { schema } });
const headers = { 'X-OpenStack-Request-ID': { $ref: '#/components/headers/RequestId' } };

const REFUSALS = {
  '400': ['BadRequest', 'A parameter or a field is unknown or wrong. The message names it.'],
  '401': ['Unauthorized', 'The token or credential is missing, or is not valid.'],
  '403': ['Forbidden', 'The policy rule does not allow it.'],
  '404': ['NotFound', "There is no such thing, or it is another project's."],
  '413': ['TooLarge', 'The body is over the limit.'],
  '415': ['UnsupportedMediaType', 'The body is not JSON.'],
  '503': ['Unavailable', 'Something that Berth needs is out of reach. The same request may work later.'],
  default: ['Refused', 'Any other refusal, such as 409 for a clash with the present state or 429 for a full queue.'],
} as const;

const REFUSAL: Schema = {
  type: 'object',
  required: ['error'],
  properties: {
    error: {
      type: 'object',
      required: ['code', 'title', 'message'],
      properties: { code: { type: 'integer' }, title: TEXT, message: TEXT },
    },
  },
};

const DESCRIPTION =
  "What Berth offers beyond the OpenStack APIs. `x-policy` names each operation's rule in the policy file. " +
  'A later release may add fields to replies, and may rename the schemas under `components`.';

const namesIn = (path: string): string[] => Array.from(path.matchAll(/:(\w+)/g), ([, name = '']) => name);

function parametersOf(route: Route, { parameters }: Handler): object[] {
  const inPath = namesIn(route.path).map((name) => ({ name, in: 'path', required: true, schema: TEXT }));
  const names = typeof route.query === 'function' ? route.query(UNVERSIONED) : route.query;
  if (names) return [...inPath, ...names.map((name) => ({ name, in: 'query', schema: parameters.get(name) ?? TEXT }))];
  // It reads a query whose names are not fixed.
  const free = { name: 'query', in: 'query', explode: true, schema: { type: 'object', additionalProperties: TEXT } };
  return parameters.size > 0 ? [...inPath, free] : inPath;
}

function requestBodyOf({ method, body, mayLackBody }: Route): object | undefined {
  if (!body) return method === 'PUT' ? { required: true, content: BYTES } : undefined;
  return { required: !mayLackBody, content: json(typeof body === 'function' ? body(UNVERSIONED) : body) };
}

function responsesOf(route: Route, { reply }: Handler): object {
  const content = reply === 'bytes' ? BYTES : reply && json(reply);
  const status = route.status ?? (content ? 200 : 204);
  const impossible = [
    ...(securityOf(route).length > 0 || route.body ? [] : ['401', '503']),
    ...(securityOf(route).length > 0 ? [] : ['403']),
    ...(namesIn(route.path).length > 0 ? [] : ['404']),
    ...(route.body ? [] : ['413', '415']),
  ];
  const refusals = Object.entries(REFUSALS)
    .filter(([code]) => !impossible.includes(code))
    .map(([code, [name]]) => [code, { $ref: `#/components/responses/${name}` }] as const);
  return {
    [status]: { description: status === 202 ? 'Accepted' : 'Done', headers, content },
    ...Object.fromEntries(refusals),
  };
}

function securityOf(route: Route): object[] {
  if ('policy' in route) return [{ token: [] }];
  return /\bcredential\b/.test(route.open) ? [{ host: [] }] : [];
}

function operationOf(route: Route, handler: Handler): object {
  const path = route.path.slice(VERSION.length);
  const words = path.replaceAll(':', 'by/').match(/[a-z]+/g) ?? [];
  return {
    operationId:
      route.method.toLowerCase() + words.map((word) => word.replace(/./, (first) => first.toUpperCase())).join(''),
    summary: route.summary,
    ...('policy' in route ? { 'x-policy': route.policy } : { description: route.open }),
    tags: [path.split(/[/.]/)[1]],
    security: securityOf(route),
    parameters: parametersOf(route, handler),
    requestBody: requestBodyOf(route),
    responses: responsesOf(route, handler),
  };
}

/** `root` is the checkout. */
export function openApiDocument({ prefix, routes }: Api, root: string): object {
  const handlers = new Handlers(root);
  const sorted = routes.toSorted((a, b) => (`${a.path} ${a.method}` < `${b.path} ${b.method}` ? -1 : 1));
  const paths = [...groupBy(sorted, ({ path }) => path.slice(VERSION.length).replaceAll(/:(\w+)/g, '{$1}'))].map(
    ([path, onPath]) => {
      const operations = onPath.map(
        (route) => [route.method.toLowerCase(), operationOf(route, handlers.of(route))] as const,
      );
      return [path, Object.fromEntries(operations)] as const;
    },
  );
  const content = json({ $ref: '#/components/schemas/Refusal' });
  return {
    openapi: '3.1.0',
    info: {
      title: 'Berth',
      version: manifest.version,
      description: DESCRIPTION,
      license: { name: manifest.license, identifier: manifest.license },
    },
    servers: [{ url: prefix + VERSION }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: {
        token: {
          type: 'apiKey',
          in: 'header',
          name: 'X-Auth-Token',
          description: 'From POST /identity/v3/auth/tokens.',
        },
        host: { type: 'http', scheme: 'bearer', description: 'The credential that a host chose as it joined.' },
      },
      headers: { RequestId: { description: 'What the log calls this request.', schema: TEXT } },
      responses: Object.fromEntries(
        Object.values(REFUSALS).map(([name, description]) => [name, { description, headers, content }]),
      ),
      schemas: { ...handlers.schemas.components(), Refusal: REFUSAL },
    },
  };
}
