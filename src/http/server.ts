import type { OutgoingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import type { SecureContextOptions } from 'node:tls';
import Fastify, { type FastifyReply, type FastifyRequest } from 'fastify';
import { groupBy } from '../base/collections.ts';
import { Refusal, TooManyRequests, notFound } from '../base/errors.ts';
import { asRequestId, newRequestId } from '../base/ids.ts';
import type { Log } from '../base/log.ts';
import { clip } from '../base/text.ts';
import { giveWay } from '../base/turnstile.ts';
import { plainErrorBody, type Api } from './api.ts';
import { corsHeaders, type CorsSettings } from './cors.ts';
import { MethodNotAllowed, dispatch, type Guard } from './dispatch.ts';
import type { Exchange, Progress } from './exchange.ts';
import { Forwarding, strippedPrefixOf, type ForwardingSettings } from './forwarding.ts';
import { refuseUnstorableEscapes } from './json-body.ts';
import { listen, type Address, type HttpServer } from './listener.ts';
import { UNVERSIONED, negotiate, versionHeaders, type Microversion } from './microversion.ts';
import { Pieces, sendPieces } from './pieces.ts';
import { pathsOf, withoutProject } from './project-paths.ts';
import { Query } from './query.ts';
import { Reply, type OpenRequest, type ReplyParts, type Route } from './route.ts';
import { Traffic } from './traffic.ts';

/** Longer than any long poll, and the only bound on an upload, which may rightly take hours. */
const SILENT_CONNECTION_MS = 300_000;
/** Nobody gets this status. It is what proxies log for such a request, and what the metrics count it under. */
const CLIENT_LEFT = 499;

export interface HttpSettings extends Guard, Address {
  readonly apis: readonly Api[];
  readonly log: Log;
  /** The `WWW-Authenticate` header of each 401. */
  readonly challenge?: string | undefined;
  readonly cors?: CorsSettings;
  readonly forwarding?: ForwardingSettings;
  /** With this the port speaks only HTTPS. */
  readonly tls?: SecureContextOptions | undefined;
  /** Hears of each answered request. */
  readonly observe?: (exchange: Exchange) => void;
}

/** A request on its way to an answer. */
interface Visit extends Progress {
  readonly api: Api;
  readonly request: FastifyRequest;
  readonly reply: FastifyReply;
  readonly client: string;
}

const NO_API: Api = { prefix: '', routes: [], errorBody: plainErrorBody };

function describe(visit: Visit, version: Microversion, forwarding: Forwarding, traffic: Traffic): OpenRequest {
  const { api, request, reply, client } = visit;
  const queryAt = request.url.indexOf('?');
  refuseUnstorableEscapes(request.url);
  const origin = forwarding.originOf(request.raw);
  return {
    params: request.params as Record<string, string>,
    query: new Query(queryAt < 0 ? '' : request.url.slice(queryAt + 1)),
    headers: request.headers,
    version,
    requestId: request.id,
    client,
    origin,
    baseUrl: origin + (api.prefix || strippedPrefixOf(request.raw)),
    stream: request.raw,
    signal() {
      const gone = new AbortController();
      const end = (): void => gone.abort();
      if (reply.raw.destroyed) end();
      reply.raw.once('close', end);
      if (visit.route?.routine === 'long-poll') traffic.hold(reply.raw, end);
      return gone.signal;
    },
    async pause() {
      await giveWay();
      if (reply.raw.destroyed) throw new Refusal(CLIENT_LEFT, 'The client went away.');
    },
  };
}

function exchangeOf({ api, request, client, route, caller }: Visit, status: number, seconds: number): Exchange {
  const globalId = request.headers['x-openstack-request-id'];
  return {
    api: api.aliasOf ?? api.prefix,
    method: request.method,
    route,
    params: request.params as Record<string, string>,
    requestId: request.id,
    globalRequestId: globalId === undefined ? undefined : asRequestId(String(globalId)),
    client,
    caller,
    status,
    seconds,
  };
}

function missingPath(api: Api, url: string): Refusal {
  const path = withoutProject(api, url.slice(api.prefix.length).split('?')[0] ?? '');
  const segments = path.split('/');
  const filledIn = (start: string): string =>
    start
      .split('/')
      .map((segment, at) => (segment === '*' ? segments[at] : segment))
      .join('/');
  const reason = Object.entries(api.unsupportedPaths ?? {}).find(([start]) => path.startsWith(filledIn(start)))?.[1];
  return notFound(`The resource could not be found. ${reason ?? `There is no route ${clip(api.prefix + path, 200)}.`}`);
}

function send(reply: FastifyReply, { status = 200, headers = {}, body }: ReplyParts): FastifyReply {
  reply.code(status).headers(headers);
  if (body === undefined || body instanceof Readable) return reply.send(body);
  if (!reply.hasHeader('content-type')) reply.header('content-type', 'application/json');
  if (!(body instanceof Pieces)) return reply.send(Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body)));
  const allHeaders = reply.header('content-length', body.length).getHeaders() as OutgoingHttpHeaders;
  void sendPieces(reply.hijack().raw.writeHead(status, allHeaders), body);
  return reply;
}

/** Fastify routes and speaks HTTP. Its body parsing and validation are bypassed, being too lenient for these APIs. */
export async function serveHttp(settings: HttpSettings): Promise<HttpServer> {
  const { apis, policy, log, tls, observe } = settings;
  const forwarding = new Forwarding(settings.forwarding);
  const traffic = new Traffic();
  const cors = settings.cors?.allowed_origin.length ? settings.cors : undefined;
  const byLongestPrefix = apis.toSorted((a, b) => b.prefix.length - a.prefix.length);
  const apiOf = (url: string): Api =>
    byLongestPrefix.find(({ prefix }) => url.startsWith(prefix) && /^([/?]|$)/.test(url.slice(prefix.length))) ??
    NO_API;

  function asRefusal(err: unknown, { request, route }: Visit): Refusal {
    if (err instanceof Refusal && err.status < 500) return err;
    // While the database is away, every agent is refused again and again.
    const isExpected = err instanceof Refusal && route?.routine !== undefined;
    log[isExpected ? 'debug' : 'error'](
      { err, request_id: request.id, method: request.method, route: request.routeOptions.url },
      'request failed',
    );
    return err instanceof Refusal
      ? err
      : new Refusal(500, `Berth hit a fault of its own; see ${request.id} in its log.`);
  }

  async function answer(
    api: Api,
    request: FastifyRequest,
    reply: FastifyReply,
    produce: (visit: Visit, version: Microversion) => Promise<ReplyParts>,
  ): Promise<FastifyReply> {
    const started = performance.now();
    const visit: Visit = { api, request, reply, client: forwarding.proxies.clientOf(request.raw) };
    let version: Microversion | undefined;
    let parts: ReplyParts;
    reply.header('x-openstack-request-id', request.id);
    if (api.requestIdHeader !== undefined) reply.header(api.requestIdHeader, request.id);
    if (api.headers) reply.headers(api.headers);
    try {
      version = api.microversions ? negotiate(api.microversions, request.headers) : UNVERSIONED;
      if (api.microversions) reply.headers(versionHeaders(api.microversions, version));
      parts = cors && request.method === 'OPTIONS' ? { status: 200 } : await produce(visit, version);
    } catch (error) {
      const refusal = asRefusal(error, visit);
      if (refusal instanceof MethodNotAllowed) reply.header('allow', refusal.allowed.join(', '));
      if (refusal instanceof TooManyRequests) reply.header('retry-after', refusal.retryAfterSeconds);
      if (refusal.status === 408) reply.header('connection', 'close');
      if (refusal.status === 401 && settings.challenge) reply.header('www-authenticate', settings.challenge);
      const { accept, 'user-agent': userAgent } = request.headers;
      const body = api.errorBody(refusal, { requestId: request.id, version, userAgent, accept });
      parts = { ...(body instanceof Reply ? body.parts : { body }), status: refusal.status };
    }
    if (cors) {
      const vary = [parts.headers?.vary ?? reply.getHeader('vary') ?? [], 'Origin'].flat().join(', ');
      parts = { ...parts, headers: { ...parts.headers, ...corsHeaders(cors, request.method, request.headers), vary } };
    }
    // A client that connects again is sent to another replica.
    if (traffic.isLeaving) reply.header('connection', 'close');
    observe?.(exchangeOf(visit, parts.status ?? 200, (performance.now() - started) / 1000));
    return send(reply, parts);
  }

  function refuse(request: FastifyRequest, reply: FastifyReply, refusal: (api: Api) => Error): Promise<FastifyReply> {
    const api = apiOf(request.url);
    return answer(api, request, reply, () => Promise.reject(refusal(api)));
  }

  function refuseMalformed(error: Error & { statusCode?: number }, request: FastifyRequest, reply: FastifyReply): void {
    const { statusCode = 500 } = error;
    void refuse(request, reply, () => (statusCode < 500 ? new Refusal(statusCode, clip(error.message, 200)) : error));
  }

  const noCompiler = (): never => {
    throw new Error('Routes carry no Fastify schemas.');
  };
  const app = Fastify({
    ...(tls && { https: tls }),
    genReqId: newRequestId,
    exposeHeadRoutes: false,
    connectionTimeout: SILENT_CONNECTION_MS,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 16_384, querystringParser: () => ({}) },
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: refuseMalformed,
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _payload, done) => {
    done(null);
  });
  app.setErrorHandler(refuseMalformed);
  app.setNotFoundHandler((request, reply) => refuse(request, reply, (api) => missingPath(api, request.url)));

  for (const api of apis) {
    for (const [path, routes] of groupBy<Route, string>(api.routes, (route) => route.path)) {
      const unknown = routes.find((route) => 'policy' in route && !policy.defines(route.policy));
      if (unknown) throw new Error(`${unknown.method} ${api.prefix}${path} names a policy rule that has no default.`);
      for (const served of pathsOf(api, path)) {
        app.all(api.prefix + served, (request, reply) =>
          answer(api, request, reply, async (visit, version) =>
            dispatch(settings, api, routes, describe(visit, version, forwarding, traffic), request.raw, visit),
          ),
        );
      }
    }
  }

  return listen(app, settings, traffic);
}
