import type { IncomingMessage } from 'node:http';
import { own } from '../base/collections.ts';
import { Refusal, badRequest, notFound, unauthorized } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import type { Api } from './api.ts';
import { Caller, type Authenticate } from './caller.ts';
import type { Progress } from './exchange.ts';
import { DEFAULT_MAX_BODY_BYTES, readJsonBody } from './json-body.ts';
import type { Microversion } from './microversion.ts';
import type { Policy } from './policy/policy.ts';
import { requireOwnProject } from './project-paths.ts';
import { Reply, type OpenRequest, type ReplyParts, type Route } from './route.ts';
import { validateBody } from './validation.ts';

export interface Guard {
  readonly authenticate: Authenticate;
  readonly policy: Policy;
}

export class MethodNotAllowed extends Refusal {
  readonly allowed: readonly string[];

  constructor(method: string, allowed: readonly string[]) {
    super(405, `The method ${method} is not allowed for this resource.`);
    this.allowed = allowed;
  }
}

function outOfRange({ since, until }: Route, version: Microversion): string {
  return since && !version.has(since)
    ? `needs microversion ${since.text} or later, and the request asked for ${version.text}`
    : `was removed in microversion ${until?.text ?? ''}`;
}

function routesFor(onPath: readonly Route[], method: string, version: Microversion): Route[] {
  const served = method === 'HEAD' && !onPath.some((route) => route.method === 'HEAD') ? 'GET' : method;
  const matching = onPath.filter((route) => route.method === served);
  const [first] = matching;
  if (!first) throw new MethodNotAllowed(method, [...new Set(onPath.map((route) => route.method))]);
  if (first.action !== undefined) return matching;
  const inRange = matching.filter((route) => version.within(route));
  if (inRange.length > 0) return inRange;
  throw notFound(`The resource could not be found. This route ${outOfRange(first, version)}.`);
}

function routeForAction(api: Api, actions: readonly Route[], body: unknown, version: Microversion): Route {
  const keys = typeof body === 'object' && body !== null && !Array.isArray(body) ? Object.keys(body) : [];
  const [key] = keys;
  if (key === undefined || keys.length > 1) throw badRequest('The request body must hold exactly one action.');
  const named = actions.filter((route) => route.action === key);
  const current = named.find((route) => version.within(route));
  if (current) return current;
  if (named[0]) throw notFound(`The action ${key} ${outOfRange(named[0], version)}.`);
  throw badRequest(own(api.unsupportedActions ?? {}, key) ?? `There is no such action: ${clip(key)}`);
}

async function identify({ authenticate, policy }: Guard, { headers }: OpenRequest): Promise<Caller> {
  const token = headers['x-auth-token'];
  if (typeof token !== 'string' || token === '') {
    throw unauthorized('The request you have made requires authentication: send a token in X-Auth-Token.');
  }
  return new Caller(await authenticate(token, headers['x-service-token']?.toString()), policy);
}

function asReply(route: Route, result: unknown): ReplyParts {
  const parts = result instanceof Reply ? result.parts : { body: result };
  return { ...parts, status: parts.status ?? route.status ?? (parts.body === undefined ? 204 : 200) };
}

/** Takes one request through the checks that every route shares, in order, to its handler. */
export async function dispatch(
  guard: Guard,
  api: Api,
  onPath: readonly Route[],
  request: OpenRequest,
  message: IncomingMessage,
  progress: Progress,
): Promise<ReplyParts> {
  const { version, query } = request;
  const candidates = routesFor(onPath, message.method ?? '', version);
  let route = candidates[0] as Route;
  progress.route = route.action === undefined ? route : { ...route, action: undefined };
  const caller = 'open' in route ? undefined : await identify(guard, request);
  progress.caller = caller;

  let reading: Promise<unknown> | undefined;
  const readBody = () =>
    (reading ??= readJsonBody(message, api.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES, route.consumes));
  if (route.action !== undefined) route = routeForAction(api, candidates, await readBody(), version);
  progress.route = route;

  async function validated(): Promise<unknown> {
    const known = typeof route.query === 'function' ? route.query(version) : route.query;
    if (known) query.refuseOthers(known);
    if (!route.body) return undefined;
    const body = await readBody();
    const given = body === undefined && route.mayLackBody ? {} : body;
    return validateBody(route.body, version, given, api.microversions?.mismatchStatus);
  }

  if ('open' in route) return asReply(route, await route.handle({ ...request, body: await validated() }));
  if (!caller) throw new Error(`The actions on ${route.path} mix open and guarded routes.`);
  requireOwnProject(request.params, caller);
  const asked = { ...request, caller };
  const resource = await route.load?.(asked);
  caller.enforce(route.policy, route.target?.(resource, asked));
  return asReply(route, await route.handle({ ...asked, resource, body: await validated() }));
}
