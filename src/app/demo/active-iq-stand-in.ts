import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { own } from '../../base/collections.ts';
import { Refusal, badRequest, isRefusal, messageOf, notFound, unauthorized } from '../../base/errors.ts';
import { isUuid } from '../../base/ids.ts';
import { parseJson } from '../../client/cloud-error.ts';

const BALANCE = '/api/storage-provider/data-placement/balance';
const METRICS = ['ops', 'latency', 'volume_count', 'size'];
/** Active IQ gives no more in one page, whatever is asked for. */
const MAX_PAGE = 1000;

export interface StandInAggregate {
  readonly name: string;
  readonly uuid: string;
  readonly cluster: { readonly name: string; readonly uuid: string };
  /** Fixed, where the real one works it out from the aggregate's load. */
  readonly score: number;
}

export interface StandInCall {
  readonly method: string;
  readonly url: URL;
  readonly body: unknown;
}

export interface StandInPlan {
  readonly username: string;
  readonly password: string;
  readonly aggregates: readonly StandInAggregate[];
  /** Keys by name. */
  readonly levels?: Readonly<Record<string, string>>;
  readonly tls?: { readonly key: string | Buffer; readonly cert: string | Buffer };
  /** Sees every call. To misbehave, it gives true, and then answers as it likes or never. */
  readonly intercept?: (call: StandInCall, response: ServerResponse) => boolean;
}

export interface ActiveIqStandIn {
  readonly port: number;
  stop(): Promise<void>;
}

const keyOf = ({ cluster, uuid }: StandInAggregate): string => `${cluster.uuid}:type=aggregate,uuid=${uuid}`;

function isKey(key: string): boolean {
  const uuids = key.split(':type=aggregate,uuid=');
  return uuids.length === 2 && uuids.every(isUuid);
}

const isTexts = (value: unknown): value is string[] =>
  Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === 'string');

const areDistinct = (items: readonly string[]): boolean => new Set(items).size === items.length;

function isPriorityOrder(value: unknown): boolean {
  const named = isTexts(value) ? value.flatMap((rank) => rank.split(':')) : [''];
  return areDistinct(named) && named.every((metric) => METRICS.includes(metric));
}

function balance({ aggregates, levels = {} }: StandInPlan, body: unknown): object {
  const checks: Record<string, (value: unknown) => boolean> = {
    capacity: (value) => typeof value === 'string' && /^[1-9]\d*GB$/.test(value),
    eval_method: (value) => value === 0 || value === 1 || value === 2,
    opt_method: (value) => value === 0,
    priority_order: isPriorityOrder,
    separate_flag: (value) => typeof value === 'boolean',
    ssl_key: (value) => value === undefined || Object.values(levels).some((key) => key === value),
    resource_keys: (value) => isTexts(value) && areDistinct(value) && value.every(isKey),
  };
  const fields = new Map<string, unknown>(Object.entries(body ?? {}));
  for (const name of new Set([...fields.keys(), ...Object.keys(checks)])) {
    if (!own(checks, name)?.(fields.get(name))) throw badRequest(`The field ${name} is unknown, missing or not valid.`);
  }
  const asked = new Set(fields.get('resource_keys') as string[]);
  return aggregates
    .filter((aggregate) => asked.has(keyOf(aggregate)))
    .sort((a, b) => b.score - a.score)
    .map((aggregate) => ({ scores: { total_weighted_score: aggregate.score }, key: keyOf(aggregate) }));
}

function pageOf(all: readonly object[], { pathname, search }: URL): object {
  const match = /^(?:\?offset=(\d+))?$/.exec(search);
  if (!match) throw badRequest('The stand-in takes no query but offset.');
  const offset = Number(match[1] ?? 0);
  const records = all.slice(offset, offset + MAX_PAGE);
  const next = offset + MAX_PAGE < all.length ? { href: `${pathname}?offset=${offset + MAX_PAGE}` } : undefined;
  const _links = { self: { href: pathname + search }, next };
  return { records, num_records: records.length, total_records: all.length, _links };
}

function answer(plan: StandInPlan, { headers }: IncomingMessage, { method, url, body }: StandInCall): object {
  const login = Buffer.from(`${plan.username}:${plan.password}`).toString('base64');
  if (headers.authorization !== `Basic ${login}`) throw unauthorized('The user or the password is wrong.');
  switch (`${method} ${url.pathname}`) {
    case `POST ${BALANCE}`:
      if (headers['content-type'] !== 'application/json') throw new Refusal(415, 'The body must be JSON.');
      return balance(plan, body);
    case 'GET /api/datacenter/storage/aggregates':
      return pageOf(
        plan.aggregates.map((each) => ({ key: keyOf(each), name: each.name, uuid: each.uuid, cluster: each.cluster })),
        url,
      );
    case 'GET /api/storage-provider/performance-service-levels':
      return pageOf(
        Object.entries(plan.levels ?? {}).map(([name, key]) => ({ key, name })),
        url,
      );
    default:
      throw notFound('The stand-in has no such call.');
  }
}

/** Stands in for Active IQ Unified Manager on loopback. It refuses whatever the published calls do not show. */
export async function startActiveIqStandIn(plan: StandInPlan): Promise<ActiveIqStandIn> {
  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const send = (status: number, body: object): void => {
      response.writeHead(status, { 'content-type': 'application/json', server: 'Stand-in for Active IQ' });
      response.end(JSON.stringify(body));
    };
    try {
      const url = new URL(request.url ?? '', 'http://127.0.0.1');
      const call = { method: request.method ?? '', url, body: parseJson(await text(request)) };
      if (!plan.intercept?.(call, response)) send(200, answer(plan, request, call));
    } catch (error) {
      const status = isRefusal(error) ? error.status : 500;
      send(status, { error: { code: String(status), message: messageOf(error) } });
    }
  }
  const listener: RequestListener = (request, response) => void serve(request, response);
  const server = plan.tls ? createTlsServer(plan.tls, listener) : createServer(listener);
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
