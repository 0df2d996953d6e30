import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Static, TSchema } from 'typebox';
import type { Caller } from './caller.ts';
import type { Microversion, VersionRange } from './microversion.ts';
import type { Target } from './policy/policy.ts';
import type { Query } from './query.ts';

export type Method = 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

type ParameterNames<Path extends string> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParameterNames<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

export interface OpenRequest<Path extends string = string> {
  readonly params: Readonly<Record<ParameterNames<Path>, string>>;
  readonly query: Query;
  readonly headers: IncomingHttpHeaders;
  readonly version: Microversion;
  readonly requestId: string;
  /** The client's IP address, as far as trusted proxies tell. */
  readonly client: string;
  /** Scheme and authority as the client used them, such as `http://cloud:8770`. */
  readonly origin: string;
  /** `origin` with the API's prefix. */
  readonly baseUrl: string;
  /** The unread body, for a route that declares no `body` schema. */
  readonly stream: IncomingMessage;
  /** Aborts when the client goes away, and for a long poll also when the port is closing. */
  readonly signal: () => AbortSignal;
  /** Long work calls this between its slices. It lets other requests through, and throws if the client has left. */
  readonly pause: () => Promise<void>;
}

export interface CallerRequest<Path extends string = string> extends OpenRequest<Path> {
  readonly caller: Caller;
}

interface Endpoint<Path extends string, Body extends TSchema> extends VersionRange {
  /** A GET route also answers HEAD. */
  readonly method: Method;
  /** Below the API's prefix, with `:name` for each parameter. */
  readonly path: Path;
  /** One line for the OpenAPI document, which each route below `/berth` must have. */
  readonly summary?: string;
  /** Picks this route, among those on one path, by the key that the body holds: `{"os-stop": null}`. */
  readonly action?: string;
  /** The accepted query parameters; others get 400. Without this, the handler answers for the query. */
  readonly query?: readonly string[] | ((version: Microversion) => readonly string[] | undefined);
  /** Mark the fields that come and go with `since` and `until`, or give a schema for each version. */
  readonly body?: Body | ((version: Microversion) => Body);
  /** A request with no body counts as one with `{}`. */
  readonly mayLackBody?: boolean;
  /** Accepted media types of the body. The default is JSON. */
  readonly consumes?: readonly string[];
  /** The default is 200, or 204 when the handler returns nothing. */
  readonly status?: number;
  /** A program calls it all the time, so only a refusal is worth a line in the log. A long poll is also not timed. */
  readonly routine?: 'call' | 'long-poll';
}

/** The steps run in this order: `load`, the policy check, validation, `handle`. */
export interface RouteSpec<Path extends string, Body extends TSchema, Resource> extends Endpoint<Path, Body> {
  readonly policy: string;
  /** Finds the resource, and answers 404 if it is not the caller's to see. */
  readonly load?: (request: NoInfer<CallerRequest<Path>>) => Resource | Promise<Resource>;
  /** What the policy rule is asked about. The default is the caller's own user and project. */
  readonly target?: (resource: Resource, request: NoInfer<CallerRequest<Path>>) => Target;
  /** Returns the JSON body, nothing, or a `Reply`. */
  readonly handle: (
    request: NoInfer<CallerRequest<Path>> & { readonly body: Static<Body>; readonly resource: Resource },
  ) => unknown;
}

export interface OpenRouteSpec<Path extends string, Body extends TSchema> extends Endpoint<Path, Body> {
  /** Why this route needs no user's token. */
  readonly open: string;
  readonly handle: (request: OpenRequest<Path> & { readonly body: Static<Body> }) => unknown;
}

export type Route = RouteSpec<string, TSchema, unknown> | OpenRouteSpec<string, TSchema>;

/** A route that needs a token and names its policy rule. */
export function route<const Path extends string, Body extends TSchema, Resource = undefined>(
  spec: RouteSpec<Path, Body, Resource>,
): Route {
  return spec as unknown as Route;
}

/** A route for discovery, login or agents, which have no user's token. */
export function openRoute<const Path extends string, Body extends TSchema>(spec: OpenRouteSpec<Path, Body>): Route {
  return spec;
}

export interface ReplyParts {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** A Buffer, `Pieces` or a stream goes out as it is, and anything else as JSON. */
  readonly body?: unknown;
}

/** For an answer that needs its own status or headers. */
export class Reply<Content = unknown> {
  /** Never set. Its type tells the OpenAPI document what the body holds, however that is encoded. */
  declare readonly content: Content;
  readonly parts: ReplyParts;

  constructor(parts: ReplyParts) {
    this.parts = parts;
  }
}
